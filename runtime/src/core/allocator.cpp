#include "core/allocator.hpp"

#include <algorithm>
#include <bit>

#include "core/device.hpp"

namespace navatala::rt {
namespace {

constexpr std::size_t smallest_block = 512;
constexpr std::size_t largest_step = std::size_t{2} << 20;
// Other libraries share the memory, so the cache keeps at most this fraction of it.
constexpr std::size_t cache_share = 8;

// Eight sizes to each power of two, so that near sizes share blocks and little is wasted.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step = std::clamp(std::bit_floor(bytes) / 8, smallest_block, largest_step);
  return std::max((bytes + step - 1) / step * step, smallest_block);
}

}  // namespace

Block Allocator::take(std::size_t bytes, MemoryKind kind, const Queue* queue) {
  device_.check_usable();
  const Traits& traits = device_.traits();
  if (kind == MemoryKind::managed && !traits.has_managed_memory) {
    fail(Fault::unsupported, device_.label(), " has no managed memory");
  }
  if (bytes > traits.max_allocation) {
    fail(Fault::out_of_memory, "cannot allocate ", bytes, " bytes on ", device_.label(),
         ": one allocation holds at most ", traits.max_allocation);
  }
  const std::size_t size = std::min(block_size(bytes), traits.max_allocation);
  if (auto block = take_cached(size, kind, queue)) {
    try {
      // The host can write pinned and managed memory at once, outside any queue.
      if (block->exposed || kind != MemoryKind::device) make_quiet(*block);
    } catch (...) {
      give_back(std::move(*block));
      throw;
    }
    return std::move(*block);
  }
  void* handle = allocate(size, kind);
  if (handle == nullptr) {
    device_.drain();
    trim();
    handle = allocate(size, kind);
  }
  if (handle == nullptr) {
    fail(Fault::out_of_memory, "out of memory on ", device_.label(), ": ", bytes,
         " bytes asked for, with ", usage().in_use, " in use here of ", traits.memory_bytes);
  }
  const std::scoped_lock lock(mutex_);
  usage_.in_use += size;
  return {.handle = handle, .size = size, .kind = kind, .users = {}};
}

void* Allocator::allocate(std::size_t size, MemoryKind kind) {
  // Some drivers promise memory that they do not have, and fail only when it is first used.
  const MemoryUsage held = usage();
  const bool overdrawn = held.in_use + held.cached + size > device_.traits().memory_bytes;
  return overdrawn && device_.traits().overcommits ? nullptr : device_.allocate(size, kind);
}

std::optional<Block> Allocator::take_cached(std::size_t size, MemoryKind kind, const Queue* queue) {
  const std::scoped_lock lock(mutex_);
  const auto found = cache_.find({kind, size});
  if (found == cache_.end() || found->second.empty()) return std::nullopt;
  std::vector<Block>& blocks = found->second;
  const auto same_queue = std::find_if(blocks.rbegin(), blocks.rend(), [&](const Block& block) {
    return !block.users.writer || block.users.writer.get() == queue;
  });
  if (same_queue != blocks.rend()) std::iter_swap(same_queue, blocks.rbegin());
  Block block = std::move(blocks.back());
  blocks.pop_back();
  usage_.cached -= size;
  usage_.in_use += size;
  return block;
}

void Allocator::make_quiet(Block& block) {
  if (block.exposed) device_.wait_idle();
  block.users.for_each([](Queue& queue) { queue.finish(); });
  block.users = {};
  block.exposed = false;
}

void Allocator::give_back(Block block) noexcept {
  if (!device_.is_usable()) return;
  void* const handle = block.handle;
  const MemoryKind kind = block.kind;
  const std::size_t size = block.size;
  const std::size_t limit = device_.traits().memory_bytes / cache_share;
  try {
    // A full cache starts afresh, or sizes that are no longer wanted would fill it for good.
    if (size <= limit && usage().cached + size > limit) trim();
    const std::scoped_lock lock(mutex_);
    usage_.in_use -= size;
    if (size <= limit) {
      cache_[{kind, size}].push_back(std::move(block));
      usage_.cached += size;
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): released below instead
  }
  device_.release(handle, kind);
}

void Allocator::trim() {
  device_.check_usable();
  Cache dropped;
  {
    const std::scoped_lock lock(mutex_);
    dropped.swap(cache_);
    usage_.cached = 0;
  }
  for (const auto& [key, blocks] : dropped) {
    for (const Block& block : blocks) device_.release(block.handle, block.kind);
  }
}

MemoryUsage Allocator::usage() const {
  device_.check_usable();
  const std::scoped_lock lock(mutex_);
  return usage_;
}

}  // namespace navatala::rt
