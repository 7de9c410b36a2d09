// Changes of layout within one device.
#include <algorithm>

#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

struct Views {
  Array to;
  Array from;
};

// The same elements in as few axes as can be, but at least three, in the order of the target's
// memory.
Views simplified(const Array& to, const Array& from) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < to.rank; ++axis) {
    if (to.shape[axis] > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater{}, [&](auto axis) { return std::abs(to.strides[axis]); });
  Views views{to, from};
  std::size_t rank = 0;
  for (const std::size_t axis : axes) {
    const auto follows = [&](const Array& view, const Array& whole) {
      return view.strides[rank - 1] == whole.strides[axis] * whole.shape[axis];
    };
    const bool joins = rank > 0 && follows(views.to, to) && follows(views.from, from);
    const std::int64_t extent = to.shape[axis] * (joins ? views.to.shape[--rank] : 1);
    views.to.shape[rank] = views.from.shape[rank] = extent;
    views.to.strides[rank] = to.strides[axis];
    views.from.strides[rank++] = from.strides[axis];
  }
  views.to.rank = views.from.rank = rank;
  while (views.to.rank < 3) views = {views.to.with_axis(0), views.from.with_axis(0)};
  return views;
}

template <typename Target, typename Source>
void copy_elements(Queue& queue, const Array& to, const Array& from) {
  if (to.rank > 3) {
    const Shape shape = to.extents();
    const auto shortest = static_cast<std::size_t>(std::ranges::min_element(shape) - shape.begin());
    for (std::int64_t i = 0; i < shape[shortest]; ++i) {
      copy_elements<Target, Source>(queue, to.at(shortest, i), from.at(shortest, i));
    }
    return;
  }
  const auto target = strided<Target>(to);
  const auto source = strided<const Source>(from);
  kernels::copy_strided(queue, to.length(0), to.length(1), to.length(2), source.span, source.start,
                        source.steps[0], source.steps[1], source.steps[2], target.span,
                        target.start, target.steps[0], target.steps[1], target.steps[2],
                        queue.device().traits().is_host);
}

}  // namespace

Array scratch(Queue& queue, Shape shape, DType dtype) {
  Array array = Array::layout(shape, dtype);
  check_span(array.size(), "a temporary array");
  array.buffer = Buffer::allocate(queue.device(), array.bytes(), MemoryKind::device, &queue);
  return array;
}

Array filled(Queue& queue, std::int64_t length, DType dtype, std::uint8_t byte) {
  Array array = scratch(queue, {length}, dtype);
  queue.fill(*array.buffer, byte);
  return array;
}

void assign(Queue& queue, const Array& to, const Array& from) {
  if (to.size() == 0) return;
  if (to.item_size() == from.item_size() && to.is_row_major() && from.is_row_major()) {
    queue.copy(*to.buffer, to.byte_offset(), *from.buffer, from.byte_offset(), to.bytes());
    return;
  }
  if (to.dtype == DType::float64 && from.dtype == DType::float32) {
    return kernels::convert(queue, in<float>(from), out<double>(to));
  }
  if (to.dtype == DType::float32 && from.dtype == DType::float64) {
    return kernels::convert(queue, in<double>(from), out<float>(to));
  }
  const auto [target, source] = simplified(to, from);
  if (from.item_size() == 2 && to.item_size() == 2) {
    const Array wide = scratch(queue, to.extents(), DType::float32);
    assign(queue, wide, from);
    assign(queue, to, wide);
  } else if (from.dtype == DType::float16) {
    copy_elements<float, Float16>(queue, target, source);
  } else if (from.dtype == DType::bfloat16) {
    copy_elements<float, BFloat16>(queue, target, source);
  } else if (to.dtype == DType::float16) {
    copy_elements<Float16, float>(queue, target, source);
  } else if (to.dtype == DType::bfloat16) {
    copy_elements<BFloat16, float>(queue, target, source);
  } else if (to.item_size() == 4) {
    copy_elements<std::uint32_t, std::uint32_t>(queue, target, source);
  } else {
    copy_elements<std::uint64_t, std::uint64_t>(queue, target, source);
  }
}

void clear(Queue& queue, const Array& array) {
  Array zeros = array;
  zeros.buffer = filled(queue, 1, array.dtype).buffer;
  zeros.offset = 0;
  zeros.strides = {};
  assign(queue, array, zeros);
}

Array converted(Queue& queue, const Array& array, DType dtype) {
  if (array.dtype == dtype) return array;
  Array copy = scratch(queue, array.extents(), dtype);
  assign(queue, copy, packed(queue, array));
  return copy;
}

Array row_major_copy(Queue& queue, const Array& array) {
  Array copy = scratch(queue, array.extents(), array.dtype);
  assign(queue, copy, array);
  return copy;
}

}  // namespace navatala::rt
