// Pools of raw device memory.
#include <bit>
#include <set>

#include "capi/handles.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

// Cuts blocks from a few large buffers, the smallest gap that fits first, and joins gaps again.
struct NavatalaGpuMemoryResource {
  NavatalaGpuMemoryResource(rt::Device& device, size_t initial_size, size_t max_size)
      : device_(device), limit_(max_size != 0 ? max_size : SIZE_MAX) {
    if (!device.traits().has_addresses) {
      rt::fail(rt::Fault::unsupported, device.label(),
               " has no device pointers, so it has no pools");
    }
    if (initial_size > limit_) {
      rt::fail(rt::Fault::invalid_argument, "initial_size must be at most max_size, ", max_size,
               ", got ", initial_size);
    }
    if (initial_size != 0) reserve(initial_size);
  }

  void* allocate(size_t bytes, size_t alignment) {
    if (alignment == 0) alignment = usual_alignment;
    if (!std::has_single_bit(alignment)) {
      rt::fail(rt::Fault::invalid_argument, "alignment must be a power of two, got ", alignment);
    }
    // Each block needs an address of its own.
    bytes = std::max<size_t>(bytes, 1);
    const std::scoped_lock lock(mutex_);
    if (std::byte* block = cut(bytes, alignment)) return block;
    drop_unused_chunks();
    if (const size_t room = limit_ - capacity_; bytes <= room) {
      const size_t padded = bytes + std::min(alignment - 1, room - bytes);
      reserve(std::max(padded, std::min(std::clamp(capacity_, least_growth, most_growth), room)));
      if (std::byte* block = cut(bytes, alignment)) return block;
    }
    rt::fail(rt::Fault::out_of_memory, "the pool has no room for ", bytes, " bytes: ", allocated_,
             " are allocated, and max_size is ", limit_);
  }

  void deallocate(void* pointer) {
    const std::scoped_lock lock(mutex_);
    const auto block = blocks_.find(static_cast<std::byte*>(pointer));
    if (block == blocks_.end()) rt::fail(rt::Fault::invalid_argument, "ptr is not the pool's");
    auto [start, size] = std::pair<std::byte*, size_t>(*block);
    allocated_ -= size;
    blocks_.erase(block);
    // Chunks may touch, but a block must lie in one.
    if (gaps_.contains(start + size) && !chunks_.contains(start + size)) {
      size += remove_gap(start + size);
    }
    if (const auto after = gaps_.lower_bound(start);
        after != gaps_.begin() && !chunks_.contains(start)) {
      const auto [earlier, length] = *std::prev(after);
      if (earlier + length == start) {
        size += remove_gap(earlier);
        start = earlier;
      }
    }
    add_gap(start, size);
  }

  bool owns(void* pointer) {
    const std::scoped_lock lock(mutex_);
    auto* const byte = static_cast<std::byte*>(pointer);
    const auto after = blocks_.upper_bound(byte);
    if (after == blocks_.begin()) return false;
    const auto [start, size] = *std::prev(after);
    return std::less{}(byte, start + size);
  }

  // The bytes that are allocated, and those that are reserved.
  std::pair<size_t, size_t> usage() {
    const std::scoped_lock lock(mutex_);
    return {allocated_, capacity_};
  }

 private:
  static constexpr size_t usual_alignment = 256;
  static constexpr size_t least_growth = size_t{1} << 20;
  static constexpr size_t most_growth = size_t{256} << 20;

  void reserve(size_t bytes) {
    auto chunk = rt::Buffer::allocate(device_, bytes);
    auto* const start = static_cast<std::byte*>(chunk->expose());
    chunks_[start] = std::move(chunk);
    capacity_ += bytes;
    add_gap(start, bytes);
  }

  // They are too small, and would count against the limit.
  void drop_unused_chunks() {
    std::erase_if(chunks_, [&](const auto& chunk) {
      const auto gap = gaps_.find(chunk.first);
      if (gap == gaps_.end() || gap->second != chunk.second->size()) return false;
      capacity_ -= remove_gap(chunk.first);
      return true;
    });
  }

  // Null if no gap fits.
  std::byte* cut(size_t bytes, size_t alignment) {
    for (auto gap = by_size_.lower_bound({bytes, nullptr}); gap != by_size_.end(); ++gap) {
      const auto [size, start] = *gap;
      void* aligned = start;
      size_t rest = size;
      if (std::align(alignment, bytes, aligned, rest) == nullptr) continue;
      auto* const block = static_cast<std::byte*>(aligned);
      remove_gap(start);
      add_gap(start, size - rest);
      add_gap(block + bytes, rest - bytes);
      blocks_[block] = bytes;
      allocated_ += bytes;
      return block;
    }
    return nullptr;
  }

  void add_gap(std::byte* start, size_t size) {
    if (size == 0) return;
    gaps_[start] = size;
    by_size_.emplace(size, start);
  }

  // Returns its size.
  size_t remove_gap(std::byte* start) {
    const size_t size = gaps_.extract(start).mapped();
    by_size_.erase({size, start});
    return size;
  }

  rt::Device& device_;
  size_t limit_;
  size_t capacity_ = 0;
  size_t allocated_ = 0;
  std::mutex mutex_;
  // These three are by their starts.
  std::map<std::byte*, std::shared_ptr<rt::Buffer>> chunks_;
  std::map<std::byte*, size_t> blocks_;
  std::map<std::byte*, size_t> gaps_;
  std::set<std::pair<size_t, std::byte*>> by_size_;
};

NavatalaErrorCode navatala_gpu_create_memory_pool(NavatalaGpuContext* context, size_t initial_size,
                                                  size_t max_size,
                                                  NavatalaGpuMemoryResource** resource) {
  return create(resource, [&] {
    return new NavatalaGpuMemoryResource(required(context, "context").device, initial_size,
                                         max_size);
  });
}

void navatala_gpu_destroy_memory_resource(NavatalaGpuMemoryResource* resource) { delete resource; }

NavatalaErrorCode navatala_gpu_resource_allocate(NavatalaGpuMemoryResource* resource, size_t bytes,
                                                 size_t alignment, void** ptr) {
  return create(ptr, [&] { return required(resource, "resource").allocate(bytes, alignment); });
}

void navatala_gpu_resource_deallocate(NavatalaGpuMemoryResource* resource, void* ptr,
                                      size_t /*bytes*/) {
  if (ptr != nullptr) guarded([&] { required(resource, "resource").deallocate(ptr); });
}

void navatala_gpu_resource_stats(NavatalaGpuMemoryResource* resource, size_t* allocated_bytes,
                                 size_t* capacity_bytes, size_t* free_bytes) {
  const auto [allocated, capacity] = answer_or(
      std::pair<size_t, size_t>{}, [&] { return required(resource, "resource").usage(); });
  if (allocated_bytes != nullptr) *allocated_bytes = allocated;
  if (capacity_bytes != nullptr) *capacity_bytes = capacity;
  if (free_bytes != nullptr) *free_bytes = capacity - allocated;
}

int navatala_gpu_resource_owns(NavatalaGpuMemoryResource* resource, void* ptr) {
  return answer_or(0, [&] { return required(resource, "resource").owns(ptr); });
}
