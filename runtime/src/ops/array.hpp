// A strided view of a buffer: what every operation takes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/launch.hpp"

namespace navatala::rt {

// Numbered as navatala::data_type.
enum class DType : std::uint8_t {
  float32,
  float16,
  bfloat16,
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
  float64,
  int16,
  uint16,
};

enum class NumberKind : std::uint8_t { signed_integer, unsigned_integer, ieee_float, brain_float };

struct DTypeInfo {
  const char* name;
  NumberKind kind;
  std::uint8_t size;
};

inline constexpr std::array<DTypeInfo, 12> dtype_table{{
    {"float32", NumberKind::ieee_float, 4},
    {"float16", NumberKind::ieee_float, 2},
    {"bfloat16", NumberKind::brain_float, 2},
    {"int8", NumberKind::signed_integer, 1},
    {"uint8", NumberKind::unsigned_integer, 1},
    {"int32", NumberKind::signed_integer, 4},
    {"uint32", NumberKind::unsigned_integer, 4},
    {"int64", NumberKind::signed_integer, 8},
    {"uint64", NumberKind::unsigned_integer, 8},
    {"float64", NumberKind::ieee_float, 8},
    {"int16", NumberKind::signed_integer, 2},
    {"uint16", NumberKind::unsigned_integer, 2},
}};

constexpr const DTypeInfo& info_of(DType dtype) {
  return dtype_table[static_cast<std::size_t>(dtype)];
}

constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
// What sums of a float type are made in.
constexpr DType wide_of(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

inline constexpr std::size_t max_rank = 12;
using Shape = std::span<const std::int64_t>;

// The elements that a view reaches, from its first: `low` is at most 0, and `high` is one past.
struct Reach {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

struct Array {
  std::shared_ptr<Buffer> buffer;
  // Where element (0, 0, ...) is in the buffer. This and the strides count elements.
  std::int64_t offset = 0;
  DType dtype = DType::float32;
  bool read_only = false;
  std::size_t rank = 0;
  std::array<std::int64_t, max_rank> shape{};
  std::array<std::int64_t, max_rank> strides{};

  // Row-major, with no buffer yet. Checks the shape.
  static Array layout(Shape shape, DType dtype);
  static Array allocate(Device& device, Shape shape, DType dtype,
                        MemoryKind kind = MemoryKind::device, const Queue* first_user = nullptr);
  // Row-major from the start of `buffer`, which must be large enough. `name` is for the error.
  static Array over(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, const char* name);

  [[nodiscard]] Device& device() const { return buffer->device(); }
  [[nodiscard]] Shape extents() const { return {shape.data(), rank}; }
  [[nodiscard]] std::size_t item_size() const { return info_of(dtype).size; }
  [[nodiscard]] std::size_t byte_offset() const {
    return static_cast<std::size_t>(offset) * item_size();
  }
  [[nodiscard]] std::uintptr_t address() const { return buffer->address() + byte_offset(); }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size()) * item_size(); }
  // An extent as kernels take it.
  [[nodiscard]] std::int32_t length(std::size_t axis) const {
    return static_cast<std::int32_t>(shape[axis]);
  }
  [[nodiscard]] Reach reach() const;
  [[nodiscard]] bool is_row_major() const;
  [[nodiscard]] Array transposed() const;
  // With the last two axes swapped.
  [[nodiscard]] Array matrices_transposed() const;
  // With `axis` moved to the end.
  [[nodiscard]] Array with_last(std::size_t axis) const;
  // With a new axis, along which the elements repeat.
  [[nodiscard]] Array with_axis(std::size_t axis, std::int64_t extent = 1) const;
  // Without `axis`, at one place along it.
  [[nodiscard]] Array at(std::size_t axis, std::int64_t index) const;
  [[nodiscard]] Array reversed(std::size_t axis) const;
  // The same elements of a row-major array.
  [[nodiscard]] Array reshaped(Shape extents) const;
  [[nodiscard]] Array slice(std::size_t axis, std::int64_t begin, std::int64_t count) const;
  // As in "(3, 4)".
  [[nodiscard]] std::string shape_text() const;
};

// An array as kernels take it: all that it reaches, and where its first element is in that.
template <typename T>
struct Strided {
  Span<T> span;
  std::int32_t start;
  std::array<std::int32_t, 3> steps;
};

// The array has at most three axes, and has passed check_operand().
template <typename T>
Strided<T> strided(const Array& array) {
  const Reach reach = array.reach();
  const auto step = [&](std::size_t axis) {
    const bool moves = axis < array.rank && array.shape[axis] > 1 && reach.high > 0;
    return moves ? static_cast<std::int32_t>(array.strides[axis]) : 1;
  };
  return {{array.buffer.get(), array.offset + reach.low,
           static_cast<std::int32_t>(reach.high - reach.low)},
          static_cast<std::int32_t>(-reach.low),
          {step(0), step(1), step(2)}};
}

// A row-major array, for a kernel to write or to read.
template <typename T = std::int32_t>
Span<T> out(const Array& array) {
  return {array.buffer.get(), array.offset, static_cast<std::int32_t>(array.size())};
}

template <typename T = std::int32_t>
Span<const T> in(const Array& array) {
  return out<const T>(array);
}

// For an argument that a kernel will not touch. It has no elements, but backends want a buffer.
template <typename T>
Span<T> absent(const Array& stand_in) {
  return {stand_in.buffer.get(), 0, 0};
}

// Calls `body` with a float or a double, for a dtype that has passed check_real().
template <typename Body>
void with_real_type(DType dtype, Body body) {
  if (dtype == DType::float32) {
    body(float{});
  } else {
    body(double{});
  }
}

// Calls `body` with a signed integer as wide as the elements of `array`, which have 4 or 8 bytes.
template <typename Body>
void with_index_type(const Array& array, Body body) {
  if (array.item_size() == 4) {
    body(std::int32_t{});
  } else {
    body(std::int64_t{});
  }
}

// The same, with an unsigned one.
template <typename Body>
void with_bits_type(const Array& array, Body body) {
  with_index_type(array, [&]<typename Index>(Index) { body(std::make_unsigned_t<Index>{}); });
}

// Calls `body` with a value of a dtype that has passed check_number().
template <typename Body>
void with_number_type(DType dtype, Body body) {
  switch (dtype) {
    case DType::int32:
      return body(std::int32_t{});
    case DType::uint32:
      return body(std::uint32_t{});
    case DType::int64:
      return body(std::int64_t{});
    case DType::uint64:
      return body(std::uint64_t{});
    default:
      return with_real_type(dtype, body);
  }
}

}  // namespace navatala::rt
