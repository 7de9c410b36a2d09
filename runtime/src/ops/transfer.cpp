#include "ops/transfer.hpp"

#include <cstring>

#include "core/graph.hpp"

namespace navatala::rt {
namespace {

std::byte* host_pointer(const Array& array) {
  return byte_at(array.buffer->handle(), array.buffer->start() + array.byte_offset());
}

void copy_on_host(const Array& to, std::byte* target, const Array& from, const std::byte* source,
                  std::size_t axis) {
  const auto item = static_cast<std::int64_t>(to.item_size());
  if (axis == to.rank) {
    std::memcpy(target, source, to.item_size());
  } else if (axis + 1 == to.rank && to.strides[axis] == 1 && from.strides[axis] == 1) {
    std::memcpy(target, source, static_cast<std::size_t>(to.shape[axis] * item));
  } else {
    for (std::int64_t i = 0; i < to.shape[axis]; ++i) {
      copy_on_host(to, target + (i * to.strides[axis] * item), from,
                   source + (i * from.strides[axis] * item), axis + 1);
    }
  }
}

// The same view, over a host copy of all that it reaches.
Array mirror_on_host(const Array& array, Queue* preferred) {
  const Reach reach = array.reach();
  const auto bytes = [&](std::int64_t n) {
    return static_cast<std::size_t>(n) * array.item_size();
  };
  Array mirror = array;
  mirror.buffer = Buffer::allocate(host_device(), bytes(reach.high - reach.low));
  mirror.offset = -reach.low;
  queue_on(array.device(), preferred)
      .download(byte_at(mirror.buffer->handle(), mirror.buffer->start()), *array.buffer,
                bytes(array.offset + reach.low), mirror.buffer->size());
  return mirror;
}

}  // namespace

void copy_array(const Array& to, const Array& from, Queue* preferred) {
  refuse_during_capture(from.device(), "copy an array or read a result back");
  refuse_during_capture(to.device(), "copy an array in from the host");
  if (to.size() == 0) return;
  const bool to_host = to.device().traits().is_host;
  const bool from_host = from.device().traits().is_host;
  const bool same_layout = to.is_row_major() && from.is_row_major();
  Queue& queue = queue_on(to.device(), preferred);
  if (!to_host && !to.is_row_major()) fail(Fault::internal, "a strided target on a device");
  // The routes that write host memory directly must still renew its stamp.
  to.buffer->use_on(queue, Access::write);
  if (same_layout && &to.device() == &from.device()) {
    queue.copy(*to.buffer, to.byte_offset(), *from.buffer, from.byte_offset(), to.bytes());
  } else if (same_layout && from_host) {
    queue.upload(*to.buffer, to.byte_offset(), host_pointer(from), to.bytes());
  } else if (same_layout && to_host) {
    queue_on(from.device(), preferred)
        .download(host_pointer(to), *from.buffer, from.byte_offset(), to.bytes());
  } else if (!from_host) {
    copy_array(to, mirror_on_host(from, preferred), preferred);
  } else if (!to_host) {
    copy_array(to, copy_to(host_device(), from), preferred);
  } else {
    copy_on_host(to, host_pointer(to), from, host_pointer(from), 0);
  }
}

Array copy_to(Device& device, const Array& from, Queue* preferred) {
  Array to = Array::allocate(device, from.extents(), from.dtype, MemoryKind::device,
                             &queue_on(device, preferred));
  copy_array(to, from, preferred);
  return to;
}

std::vector<double> read_reals(Queue& queue, const Array& array) {
  if (array.dtype == DType::float64) return read_back<double>(queue, array);
  const auto values = read_back<float>(queue, array);
  return {values.begin(), values.end()};
}

void write_reals(Queue& queue, const Array& to, std::span<const double> values) {
  if (to.dtype == DType::float64) return write_elements(queue, to, values);
  write_elements<float>(queue, to, std::vector<float>(values.begin(), values.end()));
}

}  // namespace navatala::rt
