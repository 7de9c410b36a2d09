// A matrix crosses as (row_offsets, col_indices, values, rows, cols, nnz, pattern). The pattern is
// None if its indices have not been checked. One rank's rows have their spread after that.
#pragma once

#include "call.hpp"
#include "ops/distributed/matrix.hpp"
#include "ops/sparse/pattern.hpp"

namespace navatala::python {

// The three arrays of a matrix, as operands of one call.
class CsrOperands {
 public:
  // An error gives the matrix's `name`, or without one, that of the array.
  CsrOperands(Call& call, const py::tuple& parts, const char* name = nullptr)
      : offsets_(call.add(name != nullptr ? name : "row_offsets", parts[0], Role::input)),
        columns_(call.add(name != nullptr ? name : "col_indices", parts[1], Role::input)),
        values_(call.add(name != nullptr ? name : "values", parts[2], Role::input)),
        rows_(whole_number(parts[3], "rows")),
        cols_(whole_number(parts[4], "cols")),
        nnz_(whole_number(parts[5], "nnz")),
        pattern_(parts[6].cast<std::shared_ptr<rt::Pattern>>()),
        spread_(parts.size() > 7 ? parts[7].cast<std::shared_ptr<rt::Spread>>() : nullptr) {}

  [[nodiscard]] rt::Csr given() const {
    return {offsets_.array, columns_.array, values_.array, rows_, cols_, nnz_, pattern_, spread_};
  }
  [[nodiscard]] rt::Csr checked(rt::Queue& queue) const {
    return pattern_ ? given() : rt::checked_csr(queue, given());
  }
  [[nodiscard]] const Operand& values() const { return values_; }

  // By the offsets, since `rows` may not have been checked yet.
  [[nodiscard]] rt::Array product_layout(const rt::Array& x) const {
    rt::Array layout = x;
    layout.shape[0] = std::max<std::int64_t>(offsets_.array.size() - 1, 0);
    return layout;
  }

 private:
  const Operand& offsets_;
  const Operand& columns_;
  const Operand& values_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t nnz_;
  std::shared_ptr<rt::Pattern> pattern_;
  std::shared_ptr<rt::Spread> spread_;
};

inline py::tuple parts_of(const rt::Csr& matrix) {
  py::tuple parts = py::make_tuple(ArrayHandle{matrix.offsets}, ArrayHandle{matrix.columns},
                                   ArrayHandle{matrix.values}, matrix.rows, matrix.cols, matrix.nnz,
                                   matrix.pattern);
  if (!matrix.spread) return parts;
  return parts + py::make_tuple(std::const_pointer_cast<rt::Spread>(matrix.spread));
}

}  // namespace navatala::python
