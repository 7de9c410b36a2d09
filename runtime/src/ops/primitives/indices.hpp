// Checks of indices and offsets that are on a device.
#pragma once

#include <string>

#include "ops/array.hpp"

namespace navatala::rt {

// Is a vector of 32- or 64-bit integers on the queue's device.
void check_index_type(const Queue& queue, const Array& indices, const char* name);
// 32-bit indices, from contiguous ones. One that does not fit becomes one that is never valid.
Array narrowed_indices(Queue& queue, const Array& indices);

// These take contiguous vectors, and wait for the device.

// The indices are from 0 to limit - 1. The error says "outside <whole> of <limit> <units>".
void check_indices_below(Queue& queue, const Array& indices, const char* name, std::int64_t limit,
                         const char* whole, const char* units);
// The offsets rise from 0 to `end`. Returns the length of the longest segment.
std::int32_t check_offsets(Queue& queue, const Array& offsets, const char* name, std::int64_t end,
                           const char* end_name);

}  // namespace navatala::rt
