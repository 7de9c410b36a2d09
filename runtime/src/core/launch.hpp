// What the generated launch stubs stand on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "core/buffer.hpp"

namespace navatala::rt {

// Kernels index with 32 bits. The margin lets a last tile overshoot without overflow.
inline constexpr std::int64_t max_elements = (std::int64_t{1} << 31) - (std::int64_t{1} << 16);

// `length` elements, from `offset` elements into a buffer. A kernel only reads a Span<const T>.
template <typename T>
struct Span {
  Buffer* buffer;
  std::int64_t offset;
  std::int32_t length;
};

// The elements of arrays of 16-bit floats.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

template <typename T>
Argument argument(Span<T> span) {
  return {span.buffer, static_cast<std::uint64_t>(span.offset), sizeof(T),
          std::is_const_v<T> ? Access::read : Access::write};
}

template <typename T>
  requires std::is_arithmetic_v<T>
Argument argument(T value) {
  Argument scalar{.size = sizeof(T)};
  std::memcpy(&scalar.value, &value, sizeof(T));
  return scalar;
}

// The iterations of a kernel's loop, and their total work in elements visited.
struct Extent {
  std::int64_t count;
  std::int64_t cost;
};

// `b` is positive.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t rounded_up(std::int64_t count, std::int64_t unit) {
  return ceil_div(count, unit) * unit;
}
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return (a < 0 ? a - b + 1 : a) / b;
}

void launch(Queue& queue, const Kernel& kernel, Extent extent, std::span<const Argument> arguments);
// For a program from raw source. Each argument is a buffer.
void launch_raw(Queue& queue, Dispatch dispatch);

}  // namespace navatala::rt

// The overloads of a launch stub, as one value.
#define NAVATALA_KERNEL(name) [](auto&&... arguments) { kernels::name(arguments...); }
