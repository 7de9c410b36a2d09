// The checks that the operations on columns share, and how their arrays reach a kernel.
#pragma once

#include "ops/checks.hpp"
#include "ops/columns.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::columns {

// A number of rows, with the name of the argument that gave it.
struct Count {
  explicit Count(std::int64_t given, const char* argument = "count");

  std::int64_t rows;
  const char* name;
};

using Inputs = std::initializer_list<Input>;

inline Input apart(const Named& input) { return {input.array, input.name}; }
inline Input or_same(const Named& input) { return {input.array, input.name, Sharing::same_view}; }

void check_rows(const Queue& queue, const Named& vector, DType dtype, Count count);
// Returns the type of the values.
DType check_values(const Queue& queue, const Named& values, Kind kind, Count count);
void check_mask(const Queue& queue, const Named& valid, Count count);
DType check_column(const Queue& queue, const Column& column, Kind kind, Count count);
void check_scalar(const Queue& queue, const Named& scalar, DType dtype);
// Can be written, and overlaps none of `inputs`.
void check_target(const Queue& queue, const Named& output, Inputs inputs);
void check_target(const Queue& queue, const Column& output, DType dtype, Count count,
                  Inputs inputs);

// The bits of `value` as an element. An int32 must hold it.
std::uint64_t bits_of(double value, DType dtype, const char* name);

// Row-major, and a copy if it is `output` itself.
inline Array unshared(Queue& queue, const Named& input, const Named& output) {
  return is_same_view(input.array, output.array) ? row_major_copy(queue, input.array)
                                                 : packed(queue, input.array);
}

inline bool is_on_host(const Queue& queue) { return queue.device().traits().is_host; }

// These take arguments that have been checked.

void mark_first_rows(Queue& queue, const Array& valid, std::int64_t rows);
void combine_masks(Queue& queue, const Named& a, const Named& b, const Named& to, std::int64_t rows,
                   bool is_union);
void replace_nulls(Queue& queue, const Array& values, const Array& valid, const Array& to,
                   std::uint64_t filler);

}  // namespace navatala::rt::columns
