#include "ops/array.hpp"

#include <algorithm>

namespace navatala::rt {

Array Array::layout(Shape shape, DType dtype) {
  if (shape.size() > max_rank) {
    fail(Fault::invalid_shape, "an array has at most ", max_rank, " axes, got ", shape.size());
  }
  Array array;
  array.dtype = dtype;
  array.rank = shape.size();
  std::ranges::copy(shape, array.shape.begin());
  // Small enough that no count of bytes overflows.
  constexpr std::int64_t most = std::int64_t{1} << 59;
  std::int64_t stride = 1;
  for (std::size_t axis = array.rank; axis-- > 0;) {
    if (shape[axis] < 0)
      fail(Fault::invalid_shape, "the shape ", array.shape_text(), " is negative");
    array.strides[axis] = stride;
    const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
    if (__builtin_mul_overflow(stride, extent, &stride) || stride > most) {
      fail(Fault::too_large, "the shape ", array.shape_text(), " is too large");
    }
  }
  return array;
}

Array Array::allocate(Device& device, Shape shape, DType dtype, MemoryKind kind,
                      const Queue* first_user) {
  Array array = layout(shape, dtype);
  array.buffer = Buffer::allocate(device, array.bytes(), kind, first_user);
  return array;
}

Array Array::over(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, const char* name) {
  Array array = layout(shape, dtype);
  if (array.bytes() > buffer->size()) {
    fail(Fault::invalid_argument, name, " has ", buffer->size(), " bytes, but ", array.shape_text(),
         " of ", info_of(dtype).name, " needs ", array.bytes());
  }
  if (buffer->address() % array.item_size() != 0) {
    fail(Fault::invalid_argument, name, " is not aligned for ", info_of(dtype).name);
  }
  array.buffer = std::move(buffer);
  return array;
}

std::int64_t Array::size() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents()) count *= extent;
  return count;
}

Reach Array::reach() const {
  Reach reach{0, 1};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0) return {};
    (strides[axis] < 0 ? reach.low : reach.high) += (shape[axis] - 1) * strides[axis];
  }
  return reach;
}

bool Array::is_row_major() const {
  std::int64_t expected = 1;
  for (std::size_t axis = rank; axis-- > 0;) {
    if (shape[axis] > 1 && strides[axis] != expected) return size() == 0;
    expected *= shape[axis];
  }
  return true;
}

Array Array::transposed() const {
  Array result = *this;
  std::ranges::reverse(std::span(result.shape).first(rank));
  std::ranges::reverse(std::span(result.strides).first(rank));
  return result;
}

Array Array::matrices_transposed() const {
  if (rank < 2) fail(Fault::invalid_shape, "an array of shape ", shape_text(), " has no matrices");
  return with_last(rank - 2);
}

Array Array::with_last(std::size_t axis) const {
  Array result = *this;
  for (auto* values : {result.shape.data(), result.strides.data()}) {
    std::rotate(values + axis, values + axis + 1, values + rank);
  }
  return result;
}

Array Array::with_axis(std::size_t axis, std::int64_t extent) const {
  Array result = *this;
  for (std::size_t later = result.rank++; later > axis; --later) {
    result.shape[later] = shape[later - 1];
    result.strides[later] = strides[later - 1];
  }
  result.shape[axis] = extent;
  result.strides[axis] = 0;
  return result;
}

Array Array::at(std::size_t axis, std::int64_t index) const {
  Array result = slice(axis, index, 1).with_last(axis);
  --result.rank;
  return result;
}

Array Array::reversed(std::size_t axis) const {
  Array result = *this;
  if (size() != 0) result.offset += (shape[axis] - 1) * strides[axis];
  result.strides[axis] = -strides[axis];
  return result;
}

Array Array::reshaped(Shape extents) const {
  Array result = layout(extents, dtype);
  result.buffer = buffer;
  result.offset = offset;
  return result;
}

Array Array::slice(std::size_t axis, std::int64_t begin, std::int64_t count) const {
  Array result = *this;
  result.shape[axis] = count;
  if (result.size() != 0) result.offset += begin * strides[axis];
  return result;
}

std::string Array::shape_text() const {
  std::string text = "(";
  for (std::size_t axis = 0; axis < rank; ++axis)
    text += concat(axis == 0 ? "" : ", ", shape[axis]);
  return text + (rank == 1 ? ",)" : ")");
}

}  // namespace navatala::rt
