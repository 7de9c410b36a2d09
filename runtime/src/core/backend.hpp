#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "core/process.hpp"

namespace navatala::rt {

// Numbered as in the C ABI.
enum class Backend : std::uint8_t { cuda, hip, metal, opencl, vulkan, cpu };

inline constexpr std::array backend_names{"cuda", "hip", "metal", "opencl", "vulkan", "cpu"};
inline constexpr std::array backends_by_preference{Backend::cuda,   Backend::hip,    Backend::metal,
                                                   Backend::vulkan, Backend::opencl, Backend::cpu};

inline const char* name_of(Backend backend) {
  return backend_names[static_cast<std::size_t>(backend)];
}

// "auto" gives no backend. `origin` says where the name came from.
inline std::optional<Backend> parse_backend(const std::string& name,
                                            const char* origin = "backend") {
  const std::string lower = lower_case(name);
  if (lower == "auto") return std::nullopt;
  for (const Backend backend : backends_by_preference) {
    if (lower == name_of(backend)) return backend;
  }
  fail(Fault::invalid_argument, origin,
       " must be auto, cpu, cuda, hip, metal, opencl or vulkan, got '", name, "'");
}

}  // namespace navatala::rt
