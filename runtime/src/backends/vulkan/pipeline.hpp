#pragma once

#include "backends/vulkan/objects.hpp"

namespace navatala::rt::vulkan {

// The least that a device may offer, and what the GLSL dialect counts on.
inline constexpr std::uint32_t push_constant_bytes = 128;

struct Pipeline final : Program {
  // Compiles, or takes both the SPIR-V and the driver's own code from the program cache.
  Pipeline(Device& owner, const Source& source, Objects& objects, const Description& about);

  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkPipeline handle = VK_NULL_HANDLE;
  // In place of those, for a kernel in PTX.
  VkCuFunctionNVX function = VK_NULL_HANDLE;
};

}  // namespace navatala::rt::vulkan
