#include "backends/vulkan/matrices.hpp"

#include <algorithm>

#include "kernels/native.hpp"

namespace navatala::rt::vulkan {
namespace {

// NVIDIA's extension and the later one of Khronos differ in little but their names.
struct NvMatrices {
  using Shape = VkCooperativeMatrixPropertiesNV;
  using List = PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesNV;
  static constexpr const char* extension = VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME;
  static constexpr const char* list = "vkGetPhysicalDeviceCooperativeMatrixPropertiesNV";
  static constexpr auto shape_type = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV;
  static constexpr auto features_type =
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV;
  static constexpr std::uint32_t capability = 5357;
  static constexpr const char* preamble = "#define NV_MATRICES\n";

  static bool sums_in_float32(const Shape& shape) {
    return shape.DType == VK_COMPONENT_TYPE_FLOAT32_NV;
  }
};

#ifdef VK_KHR_cooperative_matrix
struct KhrMatrices {
  using Shape = VkCooperativeMatrixPropertiesKHR;
  using List = PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  static constexpr const char* extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
  static constexpr const char* list = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
  static constexpr auto shape_type = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
  static constexpr auto features_type =
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR;
  static constexpr std::uint32_t capability = 6022;
  static constexpr const char* preamble = "";

  static bool sums_in_float32(const Shape& shape) {
    return shape.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape.saturatingAccumulation == VK_FALSE;
  }
};

static_assert(sizeof(VkPhysicalDeviceCooperativeMatrixFeaturesKHR) == sizeof(Matrices::features));
#endif

// Whether a pipeline can ask for full subgroups of the size that we need.
bool can_fix_subgroups(VkPhysicalDevice device) {
  const auto sizes = read_properties<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  return sizes.minSubgroupSize <= matrix_subgroup_size &&
         matrix_subgroup_size <= sizes.maxSubgroupSize &&
         (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
}

bool has_features(const Description& about, Matrices matrices) {
  auto has_12 = about.features_12;
  has_12.pNext = &matrices.features;
  matrices.features.pNext = &matrices.subgroups;
  VkPhysicalDeviceFeatures2 has{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                .pNext = &has_12};
  vk()->GetPhysicalDeviceFeatures2(about.handle, &has);
  const std::array needed{
      matrices.features.cooperativeMatrix,        matrices.subgroups.subgroupSizeControl,
      matrices.subgroups.computeFullSubgroups,    has_12.vulkanMemoryModel,
      has_12.vulkanMemoryModelDeviceScope,        has_12.shaderFloat16,
      about.features_11.storageBuffer16BitAccess, about.features.shaderInt16};
  return std::ranges::count(needed, VK_FALSE) == 0;
}

template <typename Form>
bool has_our_shape(VkPhysicalDevice device, PFN_vkVoidFunction function) {
  const Entered entered = vk();
  const auto list = reinterpret_cast<Form::List>(function);
  std::uint32_t count = 0;
  if (list == nullptr || list(device, &count, nullptr) != VK_SUCCESS) return false;
  // NOLINTNEXTLINE(*-enum-default-initialization): the driver fills them in
  std::vector<typename Form::Shape> shapes(count, {.sType = Form::shape_type});
  if (list(device, &count, shapes.data()) != VK_SUCCESS) return false;
  return std::ranges::any_of(shapes, [](const auto& shape) {
    return shape.MSize == 16 && shape.NSize == 16 && shape.KSize == 16 &&
           shape.AType == VK_COMPONENT_TYPE_FLOAT16_NV && shape.BType == shape.AType &&
           shape.CType == VK_COMPONENT_TYPE_FLOAT32_NV && Form::sums_in_float32(shape) &&
           shape.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

}  // namespace

void choose_matrices(Description& about, const std::function<bool(const char*)>& has_extension,
                     const std::function<PFN_vkVoidFunction(const char*)>& find) {
  const char* size_control = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
  if (about.traits.shared_bytes < kernels::matrix_shared_bytes || !has_extension(size_control) ||
      !can_fix_subgroups(about.handle)) {
    return;
  }
  const auto offer = [&]<typename Form>(Form) {
    const Matrices matrices{
        .features = {.sType = Form::features_type, .cooperativeMatrix = VK_TRUE},
        .subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
                      .subgroupSizeControl = VK_TRUE,
                      .computeFullSubgroups = VK_TRUE},
        .capability = Form::capability,
        .preamble = Form::preamble};
    if (about.matrices || !has_extension(Form::extension) || !has_features(about, matrices) ||
        !has_our_shape<Form>(about.handle, find(Form::list))) {
      return;
    }
    about.matrices = matrices;
    about.extensions.insert(about.extensions.end(), {Form::extension, size_control});
  };
#ifdef VK_KHR_cooperative_matrix
  if (compiles_khr_matrices()) offer(KhrMatrices{});
#endif
  offer(NvMatrices{});
  if (!about.matrices) return;
  // With the memory model on, the other kernels' atomics need its device scope.
  about.features_12.vulkanMemoryModel = about.features_12.vulkanMemoryModelDeviceScope = VK_TRUE;
  constexpr std::uint32_t memory_model_capability = 5345;
  about.capabilities.insert(memory_model_capability);
  about.traits.matrix_cores = {.take_float16 = true, .are_default = about.traits.is_gpu};
}

}  // namespace navatala::rt::vulkan
