// NVRTC and hipRTC, which need no GPU.
#pragma once

#include <string>

#include "backends/cuda_hip/driver.hpp"
#include "core/shared_library.hpp"

// clang-format off
#define NAVATALA_RTC_FUNCTIONS(X)                                                                 \
  X(version, nvrtcVersion, hiprtcVersion, (int*, int*))                                           \
  X(create, nvrtcCreateProgram, hiprtcCreateProgram,                                              \
    (void**, const char*, const char*, int, const char* const*, const char* const*))              \
  X(destroy, nvrtcDestroyProgram, hiprtcDestroyProgram, (void**))                                 \
  X(compile, nvrtcCompileProgram, hiprtcCompileProgram, (void*, int, const char* const*))         \
  X(log_size, nvrtcGetProgramLogSize, hiprtcGetProgramLogSize, (void*, std::size_t*))             \
  X(log, nvrtcGetProgramLog, hiprtcGetProgramLog, (void*, char*))                                 \
  X(binary_size, nvrtcGetCUBINSize, hiprtcGetCodeSize, (void*, std::size_t*))                     \
  X(binary, nvrtcGetCUBIN, hiprtcGetCode, (void*, char*))

#define NAVATALA_NVRTC_FUNCTIONS(X)                                                               \
  X(architecture_count, nvrtcGetNumSupportedArchs, (int*))                                        \
  X(architectures, nvrtcGetSupportedArchs, (int*))                                                \
  X(ptx_size, nvrtcGetPTXSize, (void*, std::size_t*))                                             \
  X(ptx, nvrtcGetPTX, (void*, char*))
// clang-format on

namespace navatala::rt::cuda_hip {

class Rtc {
 public:
  Rtc(const SharedLibrary& library, Backend backend);

  // As in "NVRTC 13.0".
  [[nodiscard]] const std::string& name() const { return name_; }
  // NVRTC's option for a compute capability such as 90. Empty if that is too old.
  [[nodiscard]] std::string target_option(int capability) const;
  // With no `target`, hipRTC compiles for the current device. A "compute_" target gives PTX.
  [[nodiscard]] std::string compile(const Source& source, const std::string& target) const;

 private:
  struct {
    NAVATALA_RTC_FUNCTIONS(NAVATALA_SHARED_MEMBER)
    NAVATALA_NVRTC_FUNCTIONS(NAVATALA_MEMBER)
  } api_;
  std::string name_;
  const char* runtime_header_;
};

}  // namespace navatala::rt::cuda_hip
