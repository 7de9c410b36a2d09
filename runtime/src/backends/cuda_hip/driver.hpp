// The part of the CUDA driver API that we call. HIP has the same in other names, so one body serves
// any Driver that is filled in.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "core/device.hpp"

// X(member, CUDA symbol, HIP symbol, parameters). Each returns a status, which is 0 on success.
// clang-format off
#define NAVATALA_DRIVER_FUNCTIONS(X)                                                              \
  X(init, cuInit, hipInit, (unsigned))                                                            \
  X(driver_version, cuDriverGetVersion, hipRuntimeGetVersion, (int*))                             \
  X(device_count, cuDeviceGetCount, hipGetDeviceCount, (int*))                                    \
  X(device_get, cuDeviceGet, hipDeviceGet, (int*, int))                                           \
  X(device_name, cuDeviceGetName, hipDeviceGetName, (char*, int, int))                            \
  X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute, (int*, int, int))              \
  X(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, (std::size_t*, int))                   \
  X(context_sync, cuCtxSynchronize, hipDeviceSynchronize, ())                                     \
  X(priority_range, cuCtxGetStreamPriorityRange, hipDeviceGetStreamPriorityRange, (int*, int*))   \
  X(memory_info, cuMemGetInfo_v2, hipMemGetInfo, (std::size_t*, std::size_t*))                    \
  X(allocate, cuMemAlloc_v2, hipMalloc, (void**, std::size_t))                                    \
  X(allocate_pinned, cuMemHostAlloc, hipHostMalloc, (void**, std::size_t, unsigned))              \
  X(allocate_managed, cuMemAllocManaged, hipMallocManaged, (void**, std::size_t, unsigned))       \
  X(free, cuMemFree_v2, hipFree, (void*))                                                         \
  X(free_pinned, cuMemFreeHost, hipHostFree, (void*))                                             \
  X(fill, cuMemsetD8Async, hipMemsetD8Async, (void*, unsigned char, std::size_t, void*))          \
  X(stream_create, cuStreamCreateWithPriority, hipStreamCreateWithPriority,                       \
    (void**, unsigned, int))                                                                      \
  X(stream_destroy, cuStreamDestroy_v2, hipStreamDestroy, (void*))                                \
  X(stream_query, cuStreamQuery, hipStreamQuery, (void*))                                         \
  X(stream_sync, cuStreamSynchronize, hipStreamSynchronize, (void*))                              \
  X(stream_wait, cuStreamWaitEvent, hipStreamWaitEvent, (void*, void*, unsigned))                 \
  X(event_create, cuEventCreate, hipEventCreateWithFlags, (void**, unsigned))                     \
  X(event_destroy, cuEventDestroy_v2, hipEventDestroy, (void*))                                   \
  X(event_record, cuEventRecord, hipEventRecord, (void*, void*))                                  \
  X(event_query, cuEventQuery, hipEventQuery, (void*))                                            \
  X(event_sync, cuEventSynchronize, hipEventSynchronize, (void*))                                 \
  X(event_elapsed, cuEventElapsedTime, hipEventElapsedTime, (float*, void*, void*))               \
  X(module_load, cuModuleLoadData, hipModuleLoadData, (void**, const void*))                      \
  X(module_function, cuModuleGetFunction, hipModuleGetFunction, (void**, void*, const char*))     \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel,                                                \
    (void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,  \
     void**))                                                                                     \
  X(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture, (void*, int))                  \
  X(end_capture, cuStreamEndCapture, hipStreamEndCapture, (void*, void**))                        \
  X(graph_destroy, cuGraphDestroy, hipGraphDestroy, (void*))                                      \
  X(instantiate, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,                       \
    (void**, void*, unsigned long long))                                                          \
  X(graph_launch, cuGraphLaunch, hipGraphLaunch, (void*, void*))                                  \
  X(executable_destroy, cuGraphExecDestroy, hipGraphExecDestroy, (void*))

// X(member, CUDA symbol, parameters). HIP's have another shape, so hip.cpp adapts them.
#define NAVATALA_ADAPTED_FUNCTIONS(X)                                                             \
  X(error_string, cuGetErrorString, (int, const char**))                                          \
  X(context_retain, cuDevicePrimaryCtxRetain, (void**, int))                                      \
  X(context_current, cuCtxGetCurrent, (void**))                                                   \
  X(context_set, cuCtxSetCurrent, (void*))                                                        \
  X(copy, cuMemcpyAsync, (void*, const void*, std::size_t, void*))
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NAVATALA_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;
#define NAVATALA_SHARED_MEMBER(member, cuda, hip, parameters) int(*member) parameters = nullptr;
// NOLINTEND(bugprone-macro-parentheses)

namespace navatala::rt::cuda_hip {

inline constexpr int out_of_memory_status = 2;
inline constexpr int no_device_status = 100;
inline constexpr int not_found_status = 500;
inline constexpr int not_ready_status = 600;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned untimed_event = 2;
inline constexpr unsigned portable_mapped_memory = 1 | 2;
inline constexpr unsigned globally_attached_memory = 1;
inline constexpr int relaxed_capture = 2;

// The numbers of the device attributes that both vendors have.
struct Attributes {
  int max_threads, shared_bytes, multiprocessors, major, minor, managed_memory;
};

// What a device needs of its vendor's compiler.
struct Toolchain {
  // As in "CUDA 13.0" and "NVRTC 13.0".
  std::string driver;
  std::string compiler;
  // Names the compiler, its options and the architecture, for the program cache.
  std::string key;
  MatrixCores matrix_cores;
  // Called with the device current.
  std::function<std::string(const Source&)> compile;
};

struct Driver {
  NAVATALA_DRIVER_FUNCTIONS(NAVATALA_SHARED_MEMBER)
  NAVATALA_ADAPTED_FUNCTIONS(NAVATALA_MEMBER)
  // Only CUDA has it, from 12.4 on.
  int (*parameter_info)(void*, std::size_t, std::size_t*, std::size_t*) = nullptr;
  // Only HIP has it. It forgets a failure, which another library would take for its own.
  int (*take_last_error)() = nullptr;

  Backend backend = Backend::cuda;
  Attributes attributes{};
  // The stream that other libraries use by default, so that most calls need no event.
  std::uintptr_t default_stream = 0;

  void check(int status, const char* action) const;
  [[nodiscard]] int version() const;
};

// `driver` must live for good. `toolchain_for` takes a compute capability such as 90.
std::vector<Device*> find_devices(const Driver& driver, Toolchain (*toolchain_for)(int));
Device* make_device(const Driver& driver, int ordinal, Traits traits, Toolchain toolchain);

}  // namespace navatala::rt::cuda_hip
