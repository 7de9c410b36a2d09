// An operation's loops, once its modes have lost their names.
#pragma once

#include <vector>

#include "ops/array.hpp"

namespace navatala::rt::tensor {

// Where an array's first element is.
struct Origin {
  std::shared_ptr<Buffer> buffer;
  std::int64_t offset;
  DType dtype;

  [[nodiscard]] std::int64_t item_size() const { return info_of(dtype).size; }
  [[nodiscard]] std::int64_t vector_length() const { return 16 / item_size(); }
  [[nodiscard]] bool is_aligned() const {
    return (buffer->address() + static_cast<std::uintptr_t>(offset * item_size())) % 16 == 0;
  }
};

inline Origin origin_of(const Array& array) { return {array.buffer, array.offset, array.dtype}; }
Origin temporary(Queue& queue, std::int64_t size, DType dtype);

// A loop, and its step in each array. Array 0 is the output.
struct Axis {
  std::int64_t extent;
  std::array<std::int64_t, 4> steps{};
};

// Where their order counts, the fastest is first.
using Axes = std::vector<Axis>;

std::int64_t volume(const Axes& axes);
Axes joined(Axes first, const Axes& second);
// In the order of one array's memory. Those along which it stands still come last.
Axes sorted_by(Axes axes, std::size_t array);
// The same loops in the same order, in as few axes as can be.
Axes fused(const Axes& axes);
// With two arrays exchanged.
Axes swapped(Axes axes, std::size_t array, std::size_t other);
// Gives an array the steps of a packed one, from `step` up. Returns the step after the last.
std::int64_t pack(Axes& axes, std::size_t array, std::int64_t step = 1);
Reach reach_of(const Axes& axes, std::size_t array);
// How many elements an array has along the axes that it moves on.
double elements_of(const Axes& axes, std::size_t array);
// Whether it has more of those than its memory has, as the windows of a convolution do.
bool overlaps(const Axes& axes, std::size_t array);
// How many of an array's first elements are neighbours in memory.
std::int64_t run_of(const Axes& axes, std::size_t array);
bool are_multiples(const Axes& axes, std::size_t array, std::int64_t factor);

using Table = std::vector<std::int32_t>;

// Appends the offsets of an array's first `count` elements.
void list_offsets(Table& table, const Axes& axes, std::size_t array, std::int64_t count);
// As kernels/modes.py reads them: the axes, and then where each array starts in its span.
Table mode_table(const Axes& axes, std::span<const Reach> reaches);
std::int32_t mode_words(const Axes& axes);

template <typename T>
Span<T> span_of(const Origin& origin, Reach reach) {
  return {origin.buffer.get(), origin.offset + reach.low,
          static_cast<std::int32_t>(reach.high - reach.low)};
}

// For a figure that checks have bounded.
constexpr std::int32_t narrow(std::int64_t value) { return static_cast<std::int32_t>(value); }

template <typename T>
using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <typename Body>
void with_float_type(DType dtype, Body body) {
  if (dtype == DType::float16) {
    body(Float16{});
  } else if (dtype == DType::bfloat16) {
    body(BFloat16{});
  } else {
    with_real_type(dtype, body);
  }
}

}  // namespace navatala::rt::tensor
