// Iterative solvers and algebraic multigrid. navatala_ffi.h describes each operation and option.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "navatala/sparse.hpp"

namespace navatala::sparse {

struct amg_options {
  NavatalaCoarsening coarsening = NAVATALA_COARSENING_AUTO;
  NavatalaSmoother smoother = NAVATALA_SMOOTHER_AUTO;
  NavatalaCycle cycle = NAVATALA_CYCLE_AUTO;
  std::int32_t sweeps = -1;
  double strength = -1;
  std::int32_t aggressive_levels = 0;
  bool mixed_precision = true;
};

class amg : public detail::owner<NavatalaGpuAmg, navatala_gpu_destroy_amg> {
 public:
  struct level {
    std::size_t rows;
    std::size_t nnz;
  };

  // `near_nullspace` has n columns, or is null with n = 0.
  static result<amg> create(const csr_matrix& a, const buffer* near_nullspace, std::size_t n,
                            const amg_options& options, const queue& on) {
    NavatalaAmgOptions given = NAVATALA_AMG_OPTIONS_INIT;
    given.coarsening = options.coarsening;
    given.smoother = options.smoother;
    given.cycle = options.cycle;
    given.sweeps = options.sweeps;
    given.strength = options.strength;
    given.aggressive_levels = options.aggressive_levels;
    given.mixed_precision = int{options.mixed_precision};
    NavatalaGpuAmg* made = nullptr;
    const status created =
        detail::call_if({{near_nullspace, a.dtype(), "near_nullspace must have the type of a"}},
                        navatala_gpu_create_amg, a.handle(),
                        near_nullspace != nullptr ? near_nullspace->handle() : nullptr, n, &given,
                        on.handle(), &made);
    if (!created) return created;
    return amg(made, a.dtype());
  }

  static result<amg> create(const csr_matrix& a, const amg_options& options, const queue& on) {
    return create(a, nullptr, 0, options, on);
  }

  status update(const csr_matrix& a, const queue& on) {
    return status(navatala_gpu_amg_update(handle(), a.handle(), on.handle()));
  }

  // x = one cycle on b.
  status apply(const buffer& b, buffer& x, const queue& on) const {
    return detail::call_if({{&b, type_, "b must have the type of the matrix"},
                            {&x, type_, "x must have the type of the matrix"}},
                           navatala_gpu_amg_apply, handle(), b.handle(), x.handle(), on.handle());
  }

  // From the finest.
  [[nodiscard]] std::vector<level> levels() const {
    std::size_t count = 0;
    status(navatala_gpu_amg_get_levels(handle(), nullptr, nullptr, 0, &count)).value();
    std::vector<std::size_t> rows(count);
    std::vector<std::size_t> nnz(count);
    status(navatala_gpu_amg_get_levels(handle(), rows.data(), nnz.data(), count, &count)).value();
    std::vector<level> all(count);
    for (std::size_t depth = 0; depth < count; ++depth) all[depth] = {rows[depth], nnz[depth]};
    return all;
  }

 private:
  amg(NavatalaGpuAmg* handle, data_type type) : owner(handle), type_(type) {}

  data_type type_;
};

// Sets the vector y from x, on the queue of the solve. Both are lent for the call.
using linear_operator = std::function<void(const buffer& x, buffer& y)>;

// A callback stops the solve by throwing. The exception reaches the caller, and x is as it was.
struct solve_options {
  NavatalaSolveMethod method = NAVATALA_METHOD_AUTO;
  NavatalaPreconditioner preconditioner = NAVATALA_PRECONDITIONER_AUTO;
  double rtol = 1e-8;
  double atol = 0;
  std::int64_t maxiter = -1;
  std::int32_t restart = 30;
  std::int32_t s = 4;
  const sparse::amg* amg = nullptr;
  linear_operator precondition{};
  // The way to a history.
  std::function<void(std::int64_t iteration, double residual)> progress{};
};

// Of one column.
struct solve_report {
  NavatalaSolveStatus status;
  std::int64_t iterations;
  double residual;
  NavatalaSolveMethod method;
  NavatalaPreconditioner preconditioner;
  std::string message;

  [[nodiscard]] bool converged() const noexcept { return status == NAVATALA_SOLVE_CONVERGED; }
};

}  // namespace navatala::sparse

namespace navatala::detail {

// Carries the callbacks of one solve into the C ABI, and their exceptions around it.
class solve_call {
 public:
  solve_call(const sparse::solve_options& options, data_type type,
             const sparse::linear_operator* product = nullptr)
      : options_(options), type_(type), product_(product) {}

  // `solve` takes x0, the options and the reports, as C has them.
  template <typename Solve>
  result<std::vector<sparse::solve_report>> run(const buffer& b, const buffer* x0, const buffer& x,
                                                std::size_t n, Solve solve) {
    // Before n reports are allocated.
    if (b.num_elements() != 0 && n > b.num_elements()) {
      return status(error_code::invalid_param, "b has fewer than n elements");
    }
    const NavatalaSolveOptions given = c_options();
    const NavatalaSolveReport blank = NAVATALA_SOLVE_REPORT_INIT;
    std::vector<NavatalaSolveReport> found(n, blank);
    const status called =
        call_if({{&b, type_, "b must have the type of a"},
                 {x0, type_, "x0 must have the type of b"},
                 {&x, type_, "x must have the type of b"}},
                solve, x0 != nullptr ? x0->handle() : nullptr, &given, found.data());
    if (thrown_) std::rethrow_exception(thrown_);
    if (!called) return called;
    std::vector<sparse::solve_report> reports;
    reports.reserve(n);
    for (const NavatalaSolveReport& report : found) {
      reports.push_back({static_cast<NavatalaSolveStatus>(report.status), report.iterations,
                         report.residual, static_cast<NavatalaSolveMethod>(report.method),
                         static_cast<NavatalaPreconditioner>(report.preconditioner),
                         report.message});
    }
    return reports;
  }

  static int product(void* self, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y,
                     NavatalaGpuQueue* /*queue*/) {
    auto& call = *static_cast<solve_call*>(self);
    return call.apply(*call.product_, x, y);
  }

 private:
  static int precondition(void* self, const NavatalaGpuBuffer* x, NavatalaGpuBuffer* y,
                          NavatalaGpuQueue* /*queue*/) {
    auto& call = *static_cast<solve_call*>(self);
    return call.apply(call.options_.precondition, x, y);
  }

  static int progress(void* self, std::int64_t iteration, double residual) {
    auto& call = *static_cast<solve_call*>(self);
    return call.guarded([&] { call.options_.progress(iteration, residual); });
  }

  int apply(const sparse::linear_operator& function, const NavatalaGpuBuffer* x,
            NavatalaGpuBuffer* y) {
    return guarded([&] {
      const buffer from(const_cast<NavatalaGpuBuffer*>(x), type_, lent{});
      buffer to(y, type_, lent{});
      function(from, to);
    });
  }

  template <typename Body>
  int guarded(Body body) noexcept {
    try {
      body();
      return 0;
    } catch (...) {
      thrown_ = std::current_exception();
      return 1;
    }
  }

  NavatalaSolveOptions c_options() {
    NavatalaSolveOptions given = NAVATALA_SOLVE_OPTIONS_INIT;
    given.method = options_.method;
    given.preconditioner = options_.preconditioner;
    given.rtol = options_.rtol;
    given.atol = options_.atol;
    given.maxiter = options_.maxiter;
    given.restart = options_.restart;
    given.s = options_.s;
    if (options_.amg != nullptr) given.amg = options_.amg->handle();
    if (options_.precondition) given.precondition = precondition;
    if (options_.progress) given.progress = progress;
    given.user_data = this;
    return given;
  }

  const sparse::solve_options& options_;
  data_type type_;
  const sparse::linear_operator* product_;
  std::exception_ptr thrown_;
};

}  // namespace navatala::detail

namespace navatala::sparse {

// Solves a x = b for n columns, from x0, or from zero if that is null.
// THE RESULT IS TRUE EVEN IF THE SOLVE DID NOT CONVERGE. Ask each report.
[[nodiscard]] inline result<std::vector<solve_report>> solve(const csr_matrix& a, const buffer& b,
                                                             const buffer* x0, buffer& x,
                                                             std::size_t n,
                                                             const solve_options& options,
                                                             const queue& on) {
  detail::solve_call call(options, a.dtype());
  return call.run(b, x0, x, n, [&](auto start, auto given, auto reports) {
    return navatala_gpu_csr_solve(a.handle(), b.handle(), start, x.handle(), n, given, on.handle(),
                                  reports);
  });
}

// The same with no matrix.
[[nodiscard]] inline result<std::vector<solve_report>> solve(
    const linear_operator& a, const buffer& b, const buffer* x0, buffer& x, std::size_t rows,
    std::size_t n, const solve_options& options, const queue& on) {
  detail::solve_call call(options, b.dtype(), &a);
  return call.run(b, x0, x, n, [&](auto start, auto given, auto reports) {
    return navatala_gpu_operator_solve(a ? detail::solve_call::product : nullptr, &call, b.handle(),
                                       start, x.handle(), rows, n, detail::c_dtype(b), given,
                                       on.handle(), reports);
  });
}

}  // namespace navatala::sparse
