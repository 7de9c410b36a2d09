// The part of OpenCL 1.2 that we call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/device.hpp"

// X(member, symbol, result, parameters)
// clang-format off
#define NAVATALA_OPENCL_FUNCTIONS(X)                                                              \
  X(platforms, clGetPlatformIDs, int, (unsigned, void**, unsigned*))                              \
  X(platform_info, clGetPlatformInfo, int, (void*, unsigned, size_t, void*, size_t*))             \
  X(devices, clGetDeviceIDs, int, (void*, uint64_t, unsigned, void**, unsigned*))                 \
  X(device_info, clGetDeviceInfo, int, (void*, unsigned, size_t, void*, size_t*))                 \
  X(create_context, clCreateContext, void*,                                                       \
    (const intptr_t*, unsigned, void* const*, void*, void*, int*))                                \
  X(create_queue, clCreateCommandQueue, void*, (void*, void*, uint64_t, int*))                    \
  X(release_queue, clReleaseCommandQueue, int, (void*))                                           \
  X(create_buffer, clCreateBuffer, void*, (void*, uint64_t, size_t, void*, int*))                 \
  X(release_buffer, clReleaseMemObject, int, (void*))                                             \
  X(program_from_source, clCreateProgramWithSource, void*,                                        \
    (void*, unsigned, const char**, const size_t*, int*))                                         \
  X(program_from_binary, clCreateProgramWithBinary, void*,                                        \
    (void*, unsigned, void* const*, const size_t*, const char**, int*, int*))                     \
  X(build, clBuildProgram, int, (void*, unsigned, void* const*, const char*, void*, void*))       \
  X(build_info, clGetProgramBuildInfo, int, (void*, void*, unsigned, size_t, void*, size_t*))     \
  X(program_info, clGetProgramInfo, int, (void*, unsigned, size_t, void*, size_t*))               \
  X(release_program, clReleaseProgram, int, (void*))                                              \
  X(create_kernel, clCreateKernel, void*, (void*, const char*, int*))                             \
  X(kernel_info, clGetKernelInfo, int, (void*, unsigned, size_t, void*, size_t*))                 \
  X(argument_info, clGetKernelArgInfo, int, (void*, unsigned, unsigned, size_t, void*, size_t*))  \
  X(set_argument, clSetKernelArg, int, (void*, unsigned, size_t, const void*))                    \
  X(launch, clEnqueueNDRangeKernel, int,                                                          \
    (void*, void*, unsigned, const size_t*, const size_t*, const size_t*, unsigned, void* const*, \
     void**))                                                                                     \
  X(read, clEnqueueReadBuffer, int,                                                               \
    (void*, void*, unsigned, size_t, size_t, void*, unsigned, void* const*, void**))              \
  X(write, clEnqueueWriteBuffer, int,                                                             \
    (void*, void*, unsigned, size_t, size_t, const void*, unsigned, void* const*, void**))        \
  X(map, clEnqueueMapBuffer, void*,                                                               \
    (void*, void*, unsigned, uint64_t, size_t, size_t, unsigned, void* const*, void**, int*))     \
  X(copy, clEnqueueCopyBuffer, int,                                                               \
    (void*, void*, void*, size_t, size_t, size_t, unsigned, void* const*, void**))                \
  X(fill, clEnqueueFillBuffer, int,                                                               \
    (void*, void*, const void*, size_t, size_t, size_t, unsigned, void* const*, void**))          \
  X(marker, clEnqueueMarkerWithWaitList, int, (void*, unsigned, void* const*, void**))            \
  X(barrier, clEnqueueBarrierWithWaitList, int, (void*, unsigned, void* const*, void**))          \
  X(flush, clFlush, int, (void*))                                                                 \
  X(finish, clFinish, int, (void*))                                                               \
  X(wait, clWaitForEvents, int, (unsigned, void* const*))                                         \
  X(event_info, clGetEventInfo, int, (void*, unsigned, size_t, void*, size_t*))                   \
  X(event_time, clGetEventProfilingInfo, int, (void*, unsigned, size_t, void*, size_t*))          \
  X(release_event, clReleaseEvent, int, (void*))

// X(name, the header's name, value)
#define NAVATALA_OPENCL_CONSTANTS(X)                                                              \
  X(allocation_failure, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                     \
  X(out_of_resources, CL_OUT_OF_RESOURCES, -5)                                                    \
  X(out_of_host_memory, CL_OUT_OF_HOST_MEMORY, -6)                                                \
  X(invalid_kernel_name, CL_INVALID_KERNEL_NAME, -46)                                             \
  X(platform_name, CL_PLATFORM_NAME, 0x0902U)                                                     \
  X(platform_version, CL_PLATFORM_VERSION, 0x0901U)                                               \
  X(default_type, CL_DEVICE_TYPE_DEFAULT, 1U)                                                     \
  X(cpu_type, CL_DEVICE_TYPE_CPU, 2U)                                                             \
  X(gpu_type, CL_DEVICE_TYPE_GPU, 4U)                                                             \
  X(accelerator_type, CL_DEVICE_TYPE_ACCELERATOR, 8U)                                             \
  X(any_type, CL_DEVICE_TYPE_ALL, 0xFFFFFFFFU)                                                    \
  X(device_type, CL_DEVICE_TYPE, 0x1000U)                                                         \
  X(compute_units, CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002U)                                          \
  X(max_group_size, CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004U)                                       \
  X(max_allocation, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010U)                                        \
  X(single_config, CL_DEVICE_SINGLE_FP_CONFIG, 0x101BU)                                           \
  X(global_memory, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101FU)                                            \
  X(local_memory, CL_DEVICE_LOCAL_MEM_SIZE, 0x1023U)                                              \
  X(device_name, CL_DEVICE_NAME, 0x102BU)                                                         \
  X(driver_version, CL_DRIVER_VERSION, 0x102DU)                                                   \
  X(device_version, CL_DEVICE_VERSION, 0x102FU)                                                   \
  X(device_extensions, CL_DEVICE_EXTENSIONS, 0x1030U)                                             \
  X(rounds_divide_and_sqrt, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128U)                            \
  X(context_platform, CL_CONTEXT_PLATFORM, 0x1084)                                                \
  X(profiling_queue, CL_QUEUE_PROFILING_ENABLE, 2U)                                               \
  X(read_write_memory, CL_MEM_READ_WRITE, 1U)                                                     \
  X(host_memory, CL_MEM_ALLOC_HOST_PTR, 16U)                                                      \
  X(map_for_writing, CL_MAP_WRITE, 2U)                                                            \
  X(binary_sizes, CL_PROGRAM_BINARY_SIZES, 0x1165U)                                               \
  X(binaries, CL_PROGRAM_BINARIES, 0x1166U)                                                       \
  X(build_log, CL_PROGRAM_BUILD_LOG, 0x1183U)                                                     \
  X(argument_count, CL_KERNEL_NUM_ARGS, 0x1191U)                                                  \
  X(address_space, CL_KERNEL_ARG_ADDRESS_QUALIFIER, 0x1196U)                                      \
  X(argument_name, CL_KERNEL_ARG_NAME, 0x119AU)                                                   \
  X(global_space, CL_KERNEL_ARG_ADDRESS_GLOBAL, 0x119BU)                                          \
  X(constant_space, CL_KERNEL_ARG_ADDRESS_CONSTANT, 0x119DU)                                      \
  X(execution_status, CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3U)                                 \
  X(command_end, CL_PROFILING_COMMAND_END, 0x1283U)
// clang-format on

namespace navatala::rt::opencl {

using std::intptr_t;
using std::size_t;
using std::uint64_t;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NAVATALA_CONSTANT(name, official, value) inline constexpr auto name = value;
NAVATALA_OPENCL_CONSTANTS(NAVATALA_CONSTANT)
#undef NAVATALA_CONSTANT

struct Api {
#define NAVATALA_OPENCL_MEMBER(member, symbol, result, parameters) \
  result(*member) parameters = nullptr;
  NAVATALA_OPENCL_FUNCTIONS(NAVATALA_OPENCL_MEMBER)
#undef NAVATALA_OPENCL_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses)

const Api& api();
void check(int status, const char* action);

// The answer to a clGet...Info call, given all its arguments but the last three.
template <typename Value, typename Query, typename... Arguments>
Value info(Query query, Arguments... arguments) {
  const char* action = "asking the driver";
  if constexpr (std::is_same_v<Value, std::string>) {
    size_t size = 0;
    check(query(arguments..., 0, nullptr, &size), action);
    std::string text(size + 1, '\0');
    check(query(arguments..., size, text.data(), nullptr), action);
    text.resize(text.find('\0'));
    return text;
  } else {
    Value value{};
    check(query(arguments..., sizeof value, &value, nullptr), action);
    return value;
  }
}

struct Description {
  void* platform = nullptr;
  void* handle = nullptr;
  Traits traits;
  // Names the platform, the device and the driver, for the program cache.
  std::string toolchain;
  std::string options;
  // NVIDIA's compiler can be told how many registers a thread may use.
  bool takes_register_limit = false;
  bool validates_arguments = false;
};

// That each parameter can take a buffer. The kernel was built from source, with its arguments'
// info.
void check_takes_buffers(void* kernel, const std::string& name);

Device* make_device(int ordinal, Description description);

}  // namespace navatala::rt::opencl
