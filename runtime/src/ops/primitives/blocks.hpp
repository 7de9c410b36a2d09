// The primitives as other operations build on them: on row-major arrays, with int32 indices, and
// with no check.
#pragma once

#include <bit>

#include "ops/primitives.hpp"

namespace navatala::rt::blocks {

// What a check reports if it finds no fault.
inline constexpr std::int32_t none = INT32_MAX;

// The sum of the counts before each.
Array exclusive_sums(Queue& queue, const Array& counts);

struct Sorted {
  Array keys;
  Array positions;
};

// How many bits the numbers below `count` need.
inline int bits_below(std::int64_t count) {
  return 64 - std::countl_zero(static_cast<std::uint64_t>(std::max<std::int64_t>(count - 1, 0)));
}

// Sorts a vector of integers, of which only the low `bits` may be set.
Sorted sort_bits(Queue& queue, const Array& keys, int bits);
// The source has rank 1 or 2.
void gather_rows(Queue& queue, const Array& source, const Array& indices, const Array& rows);
Array gathered(Queue& queue, const Array& source, const Array& indices);
// The places of the flags that are set. Waits.
Array flagged_places(Queue& queue, const Array& flags);

// How segments of `entries` in all are shared among groups. The offsets may have 64 bits.
Array segment_tiles(Queue& queue, const Array& offsets, std::int64_t entries);
void reduce_segments(Queue& queue, const Array& x, const Array& offsets, const Array& results,
                     Reduction reduction);

}  // namespace navatala::rt::blocks
