// Whether a device has the cooperative matrices that kernels/native is written for.
#pragma once

#include <functional>

#include "backends/vulkan/api.hpp"

namespace navatala::rt::vulkan {

inline constexpr std::uint32_t matrix_subgroup_size = 32;

// If it has, sets its trait, and asks for the extensions and features that they need. `find` gives
// a function of the instance.
void choose_matrices(Description& about, const std::function<bool(const char*)>& has_extension,
                     const std::function<PFN_vkVoidFunction(const char*)>& find);

}  // namespace navatala::rt::vulkan
