#include "backends/vulkan/memory.hpp"

#include <bit>

namespace navatala::rt::vulkan {
namespace {

constexpr std::size_t smallest_slot = 512;
constexpr std::size_t largest_shared_slot = std::size_t{256} << 10;
constexpr std::size_t shared_slab_bytes = std::size_t{4} << 20;

}  // namespace

// Of the types that have the flags, the driver lists the plainest first.
std::uint32_t Memory::memory_type(std::uint32_t allowed, MemoryKind kind) const {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags visible =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool is_pinned = kind == MemoryKind::pinned;
  for (const bool is_choosy : {true, false}) {
    const VkMemoryPropertyFlags cached = is_choosy ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : 0;
    const VkMemoryPropertyFlags wanted = is_pinned ? visible | cached : local;
    for (std::uint32_t index = 0; index < about_.memory.memoryTypeCount; ++index) {
      const VkMemoryType& type = about_.memory.memoryTypes[index];
      const bool heap_fits = is_pinned || !is_choosy || type.heapIndex == about_.largest_heap;
      if (((allowed >> index) & 1U) != 0 && (type.propertyFlags & wanted) == wanted && heap_fits) {
        return index;
      }
    }
  }
  fail(Fault::unsupported, about_.traits.name, " has no memory of this kind");
}

Slab* Memory::create_slab(std::size_t slot_bytes, std::size_t slots, MemoryKind kind) {
  const char* action = "allocating memory";
  VkDevice device = objects_.device();
  const auto discard = [this](Slab* made) { destroy(made); };
  std::unique_ptr<Slab, decltype(discard)> slab(
      new Slab{.kind = kind, .slot_bytes = slot_bytes, .slots = slots}, discard);
  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = slot_bytes * slots,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  slab->buffer = objects_.create(vk()->CreateBuffer, buffer, vk()->DestroyBuffer, action);
  VkMemoryRequirements needs{};
  vk()->GetBufferMemoryRequirements(device, slab->buffer, &needs);
  // On NVIDIA's driver, scattered reads of any other memory run at half the speed.
  const VkMemoryDedicatedAllocateInfo dedicated{
      .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = slab->buffer};
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .pNext = &dedicated,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .pNext = &flags,
                                        .allocationSize = needs.size,
                                        .memoryTypeIndex = memory_type(needs.memoryTypeBits, kind)};
  slab->memory = objects_.create(vk()->AllocateMemory, allocation, vk()->FreeMemory, action);
  check(vk()->BindBufferMemory(device, slab->buffer, slab->memory, 0), action);
  const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = slab->buffer};
  slab->address = vk()->GetBufferDeviceAddress(device, &address);
  if (kind == MemoryKind::pinned) {
    void* mapped = nullptr;
    check(vk()->MapMemory(device, slab->memory, 0, VK_WHOLE_SIZE, 0, &mapped), action);
    slab->mapped = static_cast<std::byte*>(mapped);
  }
  slab->free_offsets.reserve(slots);
  for (std::size_t slot = slots; slot-- > 0;) slab->free_offsets.push_back(slot * slot_bytes);
  return slab.release();
}

Slot* Memory::allocate(std::size_t bytes, MemoryKind kind) {
  const bool is_shared = bytes <= largest_shared_slot;
  const std::size_t slot_bytes = is_shared ? std::bit_ceil(std::max(bytes, smallest_slot)) : bytes;
  const std::scoped_lock lock(mutex_);
  const auto open = open_slabs_.find({kind, slot_bytes});
  Slab* slab = open != open_slabs_.end() && !open->second.empty()
                   ? *open->second.begin()
                   : create_slab(slot_bytes, is_shared ? shared_slab_bytes / slot_bytes : 1, kind);
  auto* slot = new Slot{slab, slab->free_offsets.back()};
  slab->free_offsets.pop_back();
  if (is_shared) {
    std::set<Slab*>& peers = open_slabs_[{kind, slot_bytes}];
    if (slab->free_offsets.empty()) {
      peers.erase(slab);
    } else {
      peers.insert(slab);
    }
  }
  return slot;
}

Slab* Memory::release(Slot* slot) {
  const std::unique_ptr<Slot> owned(slot);
  Slab* slab = slot->slab;
  if (slab->slots == 1) return slab;
  const std::scoped_lock lock(mutex_);
  std::set<Slab*>& peers = open_slabs_[{slab->kind, slab->slot_bytes}];
  slab->free_offsets.push_back(slot->offset);
  if (slab->free_offsets.size() < slab->slots) {
    peers.insert(slab);
    return nullptr;
  }
  peers.erase(slab);
  return slab;
}

void Memory::destroy(Slab* slab) {
  objects_.destroy(slab->buffer);
  objects_.destroy(slab->memory);
  delete slab;
}

}  // namespace navatala::rt::vulkan
