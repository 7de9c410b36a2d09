// What is particular to NVIDIA: its numbers, and where its libraries are.
#pragma once

#include <optional>

#include "backends/cuda_hip/rtc.hpp"

namespace navatala::rt::cuda {

inline constexpr cuda_hip::Attributes attributes{.max_threads = 1,
                                                 .shared_bytes = 8,
                                                 .multiprocessors = 16,
                                                 .major = 75,
                                                 .minor = 76,
                                                 .managed_memory = 83};
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr int oldest_major = 12;

// The newest CUDA that the installed driver can run.
int driver_major();
// A toolkit library such as "nvrtc", of CUDA `major`.
std::optional<SharedLibrary> open_toolkit_library(const char* stem, int major);
// The newest NVRTC, whether or not there is a driver.
cuda_hip::Rtc any_compiler();

}  // namespace navatala::rt::cuda
