#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace navatala::rt {

class Device;
class Queue;
class SharedBlock;

enum class MemoryKind : std::uint8_t { device, pinned, managed };

// The queues whose pending work may touch a piece of memory.
struct Users {
  std::shared_ptr<Queue> writer;
  std::vector<std::shared_ptr<Queue>> readers;

  template <typename Visit>
  void for_each(Visit visit) const {
    if (writer) visit(*writer);
    for (const auto& reader : readers) visit(*reader);
  }
};

struct Block {
  // An address, or the backend's handle where it has none.
  void* handle = nullptr;
  std::size_t size = 0;
  MemoryKind kind = MemoryKind::device;
  // Outlives the buffer, so that the next one in this block is ordered after them.
  Users users;
  // Code outside the runtime has had the address.
  bool exposed = false;
  // Of a part that a Recycler has cut: the block whose handle it has, and the bytes before it
  // there.
  std::shared_ptr<SharedBlock> whole{};
  std::size_t start = 0;
};

struct MemoryUsage {
  std::size_t in_use = 0;
  std::size_t cached = 0;
};

// Keeps freed blocks for reuse, since drivers allocate slowly and stall the device to free.
class Allocator {
 public:
  explicit Allocator(Device& device) : device_(device) {}

  // Prefers a block that `queue` used last, which needs no wait.
  Block take(std::size_t bytes, MemoryKind kind, const Queue* queue);
  void give_back(Block block) noexcept;
  // Returns every cached block to the driver.
  void trim();
  [[nodiscard]] MemoryUsage usage() const;
  std::mutex& mutex() { return mutex_; }

 private:
  using Cache = std::map<std::pair<MemoryKind, std::size_t>, std::vector<Block>>;

  std::optional<Block> take_cached(std::size_t size, MemoryKind kind, const Queue* queue);
  void* allocate(std::size_t size, MemoryKind kind);
  void make_quiet(Block& block);

  Device& device_;
  mutable std::mutex mutex_;
  Cache cache_;
  MemoryUsage usage_;
};

}  // namespace navatala::rt
