#include "call.hpp"
#include "ops/blas.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::python {
namespace {

using py::handle;

py::object axpy(handle x, handle y, handle alpha, handle backend, handle queue, handle sync) {
  const double factor = real_number(alpha, "alpha");
  Call call(backend, queue, sync);
  const Operand& from = call.add("x", x, Role::input);
  const Operand& to = call.add("y", y, Role::input_output);
  call.run([&](rt::Queue& on) { rt::axpy(on, from.array, to.array, factor); });
  return Call::result(to);
}

py::object scal(handle x, handle alpha, handle backend, handle queue, handle sync) {
  const double factor = real_number(alpha, "alpha");
  Call call(backend, queue, sync);
  const Operand& scaled = call.add("x", x, Role::input_output);
  call.run([&](rt::Queue& on) { rt::scal(on, scaled.array, factor); });
  return Call::result(scaled);
}

py::object dot(handle x, handle y, handle result, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& left = call.add("x", x, Role::input);
  const Operand& right = call.add("y", y, Role::input);
  const Operand& out = call.add_output("result", result, left, {});
  call.run([&](rt::Queue& on) { rt::dot(on, left.array, right.array, out.array); });
  return Call::result(out);
}

// For an operation that makes one number of a vector.
template <auto operation, bool is_index = false>
py::object measure(handle x, handle result, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& from = call.add("x", x, Role::input);
  const rt::DType dtype = is_index ? rt::DType::int64 : from.array.dtype;
  const Operand& out = call.add_output("result", result, from, {}, 0, dtype);
  call.run([&](rt::Queue& on) { operation(on, from.array, out.array); });
  return Call::result(out);
}

py::object gemv(handle a, handle x, handle y, handle alpha, handle beta, handle backend,
                handle queue, handle sync) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  Call call(backend, queue, sync);
  const Operand& left = call.add("a", a, Role::input);
  const Operand& right = call.add("x", x, Role::input);
  rt::check_rank(left.array, "a", 2);
  const Operand& out = call.add_output("y", y, right, left.array.extents().first(1), kept);
  call.run([&](rt::Queue& on) { rt::gemv(on, left.array, right.array, out.array, factor, kept); });
  return Call::result(out);
}

py::object ger(handle x, handle y, handle a, handle alpha, handle backend, handle queue,
               handle sync) {
  const double factor = real_number(alpha, "alpha");
  const double kept = a.is_none() ? 0 : 1;
  Call call(backend, queue, sync);
  const Operand& left = call.add("x", x, Role::input);
  const Operand& right = call.add("y", y, Role::input);
  rt::check_rank(left.array, "x", 1);
  rt::check_rank(right.array, "y", 1);
  const Operand& out =
      call.add_output("a", a, left, {{left.array.size(), right.array.size()}}, kept);
  call.run([&](rt::Queue& on) { rt::ger(on, left.array, right.array, out.array, factor, kept); });
  return Call::result(out);
}

rt::GemmImpl impl_named(handle impl) { return rt::parse_gemm_impl(text(impl, "impl"), "impl"); }

py::object gemm(handle a, handle b, handle c, handle alpha, handle beta, handle backend,
                handle queue, handle sync, handle impl) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  const rt::GemmImpl chosen = impl_named(impl);
  Call call(backend, queue, sync);
  const Operand& left = call.add("a", a, Role::input);
  const Operand& right = call.add("b", b, Role::input);
  const rt::Array product = rt::product_layout(left.array, right.array);
  const Operand& out = call.add_output("c", c, left, product.extents(), kept, product.dtype);
  call.run([&](rt::Queue& on) {
    rt::gemm(on, left.array, right.array, out.array, factor, kept, chosen);
  });
  return Call::result(out);
}

py::object syrk(handle a, handle c, handle alpha, handle beta, handle backend, handle queue,
                handle sync, handle triangle, handle impl) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  const auto part = one_of<rt::Triangle>(triangle, "triangle", {"both", "lower", "upper"});
  const rt::GemmImpl chosen = impl_named(impl);
  Call call(backend, queue, sync);
  const Operand& from = call.add("a", a, Role::input);
  rt::check_rank(from.array, "a", 2);
  const std::int64_t n = from.array.shape[0];
  Operand& out = call.add_output("c", c, from, {{n, n}}, kept);
  const bool is_new = c.is_none();
  if (part != rt::Triangle::both && !is_new) out.role = Role::input_output;
  call.run([&](rt::Queue& on) {
    if (part != rt::Triangle::both && is_new) {
      rt::check_real(from.array, "a");
      rt::clear(on, out.array);
    }
    rt::syrk(on, from.array, out.array, factor, kept, part, chosen);
  });
  return Call::result(out);
}

py::object trsm(handle a, handle b, handle x, handle alpha, handle backend, handle queue,
                handle sync, handle is_lower, handle has_unit_diagonal, handle side, handle impl) {
  const double factor = real_number(alpha, "alpha");
  const rt::TriangularForm form{flag(is_lower, "lower"), flag(has_unit_diagonal, "unit_diagonal")};
  const auto from_side = one_of<rt::Side>(side, "side", {"left", "right"});
  const rt::GemmImpl chosen = impl_named(impl);
  Call call(backend, queue, sync);
  const Operand& triangle = call.add("a", a, Role::input);
  const Operand& known = call.add("b", b, Role::input);
  const Operand& out = call.add_output("x", x, known, known.array.extents());
  call.run([&](rt::Queue& on) {
    rt::trsm(on, triangle.array, known.array, out.array, factor, form, from_side, chosen);
  });
  return Call::result(out);
}

std::optional<std::string> last_gemm_impl() {
  if (rt::last_gemm_impl() == rt::GemmImpl::automatic) return std::nullopt;
  if (rt::last_gemm_impl() == rt::GemmImpl::native) return "native";
  return rt::last_gemm_impl() == rt::GemmImpl::vendor ? "vendor" : "portable";
}

std::pair<std::optional<std::string>, std::string> gemm_library(rt::Device& device) {
  const rt::GemmLibrarySearch& search = rt::find_gemm_library(device);
  if (search.library == nullptr) return {std::nullopt, search.problem};
  return {search.library->name(), ""};
}

}  // namespace

void bind_linalg(py::module_& module) {
  module.def("axpy", axpy);
  module.def("dot", dot);
  module.def("scal", scal);
  module.def("nrm2", measure<rt::nrm2>);
  module.def("asum", measure<rt::asum>);
  module.def("iamax", measure<rt::iamax, true>);
  module.def("gemv", gemv);
  module.def("ger", ger);
  module.def("gemm", gemm);
  module.def("syrk", syrk);
  module.def("trsm", trsm);
  module.def("last_gemm_impl", last_gemm_impl);
  module.def("gemm_library", gemm_library, py::call_guard<Unlocked>());
}

}  // namespace navatala::python
