/* Sparse matrices through the C ABI. */
#include "c_fixture.h"

#define LOWER NAVATALA_TRIANGLE_LOWER
#define UPPER NAVATALA_TRIANGLE_UPPER

typedef NavatalaGpuCsr Matrix;

/* [[4, 1, 0], [1, 2, 5]], with unsorted rows and a repeated entry. Or its first two columns. */
static Matrix* example(NavatalaDataType dtype, NavatalaDataType index_dtype, size_t cols) {
  Matrix* matrix = NULL;
  const Buffer* offsets = UPLOAD_AS(index_dtype, 0, 3, 3 + (double)cols);
  const Buffer* columns = UPLOAD_AS(index_dtype, 1, 0, 0, 1, 0, 2);
  const Buffer* values = UPLOAD_AS(dtype, 1, 2, 2, 2, 1, 5);
  OK(navatala_gpu_create_csr(offsets, columns, values, 2, cols, 3 + cols, dtype, index_dtype, queue,
                             &matrix));
  return matrix;
}

/* Destroys the matrix first, since its buffers must outlive it. */
static int was(Matrix* matrix, size_t cols, const double* offsets, size_t offset_count,
               const double* columns, size_t nnz, const double* values, size_t value_count) {
  NavatalaCsrInfo info = {0};
  Buffer* arrays[3] = {NULL, NULL, NULL};
  OK(navatala_gpu_csr_get_info(matrix, &info));
  OK(navatala_gpu_csr_get_buffers(matrix, &arrays[0], &arrays[1], &arrays[2]));
  navatala_gpu_destroy_csr(matrix);
  const int is_right =
      info.rows + 1 == offset_count && info.cols == cols && info.nnz == nnz &&
      info.index_dtype == I32 && navatala_gpu_buffer_size(arrays[2]) == nnz * size_of(info.dtype) &&
      holds_as(arrays[0], I32, offsets, offset_count) && holds_as(arrays[1], I32, columns, nnz) &&
      holds_as(arrays[2], info.dtype, values, value_count);
  for (size_t i = 0; i < COUNT_OF(arrays); ++i) navatala_gpu_destroy_buffer(arrays[i]);
  return is_right;
}

static void test_products(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  static const double dense[2][3] = {{4, 1, 0}, {1, 2, 5}};
  Matrix* a = example(dtype, index_dtype, 3);
  NavatalaCsrInfo info = {0};
  OK(navatala_gpu_csr_get_info(a, &info));
  CHECK(info.rows == 2 && info.cols == 3 && info.nnz == 6);
  CHECK(info.dtype == dtype && info.index_dtype == index_dtype);
  for (size_t n = 0; n <= 3; ++n) {
    double x[9], y[7];
    fill_small(x, COUNT_OF(x));
    fill_small(y, COUNT_OF(y));
    Buffer* out = upload_as(dtype, y, COUNT_OF(y));
    OK(navatala_gpu_csr_multiply(a, upload_as(dtype, x, 3 * n), out, n, 2, -1, queue));
    for (size_t entry = 0; entry < 2 * n; ++entry) {
      y[entry] *= -1;
      for (size_t j = 0; j < 3; ++j) y[entry] += 2 * dense[entry / n][j] * x[j * n + entry % n];
    }
    CHECK(holds_as(out, dtype, y, COUNT_OF(y)));
  }
  Buffer* out = UPLOAD_AS(dtype, NAN, NAN, 9);
  OK(navatala_gpu_csr_multiply(a, UPLOAD_AS(dtype, 1, 2, 3), out, 1, 1, 0, NULL));
  HOLDS_AS(out, dtype, 6, 20, 9);
  OK(navatala_gpu_csr_diagonal(a, out, queue));
  HOLDS_AS(out, dtype, 4, 2, 9);
  navatala_gpu_destroy_csr(a);
}

static void test_new_matrices(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  Matrix* a = example(dtype, index_dtype, 3);
  Matrix* b = NULL;
  Matrix* result = NULL;
  /* [[0, 0, 3], [0, -2, 0]] */
  OK(navatala_gpu_create_csr_from_coo(UPLOAD_AS(index_dtype, 0, 1, 0),
                                      UPLOAD_AS(index_dtype, 2, 1, 2), UPLOAD_AS(dtype, 1, -2, 2),
                                      2, 3, 3, dtype, index_dtype, queue, &b));
  OK(navatala_gpu_csr_add(a, b, 2, -1, queue, &result));
  CHECK(was(result, 3, DOUBLES(0, 3, 6), DOUBLES(0, 1, 2, 0, 1, 2), DOUBLES(8, 2, -3, 2, 6, 10)));
  Matrix* flipped = NULL;
  OK(navatala_gpu_csr_transpose(a, NULL, &flipped));
  OK(navatala_gpu_csr_spgemm(b, flipped, queue, &result));
  CHECK(was(result, 2, DOUBLES(0, 1, 3), DOUBLES(1, 0, 1), DOUBLES(15, -2, -4)));
  CHECK(was(flipped, 2, DOUBLES(0, 3, 5, 6), DOUBLES(0, 0, 1, 0, 1, 1), DOUBLES(2, 2, 1, 1, 2, 5)));
  CHECK(was(b, 3, DOUBLES(0, 1, 2), DOUBLES(2, 1), DOUBLES(3, -2)));
  navatala_gpu_destroy_csr(a);
}

static void test_solves(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  Matrix* a = example(dtype, index_dtype, 2);
  Buffer* b = UPLOAD_AS(dtype, 4, 8, 6, 10);
  Buffer* x = UPLOAD_AS(dtype, 9, 9, 9, 9);
  OK(navatala_gpu_csr_solve_triangular(a, b, x, 1, UPPER, 0, queue));
  HOLDS_AS(x, dtype, 0, 4, 9, 9);
  OK(navatala_gpu_csr_solve_triangular(a, b, x, 2, LOWER, 0, queue));
  HOLDS_AS(x, dtype, 1, 2, 2.5, 4);
  OK(navatala_gpu_csr_solve_triangular(a, b, b, 2, LOWER, 1, queue));
  HOLDS_AS(b, dtype, 4, 8, 2, 2);
  navatala_gpu_destroy_csr(a);
}

static void test_empty_matrix(void) {
  const Buffer* nothing = upload(NULL, 0);
  Buffer* y = UPLOAD(float, 1, 2);
  Matrix* a = NULL;
  OK(navatala_gpu_create_csr_from_coo(nothing, nothing, nothing, 2, 2, 0, F32, I32, queue, &a));
  OK(navatala_gpu_csr_multiply(a, UPLOAD(float, 1, 1), y, 1, 1, 3, queue));
  HOLDS(y, float, 3, 6);
  CHECK(was(a, 2, DOUBLES(0, 0, 0), NULL, 0, NULL, 0));
}

static void test_later_writes(void) {
  Matrix* a = example(F32, I32, 2);
  Matrix* result = NULL;
  Buffer *offsets = NULL, *columns = NULL, *values = NULL;
  const Buffer* x = UPLOAD(float, 1, 2);
  Buffer* y = UPLOAD(float, 9, 9);
  OK(navatala_gpu_csr_get_buffers(a, &offsets, &columns, NULL));
  OK(navatala_gpu_csr_get_buffers(a, NULL, NULL, &values));
  OK(navatala_gpu_csr_solve_triangular(a, x, y, 1, LOWER, 0, queue));
  REFUSED(navatala_gpu_csr_diagonal(a, values, queue), "out overlaps values");
  REFUSED(navatala_gpu_csr_multiply(a, x, columns, 1, 1, 0, queue), "y overlaps col_indices");
  REFUSED(navatala_gpu_csr_solve_triangular(a, x, offsets, 1, LOWER, 0, queue),
          "x overlaps row_offsets");
  OK(navatala_gpu_scal_f32(values, 2, 5, queue));
  OK(navatala_gpu_csr_multiply(a, x, y, 1, 1, 0, queue));
  HOLDS(y, float, 12, 10);

  OK(navatala_gpu_copy_h2d(columns, (int32_t[]){1 << 30}, 4, queue));
  REFUSED(navatala_gpu_csr_multiply(a, x, y, 1, 1, 0, queue), "col_indices[0] is 1073741824");
  REFUSED(navatala_gpu_csr_transpose(a, queue, &result), "col_indices[0]");
  HOLDS(y, float, 12, 10);
  /* [[8, 0], [4, 2]]: the diagonal of the second row has moved. */
  OK(navatala_gpu_copy_h2d(columns, (int32_t[]){1, 0, 0, 0, 1}, 20, queue));
  OK(navatala_gpu_copy_h2d(values, (float[]){0}, 4, queue));
  OK(navatala_gpu_csr_solve_triangular(a, x, y, 1, LOWER, 0, queue));
  HOLDS(y, float, 0.125F, 0.75F);

  NavatalaGpuGraph* graph = NULL;
  OK(navatala_gpu_queue_begin_capture(queue));
  OK(navatala_gpu_csr_multiply(a, x, y, 1, 1, 0, queue));
  OK(navatala_gpu_queue_end_capture(queue, &graph));
  OK(navatala_gpu_launch_graph(queue, graph));
  HOLDS(y, float, 8, 8);
  OK(navatala_gpu_buffer_fill(offsets, 0x7F, queue));
  FAILS(navatala_gpu_launch_graph(queue, graph), NAVATALA_RUNTIME_ERROR, "row_offsets may have");
  REFUSED(navatala_gpu_csr_diagonal(a, y, queue), "row_offsets[0]");

  navatala_gpu_destroy_graph(graph);
  navatala_gpu_destroy_csr(a);
  navatala_gpu_destroy_buffer(offsets);
  navatala_gpu_destroy_buffer(columns);
  navatala_gpu_destroy_buffer(values);
}

/* A computed matrix must not depend on memory that the caller can write through another. */
static void test_results_are_separate(void) {
  Matrix* a = example(F32, I32, 2);
  Matrix* results[4] = {NULL, NULL, NULL, NULL};
  Buffer* y = UPLOAD(float, 9, 9);
  OK(navatala_gpu_csr_add(a, a, 1, 0, queue, &results[0]));
  OK(navatala_gpu_csr_add(results[0], results[0], 1, 0, queue, &results[1]));
  OK(navatala_gpu_csr_transpose(a, queue, &results[2]));
  for (size_t i = 1; i <= 2; ++i) {
    Buffer* columns = NULL;
    OK(navatala_gpu_csr_get_buffers(results[i], NULL, &columns, NULL));
    OK(navatala_gpu_buffer_fill(columns, 0x7F, queue));
    navatala_gpu_destroy_buffer(columns);
  }
  OK(navatala_gpu_csr_transpose(a, queue, &results[3]));
  for (size_t i = 0; i <= 3; i += 3) {
    OK(navatala_gpu_csr_multiply(results[i], UPLOAD(float, 1, 2), y, 1, 1, 0, queue));
    HOLDS(y, float, 6, 5);
  }
  for (size_t i = 0; i < COUNT_OF(results); ++i) navatala_gpu_destroy_csr(results[i]);
  navatala_gpu_destroy_csr(a);
}

static void test_refusals(NavatalaBackend backend) {
  Matrix* a = example(F32, I32, 3);
  Matrix* result = a;
  const Buffer* offsets = UPLOAD_AS(I64, 0, 1, 2);
  const Buffer* columns = UPLOAD_AS(I64, 0, 4294967297);
  const Buffer* x = UPLOAD(float, 1, 0, 3);
  Buffer* y = UPLOAD(float, 9, 9, 9);
  REFUSED(navatala_gpu_create_csr(offsets, columns, x, 2, 2, 2, F32, I64, queue, &result),
          "col_indices[1] is 4294967297");
  CHECK(result == NULL);
  REFUSED(navatala_gpu_create_csr(offsets, columns, x, 3, 2, 2, F32, I64, queue, &result),
          "row_offsets has 24 bytes");
  REFUSED(navatala_gpu_create_csr(offsets, columns, x, 2, 2, 2, I32, I64, queue, &result),
          "values must be");
  REFUSED(navatala_gpu_create_csr(offsets, columns, x, 2, 2, 2, F32, 12, queue, &result),
          "index_dtype must");
  REFUSED(navatala_gpu_create_csr_from_coo(columns, offsets, x, 2, 2, 2, F32, I64, queue, &result),
          "row_indices[1]");
  REFUSED(navatala_gpu_csr_get_info(a, NULL), "info is NULL");
  REFUSED(navatala_gpu_csr_get_buffers(NULL, NULL, NULL, NULL), "matrix is NULL");
  REFUSED(navatala_gpu_csr_multiply(NULL, x, y, 1, 1, 0, queue), "a is NULL");
  REFUSED(navatala_gpu_csr_multiply(a, x, y, 2, 1, 0, queue), "has 12 bytes");
  REFUSED(navatala_gpu_csr_multiply(a, y, y, 1, 1, 0, queue), "y overlaps x");
  REFUSED(navatala_gpu_csr_spgemm(a, NULL, queue, &result), "b is NULL");
  REFUSED(navatala_gpu_csr_spgemm(a, a, queue, &result), "b must");
  REFUSED(navatala_gpu_csr_transpose(a, queue, NULL), "NULL");
  REFUSED(navatala_gpu_csr_solve_triangular(a, x, y, 1, LOWER, 0, queue), "square");
  REFUSED(navatala_gpu_csr_solve_triangular(a, x, y, 1, 0, 0, queue), "triangle must");
  if (backend != NAVATALA_BACKEND_CPU_FFI)
    REFUSED(navatala_gpu_csr_add(a, a, 1, 1, cpu_queue, &result), " is on ");
  navatala_gpu_destroy_csr(a);

  OK(navatala_gpu_create_csr(offsets, offsets, x, 2, 2, 2, F32, I64, queue, &a));
  REFUSED(navatala_gpu_csr_solve_triangular(a, x, y, 1, LOWER, 0, queue), "row 1");
  HOLDS(y, float, 9, 9, 9);
  navatala_gpu_destroy_csr(a);
  navatala_gpu_destroy_csr(NULL);
}

static void test_types(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  test_products(dtype, index_dtype);
  test_new_matrices(dtype, index_dtype);
  test_solves(dtype, index_dtype);
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  test_types(F32, U32);
  test_types(F32, I64);
  if (device->supports_fp64) test_types(F64, I32);
  test_empty_matrix();
  test_later_writes();
  test_results_are_separate();
  test_refusals(backend);
}

int main(void) { return run_on_each_backend(test_backend); }
