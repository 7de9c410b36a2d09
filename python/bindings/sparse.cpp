#include "csr_operands.hpp"
#include "ops/distributed/products.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using py::handle;

// Runs `make`. Its matrix goes back to the host if all of `sources` were copied from there.
template <typename Make>
py::tuple make_matrix(Call& call, std::initializer_list<const Operand*> sources, Make make) {
  rt::Csr matrix{};
  call.run([&](rt::Queue& on) {
    matrix = make(on);
    if (std::ranges::all_of(sources, [](const Operand* source) { return !!source->original; })) {
      matrix = rt::copy_to((*sources.begin())->original->device(), matrix, &on);
    }
  });
  return parts_of(matrix);
}

// If only some arrays were shared, their owner could reorder those and leave the others behind.
void share_all_or_none(rt::Queue& queue, rt::Csr& matrix, const rt::Csr& given) {
  constexpr std::array parts{&rt::Csr::offsets, &rt::Csr::columns, &rt::Csr::values};
  const auto is_shared = [&](auto part) { return (matrix.*part).buffer == (given.*part).buffer; };
  if (std::ranges::all_of(parts, is_shared)) return;
  for (const auto part : parts) {
    if (is_shared(part)) matrix.*part = rt::copy_to(queue.device(), matrix.*part, &queue);
  }
}

py::tuple checked_csr(const py::tuple& parts) {
  Call call(py::none(), py::none(), Py_False);
  const CsrOperands matrix(call, parts);
  return make_matrix(call, {&matrix.values()}, [&](rt::Queue& on) {
    rt::Csr checked = matrix.checked(on);
    share_all_or_none(on, checked, matrix.given());
    return checked;
  });
}

// With 32-bit indices. With no device, on its own.
py::tuple copy_csr(const py::tuple& parts, rt::Device* device, handle queue) {
  const auto preferred = queue_from(queue);
  Call call(py::none(), py::none(), Py_False);
  const CsrOperands matrix(call, parts);
  return make_matrix(call, {&matrix.values()}, [&](rt::Queue& on) {
    return rt::copy_to(device != nullptr ? *device : on.device(),
                       rt::narrowed(on, matrix.checked(on)), preferred.get());
  });
}

// The result stays where it is made.
py::tuple csr_from_coo(handle row_indices, handle col_indices, handle values, std::int64_t rows,
                       std::int64_t cols, handle queue) {
  Call call(py::none(), queue, Py_False);
  const Operand& down = call.add("row_indices", row_indices, Role::input);
  const Operand& across = call.add("col_indices", col_indices, Role::input);
  const Operand& entries = call.add("values", values, Role::input);
  rt::Csr matrix{};
  call.run([&](rt::Queue& on) {
    matrix = rt::csr_from_coo(on, down.array, across.array, entries.array, rows, cols);
  });
  return parts_of(matrix);
}

py::tuple transpose(const py::tuple& parts) {
  Call call(py::none(), py::none(), Py_False);
  const CsrOperands matrix(call, parts);
  return make_matrix(call, {&matrix.values()},
                     [&](rt::Queue& on) { return rt::transpose(on, matrix.checked(on)); });
}

py::tuple add(const py::tuple& a, const py::tuple& b, handle alpha, handle beta, handle backend,
              handle queue, handle sync) {
  const double first = real_number(alpha, "alpha");
  const double second = real_number(beta, "beta");
  Call call(backend, queue, sync);
  const CsrOperands left(call, a, "a");
  const CsrOperands right(call, b, "b");
  return make_matrix(call, {&left.values(), &right.values()}, [&](rt::Queue& on) {
    return rt::add(on, left.checked(on), right.checked(on), first, second);
  });
}

py::tuple spgemm(const py::tuple& a, const py::tuple& b, handle alpha, handle backend, handle queue,
                 handle sync) {
  const double factor = real_number(alpha, "alpha");
  Call call(backend, queue, sync);
  const CsrOperands left(call, a, "a");
  const CsrOperands right(call, b, "b");
  return make_matrix(call, {&left.values(), &right.values()}, [&](rt::Queue& on) {
    rt::Csr product = rt::spgemm(on, left.checked(on), right.checked(on));
    if (factor != 1) rt::scal(on, product.values, factor);
    return product;
  });
}

py::object multiply(const py::tuple& parts, handle x, handle y, handle alpha, handle beta,
                    handle backend, handle queue, handle sync) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  Call call(backend, queue, sync);
  const CsrOperands matrix(call, parts);
  const Operand& from = call.add("x", x, Role::input);
  const Operand& to =
      call.add_output("y", y, from, matrix.product_layout(from.array).extents(), kept);
  call.run([&](rt::Queue& on) {
    rt::whole_multiply(on, matrix.checked(on), from.array, to.array, factor, kept);
  });
  return Call::result(to);
}

py::object diagonal(const py::tuple& parts) {
  Call call(py::none(), py::none(), Py_False);
  const CsrOperands matrix(call, parts);
  const rt::Csr given = matrix.given();
  const Operand& out = call.add_new("out", matrix.values(), {{std::min(given.rows, given.cols)}});
  call.run([&](rt::Queue& on) { rt::diagonal(on, matrix.checked(on), out.array); });
  return Call::result(out);
}

py::object solve_triangular(const py::tuple& parts, handle b, handle x, handle is_lower,
                            handle has_unit_diagonal, handle backend, handle queue, handle sync) {
  const rt::TriangularForm form{flag(is_lower, "lower"), flag(has_unit_diagonal, "unit_diagonal")};
  Call call(backend, queue, sync);
  const CsrOperands matrix(call, parts);
  const Operand& from = call.add("b", b, Role::input);
  const Operand& to = call.add_output("x", x, from, from.array.extents());
  call.run([&](rt::Queue& on) {
    rt::solve_triangular(on, matrix.checked(on), from.array, to.array, form);
  });
  return Call::result(to);
}

}  // namespace

void bind_sparse(py::module_& module) {
  const py::class_<rt::Pattern, std::shared_ptr<rt::Pattern>> pattern(module, "Pattern");
  module.def("checked_csr", checked_csr);
  module.def("copy_csr", copy_csr);
  module.def("csr_from_coo", csr_from_coo);
  module.def("csr_transpose", transpose);
  module.def("csr_add", add);
  module.def("csr_product", spgemm);
  module.def("csr_multiply", multiply);
  module.def("csr_diagonal", diagonal);
  module.def("csr_solve_triangular", solve_triangular);
}

}  // namespace navatala::python
