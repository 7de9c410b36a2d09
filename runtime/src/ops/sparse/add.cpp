#include "kernels/sparse.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A GPU thread would hold up the others if it merged a longer row.
constexpr std::int32_t longest_merged = 1024;

Array joined(Queue& queue, const Array& first, const Array& second) {
  Array both = scratch(queue, {first.size() + second.size()}, first.dtype);
  assign(queue, both.slice(0, 0, first.size()), first);
  assign(queue, both.slice(0, first.size(), second.size()), second);
  return both;
}

Csr add_by_sorting(Queue& queue, const Csr& a, const Csr& b, double alpha, double beta) {
  const Array values = joined(queue, a.values, b.values);
  scal(queue, values.slice(0, 0, a.nnz), alpha);
  scal(queue, values.slice(0, a.nnz, b.nnz), beta);
  return assemble(queue, joined(queue, entry_rows(queue, a), entry_rows(queue, b)),
                  joined(queue, a.columns, b.columns), values, a.rows, a.cols);
}

Csr add_by_merging(Queue& queue, const Csr& a, const Csr& b, double alpha, double beta) {
  const Array counts = new_counts(queue, a.rows);
  kernels::count_sum(queue, in(a.offsets), in(a.columns), in(b.offsets), in(b.columns),
                     out(counts.slice(0, 0, a.rows)));
  Csr sum = allocate_rows(queue, counts, a.cols, a.values.dtype);
  with_real_type(a.values.dtype, [&]<typename T>(T) {
    kernels::fill_sum(queue, static_cast<T>(alpha), in(a.offsets), in(a.columns), in<T>(a.values),
                      static_cast<T>(beta), in(b.offsets), in(b.columns), in<T>(b.values),
                      in(sum.offsets), out(sum.columns), out<T>(sum.values));
  });
  return sum;
}

}  // namespace

Csr add(Queue& queue, const Csr& a, const Csr& b, double alpha, double beta) {
  check_matrices(queue, a, b);
  if (a.rows != b.rows || a.cols != b.cols) {
    fail(Fault::invalid_shape, "b must have shape ", shape_text(a), " to match a, got ",
         shape_text(b));
  }
  refuse_during_capture(queue.device(), "make a matrix");
  const std::int32_t longest = std::max(a.pattern->longest_row, b.pattern->longest_row);
  if (queue.device().traits().is_host || longest <= longest_merged) {
    return add_by_merging(queue, canonical(queue, a), canonical(queue, b), alpha, beta);
  }
  return add_by_sorting(queue, narrowed(queue, a), narrowed(queue, b), alpha, beta);
}

}  // namespace navatala::rt
