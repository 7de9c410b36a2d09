// What is particular to NVIDIA: where its libraries are, and its compiler.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/shared_library.hpp"

// clang-format off
#define NAVATALA_NVRTC_FUNCTIONS(X)                                                               \
  X(version, nvrtcVersion, (int*, int*))                                                          \
  X(architecture_count, nvrtcGetNumSupportedArchs, (int*))                                        \
  X(architectures, nvrtcGetSupportedArchs, (int*))                                                \
  X(create, nvrtcCreateProgram,                                                                   \
    (void**, const char*, const char*, int, const char* const*, const char* const*))              \
  X(destroy, nvrtcDestroyProgram, (void**))                                                       \
  X(compile, nvrtcCompileProgram, (void*, int, const char* const*))                               \
  X(log_size, nvrtcGetProgramLogSize, (void*, std::size_t*))                                      \
  X(log, nvrtcGetProgramLog, (void*, char*))                                                      \
  X(cubin_size, nvrtcGetCUBINSize, (void*, std::size_t*))                                         \
  X(cubin, nvrtcGetCUBIN, (void*, char*))                                                         \
  X(ptx_size, nvrtcGetPTXSize, (void*, std::size_t*))                                             \
  X(ptx, nvrtcGetPTX, (void*, char*))
// clang-format on

namespace navatala::rt::cuda {

inline constexpr int max_threads_attribute = 1;
inline constexpr int shared_bytes_attribute = 8;
inline constexpr int multiprocessors_attribute = 16;
inline constexpr int major_attribute = 75;
inline constexpr int minor_attribute = 76;
inline constexpr int managed_memory_attribute = 83;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr int oldest_major = 12;

// The newest CUDA that the installed driver can run.
int driver_major();
// A toolkit library such as "nvrtc", of CUDA `major`.
std::optional<SharedLibrary> open_toolkit_library(const char* stem, int major);

class Nvrtc {
 public:
  explicit Nvrtc(const SharedLibrary& library);

  [[nodiscard]] const std::string& version() const { return version_; }
  // The option that targets a compute capability such as 90. Empty if that is too old.
  [[nodiscard]] std::string target_option(int capability) const;
  [[nodiscard]] std::string compile(const char* source, const char* name,
                                    const std::string& target) const;

 private:
  struct {
    // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NAVATALA_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;
    NAVATALA_NVRTC_FUNCTIONS(NAVATALA_MEMBER)
#undef NAVATALA_MEMBER
  } api_;
  std::string version_;
};

}  // namespace navatala::rt::cuda
