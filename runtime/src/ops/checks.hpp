// Checks that operations make before they queue anything. `name` is the argument's.
#pragma once

#include <initializer_list>

#include "ops/array.hpp"

namespace navatala::rt {

// Has this rank, is on the queue's device, and spans no more than a kernel can index.
void check_operand(const Queue& queue, const Array& array, const char* name, std::size_t rank);
void check_vector_or_matrix(const Queue& queue, const Array& array, const char* name);
void check_rank(const Array& array, const char* name, std::size_t rank);
void check_span(std::int64_t span, const char* name);
// Is float32, or float64 on a device that has it.
void check_real(const Array& array, const char* name);
// The same, or an integer of 32 or 64 bits.
void check_number(const Array& array, const char* name);
void check_dtype(const Array& array, const char* name, DType dtype);
void check_same_dtype(const Array& array, const char* name, const Array& model,
                      const char* model_name);
// `reason` completes "to match ...".
void check_shape(const Array& array, const char* name, Shape expected, const char* reason);
// Is not read-only, and gives each index its own element.
void check_writable(const Array& array, const char* name);
void check_apart(const Array& output, const char* name, const Array& input, const char* input_name);

// Whether an output may be an input.
enum class Sharing : std::uint8_t { never, same_view };

struct Input {
  const Array& array;
  const char* name;
  Sharing sharing = Sharing::never;
};

// Is an operand of this shape that can be written, and that overlaps no input.
void check_output(const Queue& queue, const Array& output, const char* name, Shape shape,
                  const char* reason, std::initializer_list<Input> inputs);

// The same elements in the same order.
bool is_same_view(const Array& a, const Array& b);

}  // namespace navatala::rt
