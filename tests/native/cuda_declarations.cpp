#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include "backends/cuda_hip/cuda.hpp"
#include "declarations.hpp"
#include "ops/vendor/gpu_blas.hpp"

using namespace navatala::rt;

#define NVIDIA(member, symbol, amd, parameters) RETURNS_STATUS(member, symbol, parameters)
NAVATALA_DRIVER_FUNCTIONS(NVIDIA)
NAVATALA_RTC_FUNCTIONS(NVIDIA)
NAVATALA_GPU_BLAS_FUNCTIONS(NVIDIA)
// The header overloads one of these, so the form with a compute type is picked out by hand.
using Batches = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                   int, const void*, const void*, cudaDataType, int, long long,
                                   const void*, cudaDataType, int, long long, const void*, void*,
                                   cudaDataType, int, long long, int, cublasComputeType_t,
                                   cublasGemmAlgo_t);
#define cublasGemmStridedBatchedEx static_cast<Batches>(cublasGemmStridedBatchedEx)
NAVATALA_CUBLAS_FUNCTIONS(RETURNS_STATUS)
NAVATALA_ADAPTED_FUNCTIONS(RETURNS_STATUS)
NAVATALA_NVRTC_FUNCTIONS(RETURNS_STATUS)
static_assert(called_alike<std::remove_pointer_t<decltype(cuda_hip::Driver::parameter_info)>,
                           decltype(&cuFuncGetParamInfo)>);

static_assert(cuda_hip::out_of_memory_status == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cuda_hip::not_ready_status == CUDA_ERROR_NOT_READY);
static_assert(cuda_hip::non_blocking_stream == CU_STREAM_NON_BLOCKING);
static_assert(cuda_hip::untimed_event == CU_EVENT_DISABLE_TIMING);
static_assert(cuda_hip::portable_mapped_memory ==
              (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(cuda_hip::globally_attached_memory == CU_MEM_ATTACH_GLOBAL);
static_assert(cuda_hip::no_device_status == CUDA_ERROR_NO_DEVICE);
static_assert(cuda_hip::not_found_status == CUDA_ERROR_NOT_FOUND);
static_assert(cuda_hip::relaxed_capture == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(cuda::attributes.max_threads == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(cuda::attributes.shared_bytes == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
static_assert(cuda::attributes.multiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(cuda::attributes.major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(cuda::attributes.minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(cuda::attributes.managed_memory == CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
static_assert(gpu_blas::cublas.plain == CUBLAS_OP_N && gpu_blas::cublas.transposed == CUBLAS_OP_T);
static_assert(gpu_blas::cublas.allocation_failed == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(gpu_blas::cublas.float16 == CUDA_R_16F && gpu_blas::cublas.bfloat16 == CUDA_R_16BF);
static_assert(gpu_blas::cublas.float32 == CUDA_R_32F && gpu_blas::cublas.float64 == CUDA_R_64F);
static_assert(gpu_blas::cublas.in_float32 == CUBLAS_COMPUTE_32F);
static_assert(gpu_blas::cublas.in_float64 == CUBLAS_COMPUTE_64F);
static_assert(gpu_blas::cublas.default_algorithm == CUBLAS_GEMM_DEFAULT);
static_assert(gpu_blas::cublas_full_reductions == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
