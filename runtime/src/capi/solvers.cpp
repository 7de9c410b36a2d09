// Iterative solvers and algebraic multigrid.
#include <algorithm>
#include <cstdio>
#include <span>

#include "capi/csr.hpp"
#include "ops/amg.hpp"
#include "ops/transfer.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

struct NavatalaGpuAmg {
  rt::Amg amg;
  rt::DType dtype;
};

namespace {

template <typename Enum, typename CEnum>
constexpr bool agree(Enum ours, CEnum theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(agree(rt::Method::automatic, NAVATALA_METHOD_AUTO) &&
              agree(rt::Method::cg, NAVATALA_METHOD_CG) &&
              agree(rt::Method::bicgstab, NAVATALA_METHOD_BICGSTAB) &&
              agree(rt::Method::gmres, NAVATALA_METHOD_GMRES) &&
              agree(rt::Method::fgmres, NAVATALA_METHOD_FGMRES) &&
              agree(rt::Method::idr, NAVATALA_METHOD_IDR) &&
              agree(rt::method_names.size() - 1, NAVATALA_METHOD_IDR));
static_assert(agree(rt::Preconditioner::automatic, NAVATALA_PRECONDITIONER_AUTO) &&
              agree(rt::Preconditioner::none, NAVATALA_PRECONDITIONER_NONE) &&
              agree(rt::Preconditioner::jacobi, NAVATALA_PRECONDITIONER_JACOBI) &&
              agree(rt::Preconditioner::chebyshev, NAVATALA_PRECONDITIONER_CHEBYSHEV) &&
              agree(rt::Preconditioner::ilu0, NAVATALA_PRECONDITIONER_ILU0) &&
              agree(rt::Preconditioner::amg, NAVATALA_PRECONDITIONER_AMG) &&
              agree(rt::Preconditioner::given, NAVATALA_PRECONDITIONER_GIVEN) &&
              agree(rt::preconditioner_names.size() - 1, NAVATALA_PRECONDITIONER_GIVEN));
static_assert(agree(rt::SolveStatus::converged, NAVATALA_SOLVE_CONVERGED) &&
              agree(rt::SolveStatus::maxiter, NAVATALA_SOLVE_MAXITER) &&
              agree(rt::SolveStatus::stagnated, NAVATALA_SOLVE_STAGNATED) &&
              agree(rt::SolveStatus::breakdown, NAVATALA_SOLVE_BREAKDOWN) &&
              agree(rt::SolveStatus::diverged, NAVATALA_SOLVE_DIVERGED) &&
              agree(rt::SolveStatus::singular, NAVATALA_SOLVE_SINGULAR) &&
              agree(rt::status_names.size() - 1, NAVATALA_SOLVE_SINGULAR));
static_assert(agree(rt::Coarsening::automatic, NAVATALA_COARSENING_AUTO) &&
              agree(rt::Coarsening::aggregation, NAVATALA_COARSENING_AGGREGATION) &&
              agree(rt::Coarsening::smoothed_aggregation,
                    NAVATALA_COARSENING_SMOOTHED_AGGREGATION) &&
              agree(rt::Coarsening::classical, NAVATALA_COARSENING_CLASSICAL) &&
              agree(rt::coarsening_names.size() - 1, NAVATALA_COARSENING_CLASSICAL));
static_assert(agree(rt::Smoothing::automatic, NAVATALA_SMOOTHER_AUTO) &&
              agree(rt::Smoothing::jacobi, NAVATALA_SMOOTHER_JACOBI) &&
              agree(rt::Smoothing::l1_jacobi, NAVATALA_SMOOTHER_L1_JACOBI) &&
              agree(rt::Smoothing::chebyshev, NAVATALA_SMOOTHER_CHEBYSHEV) &&
              agree(rt::Smoothing::gauss_seidel, NAVATALA_SMOOTHER_GAUSS_SEIDEL) &&
              agree(rt::smoothing_names.size() - 1, NAVATALA_SMOOTHER_GAUSS_SEIDEL));
static_assert(agree(rt::Cycling::automatic, NAVATALA_CYCLE_AUTO) &&
              agree(rt::Cycling::v, NAVATALA_CYCLE_V) && agree(rt::Cycling::w, NAVATALA_CYCLE_W) &&
              agree(rt::Cycling::k, NAVATALA_CYCLE_K) &&
              agree(rt::cycling_names.size() - 1, NAVATALA_CYCLE_K));

constexpr NavatalaSolveOptions default_solve_options = NAVATALA_SOLVE_OPTIONS_INIT;
constexpr NavatalaAmgOptions default_amg_options = NAVATALA_AMG_OPTIONS_INIT;
static_assert(default_amg_options.aggressive_levels == rt::AmgOptions{}.aggressive_levels &&
              (default_amg_options.mixed_precision != 0) == rt::AmgOptions{}.mixed_precision);

template <typename T>
std::optional<T> unless_automatic(T value) {
  return value == -1 ? std::nullopt : std::optional(value);
}

template <typename Callback, typename... Arguments>
void call_back(const char* name, Callback callback, Arguments... arguments) {
  const std::uint64_t failures = failure_count();
  const int answer = callback(arguments...);
  if (answer == 0) return;
  // Our message replaces that of the call that made the callback give up.
  const std::string cause =
      failure_count() != failures ? rt::concat(", after: ", navatala_get_last_error()) : "";
  throw Cancelled(rt::concat("the ", name, " callback returned ", answer, cause));
}

// A handle is a whole buffer and the solver's vectors are slices, so the callback gets copies.
class CallbackOperator final : public rt::Operator {
 public:
  CallbackOperator(const char* name, NavatalaOperatorCallback callback, void* user_data)
      : name_(name), callback_(callback), user_data_(user_data) {}

  void apply(rt::Queue& queue, const rt::Array& x, const rt::Array& y) override {
    if (!x_.buffer) {
      x_ = rt::scratch(queue, x.extents(), x.dtype);
      y_ = rt::filled(queue, y.size(), y.dtype);
    }
    rt::assign(queue, x_, x);
    const NavatalaGpuBuffer from{x_.buffer};
    NavatalaGpuBuffer to{y_.buffer};
    NavatalaGpuQueue lent{queue.shared_from_this()};
    call_back(name_, callback_, user_data_, &from, &to, &lent);
    rt::assign(queue, y, y_);
  }
  [[nodiscard]] bool can_be_recorded() const override { return false; }
  [[nodiscard]] bool varies() const override { return true; }

 private:
  const char* name_;
  NavatalaOperatorCallback callback_;
  void* user_data_;
  rt::Array x_;
  rt::Array y_;
};

// `inverse` stands for the `precondition` callback.
rt::SolveOptions solve_options(const NavatalaSolveOptions& given, rt::Operator& inverse) {
  const auto kind = enumerator(given.preconditioner, rt::Preconditioner::amg, "preconditioner");
  rt::SolveOptions options{.method = enumerator(given.method, rt::Method::idr, "method"),
                           .preconditioner = kind,
                           .rtol = given.rtol,
                           .atol = given.atol,
                           .maxiter = unless_automatic(given.maxiter),
                           .restart = given.restart,
                           .shadows = given.s};
  const bool has_amg = given.amg != nullptr;
  const bool has_callback = given.precondition != nullptr;
  const bool has_kind =
      kind != rt::Preconditioner::automatic && !(has_amg && kind == rt::Preconditioner::amg);
  if (int{has_kind} + int{has_amg} + int{has_callback} > 1) {
    rt::fail(rt::Fault::invalid_argument, "set only one of preconditioner, amg and precondition");
  }
  if (has_amg) options.preconditioner = &given.amg->amg;
  if (has_callback) options.preconditioner = &inverse;
  if (given.progress != nullptr) {
    options.on_progress = [&given](std::int64_t iteration, double residual) {
      call_back("progress", given.progress, given.user_data, iteration, residual);
    };
  }
  return options;
}

std::span<NavatalaSolveReport> checked_reports(NavatalaSolveReport* reports, size_t n) {
  const std::span all(n != 0 ? &required(reports, "reports") : nullptr, n);
  for (const NavatalaSolveReport& report : all) {
    sized(report, "each report", "NAVATALA_SOLVE_REPORT_INIT");
    if (report.history_capacity != 0) required(report.history, "history");
  }
  return all;
}

void write(NavatalaSolveReport& to, const rt::SolveReport& from) {
  to.iterations = from.iterations;
  to.residual = from.residual;
  to.status = static_cast<std::int32_t>(from.status);
  to.method = static_cast<std::int32_t>(from.method);
  to.preconditioner = static_cast<std::int32_t>(from.preconditioner);
  (void)std::snprintf(to.message, sizeof to.message, "%s", from.message.c_str());
  std::copy_n(from.history.begin(),
              std::min<std::uint64_t>(from.history.size(), to.history_capacity), to.history);
}

// `matrix` is an rt::Csr or an rt::Operator.
template <typename System>
void solve(rt::Queue& queue, System& matrix, const rt::Array& b, In x0, Out x, size_t n,
           const NavatalaSolveOptions* options, NavatalaSolveReport* reports) {
  const auto like_b = [&](In buffer, const char* name) {
    return columns_view(buffer, name, b.dtype, static_cast<size_t>(b.shape[0]), n);
  };
  const rt::Array start = x0 != nullptr ? like_b(x0, "x0") : rt::Array{};
  const rt::Array solution = like_b(x, "x");
  const NavatalaSolveOptions given = sized(options != nullptr ? *options : default_solve_options,
                                           "options", "NAVATALA_SOLVE_OPTIONS_INIT");
  const std::span outputs = checked_reports(reports, n);
  CallbackOperator inverse("precondition", given.precondition, given.user_data);
  const auto found = rt::solve(queue, matrix, b, x0 != nullptr ? &start : nullptr, solution,
                               solve_options(given, inverse));
  for (size_t column = 0; column < n; ++column) write(outputs[column], found[column]);
}

rt::AmgOptions amg_options(const NavatalaAmgOptions* options) {
  const NavatalaAmgOptions given = sized(options != nullptr ? *options : default_amg_options,
                                         "options", "NAVATALA_AMG_OPTIONS_INIT");
  return {.coarsening = enumerator(given.coarsening, rt::Coarsening::classical, "coarsening"),
          .smoother = enumerator(given.smoother, rt::Smoothing::gauss_seidel, "smoother"),
          .cycle = enumerator(given.cycle, rt::Cycling::k, "cycle"),
          .sweeps = unless_automatic<std::int64_t>(given.sweeps),
          .strength = unless_automatic(given.strength),
          .aggressive_levels = given.aggressive_levels,
          .mixed_precision = given.mixed_precision != 0};
}

// A hierarchy keeps its matrix and trusts the indices, but the caller may write the buffers.
rt::Csr own_copy(rt::Queue& queue, Matrix a) {
  const rt::Csr matrix = a->checked_rows(queue, "a");
  rt::refuse_during_capture(queue.device(), "set up AMG");
  return rt::copy_to(queue.device(), matrix, &queue);
}

}  // namespace

NavatalaErrorCode navatala_gpu_csr_solve(Matrix a, In b, In x0, Out x, size_t n,
                                         const NavatalaSolveOptions* options,
                                         NavatalaGpuQueue* queue, NavatalaSolveReport* reports) {
  return guarded([&] {
    ranks_with(a).together("solve", [&] {
      rt::Queue& on = queue_of(a, queue);
      const rt::Csr matrix = a->checked_rows(on, "a");
      solve(on, matrix, operand(matrix, b, "b", matrix.rows, n), x0, x, n, options, reports);
    });
  });
}

NavatalaErrorCode navatala_gpu_operator_solve(NavatalaOperatorCallback product, void* product_data,
                                              In b, In x0, Out x, size_t rows, size_t n,
                                              NavatalaDataType dtype,
                                              const NavatalaSolveOptions* options,
                                              NavatalaGpuQueue* queue,
                                              NavatalaSolveReport* reports) {
  return guarded([&] {
    CallbackOperator matrix("product", required(product, "product"), product_data);
    const rt::Array right = columns_view(b, "b", dtype_of(dtype, "dtype"), rows, n);
    solve(queue_for(queue, right), matrix, right, x0, x, n, options, reports);
  });
}

NavatalaErrorCode navatala_gpu_create_amg(Matrix a, In near_nullspace, size_t n,
                                          const NavatalaAmgOptions* options,
                                          NavatalaGpuQueue* queue, NavatalaGpuAmg** amg) {
  return create_together(
      amg, [&]() -> auto& { return ranks_with(a); },
      [&] {
        rt::Queue& on = queue_of(a, queue);
        const rt::AmgOptions chosen = amg_options(options);
        const rt::Csr& arrays = a->arrays();
        const bool has_vectors = near_nullspace != nullptr || n != 0;
        const rt::Array vectors =
            has_vectors ? operand(arrays, near_nullspace, "near_nullspace", arrays.rows, n)
                        : rt::Array{};
        return new NavatalaGpuAmg{{on, own_copy(on, a), chosen, has_vectors ? &vectors : nullptr},
                                  arrays.values.dtype};
      });
}

void navatala_gpu_destroy_amg(NavatalaGpuAmg* amg) { delete amg; }

NavatalaErrorCode navatala_gpu_amg_update(NavatalaGpuAmg* amg, Matrix a, NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Amg& hierarchy = required(amg, "amg").amg;
    hierarchy.ranks().together("update", [&] {
      rt::Queue& on = queue_of(a, queue);
      // Buffers have no type, so that of apply's vectors must not change.
      rt::check_dtype(a->arrays().values, "a", amg->dtype);
      hierarchy.update(on, own_copy(on, a));
    });
  });
}

NavatalaErrorCode navatala_gpu_amg_apply(const NavatalaGpuAmg* amg, In b, Out x,
                                         NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Amg& hierarchy = required(amg, "amg").amg;
    hierarchy.ranks().together("cycle", [&] {
      const auto rows = static_cast<size_t>(hierarchy.rows());
      const rt::Array right = view(b, "b", amg->dtype, {rows});
      hierarchy.apply(queue_for(queue, right), right, view(x, "x", amg->dtype, {rows}));
    });
  });
}

NavatalaErrorCode navatala_gpu_amg_get_levels(const NavatalaGpuAmg* amg, size_t* rows, size_t* nnz,
                                              size_t capacity, size_t* count) {
  return guarded([&] {
    const auto levels = required(amg, "amg").amg.summary().levels;
    required(count, "count") = levels.size();
    for (size_t depth = 0; depth < std::min(capacity, levels.size()); ++depth) {
      if (rows != nullptr) rows[depth] = static_cast<size_t>(levels[depth].rows);
      if (nnz != nullptr) nnz[depth] = static_cast<size_t>(levels[depth].nnz);
    }
  });
}
