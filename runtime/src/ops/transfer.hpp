// Moves arrays between devices and layouts.
#pragma once

#include <initializer_list>
#include <vector>

#include "ops/array.hpp"

namespace navatala::rt {

// Copies between arrays of one shape and dtype. A `to` that is not on the host must be row-major.
// `preferred` is used for whichever side is on its device.
void copy_array(const Array& to, const Array& from, Queue* preferred = nullptr);
// A row-major copy.
Array copy_to(Device& device, const Array& from, Queue* preferred = nullptr);

inline Queue& queue_on(Device& device, Queue* preferred) {
  const bool fits = preferred != nullptr && &preferred->device() == &device;
  return fits ? *preferred : device.current_queue();
}

// A row-major array for the work of a queue, no larger than a kernel can index.
Array scratch(Queue& queue, Shape shape, DType dtype);
inline Array scratch(Queue& queue, std::initializer_list<std::int64_t> shape, DType dtype) {
  return scratch(queue, Shape(shape), dtype);
}
// The same, with every byte set to `byte`.
Array filled(Queue& queue, std::int64_t length, DType dtype, std::uint8_t byte = 0);

// The rest stay on the queue's device, and take any layouts. Elements are numbers or 16-bit floats.

// Also converts between float32 and the 16-bit floats, and for row-major arrays, float64.
void assign(Queue& queue, const Array& to, const Array& from);
void clear(Queue& queue, const Array& array);
Array row_major_copy(Queue& queue, const Array& array);
// `array` itself if it is row-major, else a copy.
inline Array packed(Queue& queue, const Array& array) {
  return array.is_row_major() ? array : row_major_copy(queue, array);
}

// `array` itself if it has that real type, else a row-major copy that does.
Array converted(Queue& queue, const Array& array, DType dtype);

// Has `write` fill a row-major array, which is `out` itself where it can be.
template <typename Write>
void write_packed(Queue& queue, const Array& out, Write write, bool keeps_contents = false) {
  if (out.is_row_major()) {
    write(out);
    return;
  }
  const Array stand_in =
      keeps_contents ? row_major_copy(queue, out) : scratch(queue, out.extents(), out.dtype);
  write(stand_in);
  assign(queue, out, stand_in);
}

// The elements of a row-major array. Waits for the queue.
template <typename T>
std::vector<T> read_back(Queue& queue, const Array& array) {
  std::vector<T> values(static_cast<std::size_t>(array.size()));
  queue.download(values.data(), *array.buffer, array.byte_offset(), array.bytes());
  return values;
}
// The same, of either real type.
std::vector<double> read_reals(Queue& queue, const Array& array);

// The other way. They wait too.
template <typename T>
void write_elements(Queue& queue, const Array& to, std::span<const T> values) {
  queue.upload(*to.buffer, to.byte_offset(), values.data(), values.size_bytes());
}
void write_reals(Queue& queue, const Array& to, std::span<const double> values);
// A new vector of int32 or int64.
template <typename Index>
Array uploaded(Queue& queue, std::span<const Index> values) {
  Array made =
      scratch(queue, {std::ssize(values)}, sizeof(Index) == 4 ? DType::int32 : DType::int64);
  write_elements(queue, made, values);
  return made;
}

}  // namespace navatala::rt
