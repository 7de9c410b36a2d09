// Loads Vulkan, and finds the devices that have what our kernels need.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "backends/devices.hpp"
#include "backends/hopper.hpp"
#include "backends/vulkan/matrices.hpp"
#include "core/shared_library.hpp"

namespace navatala::rt {
namespace vulkan {
namespace {

std::atomic<bool> is_closing{false};
std::atomic<int> callers{0};
thread_local int depth = 0;

struct Instance {
  VkInstance handle = nullptr;
  PFN_vkGetInstanceProcAddr find = nullptr;
  Api api;
};

Instance create_instance() {
#ifdef __APPLE__
  const char* name = "libvulkan.1.dylib";
#else
  const char* name = "libvulkan.so.1";
#endif
  const auto library = SharedLibrary::open(name);
  if (!library) {
    fail(Fault::not_found, name, " was not found; install the Vulkan loader (Debian: libvulkan1) ",
         "and your GPU's Vulkan driver");
  }
  PFN_vkCreateInstance create = nullptr;
  PFN_vkGetInstanceProcAddr find = nullptr;
  library->bind(create, "vkCreateInstance");
  library->bind(find, "vkGetInstanceProcAddr");
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "navatala_gpu",
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  Instance instance{.find = find};
  const VkResult status = create(&info, nullptr, &instance.handle);
  if (status == VK_ERROR_INCOMPATIBLE_DRIVER) {
    fail(Fault::not_found, "no Vulkan driver was found; install your GPU's (Debian, for AMD and ",
         "Intel: mesa-vulkan-drivers)");
  }
  check(status, "starting Vulkan");
#define NAVATALA_BIND(name) \
  instance.api.name = reinterpret_cast<PFN_vk##name>(find(instance.handle, "vk" #name));
  NAVATALA_VULKAN_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  if (instance.api.WaitSemaphores == nullptr) {
    fail(Fault::not_found, name, " is older than Vulkan 1.2; update it");
  }
  return instance;
}

const Instance& instance() {
  static const Instance created = create_instance();
  return created;
}

// The answer to a call that first gives a count, and then that many items.
template <typename Item, typename Call, typename... Arguments>
std::vector<Item> list(Call call, Arguments... arguments) {
  std::uint32_t count = 0;
  call(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  call(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

FloatControls float_controls_of(const VkPhysicalDeviceVulkan12Properties& device) {
  const auto widths = [](VkBool32 half, VkBool32 single, VkBool32 wide) {
    return (16 * half) + (32 * single) + (64 * wide);
  };
  unsigned subnormals =
      widths(device.shaderDenormPreserveFloat16, device.shaderDenormPreserveFloat32,
             device.shaderDenormPreserveFloat64);
  // Some devices have one switch for several widths.
  unsigned tied = 0;
  if (device.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) {
    const bool with_32 =
        device.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    tied = widths(1, with_32 ? 1 : 0, 1);
  }
  if ((subnormals & tied) != tied) subnormals &= ~tied;
  return {.keeps_infinities = widths(0, device.shaderSignedZeroInfNanPreserveFloat32,
                                     device.shaderSignedZeroInfNanPreserveFloat64),
          .keeps_subnormals = subnormals};
}

// A queue for compute alone is not shared with the display, so it is taken if there is one.
void choose_queue_family(Description& about) {
  const auto families =
      list<VkQueueFamilyProperties>(vk()->GetPhysicalDeviceQueueFamilyProperties, about.handle);
  std::optional<std::uint32_t> chosen;
  for (std::uint32_t family = 0; family < families.size(); ++family) {
    const VkQueueFlags flags = families[family].queueFlags;
    if ((flags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if (!chosen || (flags & VK_QUEUE_GRAPHICS_BIT) == 0) chosen = family;
  }
  if (!chosen) fail(Fault::not_found, about.traits.name, " has no compute queue");
  about.queue_family = *chosen;
  about.timestamp_bits = families[*chosen].timestampValidBits;
}

void read_memory(Description& about) {
  VkPhysicalDeviceMemoryProperties2 all{.sType =
                                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  vk()->GetPhysicalDeviceMemoryProperties2(about.handle, &all);
  about.memory = all.memoryProperties;
  for (std::uint32_t index = 0; index < about.memory.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = about.memory.memoryHeaps[index];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 &&
        heap.size > about.traits.memory_bytes) {
      about.traits.memory_bytes = heap.size;
      about.largest_heap = index;
    }
  }
  const auto limits = read_properties<VkPhysicalDeviceVulkan11Properties>(
      about.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  // A driver may compute an element's offset in 32 bits.
  constexpr VkDeviceSize addressable = UINT32_MAX;
  constexpr VkDeviceSize page = 4096;
  const VkDeviceSize most = std::min<VkDeviceSize>(
      {limits.maxMemoryAllocationSize, about.traits.memory_bytes, addressable});
  about.traits.max_allocation = most / page * page;
}

// Vulkan does not tell a GPU's architecture, so its PCI number must.
bool runs_hopper_ptx(const VkPhysicalDeviceProperties& device) {
  const bool is_hopper = device.vendorID == 0x10DE && (device.deviceID & ~0x7FU) == 0x2300;
  // Without CUDA's part of the driver, a device that asks for PTX does not start.
  return is_hopper && device.driverVersion >> 22 >= oldest_hopper_driver && allows_ptx() &&
         SharedLibrary::open("libcuda.so.1");
}

void read_extensions(Description& about) {
  const auto offered =
      list<VkExtensionProperties>(vk()->EnumerateDeviceExtensionProperties, about.handle, nullptr);
  const auto has = [&](const char* name) {
    return std::ranges::any_of(
        offered, [&](const auto& known) { return std::strcmp(known.extensionName, name) == 0; });
  };
  const auto use = [&](const char* name) {
    if (has(name)) about.extensions.push_back(name);
    return has(name);
  };
  about.has_memory_budget = use(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  if (use(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME)) {
    about.max_raw_buffers =
        read_properties<VkPhysicalDevicePushDescriptorPropertiesKHR>(
            about.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PUSH_DESCRIPTOR_PROPERTIES_KHR)
            .maxPushDescriptors;
  }
  choose_matrices(about, has,
                  [](const char* name) { return instance().find(instance().handle, name); });
  if (runs_hopper_ptx(about.properties) && use(VK_NVX_BINARY_IMPORT_EXTENSION_NAME)) {
    about.traits.matrix_cores = hopper_cores;
  }
  // Only the vendors' extensions tell how many compute units there are. It steers tile choices.
  std::uint32_t units = 32;
  if (!about.traits.is_gpu) {
    units = std::max(std::thread::hardware_concurrency(), 1U);
  } else if (has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    units = read_properties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
                about.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
                .shaderSMCount;
  } else if (has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    units = read_properties<VkPhysicalDeviceShaderCoreProperties2AMD>(
                about.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
                .activeComputeUnitCount;
  }
  // A reduction's groups, 32 for each unit, must fit in one dispatch.
  about.traits.compute_units = static_cast<int>(std::clamp(units, 1U, 2047U));
}

// Those that our kernels need, and the types and atomics that raw source may use.
void choose_features(Description& about) {
  auto has_11 = about.features_11;
  auto has_12 = about.features_12;
  has_12.pNext = &has_11;
  VkPhysicalDeviceFeatures2 has{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                .pNext = &has_12};
  vk()->GetPhysicalDeviceFeatures2(about.handle, &has);
  const auto enable = [&](VkBool32& feature, VkBool32 is_present, std::uint32_t capability) {
    feature = is_present;
    if (is_present != VK_FALSE) about.capabilities.insert(capability);
  };
  // Matrix, Shader, the subgroup operations and the float controls, which need no feature.
  about.capabilities = {0, 1, 61, 62, 63, 64, 65, 66, 67, 68, 4464, 4465, 4466, 4467, 4468};
  auto& basic = about.features;
  auto& newer = about.features_12;
  enable(basic.shaderFloat64, has.features.shaderFloat64, 10);
  enable(basic.shaderInt64, has.features.shaderInt64, 11);
  enable(basic.shaderInt16, has.features.shaderInt16, 22);
  enable(about.features_11.storageBuffer16BitAccess, has_11.storageBuffer16BitAccess, 4433);
  enable(newer.shaderFloat16, has_12.shaderFloat16, 9);
  enable(newer.shaderBufferInt64Atomics, has_12.shaderBufferInt64Atomics, 12);
  enable(newer.shaderInt8, has_12.shaderInt8, 39);
  enable(newer.storageBuffer8BitAccess, has_12.storageBuffer8BitAccess, 4448);
  enable(newer.bufferDeviceAddress, has_12.bufferDeviceAddress, 5347);
  newer.timelineSemaphore = has_12.timelineSemaphore;
  for (const auto& [present, name] : {std::pair(newer.bufferDeviceAddress, "bufferDeviceAddress"),
                                      std::pair(newer.timelineSemaphore, "timelineSemaphore"),
                                      std::pair(basic.shaderInt64, "shaderInt64")}) {
    if (present == VK_FALSE) {
      fail(Fault::not_found, about.traits.name, " lacks ", name,
           "; update its driver, or use opencl");
    }
  }
}

// Throws if the device is of no use to us.
Description describe(VkPhysicalDevice handle) {
  Description about{.handle = handle, .properties = read_properties(handle, nullptr)};
  const VkPhysicalDeviceProperties& basic = about.properties;
  Traits& traits = about.traits;
  traits.name = basic.deviceName;
  if (basic.apiVersion < VK_API_VERSION_1_2) {
    fail(Fault::not_found, traits.name, " lacks Vulkan 1.2; update its driver");
  }
  choose_features(about);
  const auto driver = read_properties<VkPhysicalDeviceVulkan12Properties>(
      handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  traits.driver = concat("Vulkan ", VK_API_VERSION_MAJOR(basic.apiVersion), '.',
                         VK_API_VERSION_MINOR(basic.apiVersion), ", ", driver.driverInfo);
  traits.compiler = compiler_name();
  traits.is_gpu = basic.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  traits.overcommits = !traits.is_gpu;
  traits.has_f64 = about.features.shaderFloat64 != VK_FALSE;
  const VkPhysicalDeviceLimits& limits = basic.limits;
  traits.max_group_size = static_cast<int>(
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]));
  std::ranges::copy(limits.maxComputeWorkGroupCount, traits.max_groups.begin());
  traits.shared_bytes = limits.maxComputeSharedMemorySize;
  about.float_controls = float_controls_of(driver);
  about.may_cut_loops = driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  choose_queue_family(about);
  read_memory(about);
  read_extensions(about);
  return about;
}

int rank(const Description& about) {
  if (about.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return about.traits.is_gpu ? 1 : 2;
}

}  // namespace

Entered::Entered() {
  if (depth++ != 0) return;
  ++callers;
  if (!is_closing) return;
  --callers;
  for (;;) pause();
}

Entered::~Entered() {
  if (--depth == 0) --callers;
}

const Api* Entered::operator->() const { return &instance().api; }  // NOLINT(*-to-static)

const Api& shut_out_other_threads() {
  is_closing = true;
  while (callers != 0) std::this_thread::yield();
  return instance().api;
}

void guard_exit_of_forks() {
#ifdef __GLIBC__
  static const int generation = fork_generation();
  const auto leave = [](int status, void* /*unused*/) {
    if (fork_generation() == generation) return;
    (void)std::fflush(nullptr);
    _exit(status);
  };
  (void)on_exit(leave, nullptr);
#endif
}

void check(VkResult status, const char* action) {
  if (status >= VK_SUCCESS) return;
  if (status == VK_ERROR_OUT_OF_HOST_MEMORY || status == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      status == VK_ERROR_TOO_MANY_OBJECTS) {
    fail(Fault::out_of_memory, "Vulkan is out of memory (", action, ")");
  }
  const char* cause = "";
  if (status == VK_ERROR_DEVICE_LOST) {
    cause = ": the device was lost; a kernel may have left its arrays, or run too long";
  } else if (status == VK_ERROR_LAYER_NOT_PRESENT) {
    cause = ": a layer that the environment asks for is not installed";
  }
  fail(Fault::gpu, "Vulkan error ", static_cast<int>(status), " (", action, ")", cause);
}

}  // namespace vulkan

std::vector<Device*> vulkan_devices() {
  using namespace vulkan;
  VkInstance loaded = instance().handle;
  std::vector<Description> usable;
  std::string problem = "Vulkan reports no device; install your GPU's Vulkan driver";
  for (auto* handle : list<VkPhysicalDevice>(vk()->EnumeratePhysicalDevices, loaded)) {
    try {
      usable.push_back(describe(handle));
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (usable.empty()) fail(Fault::not_found, problem);
  std::ranges::stable_sort(usable, {}, rank);
  // A GPU's driver may start threads as soon as it is asked about. lavapipe does not.
  if (usable.front().traits.is_gpu) guard_exit_of_forks();
  std::vector<Device*> devices;
  devices.reserve(usable.size());
  for (Description& about : usable) {
    devices.push_back(make_device(static_cast<int>(devices.size()), std::move(about)));
  }
  return devices;
}

}  // namespace navatala::rt
