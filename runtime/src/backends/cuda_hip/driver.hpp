// The part of the CUDA driver API that we call. HIP has a function of the same shape for each, so
// one body serves any Driver that is filled in.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "core/device.hpp"

// X(member, CUDA symbol, parameters). Each returns a status, which is 0 on success.
// clang-format off
#define NAVATALA_DRIVER_FUNCTIONS(X)                                                              \
  X(init, cuInit, (unsigned))                                                                     \
  X(driver_version, cuDriverGetVersion, (int*))                                                   \
  X(error_string, cuGetErrorString, (int, const char**))                                          \
  X(device_count, cuDeviceGetCount, (int*))                                                       \
  X(device_get, cuDeviceGet, (int*, int))                                                         \
  X(device_name, cuDeviceGetName, (char*, int, int))                                              \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int))                                     \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t*, int))                                      \
  X(context_retain, cuDevicePrimaryCtxRetain, (void**, int))                                      \
  X(context_current, cuCtxGetCurrent, (void**))                                                   \
  X(context_set, cuCtxSetCurrent, (void*))                                                        \
  X(context_sync, cuCtxSynchronize, ())                                                           \
  X(priority_range, cuCtxGetStreamPriorityRange, (int*, int*))                                    \
  X(memory_info, cuMemGetInfo_v2, (std::size_t*, std::size_t*))                                   \
  X(allocate, cuMemAlloc_v2, (void**, std::size_t))                                               \
  X(allocate_pinned, cuMemHostAlloc, (void**, std::size_t, unsigned))                             \
  X(allocate_managed, cuMemAllocManaged, (void**, std::size_t, unsigned))                         \
  X(free, cuMemFree_v2, (void*))                                                                  \
  X(free_pinned, cuMemFreeHost, (void*))                                                          \
  X(copy, cuMemcpyAsync, (void*, const void*, std::size_t, void*))                                \
  X(fill, cuMemsetD8Async, (void*, unsigned char, std::size_t, void*))                            \
  X(stream_create, cuStreamCreateWithPriority, (void**, unsigned, int))                           \
  X(stream_destroy, cuStreamDestroy_v2, (void*))                                                  \
  X(stream_query, cuStreamQuery, (void*))                                                         \
  X(stream_sync, cuStreamSynchronize, (void*))                                                    \
  X(stream_wait, cuStreamWaitEvent, (void*, void*, unsigned))                                     \
  X(event_create, cuEventCreate, (void**, unsigned))                                              \
  X(event_destroy, cuEventDestroy_v2, (void*))                                                    \
  X(event_record, cuEventRecord, (void*, void*))                                                  \
  X(event_query, cuEventQuery, (void*))                                                           \
  X(event_sync, cuEventSynchronize, (void*))                                                      \
  X(event_elapsed, cuEventElapsedTime, (float*, void*, void*))                                    \
  X(module_load, cuModuleLoadData, (void**, const void*))                                         \
  X(module_function, cuModuleGetFunction, (void**, void*, const char*))                           \
  X(launch, cuLaunchKernel, (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                             unsigned, void*, void**, void**))
// clang-format on

namespace navatala::rt::cuda_hip {

inline constexpr int out_of_memory_status = 2;
inline constexpr int not_ready_status = 600;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned untimed_event = 2;
inline constexpr unsigned portable_mapped_memory = 1 | 2;
inline constexpr unsigned globally_attached_memory = 1;

// A device as its vendor describes it.
struct Description {
  int handle = 0;
  Traits traits;
  // Names the compiler, its options and the architecture, for the program cache.
  std::string toolchain;
  std::function<std::string(const char* source, const char* name)> compile;
};

struct Driver {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NAVATALA_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;
  NAVATALA_DRIVER_FUNCTIONS(NAVATALA_MEMBER)
#undef NAVATALA_MEMBER

  Backend backend = Backend::cuda;
  const char* Stage::* source = nullptr;
  // The stream that other libraries use by default, so that most calls need no event.
  std::uintptr_t default_stream = 0;

  void check(int status, const char* action) const;
};

// `driver` must live for good.
Device* make_device(const Driver& driver, int ordinal, Description description);

}  // namespace navatala::rt::cuda_hip
