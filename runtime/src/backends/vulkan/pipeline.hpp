#pragma once

#include "backends/vulkan/api.hpp"

namespace navatala::rt::vulkan {

// The least that a device may offer, and what the GLSL dialect counts on.
inline constexpr std::uint32_t push_constant_bytes = 128;

struct Pipeline final : Program {
  // Compiles, or takes both the SPIR-V and the driver's own code from the program cache.
  Pipeline(Device& owner, const Source& source, VkDevice device, const Description& about);

  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkPipeline handle = VK_NULL_HANDLE;
};

}  // namespace navatala::rt::vulkan
