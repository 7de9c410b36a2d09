#include "backends/inspection.hpp"

#include "backends/cpu/compiler.hpp"
#include "backends/cuda_hip/cuda.hpp"
#include "backends/cuda_hip/hip.hpp"
#include "backends/devices.hpp"
#include "backends/vulkan/spirv.hpp"

namespace navatala::rt {
namespace {

[[maybe_unused]] Source translated(Backend backend, const std::string& code,
                                   const std::string& entry) {
  static constexpr KernelInfo any_kernel{};
  return {translated_kind(backend), code, entry, &any_kernel};
}

}  // namespace

std::string spirv_of([[maybe_unused]] const std::string& glsl,
                     [[maybe_unused]] const std::string& entry) {
#ifdef NAVATALA_GPU_USE_VULKAN
  return vulkan::compile_glsl(translated(Backend::vulkan, glsl, entry), {});
#else
  fail(Fault::not_found, why_not_compiled(Backend::vulkan));
#endif
}

std::string assembly_of(Backend backend, const std::string& code,
                        [[maybe_unused]] const std::string& entry) {
  if (backend == Backend::cpu) return host_assembly(code);
  if (kind_of_kernel(backend, code) == SourceKind::ptx) return code;
  if (backend == Backend::opencl || backend == Backend::metal) {
    fail(Fault::invalid_argument, name_of(backend), " kernels are compiled inside the driver, ",
         "which shows no assembly");
  }
#ifdef NAVATALA_GPU_USE_CUDA
  if (backend == Backend::cuda) {
    const std::string ptx =
        cuda::any_compiler().compile(translated(backend, code, entry), "-arch=compute_90");
    return ptx.substr(0, ptx.find('\0'));
  }
#endif
#ifdef NAVATALA_GPU_USE_HIP
  if (backend == Backend::hip) {
    // Every ROCm that we take knows this one.
    const std::string architecture = "gfx90a";
    const std::string binary =
        hip::compiler().compile(translated(backend, code, entry), hip::target_option(architecture));
    return concat("// ", entry, " for ", architecture, '\n',
                  hip::disassemble(binary, architecture));
  }
#endif
#ifdef NAVATALA_GPU_USE_VULKAN
  if (backend == Backend::vulkan) return vulkan::disassemble(spirv_of(code, entry));
#endif
  fail(Fault::not_found, why_not_compiled(backend));
}

}  // namespace navatala::rt
