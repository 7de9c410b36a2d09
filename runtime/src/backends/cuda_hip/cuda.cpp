#include "backends/cuda_hip/cuda.hpp"

#include <array>

#include "backends/cuda_hip/driver.hpp"
#include "backends/devices.hpp"

namespace navatala::rt {
namespace cuda {
namespace {

using cuda_hip::Driver;

Driver load_driver() {
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) fail(Fault::not_found, "libcuda.so.1 was not found; it comes with NVIDIA's driver");
  Driver driver{.backend = Backend::cuda, .source = &Stage::cuda, .default_stream = legacy_stream};
#define NAVATALA_BIND(member, symbol, parameters) library->bind(driver.member, #symbol);
  NAVATALA_DRIVER_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  driver.check(driver.init(0), "starting the driver");
  return driver;
}

const Driver& driver() {
  static const Driver loaded = load_driver();
  return loaded;
}

int driver_version() {
  int version = 0;
  driver().check(driver().driver_version(&version), "asking for the version");
  return version;
}

// The newest compiler that suits both the driver and the GPU: CUDA 13 dropped those before 7.5.
std::shared_ptr<Nvrtc> find_compiler(int capability) {
  for (int major = driver_major(); major >= oldest_major; --major) {
    if (const auto library = open_toolkit_library("nvrtc", major)) {
      auto compiler = std::make_shared<Nvrtc>(*library);
      if (!compiler->target_option(capability).empty()) return compiler;
    }
  }
  const bool needs_12 = driver_major() == 12 || capability < 75;
  fail(Fault::not_found, "no NVRTC for this GPU and driver was found; run 'pip install ",
       needs_12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc", "', or install the CUDA toolkit");
}

cuda_hip::Description describe(int ordinal) {
  const Driver& api = driver();
  const char* action = "describing a device";
  int handle = 0;
  api.check(api.device_get(&handle, ordinal), action);
  const auto attribute = [&](int which) {
    int value = 0;
    api.check(api.device_attribute(&value, which, handle), action);
    return value;
  };
  std::array<char, 256> name{};
  api.check(api.device_name(name.data(), name.size() - 1, handle), action);
  std::size_t memory = 0;
  api.check(api.device_memory(&memory, handle), action);
  const int capability = (10 * attribute(major_attribute)) + attribute(minor_attribute);
  const auto compiler = find_compiler(capability);
  const std::string target = compiler->target_option(capability);
  return {.handle = handle,
          .traits = {.name = name.data(),
                     .driver = concat("CUDA ", driver_major(), '.', driver_version() % 1000 / 10,
                                      ", NVRTC ", compiler->version()),
                     .is_gpu = true,
                     .has_f64 = true,
                     .has_addresses = true,
                     .has_managed_memory = attribute(managed_memory_attribute) != 0,
                     .compute_units = attribute(multiprocessors_attribute),
                     .max_group_size = attribute(max_threads_attribute),
                     .shared_bytes = static_cast<std::size_t>(attribute(shared_bytes_attribute)),
                     .memory_bytes = memory,
                     .max_allocation = memory},
          .toolchain = concat("NVRTC ", compiler->version(), ' ', target),
          .compile = [compiler, target](const char* source, const char* entry) {
            return compiler->compile(source, entry, target);
          }};
}

}  // namespace

int driver_major() { return driver_version() / 1000; }

std::optional<SharedLibrary> open_toolkit_library(const char* stem, int major) {
  std::vector<std::filesystem::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) toolkits.emplace_back(*root + "/lib64");
  }
  toolkits.emplace_back("/usr/local/cuda/lib64");
  return SharedLibrary::open(concat("lib", stem, ".so.", major), toolkits);
}

}  // namespace cuda

std::vector<Device*> cuda_devices() {
  const auto& api = cuda::driver();
  if (cuda::driver_major() < cuda::oldest_major) {
    fail(Fault::not_found, "NVIDIA's driver is older than CUDA ", cuda::oldest_major,
         "; update it");
  }
  int count = 0;
  api.check(api.device_count(&count), "counting devices");
  if (count == 0) fail(Fault::not_found, "NVIDIA's driver reports no GPU");
  std::vector<Device*> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    devices.push_back(cuda_hip::make_device(api, ordinal, cuda::describe(ordinal)));
  }
  return devices;
}

}  // namespace navatala::rt
