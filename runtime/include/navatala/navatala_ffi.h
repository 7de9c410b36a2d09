/* The C ABI of navatala_gpu. Valid C99.
 *
 * No exception leaves these functions. When one fails, navatala_get_last_error() says why.
 * Handles may be shared among threads, and destroyed in any order. Destroying NULL does nothing.
 * Work is asynchronous and ordered by queue; work on one buffer is ordered across queues too.
 * A NULL queue stands for the default queue of the buffers' device. Matrices are row-major.
 */
#ifndef NAVATALA_FFI_H
#define NAVATALA_FFI_H

#include <stddef.h>
#include <stdint.h>

#define NAVATALA_GPU_FFI_ABI_VERSION 6

#if defined(__GNUC__)
#define NAVATALA_API __attribute__((visibility("default")))
#else
#define NAVATALA_API
#endif

/* C lets a caller pass any number for an enum. In C++ that is defined only with a fixed type. */
#ifdef __cplusplus
#define NAVATALA_ANY_INT : int
extern "C" {
#else
#define NAVATALA_ANY_INT
#endif

typedef enum NavatalaErrorCode NAVATALA_ANY_INT {
  NAVATALA_SUCCESS = 0,
  NAVATALA_INVALID_HANDLE = 1,
  NAVATALA_INVALID_PARAM = 2,
  NAVATALA_GPU_ERROR = 3,
  NAVATALA_OUT_OF_MEMORY = 4,
  NAVATALA_NOT_IMPLEMENTED = 5,
  NAVATALA_IO_ERROR = 6,
  NAVATALA_RUNTIME_ERROR = 7,
  NAVATALA_OVERFLOW_ERROR = 8,
  NAVATALA_TIMEOUT = 9,
  NAVATALA_CANCELLED = 10,
  NAVATALA_NOT_FOUND = 11,
  NAVATALA_ALREADY_EXISTS = 12,
  NAVATALA_PERMISSION_DENIED = 13,
  NAVATALA_INTERNAL_ERROR = 99
} NavatalaErrorCode;

typedef enum NavatalaBackend NAVATALA_ANY_INT {
  NAVATALA_BACKEND_CUDA_FFI = 0,
  NAVATALA_BACKEND_HIP_FFI = 1,
  NAVATALA_BACKEND_METAL_FFI = 2,
  NAVATALA_BACKEND_OPENCL_FFI = 3,
  NAVATALA_BACKEND_VULKAN_FFI = 4,
  NAVATALA_BACKEND_CPU_FFI = 5,
  /* GPU_RUNTIME_BACKEND if that is set, else the best GPU, else the CPU. */
  NAVATALA_BACKEND_AUTO_FFI = 255
} NavatalaBackend;

typedef enum NavatalaMemoryKind NAVATALA_ANY_INT {
  NAVATALA_MEMORY_DEVICE = 0,
  NAVATALA_MEMORY_PINNED = 1,
  NAVATALA_MEMORY_MANAGED = 2
} NavatalaMemoryKind;

typedef enum NavatalaGemmImpl NAVATALA_ANY_INT {
  NAVATALA_GEMM_AUTO = 0,
  NAVATALA_GEMM_VENDOR = 1,
  NAVATALA_GEMM_PORTABLE = 2,
  /* Our kernel for matrix cores. It takes 16-bit floats, and on NVIDIA's Hopper float64. */
  NAVATALA_GEMM_NATIVE = 3
} NavatalaGemmImpl;

typedef enum NavatalaDataType NAVATALA_ANY_INT {
  NAVATALA_DTYPE_FLOAT32 = 0,
  NAVATALA_DTYPE_FLOAT16 = 1,
  NAVATALA_DTYPE_BFLOAT16 = 2,
  NAVATALA_DTYPE_INT8 = 3,
  NAVATALA_DTYPE_UINT8 = 4,
  NAVATALA_DTYPE_INT32 = 5,
  NAVATALA_DTYPE_UINT32 = 6,
  NAVATALA_DTYPE_INT64 = 7,
  NAVATALA_DTYPE_UINT64 = 8,
  NAVATALA_DTYPE_FLOAT64 = 9,
  NAVATALA_DTYPE_INT16 = 10,
  NAVATALA_DTYPE_UINT16 = 11
} NavatalaDataType;

typedef enum NavatalaMatrixTranspose NAVATALA_ANY_INT {
  NAVATALA_MATRIX_OP_NONE = 0,
  NAVATALA_MATRIX_OP_TRANSPOSE = 1
} NavatalaMatrixTranspose;

/* Only syrk takes BOTH. */
typedef enum NavatalaTriangle NAVATALA_ANY_INT {
  NAVATALA_TRIANGLE_BOTH = 0,
  NAVATALA_TRIANGLE_LOWER = 1,
  NAVATALA_TRIANGLE_UPPER = 2
} NavatalaTriangle;

typedef enum NavatalaSide NAVATALA_ANY_INT {
  NAVATALA_SIDE_LEFT = 0,
  NAVATALA_SIDE_RIGHT = 1
} NavatalaSide;

/* Only tensors take PRODUCT. */
typedef enum NavatalaReduction NAVATALA_ANY_INT {
  NAVATALA_REDUCTION_SUM = 0,
  NAVATALA_REDUCTION_MIN = 1,
  NAVATALA_REDUCTION_MAX = 2,
  NAVATALA_REDUCTION_PRODUCT = 3
} NavatalaReduction;

typedef enum NavatalaDistribution NAVATALA_ANY_INT {
  NAVATALA_DISTRIBUTION_BITS = 0,
  NAVATALA_DISTRIBUTION_UNIFORM = 1,
  NAVATALA_DISTRIBUTION_NORMAL = 2
} NavatalaDistribution;

typedef enum NavatalaProgramSourceKind NAVATALA_ANY_INT {
  NAVATALA_PROGRAM_SOURCE_CUDA_CPP = 0,
  NAVATALA_PROGRAM_SOURCE_HIP_CPP = 1,
  NAVATALA_PROGRAM_SOURCE_OPENCL_C = 2,
  NAVATALA_PROGRAM_SOURCE_OPENCL_BINARY = 3,
  NAVATALA_PROGRAM_SOURCE_GLSL = 4,
  NAVATALA_PROGRAM_SOURCE_SPIRV = 5,
  NAVATALA_PROGRAM_SOURCE_MSL = 6,
  NAVATALA_PROGRAM_SOURCE_PTX = 7,
  NAVATALA_PROGRAM_SOURCE_CUBIN = 8,
  NAVATALA_PROGRAM_SOURCE_HSACO = 9,
  NAVATALA_PROGRAM_SOURCE_METALLIB = 10
} NavatalaProgramSourceKind;

typedef enum NavatalaSolveMethod NAVATALA_ANY_INT {
  NAVATALA_METHOD_AUTO = 0,
  NAVATALA_METHOD_CG = 1,
  NAVATALA_METHOD_BICGSTAB = 2,
  NAVATALA_METHOD_GMRES = 3,
  NAVATALA_METHOD_FGMRES = 4,
  NAVATALA_METHOD_IDR = 5
} NavatalaSolveMethod;

/* GIVEN is only ever reported, for a `precondition` callback. */
typedef enum NavatalaPreconditioner NAVATALA_ANY_INT {
  NAVATALA_PRECONDITIONER_AUTO = 0,
  NAVATALA_PRECONDITIONER_NONE = 1,
  NAVATALA_PRECONDITIONER_JACOBI = 2,
  NAVATALA_PRECONDITIONER_CHEBYSHEV = 3,
  NAVATALA_PRECONDITIONER_ILU0 = 4,
  NAVATALA_PRECONDITIONER_AMG = 5,
  NAVATALA_PRECONDITIONER_GIVEN = 6
} NavatalaPreconditioner;

typedef enum NavatalaSolveStatus NAVATALA_ANY_INT {
  NAVATALA_SOLVE_CONVERGED = 0,
  NAVATALA_SOLVE_MAXITER = 1,
  NAVATALA_SOLVE_STAGNATED = 2,
  NAVATALA_SOLVE_BREAKDOWN = 3,
  NAVATALA_SOLVE_DIVERGED = 4,
  NAVATALA_SOLVE_SINGULAR = 5
} NavatalaSolveStatus;

typedef enum NavatalaCoarsening NAVATALA_ANY_INT {
  NAVATALA_COARSENING_AUTO = 0,
  NAVATALA_COARSENING_AGGREGATION = 1,
  NAVATALA_COARSENING_SMOOTHED_AGGREGATION = 2,
  NAVATALA_COARSENING_CLASSICAL = 3
} NavatalaCoarsening;

typedef enum NavatalaSmoother NAVATALA_ANY_INT {
  NAVATALA_SMOOTHER_AUTO = 0,
  NAVATALA_SMOOTHER_JACOBI = 1,
  NAVATALA_SMOOTHER_L1_JACOBI = 2,
  NAVATALA_SMOOTHER_CHEBYSHEV = 3,
  NAVATALA_SMOOTHER_GAUSS_SEIDEL = 4
} NavatalaSmoother;

typedef enum NavatalaCycle NAVATALA_ANY_INT {
  NAVATALA_CYCLE_AUTO = 0,
  NAVATALA_CYCLE_V = 1,
  NAVATALA_CYCLE_W = 2,
  NAVATALA_CYCLE_K = 3
} NavatalaCycle;

/* What this library can do on a device. The layout is that of ABI revision 6. Fields that are
 * marked "unasked" are not read from the driver, and are 0. */
typedef struct NavatalaBackendCapabilities {
  NavatalaBackend type;
  /* The backend's, such as "cuda". */
  char name[128];
  char device_name[128];
  char driver_version[64];
  /* Unasked. */
  int major_version, minor_version, patch_version;
  uint8_t supports_managed_memory;
  /* Whether the device's memory is the process's own. */
  uint8_t supports_unified_memory;
  /* Unasked. */
  uint8_t supports_virtual_memory;
  uint8_t supports_memory_pools;
  /* As storage, which every device has. */
  uint8_t supports_fp16, supports_bf16;
  /* 0, since no operation computes in it. */
  uint8_t supports_tf32;
  uint8_t supports_fp64;
  /* 0, likewise. */
  uint8_t supports_int8;
  /* Whether our kernel for matrix cores can run. */
  uint8_t supports_tensor_cores;
  uint8_t supports_streams, supports_events, supports_graphs;
  /* 0, since no launch is cooperative. */
  uint8_t supports_cooperative_groups;
  uint8_t is_gpu;
  uint8_t has_device_pointers;
  size_t max_global_memory_bytes;
  size_t max_shared_memory_bytes;
  /* Unasked. */
  size_t max_constant_memory_bytes, max_register_bytes;
  size_t max_allocation_bytes;
  uint32_t max_thread_block_size;
  uint32_t max_grid_dim_x, max_grid_dim_y, max_grid_dim_z;
  /* Unasked. */
  int max_thread_blocks;
  int multiprocessor_count;
  /* Unasked, but on OpenCL it is GPU_RUNTIME_OPENCL_SUBGROUP_SIZE if that is set. */
  int threads_per_warp;
  /* Unasked. */
  int max_warps_per_multiprocessor;
} NavatalaBackendCapabilities;

/* Where matrices lie in a buffer, in elements. All zeros is one packed float32 matrix. */
typedef struct NavatalaMatrixLayout {
  NavatalaDataType dtype;
  /* TRANSPOSE if the buffer holds the transpose of the operand. */
  NavatalaMatrixTranspose transpose;
  size_t offset;
  /* From one stored row to the next. 0 stands for the length of a stored row. */
  size_t leading_dimension;
  /* From one matrix to the next. 0 reuses one input for the whole batch. */
  size_t batch_stride;
} NavatalaMatrixLayout;

/* Where a tensor lies in a buffer, in elements, and the names of its axes. Each list has `rank`
 * entries, at most 12, and is read only during the call. */
typedef struct NavatalaTensorLayout {
  NavatalaDataType dtype;
  size_t rank;
  /* Any numbers, such as 'i'. Axes with one mode run together, and must have one extent. */
  const int32_t* modes;
  const int64_t* extents;
  /* They may be negative, and an input's may be 0. NULL stands for packed and row-major. */
  const int64_t* strides;
  /* Of the element whose indices are all 0. */
  size_t offset;
} NavatalaTensorLayout;

typedef struct NavatalaCsrInfo {
  size_t rows;
  size_t cols;
  size_t nnz;
  NavatalaDataType dtype;
  NavatalaDataType index_dtype;
} NavatalaCsrInfo;

typedef struct NavatalaGpuContext NavatalaGpuContext;
typedef struct NavatalaGpuQueue NavatalaGpuQueue;
typedef struct NavatalaGpuEvent NavatalaGpuEvent;
typedef struct NavatalaGpuBuffer NavatalaGpuBuffer;
typedef struct NavatalaGpuProgram NavatalaGpuProgram;
typedef struct NavatalaGpuMemoryResource NavatalaGpuMemoryResource;
typedef struct NavatalaGpuGraph NavatalaGpuGraph;
typedef struct NavatalaGpuCsr NavatalaGpuCsr;
typedef struct NavatalaGpuAmg NavatalaGpuAmg;

/* The library */

/* Why this thread's last failed call failed. Valid until its next failure; never NULL. */
NAVATALA_API const char* navatala_get_last_error(void);
NAVATALA_API const char* navatala_get_release_version(void);
/* Always "real": there is no stub build. */
NAVATALA_API const char* navatala_get_runtime_mode(void);

/* Backends. Asking whether one is available loads its driver. */

NAVATALA_API int navatala_get_available_backend_count(void);
/* Best first, and the CPU last. Returns how many were written. */
NAVATALA_API int navatala_get_available_backends(NavatalaBackend* out, int max_count);
NAVATALA_API int navatala_is_backend_compiled(NavatalaBackend backend);
/* If it is not, navatala_get_last_error() says what is missing. */
NAVATALA_API int navatala_is_backend_available(NavatalaBackend backend);
/* Whether one of its devices has been started, as by a context. This loads no driver. For AUTO,
 * whether any has. */
NAVATALA_API int navatala_is_backend_initialized(NavatalaBackend backend);
NAVATALA_API int navatala_get_device_count(NavatalaBackend backend);
/* The backend of the last context created; before the first, the one that AUTO would choose. */
NAVATALA_API NavatalaBackend navatala_get_current_backend(void);
NAVATALA_API NavatalaErrorCode navatala_get_backend_capabilities(
    NavatalaBackend backend, int device_id, NavatalaBackendCapabilities* capabilities);
/* `supported` is 0 where the driver does not report free memory; `total_bytes` is always set. */
NAVATALA_API NavatalaErrorCode navatala_get_backend_memory_info(NavatalaBackend backend,
                                                                int device_id, size_t* free_bytes,
                                                                size_t* total_bytes,
                                                                uint8_t* supported);

/* Contexts. All contexts of one device share its memory and queues. */

NAVATALA_API NavatalaErrorCode navatala_gpu_create_context(NavatalaBackend backend, int device_id,
                                                           NavatalaGpuContext** context);
NAVATALA_API void navatala_gpu_destroy_context(NavatalaGpuContext* context);
/* For NULL these give AUTO and -1. */
NAVATALA_API NavatalaBackend navatala_gpu_context_get_backend(NavatalaGpuContext* context);
NAVATALA_API int navatala_gpu_context_get_device_id(NavatalaGpuContext* context);

/* Queues */

/* A priority of 0 or more is high, -1 is normal, and less is low. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_queue(NavatalaGpuContext* context, int priority,
                                                         NavatalaGpuQueue** queue);
/* Waits for the queue's work, and discards a capture that has not ended. */
NAVATALA_API void navatala_gpu_destroy_queue(NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_queue_sync(NavatalaGpuQueue* queue);
/* 0 while work is pending, and on an error. */
NAVATALA_API int navatala_gpu_queue_is_ready(NavatalaGpuQueue* queue);
/* The same, but an error is told from pending work, and leaves `is_ready` as it was. */
NAVATALA_API NavatalaErrorCode navatala_gpu_queue_query(NavatalaGpuQueue* queue, uint8_t* is_ready);
NAVATALA_API NavatalaBackend navatala_gpu_queue_get_backend(NavatalaGpuQueue* queue);
/* The CUDA or HIP stream behind a queue. `is_supported` is 0 on other backends. */
NAVATALA_API NavatalaErrorCode navatala_gpu_queue_native_handle(NavatalaGpuQueue* queue,
                                                                uintptr_t* stream,
                                                                uint8_t* is_supported);

/* Events. One that was never recorded counts as complete. */

NAVATALA_API NavatalaErrorCode navatala_gpu_create_event(NavatalaGpuContext* context,
                                                         NavatalaGpuEvent** event);
NAVATALA_API void navatala_gpu_destroy_event(NavatalaGpuEvent* event);
NAVATALA_API NavatalaErrorCode navatala_gpu_event_record(NavatalaGpuEvent* event,
                                                         NavatalaGpuQueue* queue);
/* Makes the queue wait for the event. */
NAVATALA_API NavatalaErrorCode navatala_gpu_event_wait(NavatalaGpuQueue* queue,
                                                       NavatalaGpuEvent* event);
NAVATALA_API int navatala_gpu_event_is_complete(NavatalaGpuEvent* event);
NAVATALA_API NavatalaErrorCode navatala_gpu_event_synchronize(NavatalaGpuEvent* event);
/* Waits for both events. */
NAVATALA_API NavatalaErrorCode navatala_event_elapsed_ms(NavatalaGpuEvent* start,
                                                         NavatalaGpuEvent* end, float* ms);

/* Memory */

NAVATALA_API NavatalaErrorCode navatala_gpu_create_buffer(NavatalaGpuContext* context, size_t bytes,
                                                          NavatalaGpuBuffer** buffer);
NAVATALA_API NavatalaErrorCode navatala_gpu_create_buffer_of_kind(NavatalaGpuContext* context,
                                                                  size_t bytes,
                                                                  NavatalaMemoryKind kind,
                                                                  NavatalaGpuBuffer** buffer);
/* The memory stays the caller's, and must outlive the work queued on it. Only where the
 * device has pointers: CUDA, HIP and the CPU. */
NAVATALA_API NavatalaErrorCode navatala_gpu_wrap_device_ptr(NavatalaGpuContext* context, void* ptr,
                                                            size_t bytes,
                                                            NavatalaGpuBuffer** buffer);
/* Safe while queued work still uses the buffer. */
NAVATALA_API void navatala_gpu_destroy_buffer(NavatalaGpuBuffer* buffer);
NAVATALA_API size_t navatala_gpu_buffer_size(NavatalaGpuBuffer* buffer);
/* NULL where the device has no pointers. */
NAVATALA_API void* navatala_gpu_buffer_ptr(NavatalaGpuBuffer* buffer);
NAVATALA_API NavatalaErrorCode navatala_gpu_buffer_fill(NavatalaGpuBuffer* buffer, uint8_t pattern,
                                                        NavatalaGpuQueue* queue);
/* Raw device memory, freed with the context at the latest. `alignment` is 0 or a power of two. */
NAVATALA_API NavatalaErrorCode navatala_gpu_allocate(NavatalaGpuContext* context, size_t bytes,
                                                     size_t alignment, void** ptr);
NAVATALA_API void navatala_gpu_deallocate(NavatalaGpuContext* context, void* ptr, size_t bytes);

/* Pools of raw device memory, where the device has pointers. A block that is given back is reused
 * at once, so work on it must have ended, or be ahead of its next user's in one queue. */

/* Reserves `initial_size` bytes, and grows on demand to `max_size`, where 0 sets no limit. */
NAVATALA_API NavatalaErrorCode
navatala_gpu_create_memory_pool(NavatalaGpuContext* context, size_t initial_size, size_t max_size,
                                NavatalaGpuMemoryResource** resource);
/* Frees the blocks that are still allocated too. */
NAVATALA_API void navatala_gpu_destroy_memory_resource(NavatalaGpuMemoryResource* resource);
/* `alignment` is 0, for 256, or a power of two. Past the limit it gives NAVATALA_OUT_OF_MEMORY. */
NAVATALA_API NavatalaErrorCode navatala_gpu_resource_allocate(NavatalaGpuMemoryResource* resource,
                                                              size_t bytes, size_t alignment,
                                                              void** ptr);
/* A pointer that is not one of the pool's blocks changes nothing. */
NAVATALA_API void navatala_gpu_resource_deallocate(NavatalaGpuMemoryResource* resource, void* ptr,
                                                   size_t bytes);
/* The capacity is what the pool has reserved, and the sum of the other two. NULL skips a figure. */
NAVATALA_API void navatala_gpu_resource_stats(NavatalaGpuMemoryResource* resource,
                                              size_t* allocated_bytes, size_t* capacity_bytes,
                                              size_t* free_bytes);
/* Whether `ptr` is in a block that is allocated. */
NAVATALA_API int navatala_gpu_resource_owns(NavatalaGpuMemoryResource* resource, void* ptr);

/* Copies. Those to and from the host are complete on return. */

NAVATALA_API NavatalaErrorCode navatala_gpu_copy_h2d(NavatalaGpuBuffer* dst, const void* host,
                                                     size_t bytes, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_copy_d2h(const NavatalaGpuBuffer* src, void* host,
                                                     size_t bytes, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_copy_d2d(NavatalaGpuBuffer* dst,
                                                     const NavatalaGpuBuffer* src, size_t bytes,
                                                     NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_copy_h2d_offset(NavatalaGpuBuffer* dst,
                                                            size_t offset_bytes, const void* host,
                                                            size_t bytes, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_copy_d2h_offset(const NavatalaGpuBuffer* src,
                                                            size_t offset_bytes, void* host,
                                                            size_t bytes, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_copy_d2d_offset(NavatalaGpuBuffer* dst,
                                                            size_t dst_offset_bytes,
                                                            const NavatalaGpuBuffer* src,
                                                            size_t src_offset_bytes, size_t bytes,
                                                            NavatalaGpuQueue* queue);

/* Programs from a backend's own source. They take only buffers, in order: as pointers on CUDA, HIP
 * and OpenCL, as the storage buffers of set 0 on Vulkan, and from buffer(0) on Metal. */

NAVATALA_API NavatalaErrorCode navatala_gpu_create_program(NavatalaGpuContext* context,
                                                           NavatalaProgramSourceKind kind,
                                                           const void* source, size_t size,
                                                           const char* entry_point,
                                                           NavatalaGpuProgram** program);
/* Safe while queued work or a graph still uses the program. */
NAVATALA_API void navatala_gpu_destroy_program(NavatalaGpuProgram* program);
/* The grid counts groups. A Vulkan shader has its own block, so give that one or (1, 1, 1). */
NAVATALA_API NavatalaErrorCode navatala_gpu_launch_program(
    NavatalaGpuQueue* queue, NavatalaGpuProgram* program, NavatalaGpuBuffer* const* buffers,
    size_t buffer_count, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t block_x,
    uint32_t block_y, uint32_t block_z);

/* Graphs. During a capture this thread's work for the queue, or for a NULL queue on its device, is
 * recorded and not run. A wait, an event, a copy to or from the host, or work for another queue of
 * the device gives NAVATALA_RUNTIME_ERROR, and the capture goes on. */

NAVATALA_API NavatalaErrorCode navatala_gpu_queue_begin_capture(NavatalaGpuQueue* queue);
/* From the thread that began. The graph keeps its buffers alive. A NULL `graph` discards it. */
NAVATALA_API NavatalaErrorCode navatala_gpu_queue_end_capture(NavatalaGpuQueue* queue,
                                                              NavatalaGpuGraph** graph);
/* On any queue of the device. Scalars keep the values that they had during the capture. */
NAVATALA_API NavatalaErrorCode navatala_gpu_launch_graph(NavatalaGpuQueue* queue,
                                                         NavatalaGpuGraph* graph);
/* Safe while the graph still runs. */
NAVATALA_API void navatala_gpu_destroy_graph(NavatalaGpuGraph* graph);

/* 16-bit floats on the host. Narrowing rounds to nearest, ties to even, and a NaN stays one. */

NAVATALA_API uint16_t navatala_float_to_half(float value);
NAVATALA_API float navatala_half_to_float(uint16_t bits);
NAVATALA_API uint16_t navatala_float_to_bfloat16(float value);
NAVATALA_API float navatala_bfloat16_to_float(uint16_t bits);

/* In all the operations below, a NULL or undersized buffer, an unknown enum value, a handle of
 * another device, or an output that overlaps an input gives NAVATALA_INVALID_PARAM and writes
 * nothing. One that "waits" reads a result back, so a graph cannot hold it. */

/* Dense linear algebra. An output is not read if beta is 0. */

/* y += alpha x */
NAVATALA_API NavatalaErrorCode navatala_gpu_axpy_f32(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* y, float alpha,
                                                     size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_axpy_f64(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* y, double alpha,
                                                     size_t count, NavatalaGpuQueue* queue);
/* x *= alpha */
NAVATALA_API NavatalaErrorCode navatala_gpu_scal_f32(NavatalaGpuBuffer* x, float alpha,
                                                     size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_scal_f64(NavatalaGpuBuffer* x, double alpha,
                                                     size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dot_f32(const NavatalaGpuBuffer* x,
                                                    const NavatalaGpuBuffer* y,
                                                    NavatalaGpuBuffer* result, size_t count,
                                                    NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dot_f64(const NavatalaGpuBuffer* x,
                                                    const NavatalaGpuBuffer* y,
                                                    NavatalaGpuBuffer* result, size_t count,
                                                    NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_nrm2_f32(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* result, size_t count,
                                                     NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_nrm2_f64(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* result, size_t count,
                                                     NavatalaGpuQueue* queue);
/* The sum of |x|. */
NAVATALA_API NavatalaErrorCode navatala_gpu_asum_f32(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* result, size_t count,
                                                     NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_asum_f64(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* result, size_t count,
                                                     NavatalaGpuQueue* queue);
/* The int64 place, from 0, of the first greatest |x| or of the first NaN. count is not 0. */
NAVATALA_API NavatalaErrorCode navatala_gpu_iamax_f32(const NavatalaGpuBuffer* x,
                                                      NavatalaGpuBuffer* result, size_t count,
                                                      NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_iamax_f64(const NavatalaGpuBuffer* x,
                                                      NavatalaGpuBuffer* result, size_t count,
                                                      NavatalaGpuQueue* queue);
/* y = alpha a x + beta y, or the same with the transpose of a. Either way a is m by n. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemv_f32(
    const NavatalaGpuBuffer* a, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t m,
    size_t n, float alpha, float beta, NavatalaMatrixTranspose trans_a, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_gemv_f64(
    const NavatalaGpuBuffer* a, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t m,
    size_t n, double alpha, double beta, NavatalaMatrixTranspose trans_a, NavatalaGpuQueue* queue);
/* a += alpha x y', where a is m by n. */
NAVATALA_API NavatalaErrorCode navatala_gpu_ger_f32(const NavatalaGpuBuffer* x,
                                                    const NavatalaGpuBuffer* y,
                                                    NavatalaGpuBuffer* a, size_t m, size_t n,
                                                    float alpha, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_ger_f64(const NavatalaGpuBuffer* x,
                                                    const NavatalaGpuBuffer* y,
                                                    NavatalaGpuBuffer* a, size_t m, size_t n,
                                                    double alpha, NavatalaGpuQueue* queue);
/* c = alpha a b + beta c, where a is m by k and b is k by n. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_f32(const NavatalaGpuBuffer* a,
                                                     const NavatalaGpuBuffer* b,
                                                     NavatalaGpuBuffer* c, size_t m, size_t n,
                                                     size_t k, float alpha, float beta,
                                                     NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_f64(const NavatalaGpuBuffer* a,
                                                     const NavatalaGpuBuffer* b,
                                                     NavatalaGpuBuffer* c, size_t m, size_t n,
                                                     size_t k, double alpha, double beta,
                                                     NavatalaGpuQueue* queue);
/* The same with float16 a and b, and a float32 c. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_f16_f32(const NavatalaGpuBuffer* a,
                                                         const NavatalaGpuBuffer* b,
                                                         NavatalaGpuBuffer* c, size_t m, size_t n,
                                                         size_t k, float alpha, float beta,
                                                         NavatalaGpuQueue* queue);
/* With TRANSPOSE, the buffer holds the transpose of that operand. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_f16_f32_ex(
    const NavatalaGpuBuffer* a, const NavatalaGpuBuffer* b, NavatalaGpuBuffer* c, size_t m,
    size_t n, size_t k, float alpha, float beta, NavatalaMatrixTranspose trans_a,
    NavatalaMatrixTranspose trans_b, NavatalaGpuQueue* queue);
/* Strides count elements, and 0 reuses one a or b for the whole batch. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_f16_f32_strided_batched(
    const NavatalaGpuBuffer* a, const NavatalaGpuBuffer* b, NavatalaGpuBuffer* c, size_t m,
    size_t n, size_t k, float alpha, float beta, NavatalaMatrixTranspose trans_a,
    NavatalaMatrixTranspose trans_b, size_t stride_a, size_t stride_b, size_t stride_c,
    size_t batch_count, NavatalaGpuQueue* queue);
/* The general product: of transposes, of blocks of larger matrices, and of batches. All three have
 * one float type, or c is float32 and the others have 16 bits. Those are summed in float32. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gemm_strided(
    const NavatalaGpuBuffer* a, const NavatalaGpuBuffer* b, NavatalaGpuBuffer* c, size_t m,
    size_t n, size_t k, double alpha, double beta, const NavatalaMatrixLayout* layout_a,
    const NavatalaMatrixLayout* layout_b, const NavatalaMatrixLayout* layout_c, size_t batch_count,
    NavatalaGpuQueue* queue);
/* c = alpha a a' + beta c in that triangle of c, where a is n by k. With TRANSPOSE it is a' a, and
 * a is k by n. */
NAVATALA_API NavatalaErrorCode navatala_gpu_syrk_f32(
    const NavatalaGpuBuffer* a, NavatalaGpuBuffer* c, size_t n, size_t k, float alpha, float beta,
    NavatalaMatrixTranspose trans_a, NavatalaTriangle triangle, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_syrk_f64(
    const NavatalaGpuBuffer* a, NavatalaGpuBuffer* c, size_t n, size_t k, double alpha, double beta,
    NavatalaMatrixTranspose trans_a, NavatalaTriangle triangle, NavatalaGpuQueue* queue);
/* Solves a x = alpha b, or x a = alpha b for the right side, or either with the transpose of a.
 * b and x are m by n, and may be one buffer. Only that triangle of the stored a is read. */
NAVATALA_API NavatalaErrorCode navatala_gpu_trsm_f32(const NavatalaGpuBuffer* a,
                                                     const NavatalaGpuBuffer* b,
                                                     NavatalaGpuBuffer* x, size_t m, size_t n,
                                                     float alpha, NavatalaMatrixTranspose trans_a,
                                                     NavatalaSide side, NavatalaTriangle triangle,
                                                     int unit_diagonal, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_trsm_f64(const NavatalaGpuBuffer* a,
                                                     const NavatalaGpuBuffer* b,
                                                     NavatalaGpuBuffer* x, size_t m, size_t n,
                                                     double alpha, NavatalaMatrixTranspose trans_a,
                                                     NavatalaSide side, NavatalaTriangle triangle,
                                                     int unit_diagonal, NavatalaGpuQueue* queue);
/* Chooses the vendor's library or one of our kernels for this thread's later products. */
NAVATALA_API NavatalaErrorCode navatala_gpu_set_gemm_impl(NavatalaGemmImpl impl);
/* What this thread's last product ran on; AUTO before the first. */
NAVATALA_API NavatalaGemmImpl navatala_gpu_last_gemm_impl(void);

/* Primitives. A dtype is a float or an integer of 32 or 64 bits, and an index type is such an
 * integer. */

/* In the type of x, which an integer sum must fit. A NaN wins. An empty x has only a sum. */
NAVATALA_API NavatalaErrorCode navatala_gpu_reduce(const NavatalaGpuBuffer* x,
                                                   NavatalaGpuBuffer* result, size_t count,
                                                   NavatalaDataType dtype,
                                                   NavatalaReduction reduction,
                                                   NavatalaGpuQueue* queue);
/* out[i] reduces x from offsets[i] up to offsets[i + 1]. The segments + 1 offsets rise from 0 to
 * count. An empty segment gives 0, or the type's highest or lowest value. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_segmented_reduce(
    const NavatalaGpuBuffer* x, const NavatalaGpuBuffer* offsets, NavatalaGpuBuffer* out,
    size_t count, size_t segments, NavatalaDataType dtype, NavatalaDataType index_dtype,
    NavatalaReduction reduction, NavatalaGpuQueue* queue);
/* Prefix sums along each row. out_dtype is dtype, or the 64-bit form of an integer. Integers wrap.
 * If the types are the same, out may be x. */
NAVATALA_API NavatalaErrorCode navatala_gpu_scan(const NavatalaGpuBuffer* x, NavatalaGpuBuffer* out,
                                                 size_t rows, size_t cols, NavatalaDataType dtype,
                                                 NavatalaDataType out_dtype, int exclusive,
                                                 NavatalaGpuQueue* queue);
/* Sorts each row, stably in both directions, with a NaN above every number. `indices` gets the
 * int64 column that each value came from. Either output may be NULL, and values may be x. */
NAVATALA_API NavatalaErrorCode navatala_gpu_sort(const NavatalaGpuBuffer* x,
                                                 NavatalaGpuBuffer* values,
                                                 NavatalaGpuBuffer* indices, size_t rows,
                                                 size_t cols, NavatalaDataType dtype,
                                                 int descending, NavatalaGpuQueue* queue);
/* Sorts the keys likewise, and moves the values with them. Each output may be its input. */
NAVATALA_API NavatalaErrorCode navatala_gpu_sort_pairs(
    const NavatalaGpuBuffer* keys, const NavatalaGpuBuffer* values, NavatalaGpuBuffer* sorted_keys,
    NavatalaGpuBuffer* sorted_values, size_t count, NavatalaDataType key_dtype,
    NavatalaDataType value_dtype, int descending, NavatalaGpuQueue* queue);
/* The first k of each row that navatala_gpu_sort would give. Both outputs are rows by k. */
NAVATALA_API NavatalaErrorCode navatala_gpu_top_k(const NavatalaGpuBuffer* x,
                                                  NavatalaGpuBuffer* values,
                                                  NavatalaGpuBuffer* indices, size_t rows,
                                                  size_t cols, size_t k, NavatalaDataType dtype,
                                                  int descending, NavatalaGpuQueue* queue);
/* Writes the values whose 32-bit flag is not 0 to the front of out, and their number to the int32
 * `count`. values, flags and out each have `length` elements. */
NAVATALA_API NavatalaErrorCode navatala_gpu_compact(
    const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* flags, NavatalaGpuBuffer* out,
    NavatalaGpuBuffer* count, size_t length, NavatalaDataType dtype, NavatalaGpuQueue* queue);
/* int32 counts of the floats between bins + 1 rising edges of their type. A bin holds its left
 * edge, and the last its right one too. Other values are left out. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_histogram(const NavatalaGpuBuffer* values,
                                                      const NavatalaGpuBuffer* edges,
                                                      NavatalaGpuBuffer* counts, size_t count,
                                                      size_t bins, NavatalaDataType dtype,
                                                      NavatalaGpuQueue* queue);
/* int32 counts of the values that equal 0, 1, ..., bins - 1. Other values are left out. */
NAVATALA_API NavatalaErrorCode navatala_gpu_bincount(const NavatalaGpuBuffer* values,
                                                     NavatalaGpuBuffer* counts, size_t count,
                                                     size_t bins, NavatalaDataType index_dtype,
                                                     NavatalaGpuQueue* queue);
/* Row i of out becomes row indices[i] of source, which is rows by cols. There are `count` indices,
 * and one out of range is refused. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_gather(const NavatalaGpuBuffer* source,
                                                   const NavatalaGpuBuffer* indices,
                                                   NavatalaGpuBuffer* out, size_t rows, size_t cols,
                                                   size_t count, NavatalaDataType dtype,
                                                   NavatalaDataType index_dtype,
                                                   NavatalaGpuQueue* queue);
/* Row indices[i] of target becomes row i of values, likewise. Of equal indices the last wins. */
NAVATALA_API NavatalaErrorCode
navatala_gpu_scatter(const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* indices,
                     NavatalaGpuBuffer* target, size_t rows, size_t cols, size_t count,
                     NavatalaDataType dtype, NavatalaDataType index_dtype, NavatalaGpuQueue* queue);
/* uint32 bits, or floats that are uniform in [0, 1) or standard normal, from Philox4x32-10.
 * Element i depends only on i, the seed and the stream. */
NAVATALA_API NavatalaErrorCode navatala_gpu_fill_random(NavatalaGpuBuffer* out, size_t count,
                                                        NavatalaDataType dtype,
                                                        NavatalaDistribution distribution,
                                                        uint64_t seed, uint64_t stream,
                                                        NavatalaGpuQueue* queue);

/* Tensors of float16, bfloat16, float32 or float64. Sums of the first two are made in float32. An
 * input that repeats a mode gives its diagonal. An output must not overlap an input.
 * The first call with a set of layouts makes a plan and may wait; later ones reuse it. */

/* d = alpha a b + beta c, summed over the modes that d lacks. All have one type. c has the layout
 * of d, and may be d. If beta is 0 it is not read, and may be NULL. */
NAVATALA_API NavatalaErrorCode navatala_gpu_tensor_contract(
    const NavatalaGpuBuffer* a, const NavatalaTensorLayout* layout_a, const NavatalaGpuBuffer* b,
    const NavatalaTensorLayout* layout_b, const NavatalaGpuBuffer* c, NavatalaGpuBuffer* d,
    const NavatalaTensorLayout* layout_d, double alpha, double beta, NavatalaGpuQueue* queue);
/* out = alpha a, with the same modes in any order, in any of the four types. If it neither scales
 * nor converts, it also takes integers of 32 and 64 bits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_tensor_permute(const NavatalaGpuBuffer* a,
                                                           const NavatalaTensorLayout* layout_a,
                                                           NavatalaGpuBuffer* out,
                                                           const NavatalaTensorLayout* layout_out,
                                                           double alpha, NavatalaGpuQueue* queue);
/* out = alpha (a, reduced over the modes that out lacks) + beta out, in one type. A NaN wins. out
 * is not read if beta is 0. */
NAVATALA_API NavatalaErrorCode navatala_gpu_tensor_reduce(const NavatalaGpuBuffer* a,
                                                          const NavatalaTensorLayout* layout_a,
                                                          NavatalaGpuBuffer* out,
                                                          const NavatalaTensorLayout* layout_out,
                                                          NavatalaReduction reduction, double alpha,
                                                          double beta, NavatalaGpuQueue* queue);

/* Sparse matrices in compressed rows, of float32 or float64. A row may be unsorted, and entries
 * that repeat a column add up. Dense operands have the type of the matrix.
 * A call that makes a matrix waits. One that computes it gives it int32 indices, and keeps the
 * entries that come to zero. */

/* Checks every index. The matrix shares the buffers and keeps their memory alive. The values may
 * change at any time. Indices that this library writes are checked again by the next call, which
 * then waits. Indices in a buffer that wraps or gave out a pointer must not change. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_csr(
    const NavatalaGpuBuffer* row_offsets, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, size_t rows, size_t cols, size_t nnz, NavatalaDataType dtype,
    NavatalaDataType index_dtype, NavatalaGpuQueue* queue, NavatalaGpuCsr** matrix);
/* From `count` entries in any order, which are copied. Rows come out sorted, and repeats summed. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_csr_from_coo(
    const NavatalaGpuBuffer* row_indices, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, size_t rows, size_t cols, size_t count, NavatalaDataType dtype,
    NavatalaDataType index_dtype, NavatalaGpuQueue* queue, NavatalaGpuCsr** matrix);
/* Safe while queued work or a graph still uses the matrix. */
NAVATALA_API void navatala_gpu_destroy_csr(NavatalaGpuCsr* matrix);
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_get_info(const NavatalaGpuCsr* matrix,
                                                         NavatalaCsrInfo* info);
/* New handles to the matrix's own memory, for the caller to destroy. NULL skips one. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_get_buffers(const NavatalaGpuCsr* matrix,
                                                            NavatalaGpuBuffer** row_offsets,
                                                            NavatalaGpuBuffer** col_indices,
                                                            NavatalaGpuBuffer** values);
/* y = alpha a x + beta y, where x and y have n columns: SpMV if n is 1, else SpMM. y is not read if
 * beta is 0. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_multiply(const NavatalaGpuCsr* a,
                                                         const NavatalaGpuBuffer* x,
                                                         NavatalaGpuBuffer* y, size_t n,
                                                         double alpha, double beta,
                                                         NavatalaGpuQueue* queue);
/* a b, with sorted rows and no repeats. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_spgemm(const NavatalaGpuCsr* a,
                                                       const NavatalaGpuCsr* b,
                                                       NavatalaGpuQueue* queue,
                                                       NavatalaGpuCsr** product);
/* alpha a + beta b, with sorted rows and no repeats. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_add(const NavatalaGpuCsr* a,
                                                    const NavatalaGpuCsr* b, double alpha,
                                                    double beta, NavatalaGpuQueue* queue,
                                                    NavatalaGpuCsr** sum);
/* With sorted rows. Repeats stay. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_transpose(const NavatalaGpuCsr* a,
                                                          NavatalaGpuQueue* queue,
                                                          NavatalaGpuCsr** transpose);
/* out gets min(rows, cols) entries. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_diagonal(const NavatalaGpuCsr* a,
                                                         NavatalaGpuBuffer* out,
                                                         NavatalaGpuQueue* queue);
/* Solves a x = b with that triangle of a square a. b and x have n columns, and may be one buffer.
 * It waits, to refuse a zero on the diagonal. A graph can hold it, without that check, once the
 * same solve has run. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_solve_triangular(
    const NavatalaGpuCsr* a, const NavatalaGpuBuffer* b, NavatalaGpuBuffer* x, size_t n,
    NavatalaTriangle triangle, int unit_diagonal, NavatalaGpuQueue* queue);
/* y = A x with no handle, for uint32 indices. They are checked, which waits, unless they
 * passed before and are unchanged in buffers that never gave out a pointer. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_spmv_f32(
    const NavatalaGpuBuffer* row_offsets, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t rows,
    size_t cols, size_t nnz, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_spmv_f64(
    const NavatalaGpuBuffer* row_offsets, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t rows,
    size_t cols, size_t nnz, NavatalaGpuQueue* queue);

/* Iterative solvers. They wait, so a graph cannot hold them.
 *
 * A SOLVE THAT DOES NOT CONVERGE STILL RETURNS NAVATALA_SUCCESS. Check the status of each report.
 *
 * The structs may grow, so start each from its _INIT macro, which sets its size and its defaults.
 * NULL options stand for the defaults. A callback runs on the calling thread, and may call this
 * library. If it returns other than 0, the solve gives NAVATALA_CANCELLED and writes nothing. */

/* Sets the vector y from the vector x. Queue the work on `queue`, which is never NULL, or else sync
 * that first and finish before returning. The handles are lent for the call: destroy none. */
typedef int (*NavatalaOperatorCallback)(void* user_data, const NavatalaGpuBuffer* x,
                                        NavatalaGpuBuffer* y, NavatalaGpuQueue* queue);
/* Gets each iteration's number, from 1 in each column, and its relative residual, in bursts. */
typedef int (*NavatalaProgressCallback)(void* user_data, int64_t iteration, double residual);

typedef struct NavatalaSolveOptions {
  uint64_t struct_size;
  int32_t method;         /* NavatalaSolveMethod */
  int32_t preconditioner; /* NavatalaPreconditioner, made from the matrix for this call */
  /* The goal is |b - a x| <= max(rtol |b|, atol). */
  double rtol;
  double atol;
  /* For each column. -1 stands for ten times the rows, from 1,000 to 100,000. */
  int64_t maxiter;
  /* The length of a GMRES cycle, and the s of IDR(s). */
  int32_t restart;
  int32_t s;
  /* Instead of `preconditioner`, one of these: a hierarchy, or an approximate inverse of a. */
  const NavatalaGpuAmg* amg;
  NavatalaOperatorCallback precondition;
  NavatalaProgressCallback progress;
  /* For those two callbacks. */
  void* user_data;
} NavatalaSolveOptions;

#define NAVATALA_SOLVE_OPTIONS_INIT \
  {sizeof(NavatalaSolveOptions), 0, 0, 1e-8, 0, -1, 30, 4, NULL, NULL, NULL, NULL}

/* Of one column. */
typedef struct NavatalaSolveReport {
  uint64_t struct_size;
  /* The caller may set these two. The array gets the relative residual, as the method knew it,
   * before the first iteration and after each: iterations + 1 values, or as many as fit. */
  double* history;
  uint64_t history_capacity;
  int64_t iterations;
  /* The true |b - a x| / |b|. */
  double residual;
  /* NavatalaSolveStatus, or -1 before a solve. If not CONVERGED, x is the best iterate seen. */
  int32_t status;
  /* The NavatalaSolveMethod and NavatalaPreconditioner that ran last. */
  int32_t method;
  int32_t preconditioner;
  /* A sentence with the cause, and with what was tried first. */
  char message[1020];
} NavatalaSolveReport;

#define NAVATALA_SOLVE_REPORT_INIT {sizeof(NavatalaSolveReport), NULL, 0, 0, 0, -1, 0, 0, ""}

typedef struct NavatalaAmgOptions {
  uint64_t struct_size;
  int32_t coarsening; /* NavatalaCoarsening */
  int32_t smoother;   /* NavatalaSmoother */
  int32_t cycle;      /* NavatalaCycle */
  /* Before each coarse correction and after it; for Chebyshev, the degree. -1 is automatic. */
  int32_t sweeps;
  /* A connection is strong if it is this much of the strongest in its row. -1 is automatic. */
  double strength;
  /* How many of the finest classical levels coarsen twice over. */
  int32_t aggressive_levels;
  /* If not 0, a float64 matrix gets a float32 hierarchy where that is found to be safe. */
  int32_t mixed_precision;
} NavatalaAmgOptions;

#define NAVATALA_AMG_OPTIONS_INIT {sizeof(NavatalaAmgOptions), 0, 0, 0, -1, -1, 0, 1}

/* Solves a x = b for each of the n columns of b, and fills n reports. It starts from x0, or from
 * zero if that is NULL. x may be x0 or b. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_solve(
    const NavatalaGpuCsr* a, const NavatalaGpuBuffer* b, const NavatalaGpuBuffer* x0,
    NavatalaGpuBuffer* x, size_t n, const NavatalaSolveOptions* options, NavatalaGpuQueue* queue,
    NavatalaSolveReport* reports);
/* The same with no matrix: `product` gets `product_data`, and sets y = a x for one column. The only
 * preconditioners are then the options' `amg` and `precondition`. */
NAVATALA_API NavatalaErrorCode navatala_gpu_operator_solve(
    NavatalaOperatorCallback product, void* product_data, const NavatalaGpuBuffer* b,
    const NavatalaGpuBuffer* x0, NavatalaGpuBuffer* x, size_t rows, size_t n,
    NavatalaDataType dtype, const NavatalaSolveOptions* options, NavatalaGpuQueue* queue,
    NavatalaSolveReport* reports);

/* An algebraic multigrid hierarchy, of a copy of a. For aggregation, `near_nullspace` may have n
 * columns that a nearly annihilates; else it is NULL and n is 0. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_amg(const NavatalaGpuCsr* a,
                                                       const NavatalaGpuBuffer* near_nullspace,
                                                       size_t n, const NavatalaAmgOptions* options,
                                                       NavatalaGpuQueue* queue,
                                                       NavatalaGpuAmg** amg);
/* Safe while queued work or a graph still uses the hierarchy. */
NAVATALA_API void navatala_gpu_destroy_amg(NavatalaGpuAmg* amg);
/* Takes new values of the same type on the same pattern, and keeps the prolongators. If it fails,
 * nothing changes. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_amg_update(NavatalaGpuAmg* amg, const NavatalaGpuCsr* a,
                                                       NavatalaGpuQueue* queue);
/* x = one cycle from zero on the vector b. Both have the type of the matrix, and x may be b.
 * A graph keeps the hierarchy as it was, so capture this again after an update. */
NAVATALA_API NavatalaErrorCode navatala_gpu_amg_apply(const NavatalaGpuAmg* amg,
                                                      const NavatalaGpuBuffer* b,
                                                      NavatalaGpuBuffer* x,
                                                      NavatalaGpuQueue* queue);
/* `count` gets the number of levels, and the arrays the sizes of the finest `capacity` of them.
 * NULL skips an array. */
NAVATALA_API NavatalaErrorCode navatala_gpu_amg_get_levels(const NavatalaGpuAmg* amg, size_t* rows,
                                                           size_t* nnz, size_t capacity,
                                                           size_t* count);

#ifdef __cplusplus
}
#endif

#include "navatala_dataframe.h"

#endif /* NAVATALA_FFI_H */
