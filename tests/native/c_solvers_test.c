/* The iterative solvers and multigrid through the C ABI. */
#include "c_fixture.h"

enum { ROWS = 121, NNZ = 3 * ROWS - 2 };

typedef NavatalaGpuCsr Matrix;

static const NavatalaSolveOptions usual = NAVATALA_SOLVE_OPTIONS_INIT;
static const NavatalaSolveReport blank = NAVATALA_SOLVE_REPORT_INIT;

/* (-1, 2, -1) times the scale. `values` gets its buffer. */
static Matrix* tridiagonal(float scale, Buffer** values) {
  int32_t offsets[ROWS + 1] = {0}, columns[NNZ], nnz = 0;
  float entries[NNZ];
  for (int row = 0; row < ROWS; offsets[++row] = nnz) {
    for (int column = row > 0 ? row - 1 : 0; column <= row + 1 && column < ROWS; ++column) {
      columns[nnz] = column;
      entries[nnz++] = column == row ? 2 * scale : -scale;
    }
  }
  Matrix* matrix = NULL;
  *values = upload(entries, sizeof entries);
  OK(navatala_gpu_create_csr(upload(offsets, sizeof offsets), upload(columns, sizeof columns),
                             *values, ROWS, ROWS, NNZ, F32, I32, queue, &matrix));
  return matrix;
}

/* The b for which column j of x is j + 1 throughout. */
static Buffer* ends(size_t n) {
  float b[2 * ROWS] = {0};
  for (size_t j = 0; j < n; ++j) b[j] = b[(ROWS - 1) * n + j] = (float)j + 1;
  return upload(b, ROWS * n * sizeof *b);
}

static int is_level(const Buffer* x, size_t n, float level) {
  float found[2 * ROWS];
  int is_right = succeeded(navatala_gpu_copy_d2h(x, found, ROWS * n * sizeof *found, NULL));
  for (size_t i = 0; i < ROWS * n; ++i) {
    is_right = is_right && fabsf(found[i] - level * (float)(i % n + 1)) < 0.01F;
  }
  return is_right;
}

static int multiply(void* matrix, const Buffer* x, Buffer* y, NavatalaGpuQueue* on) {
  return navatala_gpu_csr_multiply(matrix, x, y, 1, 1, 0, on);
}

static int cycle(void* amg, const Buffer* x, Buffer* y, NavatalaGpuQueue* on) {
  return navatala_gpu_amg_apply(amg, x, y, on);
}

static int stop_at_third(void* last, int64_t iteration, double residual) {
  *(double*)last = residual;
  return iteration == 3;
}

static void test_methods(const Matrix* a) {
  NavatalaSolveOptions options = usual;
  options.rtol = 1e-6;
  for (options.method = 0; options.method <= NAVATALA_METHOD_IDR; ++options.method) {
    double history[4] = {9, 9, 9, 9};
    NavatalaSolveReport reports[2] = {blank, blank};
    reports[1].history = history;
    reports[1].history_capacity = 3;
    Buffer* x = ends(2);
    OK(navatala_gpu_csr_solve(a, x, NULL, x, 2, &options, queue, reports));
    CHECK(is_level(x, 2, 1) && reports[0].status == NAVATALA_SOLVE_CONVERGED);
    CHECK(reports[1].residual <= 1e-6 && strstr(reports[1].message, "converged"));
    CHECK(reports[1].method == (options.method != 0 ? options.method : NAVATALA_METHOD_CG));
    CHECK(reports[1].preconditioner == NAVATALA_PRECONDITIONER_AMG);
    CHECK(history[0] == 1 && history[2] < 1 && history[3] == 9);
  }
}

static void test_stops(const Matrix* a) {
  NavatalaSolveOptions options = usual;
  NavatalaSolveReport report = blank;
  Buffer* x = ends(1);
  options.preconditioner = NAVATALA_PRECONDITIONER_NONE;
  options.maxiter = 5;
  OK(navatala_gpu_csr_solve(a, ends(1), NULL, x, 1, &options, NULL, &report));
  CHECK(report.status == NAVATALA_SOLVE_MAXITER && report.iterations == 5);
  /* After k steps of CG on this system the residual is 1 / (k + 1). */
  CHECK(fabs(report.residual - 1.0 / 6) < 1e-5);

  double last = 0;
  options.progress = stop_at_third;
  options.user_data = &last;
  x = ends(1);
  FAILS(navatala_gpu_csr_solve(a, x, NULL, x, 1, &options, queue, &report), NAVATALA_CANCELLED,
        "progress callback returned 1");
  CHECK(fabs(last - 0.25) < 1e-5);
  HOLDS(x, float, 1, 0, 0);
}

static void test_hierarchy(Matrix* a) {
  Buffer* values = NULL;
  Matrix* twice = tridiagonal(2, &values);
  NavatalaGpuAmg* amg = NULL;
  NavatalaAmgOptions choices = NAVATALA_AMG_OPTIONS_INIT;
  choices.sweeps = 3;
  OK(navatala_gpu_create_amg(twice, NULL, 0, &choices, queue, &amg));
  size_t rows[2] = {0, 0}, nnz = 0, count = 0;
  OK(navatala_gpu_amg_get_levels(amg, rows, NULL, 2, &count));
  OK(navatala_gpu_amg_get_levels(amg, NULL, &nnz, 1, &count));
  CHECK(count == 2 && rows[0] == ROWS && rows[1] > 0 && rows[1] < ROWS / 2 && nnz == NNZ);

  /* The hierarchy has its own copy of the matrix. */
  float before = 0, after = 0;
  Buffer* x = ends(1);
  OK(navatala_gpu_scal_f32(values, NAN, NNZ, queue));
  navatala_gpu_destroy_csr(twice);
  OK(navatala_gpu_amg_apply(amg, x, x, queue));
  OK(navatala_gpu_copy_d2h(x, &before, sizeof before, queue));
  OK(navatala_gpu_amg_update(amg, a, queue));
  OK(navatala_gpu_amg_apply(amg, ends(1), x, queue));
  OK(navatala_gpu_copy_d2h(x, &after, sizeof after, queue));
  CHECK(before > 0.4F && fabsf(after - 2 * before) < 1e-3F);

  NavatalaSolveOptions options = usual;
  NavatalaSolveReport report = blank;
  options.rtol = 1e-6;
  options.method = NAVATALA_METHOD_CG;
  options.precondition = cycle;
  options.user_data = amg;
  OK(navatala_gpu_operator_solve(multiply, a, ends(1), NULL, x, ROWS, 1, F32, &options, queue,
                                 &report));
  CHECK(is_level(x, 1, 1) && report.iterations < 15);
  CHECK(report.preconditioner == NAVATALA_PRECONDITIONER_GIVEN);
  options.amg = amg;
  REFUSED(navatala_gpu_csr_solve(a, ends(1), x, x, 1, &options, queue, &report), "only one of");
  options.precondition = NULL;
  OK(navatala_gpu_csr_solve(a, ends(1), x, x, 1, &options, queue, &report));
  CHECK(report.status == NAVATALA_SOLVE_CONVERGED && report.iterations <= 1);
  navatala_gpu_destroy_amg(amg);
  navatala_gpu_destroy_amg(NULL);
}

static void test_refusals(NavatalaBackend backend, Matrix* a) {
  NavatalaSolveOptions options = usual;
  NavatalaSolveReport report = blank, unsized = {0};
  NavatalaGpuAmg* amg = NULL;
  Buffer *b = ends(1), *x = ends(1), *small = UPLOAD(float, 1, 2);
  REFUSED(navatala_gpu_csr_solve(NULL, b, NULL, x, 1, NULL, queue, &report), "a ");
  REFUSED(navatala_gpu_csr_solve(a, small, NULL, x, 1, NULL, queue, &report), "b ");
  REFUSED(navatala_gpu_csr_solve(a, b, small, x, 1, NULL, queue, &report), "x0 ");
  REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, NULL, queue, NULL), "reports");
  REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, NULL, queue, &unsized), "REPORT_INIT");
  options.method = 17;
  REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, &options, queue, &report), "method");
  options.struct_size = 0;
  REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, &options, queue, &report), "OPTIONS_INIT");
  REFUSED(navatala_gpu_operator_solve(NULL, a, b, NULL, x, ROWS, 1, F32, NULL, queue, &report),
          "product");
  FAILS(navatala_gpu_operator_solve(multiply, a, b, NULL, x, 2, 1, F32, NULL, queue, &report),
        NAVATALA_CANCELLED, "after: y ");
  REFUSED(navatala_gpu_create_amg(a, small, 1, NULL, queue, &amg), "near_nullspace");
  if (backend != NAVATALA_BACKEND_CPU_FFI) {
    REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, NULL, cpu_queue, &report), "cpu");
  }
  OK(navatala_gpu_scal_f32(b, NAN, 1, queue));
  REFUSED(navatala_gpu_csr_solve(a, b, NULL, x, 1, NULL, queue, &report), "b[0] is NaN");
  CHECK(amg == NULL && report.status == -1);
  HOLDS(x, float, 1, 0, 0);
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  (void)device;
  Buffer* values = NULL;
  Matrix* a = tridiagonal(1, &values);
  test_methods(a);
  test_stops(a);
  test_hierarchy(a);
  test_refusals(backend, a);
  navatala_gpu_destroy_csr(a);
}

int main(void) { return run_on_each_backend(test_backend); }
