#include "backends/vulkan/objects.hpp"

namespace navatala::rt::vulkan {

Objects::Objects(const Description& about) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = about.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  VkPhysicalDeviceVulkan11Features features_11 = about.features_11;
  VkPhysicalDeviceVulkan12Features features_12 = about.features_12;
  features_12.pNext = &features_11;
  std::optional<Matrices> matrices = about.matrices;
  if (matrices) {
    features_11.pNext = &matrices->features;
    matrices->features.pNext = &matrices->subgroups;
  }
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &features_12,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<std::uint32_t>(about.extensions.size()),
      .ppEnabledExtensionNames = about.extensions.data(),
      .pEnabledFeatures = &about.features};
  check(vk()->CreateDevice(about.handle, &info, nullptr, &device_), "starting the device");
  guard_exit_of_forks();
}

void Objects::destroy_all(const Api& api) {
  // An object may need one that was made before it.
  std::map<std::uint64_t, const Listed*, std::greater<>> newest_first;
  for (const auto& [key, object] : listed_) newest_first.emplace(object.number, &object);
  for (const auto& [number, object] : newest_first) object->destroy();
  api.DestroyDevice(device_, nullptr);
}

}  // namespace navatala::rt::vulkan
