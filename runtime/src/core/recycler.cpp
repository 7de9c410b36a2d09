#include "core/recycler.hpp"

#include <algorithm>
#include <utility>

namespace navatala::rt {

class SharedBlock : public Immovable, public std::enable_shared_from_this<SharedBlock> {
 public:
  SharedBlock(Device& device, Block&& whole)
      : device_(device), gaps_{{0, whole.size}}, whole_(std::move(whole)) {}
  ~SharedBlock() override { device_.allocator().give_back(std::move(whole_)); }

  // The size and the start of the smallest gap that is large enough.
  std::optional<std::pair<std::size_t, std::size_t>> gap_for(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    std::optional<std::pair<std::size_t, std::size_t>> best;
    for (const auto& [start, room] : gaps_) {
      if (room >= size && (!best || room < best->first)) best = {room, start};
    }
    return best;
  }

  // That gap may since have been joined to one before it, by another thread.
  Block cut(std::size_t start, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    auto gap = gaps_.extract(std::prev(gaps_.upper_bound(start)));
    Block part = whole_;
    part.size = size;
    part.start = gap.key();
    part.whole = shared_from_this();
    gap.key() += size;
    gap.mapped() -= size;
    if (gap.mapped() > 0) gaps_.insert(std::move(gap));
    return part;
  }

  void rejoin(const Block& part) {
    const std::scoped_lock lock(mutex_);
    // The next tenant writes first, and a writer waits for every reader.
    auto& readers = whole_.users.readers;
    part.users.for_each([&](Queue& queue) {
      const auto user = queue.shared_from_this();
      if (std::ranges::find(readers, user) == readers.end()) readers.push_back(user);
    });
    const auto gap = gaps_.emplace(part.start, part.size).first;
    join_to_next(gap);
    if (gap != gaps_.begin()) join_to_next(std::prev(gap));
  }

 private:
  // From each start to a size.
  using Gaps = std::map<std::size_t, std::size_t>;

  void join_to_next(Gaps::iterator gap) {
    if (const auto next = gaps_.find(gap->first + gap->second); next != gaps_.end()) {
      gap->second += next->second;
      gaps_.erase(next);
    }
  }

  Device& device_;
  std::mutex mutex_;
  Gaps gaps_;
  Block whole_;
};

namespace {

constexpr std::size_t smallest_part = std::size_t{1} << 20;
constexpr std::size_t part_alignment = 4096;

thread_local Recycler* thread_recycler = nullptr;

bool is_recyclable(std::size_t bytes, MemoryKind kind) {
  // Not from that size on: the allocator rounds smaller buffers up to it, and their blocks would
  // pile up in a stock from which they are never cut.
  return bytes > smallest_part && kind == MemoryKind::device;
}

}  // namespace

Recycler::Recycler(Device* device, Stock* kept)
    : device_(device), outer_(thread_recycler), blocks_(kept != nullptr ? *kept : own_blocks_) {
  if (outer_ == nullptr || outer_->device_ != device) thread_recycler = this;
}

Recycler::~Recycler() { thread_recycler = outer_; }

void Recycler::reserve(Queue& queue, std::size_t bytes) {
  Device& device = queue.device();
  const std::size_t size = std::min(bytes, device.traits().max_allocation);
  give_back(device, take(device, size, MemoryKind::device, &queue));
}

Recycler* Recycler::at_work(const Device& device) {
  return thread_recycler != nullptr && thread_recycler->device_ == &device ? thread_recycler
                                                                           : nullptr;
}

std::optional<Block> Recycler::best_fit(std::size_t bytes) {
  const std::size_t size = (bytes + part_alignment - 1) / part_alignment * part_alignment;
  SharedBlock* best = nullptr;
  std::pair<std::size_t, std::size_t> tightest{SIZE_MAX, 0};
  for (const auto& block : blocks_) {
    if (const auto gap = block->gap_for(size); gap && *gap < tightest) {
      best = block.get();
      tightest = *gap;
    }
  }
  return best != nullptr ? std::optional(best->cut(tightest.second, size)) : std::nullopt;
}

Block Recycler::take(Device& device, std::size_t bytes, MemoryKind kind, const Queue* queue) {
  if (Recycler* const recycler = at_work(device)) {
    if (auto part = is_recyclable(bytes, kind) ? recycler->best_fit(bytes) : std::nullopt)
      return std::move(*part);
    try {
      return device.allocator().take(bytes, kind, queue);
    } catch (const Error& error) {
      if (error.fault() != Fault::out_of_memory) throw;
      recycler->blocks_.clear();
    }
  }
  return device.allocator().take(bytes, kind, queue);
}

void Recycler::give_back(Device& device, Block block) noexcept {
  if (!device.is_usable()) return;
  try {
    if (block.whole) return block.whole->rejoin(block);
    Recycler* const recycler = is_recyclable(block.size, block.kind) ? at_work(device) : nullptr;
    if (recycler != nullptr && !block.exposed) {
      recycler->blocks_.reserve(recycler->blocks_.size() + 1);
      recycler->blocks_.push_back(std::make_shared<SharedBlock>(device, std::move(block)));
      return;
    }
  } catch (const std::exception&) {
    if (block.whole) return;  // NOLINT(bugprone-use-after-move): it is moved only on success
  }
  device.allocator().give_back(std::move(block));
}

}  // namespace navatala::rt
