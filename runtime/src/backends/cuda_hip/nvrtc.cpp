#include <algorithm>
#include <memory>
#include <vector>

#include "backends/cuda_hip/cuda.hpp"

namespace navatala::rt::cuda {

Nvrtc::Nvrtc(const SharedLibrary& library) {
#define NAVATALA_BIND(member, symbol, parameters) library.bind(api_.member, #symbol);
  NAVATALA_NVRTC_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  int major = 0;
  int minor = 0;
  api_.version(&major, &minor);
  version_ = concat(major, '.', minor);
  // NVRTC opens its builtins by name, which fails in a wheel unless they are already loaded.
  (void)SharedLibrary::open("libnvrtc-builtins.so." + version_,
                            {library.directory_of("nvrtcVersion")});
}

std::string Nvrtc::target_option(int capability) const {
  int count = 0;
  api_.architecture_count(&count);
  std::vector<int> known(static_cast<std::size_t>(count));
  api_.architectures(known.data());
  int best = 0;
  for (const int architecture : known) {
    if (architecture <= capability) best = std::max(best, architecture);
  }
  if (best == 0) return {};
  // For a GPU newer than this compiler, the driver finishes the job from PTX.
  return concat(best == capability ? "-arch=sm_" : "-arch=compute_", best);
}

std::string Nvrtc::compile(const char* source, const char* name, const std::string& target) const {
  void* program = nullptr;
  if (api_.create(&program, source, name, 0, nullptr, nullptr) != 0) {
    fail(Fault::gpu, "NVRTC cannot create the program ", name);
  }
  const std::unique_ptr<void*, int (*)(void**)> cleanup(&program, api_.destroy);
  const auto fetch = [&](auto* size_of, auto* get) {
    std::size_t size = 0;
    size_of(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  const char* option = target.c_str();
  if (api_.compile(program, 1, &option) != 0) {
    fail(Fault::gpu, "NVRTC cannot compile ", name, ":\n", fetch(api_.log_size, api_.log));
  }
  return target.starts_with("-arch=sm_") ? fetch(api_.cubin_size, api_.cubin)
                                         : fetch(api_.ptx_size, api_.ptx);
}

}  // namespace navatala::rt::cuda
