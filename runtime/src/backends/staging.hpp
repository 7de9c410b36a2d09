// Large uploads. A driver copies pageable memory with one thread, far slower than the bus takes it.
#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

#include "core/device.hpp"

namespace navatala::rt {

// memcpy, by all of the CPU backend's threads if it is large.
void copy_with_threads(void* to, const void* from, std::size_t bytes);

// Two pinned stages, which last as long as their device. It empties one while the other is filled.
class Staging {
 public:
  // Gives that much pinned memory, or null.
  using Pin = std::function<void*(std::size_t bytes)>;
  // Queues a copy of these bytes of the host's to that offset, and does not wait.
  using Send = std::function<void(std::size_t offset, const void* from, std::size_t bytes)>;

  // Complete on return. It is one plain `send` if it is small, or the stages cannot be had.
  void upload(Queue& queue, const void* from, std::size_t bytes, const Pin& pin, const Send& send);

 private:
  std::mutex mutex_;
  void* stages_ = nullptr;
};

}  // namespace navatala::rt
