#include "backends/vulkan/objects.hpp"

namespace navatala::rt::vulkan {

Objects::Objects(const Description& about) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = about.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkPhysicalDeviceVulkan12Features newer{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE};
  const VkPhysicalDeviceFeatures features{
      .shaderFloat64 = about.traits.has_f64 ? VK_TRUE : VK_FALSE, .shaderInt64 = VK_TRUE};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &newer,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<std::uint32_t>(about.extensions.size()),
      .ppEnabledExtensionNames = about.extensions.data(),
      .pEnabledFeatures = &features};
  check(vk()->CreateDevice(about.handle, &info, nullptr, &device_), "starting the device");
  guard_exit_of_forks();
}

void Objects::destroy_all(const Api& api) {
  api.DeviceWaitIdle(device_);
  for (const auto& [key, destroy] : listed_) destroy();
  api.DestroyDevice(device_, nullptr);
}

}  // namespace navatala::rt::vulkan
