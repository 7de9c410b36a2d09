// Checks our declarations of the drivers against the vendors' headers. Compiling is the test.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "backends/cuda_hip/cuda.hpp"
#include "backends/cuda_hip/driver.hpp"
#include "backends/opencl/api.hpp"
#include "ops/vendor/cublas.hpp"

using namespace navatala::rt;

namespace {

// We hold handles as void*, and enums as int, so types need only be passed in the same way.
template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    if constexpr (std::is_void_v<OurTarget>) {
      return true;
    } else {
      using TheirTarget = std::remove_pointer_t<Theirs>;
      return passed_alike<std::remove_cv_t<OurTarget>, std::remove_cv_t<TheirTarget>>();
    }
  } else {
    return sizeof(Ours) == sizeof(Theirs) &&  // NOLINT(bugprone-sizeof-expression)
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <typename Ours, typename Theirs>
constexpr bool called_alike = false;

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool called_alike<OurResult(Ours...), TheirResult(Theirs...)> =
    passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RETURNS(member, symbol, result, parameters) \
  static_assert(called_alike<result parameters, decltype(symbol)>, #symbol);
#define RETURNS_STATUS(member, symbol, parameters) RETURNS(member, symbol, int, parameters)
#define SAME_VALUE(name, official, value) static_assert(opencl::name == (official), #official);
// NOLINTEND(bugprone-macro-parentheses)

NAVATALA_DRIVER_FUNCTIONS(RETURNS_STATUS)
NAVATALA_NVRTC_FUNCTIONS(RETURNS_STATUS)
NAVATALA_CUBLAS_FUNCTIONS(RETURNS_STATUS)
NAVATALA_OPENCL_FUNCTIONS(RETURNS)
NAVATALA_OPENCL_CONSTANTS(SAME_VALUE)

static_assert(cuda_hip::out_of_memory_status == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cuda_hip::not_ready_status == CUDA_ERROR_NOT_READY);
static_assert(cuda_hip::non_blocking_stream == CU_STREAM_NON_BLOCKING);
static_assert(cuda_hip::untimed_event == CU_EVENT_DISABLE_TIMING);
static_assert(cuda_hip::portable_mapped_memory ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(cuda_hip::globally_attached_memory == CU_MEM_ATTACH_GLOBAL);
static_assert(cuda::max_threads_attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cuda::shared_bytes_attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
static_assert(cuda::multiprocessors_attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(cuda::major_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cuda::minor_attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cuda::managed_memory_attribute == CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
static_assert(cublas::plain == CUBLAS_OP_N && cublas::transposed == CUBLAS_OP_T);
static_assert(cublas::allocation_failed == CUBLAS_STATUS_ALLOC_FAILED);
