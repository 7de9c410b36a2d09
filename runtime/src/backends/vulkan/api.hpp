// The part of Vulkan 1.2 that we call, and what we learn of a device before we start it.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include <set>
#include <string>
#include <vector>

#include "backends/vulkan/spirv.hpp"
#include "core/device.hpp"

// clang-format off
#define NAVATALA_VULKAN_FUNCTIONS(X)                                                              \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties)                               \
  X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2)                                   \
  X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceQueueFamilyProperties) X(CreateDevice) \
  X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(CreateSemaphore)                            \
  X(DestroySemaphore) X(GetSemaphoreCounterValue) X(WaitSemaphores) X(CreateBuffer)               \
  X(DestroyBuffer) X(GetBufferMemoryRequirements) X(GetBufferDeviceAddress) X(AllocateMemory)     \
  X(FreeMemory) X(BindBufferMemory) X(MapMemory) X(CreateShaderModule) X(DestroyShaderModule)     \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreatePipelineLayout)              \
  X(DestroyPipelineLayout) X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData) \
  X(CreateComputePipelines) X(DestroyPipeline) X(CreateCommandPool) X(DestroyCommandPool)         \
  X(ResetCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer)         \
  X(CmdBindPipeline) X(CmdPushConstants) X(CmdPushDescriptorSetKHR) X(CmdDispatch)                \
  X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdFillBuffer) X(CmdUpdateBuffer)                      \
  X(CmdExecuteCommands) X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)             \
  X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CreateCuModuleNVX) X(DestroyCuModuleNVX)            \
  X(CreateCuFunctionNVX) X(DestroyCuFunctionNVX) X(CmdCuLaunchKernelNVX)
// clang-format on

namespace navatala::rt::vulkan {

struct Api {
#define NAVATALA_VULKAN_MEMBER(name) PFN_vk##name name = nullptr;
  NAVATALA_VULKAN_FUNCTIONS(NAVATALA_VULKAN_MEMBER)
#undef NAVATALA_VULKAN_MEMBER
};

// Gives the functions. While one of these lives, an exiting process waits to destroy its devices,
// and once it has begun to, any other thread that asks for one waits for the end.
class Entered {
 public:
  Entered();
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered();
  const Api* operator->() const;
};

inline Entered vk() { return {}; }
// For the exit. Returns once no other thread is in a call.
const Api& shut_out_other_threads();
void check(VkResult status, const char* action);

// `head` is one of the structs that can be chained to the basic properties.
inline VkPhysicalDeviceProperties read_properties(VkPhysicalDevice device, void* head) {
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = head};
  vk()->GetPhysicalDeviceProperties2(device, &all);
  return all.properties;
}

template <typename Properties>
Properties read_properties(VkPhysicalDevice device, VkStructureType type) {
  Properties properties{};  // NOLINT(*-enum-default-initialization): the driver fills it in
  properties.sType = type;
  read_properties(device, &properties);
  return properties;
}

// Cooperative matrices, by the extension of Khronos or of NVIDIA.
struct Matrices {
  // The two have structs of one layout, and `sType` says which this is.
  VkPhysicalDeviceCooperativeMatrixFeaturesNV features;
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups;
  // Of SPIR-V.
  std::uint32_t capability;
  // Tells a shader which extension to use.
  const char* preamble;
};

struct Description {
  VkPhysicalDevice handle = nullptr;
  Traits traits;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t largest_heap = 0;
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;
  FloatControls float_controls;
  // The features that we enable, and the capabilities of SPIR-V that those allow.
  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan11Features features_11{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features features_12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  std::set<std::uint32_t> capabilities;
  std::optional<Matrices> matrices;
  std::uint32_t max_raw_buffers = 0;
  bool has_memory_budget = false;
  // lavapipe, whose old releases end a thread's loops after 65,535 iterations.
  bool may_cut_loops = false;
  // Those that we use, of those that it has.
  std::vector<const char*> extensions;
};

// A driver's exit handler may join its threads, and can hang a forked child, which has none of
// them. So such a child ends before it reaches that handler. Call it after anything that starts
// threads.
void guard_exit_of_forks();
Device* make_device(int ordinal, Description description);

}  // namespace navatala::rt::vulkan
