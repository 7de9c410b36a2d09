/* The runtime and the basic algebra of the C ABI, on every backend. */
#include "c_fixture.h"

#define TEST_ALGEBRA(type, suffix)                                                   \
  {                                                                                  \
    Buffer* x = UPLOAD(type, 3, 4);                                                  \
    Buffer* y = UPLOAD(type, 1, 2);                                                  \
    Buffer* a = UPLOAD(type, 1, 2, 2, 3, 1, 5);                                      \
    Buffer* out = UPLOAD(type, 1, 1, 1);                                             \
    OK(navatala_gpu_gemm_##suffix(a, y, out, 3, 1, 2, 2, -1, queue));                \
    HOLDS(out, type, 9, 15, 21);                                                     \
    OK(navatala_gpu_csr_spmv_##suffix(offsets, columns, a, y, out, 2, 2, 5, queue)); \
    HOLDS(out, type, 6, 7, 21);                                                      \
    OK(navatala_gpu_dot_##suffix(x, y, out, 2, queue));                              \
    HOLDS(out, type, 11);                                                            \
    OK(navatala_gpu_nrm2_##suffix(x, out, 2, NULL));                                 \
    HOLDS(out, type, 5);                                                             \
    OK(navatala_gpu_axpy_##suffix(x, y, 2, 1, queue));                               \
    HOLDS(y, type, 7, 2);                                                            \
  }

static void test_algebra(const NavatalaBackendCapabilities* device) {
  Buffer* offsets = UPLOAD(uint32_t, 0, 3, 5);
  Buffer* columns = UPLOAD(uint32_t, 1, 0, 0, 1, 0);
  TEST_ALGEBRA(float, f32)
  if (device->supports_fp64) TEST_ALGEBRA(double, f64)
  CHECK(navatala_gpu_last_gemm_impl() == NAVATALA_GEMM_PORTABLE);
}

/* Where backends are named as expected, so are their vendors' libraries. */
static void test_gemm_routes(const NavatalaBackendCapabilities* device) {
  Buffer* a = UPLOAD(float, 1, 2, 3, 4, 5, 6);
  Buffer* c = UPLOAD(float, 1, 1, 1, 1);
  OK(navatala_gpu_set_gemm_impl(NAVATALA_GEMM_VENDOR));
  const NavatalaErrorCode status = navatala_gpu_gemm_f32(a, a, c, 2, 2, 3, 1, -1, queue);
  if (status == NAVATALA_SUCCESS) {
    CHECK(navatala_gpu_last_gemm_impl() == NAVATALA_GEMM_VENDOR);
    HOLDS(c, float, 21, 27, 48, 63);
  } else {
    CHECK(!device->has_device_pointers || !getenv("NAVATALA_TEST_BACKENDS"));
    FAILS(status, NAVATALA_NOT_IMPLEMENTED, "no vendor GEMM");
    HOLDS(c, float, 1, 1, 1, 1);
  }
  OK(navatala_gpu_set_gemm_impl(NAVATALA_GEMM_PORTABLE));
  OK(navatala_gpu_gemm_f32(a, a, c, 2, 2, 3, 1, 0, queue));
  CHECK(navatala_gpu_last_gemm_impl() == NAVATALA_GEMM_PORTABLE);
  HOLDS(c, float, 22, 28, 49, 64);

  OK(navatala_gpu_set_gemm_impl(NAVATALA_GEMM_NATIVE));
  FAILS(navatala_gpu_gemm_f32(a, a, c, 2, 2, 3, 2, 0, queue), NAVATALA_NOT_IMPLEMENTED,
        "no native GEMM for float32");
  Buffer* halves = UPLOAD(uint16_t, navatala_float_to_half(1), navatala_float_to_half(2));
  const NavatalaErrorCode native =
      navatala_gpu_gemm_f16_f32(halves, halves, c, 2, 2, 1, 1, 0, queue);
  if (native == NAVATALA_SUCCESS) {
    CHECK(navatala_gpu_last_gemm_impl() == NAVATALA_GEMM_NATIVE);
    HOLDS(c, float, 1, 2, 2, 4);
  } else {
    FAILS(native, NAVATALA_NOT_IMPLEMENTED, "no native GEMM for float16");
    HOLDS(c, float, 22, 28, 49, 64);
  }
  OK(navatala_gpu_set_gemm_impl(NAVATALA_GEMM_AUTO));
}

static void test_bad_algebra(void) {
  Buffer* x = UPLOAD(float, 1, 2);
  Buffer* y = UPLOAD(float, 7, 7);
  Buffer* offsets = UPLOAD(uint32_t, 0, 1, 2);
  Buffer* columns = UPLOAD(uint32_t, 0, 1);
  REFUSED(navatala_gpu_axpy_f32(NULL, y, 1, 2, queue), "x is NULL");
  REFUSED(navatala_gpu_axpy_f32(x, y, 1, 3, queue), "x has 8 bytes");
  REFUSED(navatala_gpu_axpy_f64(x, y, 1, 2, queue), "needs 16");
  FAILS(navatala_gpu_axpy_f32(x, y, 1, SIZE_MAX, queue), NAVATALA_OVERFLOW_ERROR, "too large");
  FAILS(navatala_gpu_gemm_f32(x, x, y, (size_t)1 << 32, 1, (size_t)1 << 32, 1, 0, queue),
        NAVATALA_OVERFLOW_ERROR, "too large");
  REFUSED(navatala_gpu_gemm_f32(y, x, y, 1, 1, 1, 1, 0, queue), "overlaps a");
  REFUSED(navatala_gpu_set_gemm_impl((NavatalaGemmImpl)4), "impl must be from 0 to 3, got 4");
  HOLDS(y, float, 7, 7);
  OK(navatala_gpu_csr_spmv_f32(offsets, columns, x, x, y, 2, 2, 2, queue));
  OK(navatala_gpu_copy_h2d_offset(columns, 4, (uint32_t[]){2}, 4, queue));
  REFUSED(navatala_gpu_csr_spmv_f32(offsets, columns, x, x, y, 2, 2, 2, queue), "col_indices[1]");
  HOLDS(y, float, 1, 4);
}

static void test_copies(void) {
  Buffer* from = UPLOAD(char, 1, 2, 3, 4);
  Buffer* to = UPLOAD(char, 0, 0, 0, 0);
  char last = 0;
  OK(navatala_gpu_buffer_fill(to, 9, queue));
  OK(navatala_gpu_copy_d2d_offset(to, 1, from, 2, 2, NULL));
  HOLDS(to, char, 9, 3, 4, 9);
  OK(navatala_gpu_copy_d2d(to, from, 4, queue));
  OK(navatala_gpu_copy_d2h_offset(to, 3, &last, 1, queue));
  CHECK(last == 4 && navatala_gpu_buffer_size(to) == 4);
  REFUSED(navatala_gpu_copy_d2h_offset(to, SIZE_MAX, &last, 2, queue), "cannot copy");
  REFUSED(navatala_gpu_copy_h2d(to, NULL, 1, queue), "host is NULL");
  REFUSED(navatala_gpu_copy_d2d_offset(to, 1, to, 0, 2, queue), "overlap");
}

static void test_memory(const NavatalaBackendCapabilities* device) {
  Buffer* buffer = made[0];
  void* raw = NULL;
  FAILS(navatala_gpu_create_buffer(context, SIZE_MAX, &buffer), NAVATALA_OUT_OF_MEMORY, "bytes");
  CHECK(buffer == NULL);
  OK(navatala_gpu_create_buffer_of_kind(context, 0, NAVATALA_MEMORY_PINNED, &buffer));
  CHECK((navatala_gpu_buffer_ptr(buffer) != NULL) == device->has_device_pointers);
  navatala_gpu_destroy_buffer(buffer);
  if (!device->has_device_pointers) {
    FAILS(navatala_gpu_allocate(context, 8, 0, &raw), NAVATALA_NOT_IMPLEMENTED, "pointers");
    return;
  }
  REFUSED(navatala_gpu_allocate(context, 8, 3, &raw), "power of two");
  OK(navatala_gpu_allocate(context, 8, 4096, &raw));
  CHECK((uintptr_t)raw % 4096 == 0);
  OK(navatala_gpu_wrap_device_ptr(context, raw, 8, &buffer));
  OK(navatala_gpu_buffer_fill(buffer, 0, queue));
  OK(navatala_gpu_axpy_f32(UPLOAD(float, 1, 2), buffer, 3, 2, queue));
  HOLDS(buffer, float, 3, 6);
  navatala_gpu_destroy_buffer(buffer);
  navatala_gpu_deallocate(context, raw, 8);
}

static void test_events(void) {
  NavatalaGpuEvent* start = NULL;
  NavatalaGpuEvent* end = NULL;
  float ms = -1;
  OK(navatala_gpu_create_event(context, &start));
  OK(navatala_gpu_create_event(context, &end));
  CHECK(navatala_gpu_event_is_complete(end));
  OK(navatala_gpu_event_record(start, queue));
  OK(navatala_gpu_event_record(end, queue));
  OK(navatala_gpu_event_wait(NULL, end));
  OK(navatala_gpu_event_synchronize(end));
  OK(navatala_event_elapsed_ms(start, end, &ms));
  OK(navatala_gpu_queue_sync(queue));
  CHECK(ms >= 0 && navatala_gpu_queue_is_ready(queue));
  navatala_gpu_destroy_event(start);
  navatala_gpu_destroy_event(end);
}

static void test_graphs(void) {
  const float start[] = {1, 2};
  const float after_two[] = {6, 12};
  float host[2];
  Buffer* x = upload(start, sizeof start);
  Buffer* y = upload(start, sizeof start);
  Buffer* scratch = NULL;
  NavatalaGpuGraph* graph = NULL;
  OK(navatala_gpu_create_buffer(context, sizeof start, &scratch));
  FAILS(navatala_gpu_queue_end_capture(queue, &graph), NAVATALA_RUNTIME_ERROR, "not capturing");

  /* x, y = 2 x, 3 x */
  OK(navatala_gpu_queue_begin_capture(queue));
  OK(navatala_gpu_buffer_fill(y, 0, queue));
  OK(navatala_gpu_copy_d2d(scratch, x, sizeof start, NULL));
  OK(navatala_gpu_axpy_f32(scratch, y, 3, 2, queue));
  OK(navatala_gpu_axpy_f32(scratch, x, 1, 2, NULL));
  FAILS(navatala_gpu_copy_d2h(y, host, sizeof host, queue), NAVATALA_RUNTIME_ERROR, "a capture");
  FAILS(navatala_gpu_queue_sync(queue), NAVATALA_RUNTIME_ERROR, "a capture");
  OK(navatala_gpu_queue_end_capture(queue, &graph));
  navatala_gpu_destroy_buffer(scratch);
  CHECK(holds(y, start, sizeof start));
  OK(navatala_gpu_launch_graph(queue, graph));
  OK(navatala_gpu_launch_graph(NULL, graph));
  navatala_gpu_destroy_graph(graph);
  CHECK(holds(y, after_two, sizeof after_two));
  REFUSED(navatala_gpu_launch_graph(queue, NULL), "graph is NULL");

  NavatalaGpuQueue* brief = NULL;
  OK(navatala_gpu_create_queue(context, -1, &brief));
  OK(navatala_gpu_queue_begin_capture(brief));
  OK(navatala_gpu_buffer_fill(y, 0, brief));
  navatala_gpu_destroy_queue(brief);
  CHECK(holds(y, after_two, sizeof after_two));
}

static void test_programs(NavatalaBackend backend) {
  static const char cuda[] = "extern \"C\" __global__ void twice(float* x) { x[blockIdx.x] *= 2; }";
  /* By the number of the backend. */
  static const struct {
    NavatalaProgramSourceKind kind;
    const char* text;
  } sources[] = {
      {NAVATALA_PROGRAM_SOURCE_CUDA_CPP, cuda},
      {NAVATALA_PROGRAM_SOURCE_HIP_CPP, cuda},
      {NAVATALA_PROGRAM_SOURCE_MSL,
       "#include <metal_stdlib>\nkernel void twice(device float* x [[buffer(0)]],"
       "uint i [[thread_position_in_grid]]) { x[i] *= 2; }"},
      {NAVATALA_PROGRAM_SOURCE_OPENCL_C,
       "__kernel void twice(__global float* x) { x[get_global_id(0)] *= 2; }"},
      {NAVATALA_PROGRAM_SOURCE_GLSL,
       "#version 450\nlayout(binding = 0) buffer X { float x[]; };"
       "void main() { x[gl_WorkGroupID.x] *= 2; }"},
  };
  const float values[] = {1, 2, 3};
  const float doubled[] = {2, 4, 3};
  const char* text = sources[backend].text;
  const NavatalaProgramSourceKind kind = sources[backend].kind;
  Buffer* buffers[] = {upload(values, sizeof values), NULL};
  NavatalaGpuProgram* program = NULL;
  FAILS(navatala_gpu_create_program(context, kind, text, strlen(text) - 1, "twice", &program),
        NAVATALA_GPU_ERROR, "cannot compile twice");
  REFUSED(navatala_gpu_create_program(context, kind, NULL, 1, "twice", &program), "source is NULL");
  OK(navatala_gpu_create_program(context, kind, text, strlen(text), "twice", &program));
  REFUSED(navatala_gpu_launch_program(queue, program, buffers + 1, 1, 2, 1, 1, 1, 1, 1), "NULL");
  REFUSED(navatala_gpu_launch_program(queue, program, buffers, 1, 0, 1, 1, 1, 1, 1), "grid must");
  OK(navatala_gpu_launch_program(queue, program, buffers, 1, 2, 1, 1, 1, 1, 1));
  navatala_gpu_destroy_program(program);
  CHECK(holds(buffers[0], doubled, sizeof doubled));
}

static void test_another_devices_queue(void) {
  REFUSED(navatala_gpu_axpy_f32(made[2], made[3], 1, 1, cpu_queue), "runs on cpu");
  REFUSED(navatala_gpu_buffer_fill(made[2], 0, cpu_queue), "queue is on cpu");
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  uint8_t supported = 0;
  OK(navatala_get_backend_memory_info(backend, 0, &free_bytes, &total_bytes, &supported));
  CHECK(total_bytes == device->max_global_memory_bytes && free_bytes <= total_bytes);
  CHECK(navatala_gpu_queue_get_backend(queue) == backend &&
        navatala_get_current_backend() == backend);
  test_algebra(device);
  test_gemm_routes(device);
  test_bad_algebra();
  test_copies();
  test_memory(device);
  test_events();
  test_graphs();
  if (backend != NAVATALA_BACKEND_CPU_FFI) {
    test_programs(backend);
    test_another_devices_queue();
  }
}

int main(void) {
  CHECK(navatala_get_last_error()[0] == '\0');
  REFUSED(navatala_gpu_create_context((NavatalaBackend)9, 0, &context), "no backend number 9");
  REFUSED(navatala_gpu_create_context(NAVATALA_BACKEND_CPU_FFI, 0, NULL), "NULL");
  FAILS(navatala_gpu_create_context(NAVATALA_BACKEND_CPU_FFI, -1, &context), NAVATALA_NOT_FOUND,
        "no cpu device -1");
  REFUSED(navatala_gpu_queue_sync(NULL), "queue is NULL");
  navatala_gpu_destroy_queue(NULL);
  CHECK(navatala_gpu_context_get_device_id(NULL) == -1);
  return run_on_each_backend(test_backend);
}
