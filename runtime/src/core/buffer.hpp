#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "core/device.hpp"

namespace navatala::rt {

// Memory on one device. It knows which queues have used it, and orders the next one after them.
class Buffer : public Immovable, public std::enable_shared_from_this<Buffer> {
 public:
  static std::shared_ptr<Buffer> allocate(Device& device, std::size_t bytes,
                                          MemoryKind kind = MemoryKind::device,
                                          const Queue* first_user = nullptr);
  // Another library's memory. `owner` is kept until the work queued on the buffer is done.
  static std::shared_ptr<Buffer> wrap(Device& device, void* address, std::size_t bytes,
                                      MemoryKind kind, std::shared_ptr<void> owner);

  Buffer(Device& device, std::size_t bytes);
  ~Buffer() override;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] MemoryKind kind() const { return block_.kind; }
  [[nodiscard]] void* handle() const { return block_.handle; }
  // How many bytes of the handle's memory come before this buffer.
  [[nodiscard]] std::size_t start() const { return block_.start; }
  // Zero where the backend has no addresses. Such a buffer is still aligned for any type.
  [[nodiscard]] std::uintptr_t address() const {
    return device_.traits().has_addresses ? reinterpret_cast<std::uintptr_t>(handle()) + start()
                                          : 0;
  }
  [[nodiscard]] bool shares_addresses_with(const Buffer& other) const {
    return this == &other || (&device_ == &other.device_ && device_.traits().has_addresses);
  }

  // Call before queueing work that touches the buffer.
  void use_on(Queue& queue, Access access);
  // The part of that which applies to work that is only being recorded.
  void plan_use_on(const Queue& queue, Access access);
  [[nodiscard]] Users users() const;
  // Gives the address to code outside the runtime.
  void* expose();
  // No two contents of any buffers have the same stamp. Zero if others can write this one.
  [[nodiscard]] std::uint64_t stamp();

 private:
  Device& device_;
  std::size_t size_;
  Block block_;
  bool is_allocated_ = false;
  std::shared_ptr<void> owner_;
  std::atomic<bool> was_written_{false};
  std::atomic<bool> exposed_{false};
  std::atomic<std::uint64_t> stamp_{0};
  mutable std::mutex users_mutex_;
};

}  // namespace navatala::rt
