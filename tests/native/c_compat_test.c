/* ABI revision 6: each function links and has its old type, and each constant its old number. Also
 * the calls that only programs of that revision use, such as the pools. */
#define _POSIX_C_SOURCE 200112L /* NOLINT(bugprone-reserved-identifier): for setenv */

#include "c_fixture.h"

typedef NavatalaErrorCode E;
typedef NavatalaBackend BK;
typedef NavatalaMatrixTranspose T;
typedef NavatalaGpuContext Ctx;
typedef NavatalaGpuQueue Q;
typedef NavatalaGpuEvent Ev;
typedef NavatalaGpuBuffer Buf;
typedef NavatalaGpuProgram Prog;
typedef NavatalaGpuMemoryResource Pool;

/* Another type would not compile. */
#define SAME(result, name, ...)                      \
  do {                                               \
    result (*volatile function)(__VA_ARGS__) = name; \
    CHECK(function);                                 \
  } while (0)

static void test_prototypes(void) {
  SAME(int, navatala_get_available_backend_count, void);
  SAME(int, navatala_get_available_backends, BK*, int);
  SAME(int, navatala_is_backend_available, BK);
  SAME(int, navatala_get_device_count, BK);
  SAME(BK, navatala_get_current_backend, void);
  SAME(E, navatala_get_backend_capabilities, BK, int, NavatalaBackendCapabilities*);
  SAME(E, navatala_get_backend_memory_info, BK, int, size_t*, size_t*, uint8_t*);
  SAME(E, navatala_gpu_create_context, BK, int, Ctx**);
  SAME(void, navatala_gpu_destroy_context, Ctx*);
  SAME(BK, navatala_gpu_context_get_backend, Ctx*);
  SAME(int, navatala_gpu_context_get_device_id, Ctx*);
  SAME(E, navatala_gpu_create_queue, Ctx*, int, Q**);
  SAME(void, navatala_gpu_destroy_queue, Q*);
  SAME(E, navatala_gpu_queue_sync, Q*);
  SAME(int, navatala_gpu_queue_is_ready, Q*);
  SAME(BK, navatala_gpu_queue_get_backend, Q*);
  SAME(E, navatala_gpu_queue_native_handle, Q*, uintptr_t*, uint8_t*);
  SAME(E, navatala_gpu_create_event, Ctx*, Ev**);
  SAME(void, navatala_gpu_destroy_event, Ev*);
  SAME(E, navatala_gpu_event_record, Ev*, Q*);
  SAME(E, navatala_gpu_event_wait, Q*, Ev*);
  SAME(int, navatala_gpu_event_is_complete, Ev*);
  SAME(E, navatala_gpu_event_synchronize, Ev*);
  SAME(E, navatala_event_elapsed_ms, Ev*, Ev*, float*);
  SAME(E, navatala_gpu_create_buffer, Ctx*, size_t, Buf**);
  SAME(void, navatala_gpu_destroy_buffer, Buf*);
  SAME(size_t, navatala_gpu_buffer_size, Buf*);
  SAME(void*, navatala_gpu_buffer_ptr, Buf*);
  SAME(E, navatala_gpu_wrap_device_ptr, Ctx*, void*, size_t, Buf**);
  SAME(E, navatala_gpu_buffer_fill, Buf*, uint8_t, Q*);
  SAME(E, navatala_gpu_allocate, Ctx*, size_t, size_t, void**);
  SAME(void, navatala_gpu_deallocate, Ctx*, void*, size_t);
  SAME(E, navatala_gpu_copy_h2d, Buf*, const void*, size_t, Q*);
  SAME(E, navatala_gpu_copy_d2h, const Buf*, void*, size_t, Q*);
  SAME(E, navatala_gpu_copy_d2d, Buf*, const Buf*, size_t, Q*);
  SAME(E, navatala_gpu_copy_h2d_offset, Buf*, size_t, const void*, size_t, Q*);
  SAME(E, navatala_gpu_copy_d2h_offset, const Buf*, size_t, void*, size_t, Q*);
  SAME(E, navatala_gpu_copy_d2d_offset, Buf*, size_t, const Buf*, size_t, size_t, Q*);
  SAME(E, navatala_gpu_create_program, Ctx*, NavatalaProgramSourceKind, const void*, size_t,
       const char*, Prog**);
  SAME(void, navatala_gpu_destroy_program, Prog*);
  SAME(E, navatala_gpu_launch_program, Q*, Prog*, Buf* const*, size_t, uint32_t, uint32_t, uint32_t,
       uint32_t, uint32_t, uint32_t);
  SAME(E, navatala_gpu_axpy_f32, const Buf*, Buf*, float, size_t, Q*);
  SAME(E, navatala_gpu_nrm2_f32, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_gemm_f32, const Buf*, const Buf*, Buf*, size_t, size_t, size_t, float, float,
       Q*);
  SAME(E, navatala_gpu_gemm_f16_f32, const Buf*, const Buf*, Buf*, size_t, size_t, size_t, float,
       float, Q*);
  SAME(E, navatala_gpu_gemm_f16_f32_ex, const Buf*, const Buf*, Buf*, size_t, size_t, size_t, float,
       float, T, T, Q*);
  SAME(E, navatala_gpu_gemm_f16_f32_strided_batched, const Buf*, const Buf*, Buf*, size_t, size_t,
       size_t, float, float, T, T, size_t, size_t, size_t, size_t, Q*);
  SAME(E, navatala_gpu_csr_spmv_f32, const Buf*, const Buf*, const Buf*, const Buf*, Buf*, size_t,
       size_t, size_t, Q*);
  SAME(uint16_t, navatala_float_to_half, float);
  SAME(float, navatala_half_to_float, uint16_t);
  SAME(uint16_t, navatala_float_to_bfloat16, float);
  SAME(float, navatala_bfloat16_to_float, uint16_t);
  SAME(const char*, navatala_get_release_version, void);
  SAME(const char*, navatala_get_runtime_mode, void);
  SAME(int, navatala_is_backend_compiled, BK);
  SAME(int, navatala_is_backend_initialized, BK);
  SAME(E, navatala_gpu_queue_query, Q*, uint8_t*);
  SAME(E, navatala_gpu_create_memory_pool, Ctx*, size_t, size_t, Pool**);
  SAME(void, navatala_gpu_destroy_memory_resource, Pool*);
  SAME(E, navatala_gpu_resource_allocate, Pool*, size_t, size_t, void**);
  SAME(void, navatala_gpu_resource_deallocate, Pool*, void*, size_t);
  SAME(void, navatala_gpu_resource_stats, Pool*, size_t*, size_t*, size_t*);
  SAME(int, navatala_gpu_resource_owns, Pool*, void*);
}

static void test_prototypes_of_columns(void) {
  SAME(E, navatala_gpu_dataframe_reduce_sum_f32, const Buf*, const Buf*, Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_reduce_sum_i32_to_i64, const Buf*, const Buf*, Buf*, Buf*, size_t,
       Q*);
  SAME(E, navatala_gpu_dataframe_reduce_min_i32, const Buf*, const Buf*, Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_reduce_max_i32, const Buf*, const Buf*, Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_inclusive_scan_sum_f32, const Buf*, const Buf*, Buf*, Buf*, size_t,
       Q*);
  SAME(E, navatala_gpu_dataframe_inclusive_scan_sum_i32_to_i64_skip_nulls, const Buf*, const Buf*,
       Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_null_f32, const Buf*, const Buf*, Buf*, Buf*, float, size_t,
       Q*);
  SAME(E, navatala_gpu_dataframe_fill_null_i32, const Buf*, const Buf*, Buf*, Buf*, int32_t, size_t,
       Q*);
  SAME(E, navatala_gpu_dataframe_gather_f32, const Buf*, const Buf*, const Buf*, Buf*, Buf*, size_t,
       size_t, Q*);
  SAME(E, navatala_gpu_dataframe_gather_i32, const Buf*, const Buf*, const Buf*, Buf*, Buf*, size_t,
       size_t, Q*);
  SAME(E, navatala_gpu_dataframe_scatter_f32, const Buf*, const Buf*, const Buf*, Buf*, Buf*,
       size_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_scatter_i32, const Buf*, const Buf*, const Buf*, Buf*, Buf*,
       size_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_compact_by_mask_f32, const Buf*, const Buf*, const Buf*,
       const Buf*, Buf*, Buf*, size_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_compact_by_mask_i32, const Buf*, const Buf*, const Buf*,
       const Buf*, Buf*, Buf*, size_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_coalesce_f32, const Buf*, const Buf*, const Buf*, const Buf*, Buf*,
       Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_copy_if_valid_f32, const Buf*, const Buf*, const Buf*, Buf*, Buf*,
       size_t, Q*);
  SAME(E, navatala_gpu_dataframe_count_valid_u32, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_is_valid_u8, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_is_null_u8, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_constant_f32, Buf*, float, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_constant_i32, Buf*, int32_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_range_i32, Buf*, int32_t, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_validity_all_valid_u32, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_dataframe_fill_validity_all_null_u32, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_mse_f32, const Buf*, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_rmse_f32, const Buf*, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_mae_f32, const Buf*, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_mape_f32, const Buf*, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_r2_score_f32, const Buf*, const Buf*, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_ml_explained_variance_score_f32, const Buf*, const Buf*, const Buf*,
       const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_graph_out_degree_u32, const Buf*, Buf*, size_t, Q*);
  SAME(E, navatala_gpu_graph_in_degree_u32, const Buf*, Buf*, size_t, Q*);
}

static void test_numbers(void) {
  CHECK(NAVATALA_GPU_FFI_ABI_VERSION == 6);
  CHECK(NAVATALA_SUCCESS == 0 && NAVATALA_INVALID_HANDLE == 1);
  CHECK(NAVATALA_INVALID_PARAM == 2 && NAVATALA_GPU_ERROR == 3);
  CHECK(NAVATALA_OUT_OF_MEMORY == 4 && NAVATALA_NOT_IMPLEMENTED == 5);
  CHECK(NAVATALA_IO_ERROR == 6 && NAVATALA_RUNTIME_ERROR == 7);
  CHECK(NAVATALA_OVERFLOW_ERROR == 8 && NAVATALA_TIMEOUT == 9);
  CHECK(NAVATALA_CANCELLED == 10 && NAVATALA_NOT_FOUND == 11);
  CHECK(NAVATALA_ALREADY_EXISTS == 12 && NAVATALA_PERMISSION_DENIED == 13);
  CHECK(NAVATALA_INTERNAL_ERROR == 99);
  CHECK(NAVATALA_BACKEND_CUDA_FFI == 0 && NAVATALA_BACKEND_HIP_FFI == 1);
  CHECK(NAVATALA_BACKEND_METAL_FFI == 2 && NAVATALA_BACKEND_OPENCL_FFI == 3);
  CHECK(NAVATALA_BACKEND_VULKAN_FFI == 4 && NAVATALA_BACKEND_AUTO_FFI == 255);
  CHECK(NAVATALA_PROGRAM_SOURCE_CUDA_CPP == 0 && NAVATALA_PROGRAM_SOURCE_HIP_CPP == 1);
  CHECK(NAVATALA_PROGRAM_SOURCE_OPENCL_C == 2 && NAVATALA_PROGRAM_SOURCE_OPENCL_BINARY == 3);
  CHECK(NAVATALA_PROGRAM_SOURCE_GLSL == 4 && NAVATALA_PROGRAM_SOURCE_SPIRV == 5);
  CHECK(NAVATALA_PROGRAM_SOURCE_MSL == 6 && NAVATALA_PROGRAM_SOURCE_PTX == 7);
  CHECK(NAVATALA_PROGRAM_SOURCE_CUBIN == 8 && NAVATALA_PROGRAM_SOURCE_HSACO == 9);
  CHECK(NAVATALA_PROGRAM_SOURCE_METALLIB == 10);
  CHECK(NAVATALA_MATRIX_OP_NONE == 0 && NAVATALA_MATRIX_OP_TRANSPOSE == 1);
}

#define AT(field, place) CHECK(offsetof(NavatalaBackendCapabilities, field) == (place))

static void test_layout_of_capabilities(void) {
  AT(name, 4), AT(device_name, 132), AT(driver_version, 260), AT(major_version, 324);
  AT(supports_managed_memory, 336), AT(supports_fp64, 343), AT(supports_cooperative_groups, 349);
  if (sizeof(size_t) != 8) return;
  AT(max_global_memory_bytes, 352), AT(max_allocation_bytes, 384), AT(max_thread_block_size, 392);
  AT(multiprocessor_count, 412), AT(max_warps_per_multiprocessor, 420);
  CHECK(sizeof(NavatalaBackendCapabilities) == 424);
}

static int has_usage(Pool* pool, size_t allocated, size_t capacity) {
  size_t found[3] = {1, 1, 1};
  navatala_gpu_resource_stats(pool, &found[0], &found[1], &found[2]);
  return found[0] == allocated && found[1] == capacity && found[2] == capacity - allocated;
}

static void test_limited_pool(void) {
  Pool* pool = NULL;
  void *blocks[4], *more = &pool;
  OK(navatala_gpu_create_memory_pool(context, 4096, 4096, &pool));
  CHECK(has_usage(pool, 0, 4096));
  for (int i = 0; i < 4; ++i) OK(navatala_gpu_resource_allocate(pool, 1024, 16, &blocks[i]));
  CHECK(has_usage(pool, 4096, 4096));
  FAILS(navatala_gpu_resource_allocate(pool, 1, 0, &more), NAVATALA_OUT_OF_MEMORY, "max_size");
  CHECK(more == NULL && navatala_gpu_resource_owns(pool, (char*)blocks[3] + 1023));
  CHECK(!navatala_gpu_resource_owns(pool, &pool) && !navatala_gpu_resource_owns(pool, NULL));

  /* The middle one of three joins both of its neighbours. */
  navatala_gpu_resource_deallocate(pool, blocks[0], 1024);
  navatala_gpu_resource_deallocate(pool, blocks[2], 1024);
  navatala_gpu_resource_deallocate(pool, blocks[2], 1024);
  navatala_gpu_resource_deallocate(pool, &pool, 8);
  CHECK(has_usage(pool, 2048, 4096) && !navatala_gpu_resource_owns(pool, blocks[2]));
  FAILS(navatala_gpu_resource_allocate(pool, 3072, 16, &more), NAVATALA_OUT_OF_MEMORY, "3072");
  navatala_gpu_resource_deallocate(pool, blocks[1], 1024);
  OK(navatala_gpu_resource_allocate(pool, 3072, 16, &more));
  CHECK(more == blocks[0]);
  REFUSED(navatala_gpu_resource_allocate(pool, 8, 3, &more), "alignment");
  navatala_gpu_destroy_memory_resource(pool);

  /* A reserve that is too small makes way. */
  OK(navatala_gpu_create_memory_pool(context, 1024, 4096, &pool));
  OK(navatala_gpu_resource_allocate(pool, 4096, 16, &more));
  navatala_gpu_destroy_memory_resource(pool);
  for (size_t bytes = 1024; bytes <= 1 << 20; bytes *= 4) {
    OK(navatala_gpu_create_memory_pool(context, bytes, bytes, &pool));
    OK(navatala_gpu_resource_allocate(pool, bytes, 0, &more));
    navatala_gpu_destroy_memory_resource(pool);
  }
  REFUSED(navatala_gpu_create_memory_pool(context, 2, 1, &pool), "initial_size");
}

static void test_growing_pool(void) {
  enum { BLOCKS = 40, BYTES = 100003 };
  Pool* pool = NULL;
  void* blocks[BLOCKS];
  Buf* buffers[BLOCKS];
  size_t capacity = 0;
  OK(navatala_gpu_create_memory_pool(context, 0, 0, &pool));
  for (int i = 0; i < BLOCKS; ++i) {
    const size_t alignment = (size_t)16 << i % 10;
    OK(navatala_gpu_resource_allocate(pool, BYTES, alignment, &blocks[i]));
    CHECK((uintptr_t)blocks[i] % alignment == 0);
    OK(navatala_gpu_wrap_device_ptr(context, blocks[i], BYTES, &buffers[i]));
    OK(navatala_gpu_buffer_fill(buffers[i], (uint8_t)i, queue));
  }
  for (int i = 0; i < BLOCKS; ++i) {
    uint8_t last = 99;
    OK(navatala_gpu_copy_d2h_offset(buffers[i], BYTES - 1, &last, 1, queue));
    CHECK(last == i);
    HOLDS(buffers[i], uint8_t, (uint8_t)i);
    navatala_gpu_destroy_buffer(buffers[i]);
    navatala_gpu_resource_deallocate(pool, blocks[i], BYTES);
  }
  navatala_gpu_resource_stats(pool, NULL, &capacity, NULL);
  CHECK(has_usage(pool, 0, capacity) && capacity >= (size_t)BLOCKS * BYTES);
  FAILS(navatala_gpu_resource_allocate(pool, SIZE_MAX, 0, blocks), NAVATALA_OUT_OF_MEMORY, "");
  OK(navatala_gpu_resource_allocate(pool, 0, 0, blocks));
  navatala_gpu_destroy_memory_resource(pool);
}

static void test_null_handles(void) {
  Pool* pool = NULL;
  void* block = NULL;
  uint8_t is_ready = 23;
  REFUSED(navatala_gpu_create_memory_pool(NULL, 0, 0, &pool), "context is NULL");
  REFUSED(navatala_gpu_resource_allocate(NULL, 8, 0, &block), "resource is NULL");
  navatala_gpu_resource_deallocate(NULL, &block, 8);
  navatala_gpu_destroy_memory_resource(NULL);
  CHECK(has_usage(NULL, 0, 0) && !navatala_gpu_resource_owns(NULL, &block));
  REFUSED(navatala_gpu_queue_query(NULL, &is_ready), "queue is NULL");
  CHECK(is_ready == 23);
}

static void test_backend(BK backend, const NavatalaBackendCapabilities* device) {
  Pool* pool = NULL;
  uint8_t is_ready = 23;
  CHECK(navatala_is_backend_initialized(backend) == 1);
  CHECK(navatala_is_backend_initialized(NAVATALA_BACKEND_AUTO_FFI) == 1);
  CHECK(device->type == backend && *device->name && device->max_global_memory_bytes > 0);
  CHECK(device->threads_per_warp == (backend == NAVATALA_BACKEND_OPENCL_FFI ? 16 : 0));
  OK(navatala_gpu_queue_sync(queue));
  OK(navatala_gpu_queue_query(queue, &is_ready));
  CHECK(is_ready == 1);
  REFUSED(navatala_gpu_queue_query(queue, NULL), "is_ready is NULL");
  if (device->supports_memory_pools) {
    test_limited_pool();
    test_growing_pool();
  } else {
    FAILS(navatala_gpu_create_memory_pool(context, 0, 0, &pool), NAVATALA_NOT_IMPLEMENTED, "pools");
  }
}

int main(void) {
  CHECK(setenv("GPU_RUNTIME_OPENCL_SUBGROUP_SIZE", "16", 1) == 0);
  CHECK(navatala_is_backend_available(NAVATALA_BACKEND_CPU_FFI));
  CHECK(!navatala_is_backend_initialized(NAVATALA_BACKEND_CPU_FFI));
  CHECK(!navatala_is_backend_initialized(NAVATALA_BACKEND_AUTO_FFI));
  test_prototypes();
  test_prototypes_of_columns();
  test_numbers();
  test_layout_of_capabilities();
  test_null_handles();
  return run_on_each_backend(test_backend);
}
