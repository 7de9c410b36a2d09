#include "backends/cuda_hip/cuda.hpp"

#include "backends/devices.hpp"
#include "backends/hopper.hpp"

namespace navatala::rt {
namespace cuda {
namespace {

using cuda_hip::Driver;
using cuda_hip::Rtc;

Driver load_driver() {
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) fail(Fault::not_found, "libcuda.so.1 was not found; it comes with NVIDIA's driver");
  Driver driver{
      .backend = Backend::cuda, .attributes = attributes, .default_stream = legacy_stream};
#define NAVATALA_BIND(member, symbol, ...) library->bind(driver.member, #symbol);
  NAVATALA_DRIVER_FUNCTIONS(NAVATALA_BIND)
  NAVATALA_ADAPTED_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  const char* optional = "cuFuncGetParamInfo";
  if (library->find(optional) != nullptr) library->bind(driver.parameter_info, optional);
  driver.check(driver.init(0), "starting the driver");
  return driver;
}

const Driver& driver() {
  static const Driver loaded = load_driver();
  return loaded;
}

// The newest compiler that suits both the driver and the GPU: CUDA 13 dropped those before 7.5.
Rtc find_compiler(int capability) {
  for (int major = driver_major(); major >= oldest_major; --major) {
    if (const auto library = open_toolkit_library("nvrtc", major)) {
      Rtc compiler(*library, Backend::cuda);
      if (!compiler.target_option(capability).empty()) return compiler;
    }
  }
  const bool needs_12 = driver_major() == 12 || capability < 75;
  fail(Fault::not_found, "no NVRTC for this GPU and driver was found; run 'pip install ",
       needs_12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc", "', or install the CUDA toolkit");
}

cuda_hip::Toolchain toolchain_for(int capability) {
  const Rtc compiler = find_compiler(capability);
  const std::string target = compiler.target_option(capability);
  const bool has_mma = capability >= 80;
  const MatrixCores cores{
      .take_float16 = has_mma, .take_bfloat16 = has_mma, .are_default = has_mma};
  const bool is_hopper = capability == 90 && driver().version() >= oldest_hopper_cuda;
  return {.driver = concat("CUDA ", driver_major(), '.', driver().version() % 1000 / 10),
          .compiler = compiler.name(),
          .key = concat(compiler.name(), ' ', target),
          .matrix_cores = is_hopper && allows_ptx() ? hopper_cores : cores,
          .compile = [=](const Source& source) { return compiler.compile(source, target); }};
}

}  // namespace

int driver_major() { return driver().version() / 1000; }

std::optional<SharedLibrary> open_toolkit_library(const char* stem, int major) {
  std::vector<std::filesystem::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) toolkits.emplace_back(*root + "/lib64");
  }
  toolkits.emplace_back("/usr/local/cuda/lib64");
  return SharedLibrary::open(concat("lib", stem, ".so.", major), toolkits);
}

Rtc any_compiler() {
  constexpr int newest_major = 15;
  for (int major = newest_major; major >= oldest_major; --major) {
    if (const auto library = open_toolkit_library("nvrtc", major)) return {*library, Backend::cuda};
  }
  fail(Fault::not_found, "NVRTC was not found; run 'pip install nvidia-cuda-nvrtc'");
}

}  // namespace cuda

std::vector<Device*> cuda_devices() {
  if (cuda::driver_major() < cuda::oldest_major) {
    fail(Fault::not_found, "NVIDIA's driver is older than CUDA ", cuda::oldest_major,
         "; update it");
  }
  return cuda_hip::find_devices(cuda::driver(), cuda::toolchain_for);
}

}  // namespace navatala::rt
