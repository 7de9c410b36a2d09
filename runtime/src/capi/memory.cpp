// Buffers and copies.
#include <bit>

#include "capi/handles.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

namespace {

rt::Buffer& unwrap(const NavatalaGpuBuffer* buffer, const char* name) {
  return *required(buffer, name).buffer;
}

void check_pointer(const void* pointer, const char* name, std::size_t bytes) {
  if (pointer == nullptr && bytes != 0) rt::fail(rt::Fault::invalid_argument, name, " is NULL");
}

}  // namespace

NavatalaErrorCode navatala_gpu_create_buffer(NavatalaGpuContext* context, size_t bytes,
                                             NavatalaGpuBuffer** buffer) {
  return navatala_gpu_create_buffer_of_kind(context, bytes, NAVATALA_MEMORY_DEVICE, buffer);
}

NavatalaErrorCode navatala_gpu_create_buffer_of_kind(NavatalaGpuContext* context, size_t bytes,
                                                     NavatalaMemoryKind kind,
                                                     NavatalaGpuBuffer** buffer) {
  return create(buffer, [&] {
    const int number = kind;
    if (number < 0 || number > NAVATALA_MEMORY_MANAGED) {
      rt::fail(rt::Fault::invalid_argument, "there is no memory kind ", number);
    }
    rt::Device& device = required(context, "context").device;
    return new NavatalaGpuBuffer{
        rt::Buffer::allocate(device, bytes, static_cast<rt::MemoryKind>(number))};
  });
}

NavatalaErrorCode navatala_gpu_wrap_device_ptr(NavatalaGpuContext* context, void* ptr, size_t bytes,
                                               NavatalaGpuBuffer** buffer) {
  return create(buffer, [&] {
    check_pointer(ptr, "ptr", bytes);
    rt::Device& device = required(context, "context").device;
    return new NavatalaGpuBuffer{
        rt::Buffer::wrap(device, ptr, bytes, rt::MemoryKind::device, nullptr)};
  });
}

void navatala_gpu_destroy_buffer(NavatalaGpuBuffer* buffer) { delete buffer; }

size_t navatala_gpu_buffer_size(NavatalaGpuBuffer* buffer) {
  return buffer != nullptr ? buffer->buffer->size() : 0;
}

void* navatala_gpu_buffer_ptr(NavatalaGpuBuffer* buffer) {
  return answer_or<void*>(nullptr, [&] { return unwrap(buffer, "buffer").expose(); });
}

NavatalaErrorCode navatala_gpu_buffer_fill(NavatalaGpuBuffer* buffer, uint8_t pattern,
                                           NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Buffer& memory = unwrap(buffer, "buffer");
    queue_for(queue, memory.device()).fill(memory, pattern);
  });
}

NavatalaErrorCode navatala_gpu_allocate(NavatalaGpuContext* context, size_t bytes, size_t alignment,
                                        void** ptr) {
  return create(ptr, [&] {
    rt::Device& device = required(context, "context").device;
    alignment = std::max<size_t>(alignment, 1);
    if (!std::has_single_bit(alignment)) {
      rt::fail(rt::Fault::invalid_argument, "alignment must be a power of two, got ", alignment);
    }
    size_t room = bytes + std::min(alignment, SIZE_MAX - bytes);
    auto buffer = rt::Buffer::allocate(device, room);
    void* address = buffer->expose();
    std::align(alignment, bytes, address, room);
    const std::scoped_lock lock(context->mutex);
    context->raw_allocations[address] = std::move(buffer);
    return address;
  });
}

void navatala_gpu_deallocate(NavatalaGpuContext* context, void* ptr, size_t /*bytes*/) {
  guarded([&] {
    const std::scoped_lock lock(required(context, "context").mutex);
    context->raw_allocations.erase(ptr);
  });
}

NavatalaErrorCode navatala_gpu_copy_h2d(NavatalaGpuBuffer* dst, const void* host, size_t bytes,
                                        NavatalaGpuQueue* queue) {
  return navatala_gpu_copy_h2d_offset(dst, 0, host, bytes, queue);
}

NavatalaErrorCode navatala_gpu_copy_d2h(const NavatalaGpuBuffer* src, void* host, size_t bytes,
                                        NavatalaGpuQueue* queue) {
  return navatala_gpu_copy_d2h_offset(src, 0, host, bytes, queue);
}

NavatalaErrorCode navatala_gpu_copy_d2d(NavatalaGpuBuffer* dst, const NavatalaGpuBuffer* src,
                                        size_t bytes, NavatalaGpuQueue* queue) {
  return navatala_gpu_copy_d2d_offset(dst, 0, src, 0, bytes, queue);
}

NavatalaErrorCode navatala_gpu_copy_h2d_offset(NavatalaGpuBuffer* dst, size_t offset_bytes,
                                               const void* host, size_t bytes,
                                               NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Buffer& to = unwrap(dst, "dst");
    check_pointer(host, "host", bytes);
    queue_for(queue, to.device()).upload(to, offset_bytes, host, bytes);
  });
}

NavatalaErrorCode navatala_gpu_copy_d2h_offset(const NavatalaGpuBuffer* src, size_t offset_bytes,
                                               void* host, size_t bytes, NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Buffer& from = unwrap(src, "src");
    check_pointer(host, "host", bytes);
    queue_for(queue, from.device()).download(host, from, offset_bytes, bytes);
  });
}

NavatalaErrorCode navatala_gpu_copy_d2d_offset(NavatalaGpuBuffer* dst, size_t dst_offset_bytes,
                                               const NavatalaGpuBuffer* src,
                                               size_t src_offset_bytes, size_t bytes,
                                               NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Buffer& to = unwrap(dst, "dst");
    queue_for(queue, to.device())
        .copy(to, dst_offset_bytes, unwrap(src, "src"), src_offset_bytes, bytes);
  });
}
