#include "call.hpp"
#include "ops/blas.hpp"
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

Operand& add_result(Call& call, handle result, const Operand& x) {
  return result.is_none() ? call.add_new("result", x, {})
                          : call.add("result", result, Role::output);
}

py::object dot(handle x, handle y, handle result, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& left = call.add("x", x, Role::input);
  const Operand& right = call.add("y", y, Role::input);
  const Operand& out = add_result(call, result, left);
  call.run([&](rt::Queue& on) { rt::dot(on, left.array, right.array, out.array); });
  return Call::result(out);
}

py::object nrm2(handle x, handle result, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& from = call.add("x", x, Role::input);
  const Operand& out = add_result(call, result, from);
  call.run([&](rt::Queue& on) { rt::nrm2(on, from.array, out.array); });
  return Call::result(out);
}

py::object gemm(handle a, handle b, handle c, handle alpha, handle beta, handle backend,
                handle queue, handle sync, handle impl) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  const rt::GemmImpl chosen = rt::parse_gemm_impl(text(impl, "impl"), "impl");
  if (c.is_none() && kept != 0) {
    rt::fail(rt::Fault::invalid_argument, "beta must be 0 when there is no c, got ", kept);
  }
  Call call(backend, queue, sync);
  const Operand& left = call.add("a", a, Role::input);
  const Operand& right = call.add("b", b, Role::input);
  const Operand& out = c.is_none()
                           ? call.add_new("c", left, rt::product_shape(left.array, right.array))
                           : call.add("c", c, kept == 0 ? Role::output : Role::input_output);
  call.run([&](rt::Queue& on) {
    rt::gemm(on, left.array, right.array, out.array, factor, kept, chosen);
  });
  return Call::result(out);
}

std::optional<std::string> last_gemm_impl() {
  if (rt::last_gemm_impl() == rt::GemmImpl::automatic) return std::nullopt;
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
  module.def("nrm2", nrm2);
  module.def("gemm", gemm);
  module.def("last_gemm_impl", last_gemm_impl);
  module.def("gemm_library", gemm_library, py::call_guard<Unlocked>());
}

}  // namespace navatala::python
