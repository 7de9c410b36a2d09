#include "kernels/sparse.hpp"
#include "ops/checks.hpp"
#include "ops/sparse.hpp"

namespace navatala::rt {
namespace {

// From this mean row length on, a row has enough entries to share among threads.
constexpr std::int64_t long_row = 64;

template <typename T, typename Index>
void launch_spmv(Queue& queue, const Csr& matrix, const Array& x, const Array& y) {
  const auto from = strided<const T>(x);
  const auto to = strided<T>(y);
  const auto run = [&](auto kernel) {
    kernel(queue, static_cast<std::int32_t>(matrix.rows), strided<const Index>(matrix.offsets).span,
           strided<const Index>(matrix.columns).span, strided<const T>(matrix.values).span,
           from.span, from.start, from.steps[0], to.span, to.start, to.steps[0],
           from.steps[0] != 1 || to.steps[0] != 1);
  };
  if (queue.device().traits().is_host) {
    run([](auto&&... arguments) { kernels::spmv_rows(arguments...); });
  } else if (matrix.nnz >= long_row * matrix.rows) {
    run([](auto&&... arguments) { kernels::spmv_segments(arguments...); });
  } else {
    run([](auto&&... arguments) { kernels::spmv_staged(arguments...); });
  }
}

}  // namespace

void spmv(Queue& queue, const Csr& matrix, const Array& x, const Array& y) {
  check_operand(queue, x, "x", 1);
  check_operand(queue, y, "y", 1);
  check_same_dtype(x, "x", matrix.values, "the matrix");
  check_same_dtype(y, "y", matrix.values, "the matrix");
  check_shape(x, "x", {&matrix.cols, 1}, "the columns of the matrix");
  check_shape(y, "y", {&matrix.rows, 1}, "the rows of the matrix");
  check_writable(y, "y");
  check_apart(y, "y", x, "x");
  check_apart(y, "y", matrix.offsets, "row_offsets");
  check_apart(y, "y", matrix.columns, "col_indices");
  check_apart(y, "y", matrix.values, "values");
  with_real_type(x.dtype, [&]<typename T>(T) {
    with_index_type(matrix.columns,
                    [&]<typename Index>(Index) { launch_spmv<T, Index>(queue, matrix, x, y); });
  });
}

}  // namespace navatala::rt
