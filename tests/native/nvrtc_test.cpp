// Compiles every CUDA kernel of the manifest. It needs NVRTC on the library path, but no GPU.
#include "backends/cuda_hip/cuda.hpp"
#include "check.h"
#include "core/manifest.hpp"

using namespace navatala::rt;

int main() try {
  const auto library = cuda::open_toolkit_library("nvrtc", 13);
  if (!library) fail(Fault::not_found, "libnvrtc.so.13 was not found");
  const cuda::Nvrtc compiler(*library);
  CHECK(compiler.target_option(30).empty());
  CHECK(compiler.target_option(999).starts_with("-arch=compute_"));
  const std::string target = compiler.target_option(90);
  int compiled = 0;
  for (const KernelInfo& kernel : manifest_kernels()) {
    for (const Stage& stage : kernel.stages) {
      if (stage.cuda == nullptr) continue;
      CHECK(compiler.compile(stage.cuda, stage.entry, target).starts_with("\177ELF"));
      ++compiled;
    }
  }
  CHECK(compiled > 0);
  return failed_checks != 0 ? 1 : 0;
} catch (const std::exception& error) {
  printf("%s\n", error.what());
  return 1;
}
