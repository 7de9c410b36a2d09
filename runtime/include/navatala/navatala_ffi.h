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

#ifdef __cplusplus
extern "C" {
#endif

typedef enum NavatalaErrorCode {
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

typedef enum NavatalaBackend {
  NAVATALA_BACKEND_CUDA_FFI = 0,
  NAVATALA_BACKEND_HIP_FFI = 1,
  NAVATALA_BACKEND_METAL_FFI = 2,
  NAVATALA_BACKEND_OPENCL_FFI = 3,
  NAVATALA_BACKEND_VULKAN_FFI = 4,
  NAVATALA_BACKEND_CPU_FFI = 5,
  /* GPU_RUNTIME_BACKEND if that is set, else the best GPU, else the CPU. */
  NAVATALA_BACKEND_AUTO_FFI = 255
} NavatalaBackend;

typedef enum NavatalaMemoryKind {
  NAVATALA_MEMORY_DEVICE = 0,
  NAVATALA_MEMORY_PINNED = 1,
  NAVATALA_MEMORY_MANAGED = 2
} NavatalaMemoryKind;

typedef enum NavatalaGemmImpl {
  NAVATALA_GEMM_AUTO = 0,
  NAVATALA_GEMM_VENDOR = 1,
  NAVATALA_GEMM_PORTABLE = 2
} NavatalaGemmImpl;

typedef enum NavatalaProgramSourceKind {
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

typedef struct NavatalaBackendCapabilities {
  char device_name[256];
  uint64_t memory_bytes;
  uint64_t shared_memory_bytes;
  uint32_t compute_units;
  uint32_t max_group_size;
  uint8_t is_gpu;
  uint8_t has_float64;
  uint8_t has_managed_memory;
  uint8_t has_device_pointers;
  /* Zero. Later fields go here, so that the size stays. */
  uint8_t reserved[100];
} NavatalaBackendCapabilities;

typedef struct NavatalaGpuContext NavatalaGpuContext;
typedef struct NavatalaGpuQueue NavatalaGpuQueue;
typedef struct NavatalaGpuEvent NavatalaGpuEvent;
typedef struct NavatalaGpuBuffer NavatalaGpuBuffer;
typedef struct NavatalaGpuProgram NavatalaGpuProgram;
typedef struct NavatalaGpuGraph NavatalaGpuGraph;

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

/* Linear algebra. A NULL or undersized buffer, or an output that overlaps an input, gives
 * NAVATALA_INVALID_PARAM and writes nothing. */

/* y += alpha x */
NAVATALA_API NavatalaErrorCode navatala_gpu_axpy_f32(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* y, float alpha,
                                                     size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_axpy_f64(const NavatalaGpuBuffer* x,
                                                     NavatalaGpuBuffer* y, double alpha,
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
/* c = alpha a b + beta c, where a is m by k and b is k by n. c is not read if beta is 0. */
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
/* Chooses the vendor's library or our own kernel for this thread's later products. */
NAVATALA_API NavatalaErrorCode navatala_gpu_set_gemm_impl(NavatalaGemmImpl impl);
/* What this thread's last product ran on; AUTO before the first. */
NAVATALA_API NavatalaGemmImpl navatala_gpu_last_gemm_impl(void);
/* y = A x, with uint32 indices. The indices are checked, which waits for the queue, unless they
 * passed before and are unchanged in buffers that never gave out a pointer. */
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_spmv_f32(
    const NavatalaGpuBuffer* row_offsets, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t rows,
    size_t cols, size_t nnz, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_csr_spmv_f64(
    const NavatalaGpuBuffer* row_offsets, const NavatalaGpuBuffer* col_indices,
    const NavatalaGpuBuffer* values, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y, size_t rows,
    size_t cols, size_t nnz, NavatalaGpuQueue* queue);

#ifdef __cplusplus
}
#endif

#endif /* NAVATALA_FFI_H */
