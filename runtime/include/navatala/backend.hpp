#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "navatala/navatala_ffi.h"

namespace navatala {

enum class backend : std::uint8_t { cuda, hip, metal, opencl, vulkan, cpu, auto_select = 255 };

constexpr const char* backend_name(backend which) {
  constexpr std::array names{"CUDA", "HIP", "Metal", "OpenCL", "Vulkan", "CPU"};
  const auto index = static_cast<std::size_t>(which);
  return index < names.size() ? names[index] : "Auto";
}

// Best first, and the CPU last.
inline std::vector<backend> available_backends() {
  std::vector<NavatalaBackend> found(
      static_cast<std::size_t>(navatala_get_available_backend_count()));
  navatala_get_available_backends(found.data(), static_cast<int>(found.size()));
  std::vector<backend> backends;
  backends.reserve(found.size());
  for (const NavatalaBackend which : found) backends.push_back(static_cast<backend>(which));
  return backends;
}

inline int device_count(backend which) {
  return navatala_get_device_count(static_cast<NavatalaBackend>(which));
}

}  // namespace navatala
