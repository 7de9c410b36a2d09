// Moves arrays between devices and layouts.
#pragma once

#include "ops/array.hpp"

namespace navatala::rt {

// Copies between arrays of one shape and dtype. A `to` that is not on the host must be row-major.
// `preferred` is used for whichever side is on its device.
void copy_array(const Array& to, const Array& from, Queue* preferred = nullptr);
// A row-major copy.
Array copy_to(Device& device, const Array& from, Queue* preferred = nullptr);
// `vector` itself if it is contiguous, else a copy made on its device. Elements have 4 or 8 bytes.
Array packed_vector(Queue& queue, const Array& vector);

inline Queue& queue_on(Device& device, Queue* preferred) {
  const bool fits = preferred != nullptr && &preferred->device() == &device;
  return fits ? *preferred : device.current_queue();
}

}  // namespace navatala::rt
