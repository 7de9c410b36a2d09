#include "backends/vulkan/pipeline.hpp"

#include "backends/hopper.hpp"
#include "backends/vulkan/matrices.hpp"
#include "core/program_cache.hpp"

namespace navatala::rt::vulkan {
namespace {

constexpr const char* action = "building a pipeline";

std::string spirv_for(const Source& source, const Description& about) {
  if (source.kind == SourceKind::spirv) return source.code;
  const bool is_ours = source.kernel != nullptr;
  const char* preamble = is_ours && about.matrices ? about.matrices->preamble : "";
  const std::string key =
      concat(compiler_key(about.float_controls), is_ours ? "\n" : " raw\n", preamble, source.code);
  if (auto cached = load_cached_program(key)) return std::move(*cached);
  std::string spirv = compile_glsl(source, about.float_controls, preamble);
  store_cached_program(key, spirv);
  return spirv;
}

template <typename... Parts>
[[noreturn]] void refuse(const Program& program, const Parts&... parts) {
  fail(Fault::unsupported, program.name, " cannot run on ", program.device.label(), ": ", parts...);
}

void check_fits(const Interface& needs, const Program& program, const Description& about) {
  if (needs.buffers > about.max_raw_buffers) {
    refuse(program, "it has ", needs.buffers, " bindings, and VK_KHR_push_descriptor allows ",
           about.max_raw_buffers);
  }
  if (needs.shared_bytes > static_cast<double>(about.traits.shared_bytes)) {
    refuse(program, "it needs more than ", about.traits.shared_bytes, " bytes of shared memory");
  }
}

// A translated kernel takes push constants. Raw source takes `buffers` bindings of set 0.
VkPipelineLayout create_layout(Objects& objects, std::size_t buffers) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  bindings.reserve(buffers);
  for (std::uint32_t binding = 0; binding < buffers; ++binding) {
    bindings.push_back(
        {binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  }
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
      .bindingCount = static_cast<std::uint32_t>(buffers),
      .pBindings = bindings.data()};
  VkDescriptorSetLayout set = VK_NULL_HANDLE;
  if (buffers != 0) {
    set = objects.create(vk()->CreateDescriptorSetLayout, set_info,
                         vk()->DestroyDescriptorSetLayout, action);
  }
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = buffers != 0 ? 1U : 0U,
                                        .pSetLayouts = &set,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  return objects.create(vk()->CreatePipelineLayout, info, vk()->DestroyPipelineLayout, action);
}

// The driver caches what it makes of the PTX.
VkCuFunctionNVX load_ptx(Objects& objects, const Source& source) {
  const std::string loading = concat("loading ", source.entry, ptx_advice);
  const VkCuModuleCreateInfoNVX code{.sType = VK_STRUCTURE_TYPE_CU_MODULE_CREATE_INFO_NVX,
                                     .dataSize = source.code.size() + 1,
                                     .pData = source.code.c_str()};
  const VkCuFunctionCreateInfoNVX entry{
      .sType = VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX,
      .module =
          objects.create(vk()->CreateCuModuleNVX, code, vk()->DestroyCuModuleNVX, loading.c_str()),
      .pName = source.entry.c_str()};
  return objects.create(vk()->CreateCuFunctionNVX, entry, vk()->DestroyCuFunctionNVX,
                        loading.c_str());
}

// The driver's own code for one pipeline.
class DriverCache {
 public:
  DriverCache(Objects& objects, const Description& about, const std::string& spirv,
              const char* entry)
      : objects_(objects) {
    const auto& id = about.properties.pipelineCacheUUID;
    key_ = concat(about.traits.name, ' ', about.traits.driver, ' ',
                  std::string(std::begin(id), std::end(id)), ' ', entry, '\n', spirv);
    const std::string known = load_cached_program(key_).value_or("");
    was_known_ = !known.empty();
    const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                         .initialDataSize = known.size(),
                                         .pInitialData = known.data()};
    handle_ = objects.create(vk()->CreatePipelineCache, info, vk()->DestroyPipelineCache, action);
  }
  DriverCache(const DriverCache&) = delete;
  DriverCache& operator=(const DriverCache&) = delete;
  ~DriverCache() { objects_.destroy(handle_); }

  [[nodiscard]] VkPipelineCache handle() const { return handle_; }

  void store() const {
    std::size_t size = 0;
    if (was_known_ || vk()->GetPipelineCacheData(objects_.device(), handle_, &size, nullptr) != 0)
      return;
    std::string data(size, '\0');
    if (vk()->GetPipelineCacheData(objects_.device(), handle_, &size, data.data()) != 0) return;
    store_cached_program(key_, data.substr(0, size));
  }

 private:
  Objects& objects_;
  std::string key_;
  bool was_known_ = false;
  VkPipelineCache handle_ = VK_NULL_HANDLE;
};

}  // namespace

Pipeline::Pipeline(Device& owner, const Source& source, Objects& objects, const Description& about)
    : Program(owner, source) {
  const Entered entered = vk();
  if (source.kind == SourceKind::ptx) {
    function = load_ptx(objects, source);
    return;
  }
  const std::string spirv = spirv_for(source, about);
  // GLSL has only one name for an entry point.
  const char* entry = source.kind == SourceKind::spirv ? source.entry.c_str() : "main";
  if (is_raw) {
    const Interface interface = inspect(spirv, entry);
    check_fits(interface, *this, about);
    buffer_count = interface.buffers;
    fixed_group_size = interface.group_size;
  }
  bool uses_matrices = false;
  for (const std::uint32_t capability : capabilities_of(spirv)) {
    if (!is_raw && about.matrices && capability == about.matrices->capability) {
      uses_matrices = true;
    } else if (!about.capabilities.contains(capability)) {
      refuse(*this, "SPIR-V capability ", capability, " is not enabled");
    }
  }
  layout = create_layout(objects, buffer_count.value_or(0));

  const DriverCache cache(objects, about, spirv, entry);
  const std::vector<std::uint32_t> words = words_of(spirv);
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = words.size() * sizeof words[0],
                                      .pCode = words.data()};
  VkShaderModule module =
      objects.create(vk()->CreateShaderModule, code, vk()->DestroyShaderModule, action);
  const VkBool32 may_cut_loops = about.may_cut_loops ? VK_TRUE : VK_FALSE;
  const VkSpecializationMapEntry constant{0, 0, sizeof may_cut_loops};
  const VkSpecializationInfo constants{1, &constant, sizeof may_cut_loops, &may_cut_loops};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroups{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = matrix_subgroup_size};
  const VkPipelineShaderStageCreateFlags full_subgroups =
      VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = uses_matrices ? &subgroups : nullptr,
                .flags = uses_matrices ? full_subgroups : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = entry,
                .pSpecializationInfo = is_raw ? nullptr : &constants},
      .layout = layout};
  const VkResult status =
      vk()->CreateComputePipelines(objects.device(), cache.handle(), 1, &info, nullptr, &handle);
  objects.destroy(module);
  check(status, name.c_str());
  objects.adopt(handle, vk()->DestroyPipeline);
  cache.store();
}

}  // namespace navatala::rt::vulkan
