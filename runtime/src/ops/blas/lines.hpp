// The layout in which the kernels for matrix cores take an operand.
#pragma once

#include "ops/array.hpp"

namespace navatala::rt {

// Of a (batch, outer, k) array. Each line starts at a multiple of 16 bytes.
struct Lines {
  Array array;
  bool along_k;
  std::int32_t batch_step;
  std::int32_t pitch;

  [[nodiscard]] std::int32_t k_step() const { return along_k ? 1 : pitch; }
};

enum class LineEnds : std::uint8_t { anywhere, at_whole_vectors };

// Copies the operand if it must. A copy of 16-bit floats has zeros up to a whole vector.
Lines as_lines(Queue& queue, const Array& operand, LineEnds ends);

}  // namespace navatala::rt
