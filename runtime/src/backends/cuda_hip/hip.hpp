// What is particular to AMD: its numbers, and where its libraries are.
#pragma once

#include <optional>

#include "backends/cuda_hip/rtc.hpp"

// X(member, symbol, result, parameters)
// clang-format off
#define NAVATALA_HIP_FUNCTIONS(X)                                                                 \
  X(get_device, hipGetDevice, int, (int*))                                                        \
  X(take_last_error, hipGetLastError, int, ())                                                    \
  X(set_device, hipSetDevice, int, (int))                                                         \
  X(copy, hipMemcpyAsync, int, (void*, const void*, std::size_t, int, void*))                     \
  X(error_string, hipGetErrorString, const char*, (int))

#define NAVATALA_COMGR_FUNCTIONS(X)                                                               \
  X(create, amd_comgr_create_disassembly_info,                                                    \
    (const char*, hip::ReadCode, hip::TakeText, hip::TakeAddress, std::uint64_t*))                \
  X(destroy, amd_comgr_destroy_disassembly_info, (std::uint64_t))                                 \
  X(disassemble, amd_comgr_disassemble_instruction,                                               \
    (std::uint64_t, std::uint64_t, void*, std::uint64_t*))
// clang-format on

namespace navatala::rt::hip {

using ReadCode = std::uint64_t (*)(std::uint64_t, char*, std::uint64_t, void*);
using TakeText = void (*)(const char*, void*);
using TakeAddress = void (*)(std::uint64_t, void*);

// These have kept their numbers since ROCm 5, where hipDeviceProp_t has not kept its layout.
inline constexpr cuda_hip::Attributes attributes{.max_threads = 56,
                                                 .shared_bytes = 74,
                                                 .multiprocessors = 63,
                                                 .major = 23,
                                                 .minor = 61,
                                                 .managed_memory = 24};
inline constexpr int copy_by_address = 4;

// A library such as "rocblas", from the ROCm whose runtime is loaded.
std::optional<SharedLibrary> open_beside_runtime(const char* stem);
// Needs no GPU. hipRTC ends the process if it is asked for an architecture that it does not know.
cuda_hip::Rtc compiler();
inline std::string target_option(const std::string& architecture) {
  return "--gpu-architecture=" + architecture;
}
// The instructions in a code object for an architecture such as "gfx90a".
std::string disassemble(const std::string& binary, const std::string& architecture);

}  // namespace navatala::rt::hip
