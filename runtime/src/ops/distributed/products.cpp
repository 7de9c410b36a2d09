#include "ops/distributed/products.hpp"

#include "ops/amg/smoother.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

Csr ghost_rows(Queue& queue, const Csr& matrix) {
  if (!matrix.spread) return matrix;
  return borrow_rows(queue, matrix.spread->halo, matrix, &matrix.spread->columns)
      .alone(queue, matrix);
}

void whole_multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
                    double beta) {
  if (!matrix.spread) return multiply(queue, matrix, x, y, alpha, beta);
  ranks_of(matrix).together("multiply", [&] {
    refuse_during_capture(queue.device(), "use a distributed matrix");
    check_product(queue, matrix, own_columns(matrix), x, y);
    ranks_of(matrix).check_same({{"the number of columns of x", x.rank == 1 ? -1 : x.shape[1]},
                                 {"the dtype", static_cast<double>(x.dtype)}});
    const Array from = packed(queue, x);
    if (x.rank == 2)
      return multiply(queue, matrix, with_ghosts(queue, matrix, from), y, alpha, beta);
    const auto write = [&](const Array& to) {
      relax(queue, matrix, from, to, {.keep = beta, .gain = -alpha});
    };
    write_packed(queue, y, write, beta != 0);
  });
}

Csr whole_product(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows) {
  if (!a.spread) return spgemm(queue, a, b);
  Borrowing borrowing = borrow_rows(queue, a.spread->halo, b, nullptr);
  Csr product{};
  borrowing.use_after(queue, b,
                      [&](const Csr& right) { product = spgemm(queue, a, right, spare_rows); });
  return spread_over(queue, product, a.spread->rows, borrowing.columns);
}

Csr whole_refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern,
                   std::shared_ptr<Borrowing>& known) {
  if (!a.spread) return refilled(queue, a, b, pattern);
  if (!known) {
    // A column that the product lacks is only in rows that a does not use.
    known = std::make_shared<Borrowing>(
        borrow_rows(queue, a.spread->halo, b, &pattern.spread->columns));
  }
  return with_values(pattern, refilled(queue, a, known->after_copy(queue, b), pattern).values);
}

Csr whole_transpose(Queue& queue, const Csr& matrix) {
  Csr made{};
  const auto transposed = [&](const Csr& rows) {
    made = transpose(queue, rows);
    // Its rows are sorted, and the matrix had no entry twice.
    made.pattern->is_canonical = true;
  };
  if (!matrix.spread) {
    transposed(matrix);
    return made;
  }
  Numbering rows{matrix.spread->rows};
  borrow_columns(queue, matrix, rows).use_after(queue, matrix, transposed);
  // The rows for the ghosts are their owners'.
  made.rows = own_columns(matrix);
  made.nnz = read_back<std::int32_t>(queue, made.offsets.at(0, made.rows))[0];
  made.offsets = made.offsets.slice(0, 0, made.rows + 1);
  for (Array* entries : {&made.columns, &made.values}) *entries = entries->slice(0, 0, made.nnz);
  return spread_over(queue, made, matrix.spread->columns.partition, rows);
}

}  // namespace navatala::rt
