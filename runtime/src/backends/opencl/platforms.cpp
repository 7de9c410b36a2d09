// Loads OpenCL and lists its devices.
#include <cstdlib>

#include "backends/devices.hpp"
#include "backends/opencl/api.hpp"
#include "core/shared_library.hpp"

namespace navatala::rt {
namespace opencl {
namespace {

Api load_api() {
#ifdef __APPLE__
  const auto library = SharedLibrary::open("/System/Library/Frameworks/OpenCL.framework/OpenCL");
#else
  const auto library = SharedLibrary::open("libOpenCL.so.1");
#endif
  if (!library) {
    fail(Fault::not_found, "libOpenCL.so.1 was not found; install an OpenCL loader ",
         "(Debian: ocl-icd-libopencl1) and your GPU's OpenCL driver");
  }
  Api loaded;
#define NAVATALA_BIND(member, symbol, result, parameters) library->bind(loaded.member, #symbol);
  NAVATALA_OPENCL_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  return loaded;
}

// An error here only means that there is nothing to list.
template <typename List, typename... Arguments>
std::vector<void*> handles(List list, Arguments... arguments) {
  unsigned count = 0;
  if (list(arguments..., 0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<void*> found(count);
  if (list(arguments..., count, found.data(), nullptr) != 0) return {};
  return found;
}

// Applies GPU_RUNTIME_OPENCL_<kind>_INDEX and _NAME.
bool is_wanted(const char* kind, std::int64_t index, const std::string& name) {
  const std::string prefix = concat("GPU_RUNTIME_OPENCL_", kind);
  const auto part = environment((prefix + "_NAME").c_str());
  return environment_count((prefix + "_INDEX").c_str()).value_or(index) == index &&
         (!part || lower_case(name).find(lower_case(*part)) != std::string::npos);
}

uint64_t wanted_type() {
  const char* variable = "GPU_RUNTIME_OPENCL_DEVICE_TYPE";
  const auto name = environment(variable);
  if (!name) return any_type;
  const std::string type = lower_case(*name);
  if (type == "gpu") return gpu_type;
  if (type == "cpu") return cpu_type;
  if (type == "accelerator") return accelerator_type;
  if (type == "default") return default_type;
  fail(Fault::invalid_argument, variable, " must be gpu, cpu, accelerator or default, got '", *name,
       "'");
}

std::string language_option() {
  const char* variable = "GPU_RUNTIME_OPENCL_CL_STD";
  const std::string given = environment(variable).value_or("none");
  const std::string name = lower_case(given);
  if (name == "none") return "";
  for (const char* version : {"1.2", "2.0", "3.0"}) {
    if (name == version || name == concat("cl", version)) return concat(" -cl-std=CL", version);
  }
  fail(Fault::invalid_argument, variable, " must be CL1.2, CL2.0, CL3.0 or none, got '", given,
       "'");
}

int stated_subgroup_size() {
  const char* variable = "GPU_RUNTIME_OPENCL_SUBGROUP_SIZE";
  const std::int64_t size = environment_count(variable).value_or(0);
  if (size > 1024) fail(Fault::invalid_argument, variable, " must be at most 1024, got ", size);
  return static_cast<int>(size);
}

Description describe(void* platform, void* device) {
  const auto text = [&](unsigned what) {
    return info<std::string>(api().device_info, device, what);
  };
  const auto number = [&](unsigned what) {
    return info<uint64_t>(api().device_info, device, what);
  };
  const std::string extensions = text(device_extensions);
  const auto has = [&](const char* name) { return extensions.find(name) != std::string::npos; };
  const auto vendor = info<std::string>(api().platform_info, platform, platform_name);
  const auto type = number(device_type);
  const bool rounds = (number(single_config) & rounds_divide_and_sqrt) != 0;
  // Read first: GCC 12 destroys `traits` twice if the initialiser of a later member throws.
  const std::string language = language_option();
  const int subgroup_size = stated_subgroup_size();
  return {
      .platform = platform,
      .handle = device,
      .traits = {.name = text(device_name),
                 .driver = concat(vendor, ' ', text(driver_version)),
                 .compiler = "the driver's",
                 // Simulators claim every type at once.
                 .is_gpu = (type & gpu_type) != 0 && (type & cpu_type) == 0,
                 .has_f64 = has("cl_khr_fp64"),
                 .overcommits = true,
                 .compute_units = info<int>(api().device_info, device, compute_units),
                 .max_group_size =
                     static_cast<int>(info<size_t>(api().device_info, device, max_group_size)),
                 .shared_bytes = number(local_memory),
                 .memory_bytes = number(global_memory),
                 .max_allocation = number(max_allocation),
                 .stated_subgroup_size = subgroup_size},
      .toolchain = concat(info<std::string>(api().platform_info, platform, platform_version), '\n',
                          text(device_version), '\n', text(driver_version)),
      .options = (rounds ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w") + language,
      .takes_register_limit = has("cl_nv_compiler_options"),
      .validates_arguments = environment("GPU_RUNTIME_OPENCL_VALIDATE_ARGS").value_or("0") != "0"};
}

// Some loaders cut this variable short as they read it, which would hide drivers from our children.
std::vector<void*> find_platforms() {
  const char* variable = "OCL_ICD_FILENAMES";
  const auto before = environment(variable);
  auto platforms = handles(api().platforms);
  if (before && environment(variable) != before) setenv(variable, before->c_str(), 1);
  return platforms;
}

}  // namespace

const Api& api() {
  static const Api loaded = load_api();
  return loaded;
}

void check(int status, const char* action) {
  if (status == 0) return;
  if (status == allocation_failure || status == out_of_host_memory) {
    fail(Fault::out_of_memory, "opencl is out of memory (", action, ")");
  }
  fail(Fault::gpu, "opencl error ", status, " (", action, ")");
}

void check_takes_buffers(void* kernel, const std::string& name) {
  const auto count = info<unsigned>(api().kernel_info, kernel, argument_count);
  for (unsigned position = 0; position < count; ++position) {
    const auto space = info<unsigned>(api().argument_info, kernel, position, address_space);
    if (space == global_space || space == constant_space) continue;
    fail(Fault::invalid_argument, "parameter '",
         info<std::string>(api().argument_info, kernel, position, argument_name), "' of ", name,
         " must be a __global or __constant pointer, since a launch passes only buffers");
  }
}

}  // namespace opencl

std::vector<Device*> opencl_devices() {
  using namespace opencl;
  std::vector<Description> found;
  const auto platforms = find_platforms();
  std::int64_t platform_index = 0;
  for (void* platform : platforms) {
    const auto name = info<std::string>(api().platform_info, platform, platform_name);
    if (!is_wanted("PLATFORM", platform_index++, name)) continue;
    std::int64_t device_index = 0;
    for (void* device : handles(api().devices, platform, wanted_type())) {
      Description description = describe(platform, device);
      if (is_wanted("DEVICE", device_index++, description.traits.name)) {
        found.push_back(std::move(description));
      }
    }
  }
  if (found.empty()) {
    fail(Fault::not_found,
         platforms.empty() ? "no OpenCL platform was found; install your GPU's OpenCL driver"
                           : "no OpenCL device was found; check any GPU_RUNTIME_OPENCL_ variables");
  }
  std::vector<Device*> devices;
  for (const bool gpus : {true, false}) {
    for (const Description& description : found) {
      if (description.traits.is_gpu != gpus) continue;
      devices.push_back(make_device(static_cast<int>(devices.size()), description));
    }
  }
  return devices;
}

}  // namespace navatala::rt
