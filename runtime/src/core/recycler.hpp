// The allocator reuses a block only at its own size, and a multigrid set-up frees a different size
// at each stage. Returning those to the driver would bound the memory too, but Vulkan takes longer
// to allocate them again than the set-up takes to run.
#pragma once

#include <optional>

#include "core/device.hpp"

namespace navatala::rt {

// While one lives, the large blocks that its thread frees are cut up for the large buffers that it
// makes next. A block returns to the allocator when all of its parts are free. Raw kernels cannot
// take a part, so those buffers must not reach the user.
class Recycler : public Immovable {
 public:
  using Stock = std::vector<std::shared_ptr<SharedBlock>>;

  // Null suspends any that is at work, as a call of the user's code must. Work that repeats can
  // keep the blocks in a stock of its own, from one recycler to the next.
  explicit Recycler(Device* device, Stock* kept = nullptr);
  ~Recycler() override;

  // Gives the one at work a block to cut up. Parts of one block join up again when they are freed.
  static void reserve(Queue& queue, std::size_t bytes);

  // As the allocator's, to which they turn if no recycler is at work.
  static Block take(Device& device, std::size_t bytes, MemoryKind kind, const Queue* queue);
  static void give_back(Device& device, Block block) noexcept;

 private:
  static Recycler* at_work(const Device& device);
  std::optional<Block> best_fit(std::size_t bytes);

  Device* device_;
  Recycler* outer_;
  Stock own_blocks_;
  Stock& blocks_;
};

}  // namespace navatala::rt
