/* Solves Poisson's equation on a square with multigrid, twice, on the best device. */
#include <navatala/navatala_ffi.h>
#include <stdio.h>

enum { SIDE = 200, ROWS = SIDE * SIDE, MOST_ENTRIES = 5 * ROWS };

static int32_t offsets[ROWS + 1];
static int32_t columns[MOST_ENTRIES];
static float values[MOST_ENTRIES];
static float b[ROWS];
static float x[ROWS];

/* The five-point stencil, and the b for which x is all ones. Returns the number of entries. */
static size_t assemble(float conductivity) {
  int32_t nnz = 0;
  for (int row = 0; row < ROWS; ++row) {
    const int neighbours[] = {row - SIDE, row % SIDE > 0 ? row - 1 : -1, row,
                              row % SIDE < SIDE - 1 ? row + 1 : -1, row + SIDE};
    b[row] = 0;
    for (int i = 0; i < 5; ++i) {
      if (neighbours[i] < 0 || neighbours[i] >= ROWS) continue;
      columns[nnz] = neighbours[i];
      values[nnz] = neighbours[i] == row ? 4 * conductivity : -conductivity;
      b[row] += values[nnz++];
    }
    offsets[row + 1] = nnz;
  }
  return (size_t)nnz;
}

static int upload(NavatalaGpuContext* context, const void* data, size_t bytes,
                  NavatalaGpuBuffer** buffer) {
  return navatala_gpu_create_buffer(context, bytes, buffer) ||
         navatala_gpu_copy_h2d(*buffer, data, bytes, NULL);
}

int main(void) {
  NavatalaGpuContext* context = NULL;
  NavatalaGpuBuffer *on_offsets = NULL, *on_columns = NULL, *on_values = NULL;
  NavatalaGpuBuffer *on_b = NULL, *on_x = NULL;
  NavatalaGpuCsr* a = NULL;
  NavatalaGpuAmg* amg = NULL;
  const size_t nnz = assemble(1);

  /* Success is 0, so the first failure ends the chain. A null queue is the default one. */
  int failed = navatala_gpu_create_context(NAVATALA_BACKEND_AUTO_FFI, 0, &context) ||
               upload(context, offsets, sizeof offsets, &on_offsets) ||
               upload(context, columns, sizeof columns, &on_columns) ||
               upload(context, values, sizeof values, &on_values) ||
               upload(context, b, sizeof b, &on_b) || upload(context, x, sizeof x, &on_x) ||
               navatala_gpu_create_csr(on_offsets, on_columns, on_values, ROWS, ROWS, nnz,
                                       NAVATALA_DTYPE_FLOAT32, NAVATALA_DTYPE_INT32, NULL, &a) ||
               navatala_gpu_create_amg(a, NULL, 0, NULL, NULL, &amg);

  NavatalaSolveOptions options = NAVATALA_SOLVE_OPTIONS_INIT;
  options.rtol = 1e-5;
  options.amg = amg;
  int all_right = 1;
  for (int step = 0; step < 2 && !failed; ++step) {
    if (step > 0) {
      /* New values on the same pattern need no new set-up. */
      assemble(3);
      failed = navatala_gpu_copy_h2d(on_values, values, sizeof values, NULL) ||
               navatala_gpu_copy_h2d(on_b, b, sizeof b, NULL) ||
               navatala_gpu_amg_update(amg, a, NULL);
    }
    NavatalaSolveReport report = NAVATALA_SOLVE_REPORT_INIT;
    failed = failed || navatala_gpu_csr_solve(a, on_b, NULL, on_x, 1, &options, NULL, &report) ||
             navatala_gpu_copy_d2h(on_x, x, sizeof x, NULL);
    /* A solve that does not converge is no error, so ask its report. */
    int is_right = report.status == NAVATALA_SOLVE_CONVERGED;
    for (int row = 0; row < ROWS; ++row) is_right &= x[row] > 0.99F && x[row] < 1.01F;
    printf("[%s] %s\n", is_right ? "ok" : "FAILED", report.message);
    all_right &= is_right;
  }
  if (failed) printf("[FAILED] %s\n", navatala_get_last_error());

  navatala_gpu_destroy_amg(amg);
  navatala_gpu_destroy_csr(a);
  NavatalaGpuBuffer* buffers[] = {on_offsets, on_columns, on_values, on_b, on_x};
  for (int i = 0; i < 5; ++i) navatala_gpu_destroy_buffer(buffers[i]);
  navatala_gpu_destroy_context(context);
  return failed || !all_right;
}
