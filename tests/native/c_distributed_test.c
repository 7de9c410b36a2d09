/* The C ABI over MPI. tests/mpi/test_on_ranks.py builds it with mpicc, and runs it on ranks. */
#include <mpi.h>
#include <navatala/navatala_distributed.h>

#include "c_fixture.h"

enum { ROWS = 200 };

static NavatalaGpuCommunicator* communicator;
static int rank, size;

/* What the message of a failure on the last rank starts with. */
static const char* from_last(const char* words) {
  static char text[200];
  (void)snprintf(text, sizeof text, "rank %d: %s", size - 1, words);
  return text;
}

static void test_all_reduce(void) {
  Buffer* values = UPLOAD(double, rank, -rank);
  OK(navatala_gpu_all_reduce(communicator, values, 2, F64, NAVATALA_REDUCTION_MAX, NULL));
  HOLDS(values, double, size - 1, 0);
  values = UPLOAD(float, 1.5F);
  OK(navatala_gpu_all_reduce(communicator, values, 1, F32, NAVATALA_REDUCTION_SUM, NULL));
  HOLDS(values, float, 1.5F * (float)size);
  REFUSED(navatala_gpu_all_reduce(communicator, rank == size - 1 ? NULL : values, 1, F32,
                                  NAVATALA_REDUCTION_SUM, NULL),
          from_last("values is NULL"));
  REFUSED(navatala_gpu_all_reduce(NULL, values, 1, F32, NAVATALA_REDUCTION_SUM, NULL),
          "communicator is NULL");
}

/* Each rank sends its number to the next in a ring. */
static void test_exchange(void) {
  const int ranks[] = {0, 1, 2};
  size_t sends[3] = {0}, receives[3] = {0};
  const int before = (rank + size - 1) % size;
  sends[(rank + 1) % size] = receives[before] = 2;
  Buffer* sent = UPLOAD(int64_t, rank, 7);
  Buffer* received = UPLOAD(int64_t, -1, -1);
  OK(navatala_gpu_neighbour_exchange(communicator, sent, received, I64, (size_t)size, ranks, sends,
                                     receives, NULL));
  HOLDS(received, int64_t, before, 7);
  receives[before] -= rank == size - 1;
  REFUSED(navatala_gpu_neighbour_exchange(communicator, sent, received, I64, (size_t)size, ranks,
                                          sends, receives, NULL),
          from_last("receive_counts is not"));
}

/* Of the second difference. With several ranks, rank 0 has no rows. */
static void test_solve(void) {
  const int holders = size > 1 ? size - 1 : 1;
  const int64_t count = size > 1 && rank == 0 ? 0 : ROWS, total = (int64_t)holders * ROWS;
  const int64_t first = rank > 0 ? (int64_t)(rank - 1) * ROWS : 0;
  int64_t offsets[ROWS + 1] = {0}, columns[3 * ROWS] = {0}, nnz = 0;
  double values[3 * ROWS] = {0}, ones[ROWS] = {0}, x[ROWS];
  for (int64_t row = 0; row < count; offsets[++row] = nnz) {
    ones[row] = 1;
    for (int64_t column = first + row - 1; column <= first + row + 1; ++column) {
      if (column < 0 || column >= total) continue;
      columns[nnz] = column;
      values[nnz++] = column == first + row ? 2 : -1;
    }
  }
  NavatalaGpuCsr* a = NULL;
  const size_t rows = (size_t)count;
  OK(navatala_gpu_create_distributed_csr(
      communicator, upload(offsets, sizeof offsets), upload(columns, sizeof columns),
      upload(values, sizeof values), rows, (size_t)nnz, F64, I64, NULL, &a));
  NavatalaCsrInfo info;
  OK(navatala_gpu_csr_get_info(a, &info));
  CHECK(info.rows == rows && info.cols == (size_t)total && info.nnz == (size_t)nnz);

  NavatalaGpuAmg* amg = NULL;
  OK(navatala_gpu_create_amg(a, NULL, 0, NULL, NULL, &amg));
  OK(navatala_gpu_amg_update(amg, a, NULL));
  NavatalaSolveOptions options = NAVATALA_SOLVE_OPTIONS_INIT;
  NavatalaSolveReport report = NAVATALA_SOLVE_REPORT_INIT;
  options.amg = amg;
  Buffer* b = upload(ones, sizeof ones);
  Buffer* solution = upload(ones, sizeof ones);
  OK(navatala_gpu_csr_solve(a, b, NULL, solution, 1, &options, NULL, &report));
  CHECK(report.status == NAVATALA_SOLVE_CONVERGED && report.iterations < 25);
  OK(navatala_gpu_copy_d2h(solution, x, sizeof x, NULL));
  for (int64_t row = 0; row < count; ++row) {
    const double place = (double)(first + row + 1);
    CHECK(fabs(x[row] / (place * ((double)total + 1 - place) / 2) - 1) < 1e-6);
  }
  OK(navatala_gpu_csr_multiply(a, solution, b, 1, 2, -1, NULL));
  OK(navatala_gpu_copy_d2h(b, x, sizeof x, NULL));
  for (int64_t row = 0; row < count; ++row) CHECK(fabs(x[row] - 1) < 1e-6);

  if (size > 1) {
    NavatalaGpuCsr* other = NULL;
    REFUSED(navatala_gpu_csr_solve(a, rank == size - 1 ? NULL : b, NULL, solution, 1, NULL, NULL,
                                   &report),
            from_last("b is NULL"));
    FAILS(navatala_gpu_csr_transpose(a, NULL, &other), NAVATALA_NOT_IMPLEMENTED, "is distributed");
    columns[0] = rank == size - 1 ? INT64_C(1) << 40 : columns[0];
    REFUSED(navatala_gpu_create_distributed_csr(
                communicator, upload(offsets, sizeof offsets), upload(columns, sizeof columns),
                upload(values, sizeof values), rows, (size_t)nnz, F64, I64, NULL, &other),
            from_last("col_indices[0] is 1099511627776"));
    CHECK(other == NULL);
  }
  navatala_gpu_destroy_csr(a);
  navatala_gpu_destroy_amg(amg);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const NavatalaMpi mpi = NAVATALA_MPI_INIT(MPI_COMM_WORLD);
  OK(navatala_gpu_create_communicator(&mpi, &communicator));
  OK(navatala_gpu_create_rank_context(communicator, NAVATALA_BACKEND_AUTO_FFI, &context));
  test_all_reduce();
  test_exchange();
  test_solve();
  MPI_Finalize();
  FAILS(navatala_gpu_all_reduce(communicator, made[0], 1, F64, NAVATALA_REDUCTION_SUM, NULL),
        NAVATALA_RUNTIME_ERROR, "MPI has been finalized");
  navatala_gpu_destroy_communicator(communicator);
  while (made_count > 0) navatala_gpu_destroy_buffer(made[--made_count]);
  navatala_gpu_destroy_context(context);
  return failed_checks != 0;
}
