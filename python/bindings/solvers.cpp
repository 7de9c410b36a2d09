#include "csr_operands.hpp"
#include "dlpack.hpp"
#include "ops/amg.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using py::handle;
using namespace py::literals;

template <typename Enum, std::size_t count>
const char* name_of(Enum value, const std::array<const char*, count>& names) {
  return names[static_cast<std::size_t>(value)];
}

std::optional<std::int64_t> whole_number_if_any(handle value, const char* name) {
  return value.is_none() ? std::nullopt : std::optional(whole_number(value, name));
}

rt::Array as_real(rt::Queue& queue, const rt::Array& array, const char* name, rt::DType dtype) {
  rt::check_operand(queue, array, name, array.rank);
  rt::check_real(array, name);
  return rt::converted(queue, array, dtype);
}

// Python gets a copy, which it may keep or change. The caller holds the GIL.
py::object tensor_of(rt::Queue& queue, const rt::Array& array) {
  return interop().wrap_tensor(ArrayHandle{rt::row_major_copy(queue, array)});
}

// A function from a Tensor to any array of that shape.
class PythonOperator final : public rt::Operator {
 public:
  PythonOperator(handle function, const char* result_name)
      : function_(function), name_(result_name) {}

  void apply(rt::Queue& queue, const rt::Array& x, const rt::Array& y) override {
    const py::gil_scoped_acquire lock;
    rt::Array result = array_from(function_(tensor_of(queue, x)), name_, &queue);
    rt::check_shape(result, name_, y.extents(), "the vector");
    if (&result.device() != &queue.device()) result = rt::copy_to(queue.device(), result, &queue);
    rt::assign(queue, y, as_real(queue, result, name_, y.dtype));
    // The function may write to the same array when it is next called.
    const py::gil_scoped_release unlock;
    queue.sync();
  }
  [[nodiscard]] bool can_be_recorded() const override { return false; }
  [[nodiscard]] bool varies() const override { return true; }

 private:
  handle function_;
  const char* name_;
};

rt::SolveOptions solve_options(const py::dict& given) {
  rt::SolveOptions options{
      .method = one_of<rt::Method>(given["method"], "method", rt::method_names),
      .rtol = real_number(given["rtol"], "rtol"),
      .atol = real_number(given["atol"], "atol"),
      .maxiter = whole_number_if_any(given["maxiter"], "maxiter"),
      .restart = whole_number(given["restart"], "restart"),
      .shadows = whole_number(given["s"], "s")};
  if (const handle callback = given["on_progress"]; !callback.is_none()) {
    options.on_progress = [callback](std::int64_t iteration, double residual) {
      const py::gil_scoped_acquire lock;
      callback(iteration, residual);
    };
  }
  return options;
}

py::dict described(const rt::SolveReport& report) {
  return py::dict("status"_a = name_of(report.status, rt::status_names),
                  "message"_a = report.message, "iterations"_a = report.iterations,
                  "residual"_a = report.residual, "history"_a = report.history,
                  "method"_a = name_of(report.method, rt::method_names),
                  "precond"_a = name_of(report.preconditioner, rt::preconditioner_names));
}

// `matrix` is a matrix's parts or a function, and `precond` a name, an Amg or a function.
py::tuple solve(handle matrix, handle precond, handle b, handle x0, const std::string& dtype_name,
                handle device, const py::dict& given) {
  rt::SolveOptions options = solve_options(given);
  PythonOperator product(matrix, "the result of A");
  PythonOperator inverse(precond, "the result of the preconditioner");
  if (py::isinstance<rt::Amg>(precond)) {
    options.preconditioner = precond.cast<const rt::Amg*>();
  } else if (py::isinstance<py::str>(precond)) {
    const auto kinds =
        std::span(rt::preconditioner_names).first(rt::preconditioner_names.size() - 1);
    options.preconditioner = one_of<rt::Preconditioner>(precond, "precond", kinds);
  } else {
    options.preconditioner = &inverse;
  }
  const rt::DType dtype = dtype_named(dtype_name);
  Call call(device, py::none(), Py_False);
  std::optional<CsrOperands> parts;
  if (py::isinstance<py::tuple>(matrix)) parts.emplace(call, matrix.cast<py::tuple>(), "A");
  const Operand& right = call.add("b", b, Role::input);
  const Operand* guess = x0.is_none() ? nullptr : &call.add("x0", x0, Role::input);
  const Operand& x = call.add_new("x", right, right.array.extents(), dtype);
  const handle on_iterate = given["on_iterate"];
  const bool shows_iterates = !on_iterate.is_none();
  std::vector<rt::SolveReport> reports;
  call.run([&](rt::Queue& on) {
    if (shows_iterates) {
      options.on_iterate = [&](const rt::Array& iterate) {
        const py::gil_scoped_acquire lock;
        on_iterate(tensor_of(on, iterate));
      };
    }
    const rt::Array wanted = as_real(on, right.array, "b", dtype);
    const rt::Array start = guess != nullptr ? as_real(on, guess->array, "x0", dtype) : rt::Array{};
    const rt::Array* from = guess != nullptr ? &start : nullptr;
    if (parts) {
      rt::Csr csr = parts->checked(on);
      csr.values = as_real(on, csr.values, "A", dtype);
      reports = rt::solve(on, csr, wanted, from, x.array, options);
    } else {
      reports = rt::solve(on, product, wanted, from, x.array, options);
    }
  });
  py::list descriptions;
  for (const rt::SolveReport& report : reports) descriptions.append(described(report));
  return py::make_tuple(Call::result(x), descriptions);
}

std::unique_ptr<rt::Amg> make_amg(const py::tuple& parts, handle near_nullspace, handle device,
                                  const py::dict& given) {
  const handle strength = given["strength"];
  const rt::AmgOptions options{
      one_of<rt::Coarsening>(given["coarsening"], "coarsening", rt::coarsening_names),
      one_of<rt::Smoothing>(given["smoother"], "smoother", rt::smoothing_names),
      one_of<rt::Cycling>(given["cycle"], "cycle", rt::cycling_names),
      whole_number_if_any(given["sweeps"], "sweeps"),
      strength.is_none() ? std::nullopt : std::optional(real_number(strength, "strength")),
      whole_number(given["aggressive_levels"], "aggressive_levels"),
      flag(given["mixed_precision"], "mixed_precision")};
  const char* name = "near_nullspace";
  Call call(device, py::none(), Py_False);
  const CsrOperands matrix(call, parts, "A");
  const Operand* vectors =
      near_nullspace.is_none() ? nullptr : &call.add(name, near_nullspace, Role::input);
  std::unique_ptr<rt::Amg> amg;
  call.run([&](rt::Queue& on) {
    const rt::Csr csr = matrix.checked(on);
    const rt::Array modes =
        vectors != nullptr ? as_real(on, vectors->array, name, csr.values.dtype) : rt::Array{};
    amg = std::make_unique<rt::Amg>(on, csr, options, vectors != nullptr ? &modes : nullptr);
  });
  return amg;
}

void update(rt::Amg& amg, const py::tuple& parts, handle device) {
  Call call(device, py::none(), Py_False);
  const CsrOperands matrix(call, parts, "A");
  call.run([&](rt::Queue& on) { amg.update(on, matrix.checked(on)); });
}

py::object apply(const rt::Amg& amg, handle b, handle device) {
  Call call(device, py::none(), Py_False);
  const Operand& from = call.add("b", b, Role::input);
  const Operand& to = call.add_new("x", from, from.array.extents());
  call.run([&](rt::Queue& on) { amg.apply(on, from.array, to.array); });
  return Call::result(to);
}

py::dict summary(const rt::Amg& amg) {
  const rt::AmgSummary now = amg.summary();
  py::list levels;
  py::list holders;
  for (const auto& level : now.levels) {
    levels.append(py::make_tuple(level.rows, level.nnz));
    holders.append(level.holders);
  }
  return py::dict("coarsening"_a = name_of(now.options.coarsening, rt::coarsening_names),
                  "smoother"_a = name_of(now.options.smoother, rt::smoothing_names),
                  "cycle"_a = name_of(now.options.cycle, rt::cycling_names),
                  "sweeps"_a = now.options.sweeps, "dtype"_a = rt::info_of(now.dtype).name,
                  "levels"_a = levels, "holders"_a = holders, "own_rows"_a = amg.rows(),
                  "solves_last_level"_a = now.solves_last_level);
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<rt::Amg>(module, "Amg")
      .def(py::init(&make_amg))
      .def("update", update)
      .def("apply", apply)
      .def("summary", summary);
  module.def("solve", solve);
}

}  // namespace navatala::python
