// NOLINTBEGIN(bugprone-reserved-identifier)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND(bugprone-reserved-identifier)
#include <amd_comgr/amd_comgr.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <rocblas/rocblas.h>

#include "backends/cuda_hip/hip.hpp"
#include "declarations.hpp"
#include "ops/vendor/gpu_blas.hpp"

using namespace navatala::rt;

#define AMD(member, nvidia, symbol, parameters) RETURNS_STATUS(member, symbol, parameters)
NAVATALA_DRIVER_FUNCTIONS(AMD)
NAVATALA_RTC_FUNCTIONS(AMD)
NAVATALA_GPU_BLAS_FUNCTIONS(AMD)
NAVATALA_ROCBLAS_FUNCTIONS(RETURNS_STATUS)
NAVATALA_HIP_FUNCTIONS(RETURNS)
NAVATALA_COMGR_FUNCTIONS(RETURNS_STATUS)

static_assert(cuda_hip::out_of_memory_status == hipErrorOutOfMemory);
static_assert(cuda_hip::no_device_status == hipErrorNoDevice);
static_assert(cuda_hip::not_found_status == hipErrorNotFound);
static_assert(cuda_hip::not_ready_status == hipErrorNotReady);
static_assert(cuda_hip::non_blocking_stream == hipStreamNonBlocking);
static_assert(cuda_hip::untimed_event == hipEventDisableTiming);
static_assert(cuda_hip::portable_mapped_memory == (hipHostMallocPortable | hipHostMallocMapped));
static_assert(cuda_hip::globally_attached_memory == hipMemAttachGlobal);
static_assert(cuda_hip::relaxed_capture == hipStreamCaptureModeRelaxed);
static_assert(hip::copy_by_address == hipMemcpyDefault);
static_assert(hip::attributes.max_threads == hipDeviceAttributeMaxThreadsPerBlock);
static_assert(hip::attributes.shared_bytes == hipDeviceAttributeMaxSharedMemoryPerBlock);
static_assert(hip::attributes.multiprocessors == hipDeviceAttributeMultiprocessorCount);
static_assert(hip::attributes.major == hipDeviceAttributeComputeCapabilityMajor);
static_assert(hip::attributes.minor == hipDeviceAttributeComputeCapabilityMinor);
static_assert(hip::attributes.managed_memory == hipDeviceAttributeManagedMemory);
static_assert(gpu_blas::rocblas.plain == rocblas_operation_none);
static_assert(gpu_blas::rocblas.transposed == rocblas_operation_transpose);
static_assert(gpu_blas::rocblas.allocation_failed == rocblas_status_memory_error);
static_assert(gpu_blas::rocblas.float16 == rocblas_datatype_f16_r);
static_assert(gpu_blas::rocblas.bfloat16 == rocblas_datatype_bf16_r);
static_assert(gpu_blas::rocblas.float32 == rocblas_datatype_f32_r);
static_assert(gpu_blas::rocblas.float64 == rocblas_datatype_f64_r);
static_assert(gpu_blas::rocblas.in_float32 == rocblas_datatype_f32_r);
static_assert(gpu_blas::rocblas.in_float64 == rocblas_datatype_f64_r);
static_assert(gpu_blas::rocblas.default_algorithm == rocblas_gemm_algo_standard);
