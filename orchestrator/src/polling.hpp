// Lets an interrupt stop the host's own loops over a mesh.
#pragma once

#include <concepts>

#include "core/process.hpp"

namespace navatala::rt::cfd {

// Turns of a loop, each of which takes well under a microsecond.
inline constexpr int poll_period = 1 << 18;

inline void poll_at_turn(std::integral auto turn) {
  if (turn % poll_period == poll_period - 1) poll_interrupt();
}

// Before a copy of that many values.
inline void poll_at_size(std::size_t count) {
  if (count >= poll_period) poll_interrupt();
}

}  // namespace navatala::rt::cfd
