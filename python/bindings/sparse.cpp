#include "ops/sparse.hpp"

#include "call.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using py::handle;

// The three arrays of a matrix, as operands of one call.
class CsrOperands {
 public:
  CsrOperands(Call& call, handle offsets, handle columns, handle values, handle rows, handle cols,
              handle nnz)
      : offsets_(call.add("row_offsets", offsets, Role::input)),
        columns_(call.add("col_indices", columns, Role::input)),
        values_(call.add("values", values, Role::input)),
        rows_(whole_number(rows, "rows")),
        cols_(whole_number(cols, "cols")),
        nnz_(whole_number(nnz, "nnz")) {}

  [[nodiscard]] rt::Csr matrix() const {
    return {offsets_.array, columns_.array, values_.array, rows_, cols_, nnz_};
  }

  // By the offsets, since `rows` has not been checked yet.
  [[nodiscard]] std::array<std::int64_t, 1> product_shape() const {
    return {std::max<std::int64_t>(offsets_.array.size() - 1, 0)};
  }

 private:
  const Operand& offsets_;
  const Operand& columns_;
  const Operand& values_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t nnz_;
};

// If only some arrays were shared, their owner could reorder those and leave the others behind.
void share_all_or_none(rt::Queue& queue, rt::Csr& matrix, const rt::Csr& given) {
  constexpr std::array parts{&rt::Csr::offsets, &rt::Csr::columns, &rt::Csr::values};
  const auto is_shared = [&](auto part) { return (matrix.*part).buffer == (given.*part).buffer; };
  if (std::ranges::all_of(parts, is_shared)) return;
  for (const auto part : parts) {
    if (is_shared(part)) matrix.*part = rt::copy_to(queue.device(), matrix.*part, &queue);
  }
}

// With `narrow` the caller makes its own copy of the result.
py::tuple checked_csr(handle offsets, handle columns, handle values, handle rows, handle cols,
                      handle nnz, bool narrow) {
  Call call(py::none(), py::none(), Py_False);
  const CsrOperands given(call, offsets, columns, values, rows, cols, nnz);
  rt::Csr matrix{};
  call.run([&](rt::Queue& on) {
    matrix = rt::checked_csr(on, given.matrix());
    if (narrow) {
      matrix.offsets = rt::narrowed_indices(on, matrix.offsets);
      matrix.columns = rt::narrowed_indices(on, matrix.columns);
    } else {
      share_all_or_none(on, matrix, given.matrix());
    }
  });
  return py::make_tuple(ArrayHandle{matrix.offsets}, ArrayHandle{matrix.columns},
                        ArrayHandle{matrix.values});
}

// `is_checked` is for the arrays of a CSRMatrix, which came from checked_csr().
py::object csr_spmv(handle offsets, handle columns, handle values, handle x, handle y, handle rows,
                    handle cols, handle nnz, handle backend, handle queue, handle sync,
                    bool is_checked) {
  Call call(backend, queue, sync);
  const CsrOperands given(call, offsets, columns, values, rows, cols, nnz);
  const Operand& from = call.add("x", x, Role::input);
  const Operand& to =
      y.is_none() ? call.add_new("y", from, given.product_shape()) : call.add("y", y, Role::output);
  call.run([&](rt::Queue& on) {
    const rt::Csr matrix = given.matrix();
    rt::spmv(on, is_checked ? matrix : rt::checked_csr(on, matrix), from.array, to.array);
  });
  return Call::result(to);
}

}  // namespace

void bind_sparse(py::module_& module) {
  module.def("checked_csr", checked_csr);
  module.def("csr_spmv", csr_spmv);
}

}  // namespace navatala::python
