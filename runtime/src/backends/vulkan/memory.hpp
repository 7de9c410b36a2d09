// Vulkan memory. Drivers allocate slowly and may allow only 4,096 times, so small blocks share.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "backends/vulkan/objects.hpp"

namespace navatala::rt::vulkan {

// One buffer over one allocation, in slots of one size.
struct Slab {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkDeviceAddress address = 0;
  // Null unless it is pinned.
  std::byte* mapped = nullptr;
  MemoryKind kind = MemoryKind::device;
  std::size_t slot_bytes = 0;
  std::size_t slots = 0;
  std::vector<std::size_t> free_offsets;
};

// What the handle of a Buffer points to.
struct Slot {
  Slab* slab;
  std::size_t offset;

  static const Slot& of(const void* handle) { return *static_cast<const Slot*>(handle); }
  [[nodiscard]] VkBuffer buffer() const { return slab->buffer; }
  [[nodiscard]] VkDeviceAddress address() const { return slab->address + offset; }
  [[nodiscard]] std::byte* mapped() const { return slab->mapped + offset; }
};

class Memory {
 public:
  Memory(Objects& objects, const Description& about) : objects_(objects), about_(about) {}

  // Throws if the memory is exhausted.
  Slot* allocate(std::size_t bytes, MemoryKind kind);
  // Returns the slot's slab if that is now unused. Destroy it once no queued work touches it.
  Slab* release(Slot* slot);
  void destroy(Slab* slab);

 private:
  Slab* create_slab(std::size_t slot_bytes, std::size_t slots, MemoryKind kind);
  [[nodiscard]] std::uint32_t memory_type(std::uint32_t allowed, MemoryKind kind) const;

  Objects& objects_;
  const Description& about_;
  std::mutex mutex_;
  // The slabs that have a free slot, by kind and slot size.
  std::map<std::pair<MemoryKind, std::size_t>, std::set<Slab*>> open_slabs_;
};

}  // namespace navatala::rt::vulkan
