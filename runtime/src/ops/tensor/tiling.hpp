// Cuts a permutation or an elementwise operation into the tiles of kernels/tensor/moves.py.
#pragma once

#include "ops/tensor/plans.hpp"

namespace navatala::rt::tensor {

struct Tiling : Plan {
  enum Tables : std::uint8_t { jobs, patterns, bases };

  std::array<Reach, 4> reaches;
  // On the CPU: each array's step along a run.
  std::array<std::int32_t, 4> steps{};
};

// `item_sizes` has an entry for each array. On a GPU a tile has at most `capacity` elements.
std::shared_ptr<const Tiling> tiling_of(Queue& queue, const Axes& axes,
                                        std::span<const std::int64_t> item_sizes,
                                        std::int64_t capacity);

}  // namespace navatala::rt::tensor
