// Checks a system, chooses how to solve it, and solves for each column.
#include <cmath>
#include <iomanip>

#include "core/recycler.hpp"
#include "ops/amg.hpp"
#include "ops/checks.hpp"
#include "ops/solvers/iteration.hpp"
#include "ops/solvers/operators.hpp"
#include "ops/sparse/pattern.hpp"

namespace navatala::rt {
namespace {

// How long the residual may take to halve before the next attempt has its turn.
constexpr std::int64_t patience_with_amg = 30;
constexpr std::int64_t patience_with_upwinding = 200;
// Otherwise it is the number of rows, between these.
constexpr std::int64_t least_patience = 100;
constexpr std::int64_t most_patience = 1000;
constexpr std::int64_t most_shadows = 64;

struct Attempt {
  Method method;
  Preconditioner preconditioner;
  bool is_upwinded = false;

  [[nodiscard]] std::string name() const {
    const char* second = preconditioner_names[static_cast<std::size_t>(preconditioner)];
    if (preconditioner == Preconditioner::none) second = "no preconditioner";
    if (preconditioner == Preconditioner::given) second = "the given preconditioner";
    return concat(method_names[static_cast<std::size_t>(method)], " with ", second,
                  is_upwinded ? " of an upwinded copy" : "");
  }
};

// The strongest first.
std::vector<Preconditioner> preconditioners_for(const Survey* survey, const SolveOptions& options) {
  using enum Preconditioner;
  if (std::holds_alternative<const Amg*>(options.preconditioner)) return {amg};
  if (std::holds_alternative<Operator*>(options.preconditioner)) return {given};
  const auto asked = std::get<Preconditioner>(options.preconditioner);
  if (survey == nullptr && asked != automatic && asked != none) {
    fail(Fault::invalid_argument, "the ", preconditioner_names[static_cast<std::size_t>(asked)],
         " preconditioner needs the entries of a matrix, which an operator does not have");
  }
  if (asked != automatic) return {asked};
  if (survey == nullptr) return {none};
  if (survey->is_strongly_dominant) return {jacobi};
  if (survey->has_zero_diagonal) return {ilu0, none};
  if (!survey->may_be_definite) return {ilu0, jacobi, none};
  return {amg, ilu0, jacobi};
}

std::vector<Attempt> plan(Queue& queue, Survey* survey, const SolveOptions& options) {
  const auto preconditioners = preconditioners_for(survey, options);
  const bool is_free = options.method == Method::automatic;
  std::vector<Attempt> attempts;
  if (is_free && survey != nullptr && survey->may_be_definite && survey->is_symmetric(queue)) {
    attempts.push_back({Method::cg, preconditioners.front()});
  }
  for (const Preconditioner preconditioner : preconditioners) {
    const Method usual = preconditioner == Preconditioner::amg ? Method::bicgstab : Method::idr;
    attempts.push_back({is_free ? usual : options.method, preconditioner});
    if (preconditioner == Preconditioner::amg && preconditioners.size() > 1 &&
        !survey->is_symmetric(queue)) {
      attempts.push_back({is_free ? Method::idr : options.method, preconditioner, true});
    }
  }
  if (is_free) attempts.push_back({Method::gmres, preconditioners.back()});
  return attempts;
}

// Each column starts with the attempt that last converged.
class Solver {
 public:
  // `survey` is null for an operator.
  Solver(Queue& queue, Operator& matrix, Survey* survey, const Partition& rows,
         const SolveOptions& options)
      : queue_(queue),
        matrix_(matrix),
        rows_(rows),
        survey_(survey),
        options_(options),
        attempts_(plan(queue, survey, options)) {}

  void solve(Column& column) {
    SolveReport& report = column.report;
    const std::size_t first = proven_;
    std::string earlier;
    Outcome outcome{SolveStatus::converged, "", true};
    ran_ = first;
    if (column.b_norm == 0) {
      clear(queue_, column.x);
      report.history = {0};
    }
    for (std::size_t turn = 0; column.b_norm > 0; ++turn) {
      const bool is_last = turn + 1 == attempts_.size();
      outcome = attempt((first + turn) % attempts_.size(), column, turn == 0, is_last);
      if (outcome.is_final || is_last) break;
      earlier += concat(". Before that, ", attempts_[current_].name(), " failed: ", outcome.cause);
    }
    report.status = outcome.status;
    report.method = attempts_[ran_].method;
    report.preconditioner = attempts_[ran_].preconditioner;
    if (!outcome.is_final && survey_ != nullptr && survey_->rows_sum_to_zero) {
      outcome.cause += "; the matrix is singular to within rounding, since its rows sum to zero";
    }
    const bool has_converged = outcome.status == SolveStatus::converged;
    if (has_converged && column.b_norm > 0) proven_ = current_;
    report.message =
        concat(attempts_[ran_].name(), has_converged ? " converged to" : " stopped at",
               " a residual of ", std::setprecision(2), report.residual, " after ",
               report.iterations, report.iterations == 1 ? " iteration" : " iterations",
               has_converged ? "" : ": ", outcome.cause, earlier);
  }

 private:
  Outcome attempt(std::size_t number, Column& column, bool is_first, bool is_last) {
    const Attempt& wanted = attempts_[number];
    if (number != current_) iteration_.reset();
    current_ = number;
    try {
      if (!iteration_) rows_.ranks->together("prepare", [&] { prepare(wanted, column); });
    } catch (const Error& error) {
      // Another rank may have failed where this one did not.
      iteration_.reset();
      made_kind_.reset();
      // Our own choice does not suit the matrix, or a later one does not fit the device.
      const bool has_others = attempts_.front().preconditioner != attempts_.back().preconditioner;
      const bool is_unsuited = error.fault() == Fault::invalid_argument && has_others;
      const bool is_too_large =
          error.fault() == Fault::out_of_memory || error.fault() == Fault::too_large;
      if (!is_unsuited && (is_first || !is_too_large)) throw;
      return {SolveStatus::breakdown, error.what(), false};
    }
    Patience patience;
    if (wanted.method == Method::cg) {
      // On a definite system it cannot fail, however long it stalls.
      patience.needs_definite = !is_last && options_.method != Method::cg;
    } else if (!is_last) {
      const bool has_own_amg = wanted.preconditioner == Preconditioner::amg &&
                               !std::holds_alternative<const Amg*>(options_.preconditioner);
      patience.iterations = std::clamp(rows_.total(), least_patience, most_patience);
      if (has_own_amg)
        patience.iterations = wanted.is_upwinded ? patience_with_upwinding : patience_with_amg;
    }
    ran_ = number;
    return iteration_->run(column, patience);
  }

  void prepare(const Attempt& wanted, const Column& column) {
    // Not for ILU(0), which leaves an array with the caller's matrix.
    const bool has_amg = wanted.preconditioner == Preconditioner::amg;
    const Recycler recycler(has_amg ? &queue_.device() : nullptr);
    if (const std::pair kind(wanted.preconditioner, wanted.is_upwinded); made_kind_ != kind) {
      made_.reset();
      made_kind_.reset();
      made_ = wanted.is_upwinded ? upwind_amg(queue_, *survey_)
                                 : make(wanted.preconditioner, column.b.dtype);
      made_kind_ = kind;
    }
    const auto* given = std::get_if<Operator*>(&options_.preconditioner);
    const System system{matrix_, given != nullptr ? *given : made_.get(), rows_, column.b.dtype};
    const bool has_constant_null_space =
        survey_ != nullptr && survey_->rows_sum_to_zero && survey_->is_symmetric(queue_);
    iteration_ = std::make_unique<Iteration>(queue_, make(wanted.method, system), options_,
                                             has_constant_null_space);
  }

  std::unique_ptr<Operator> make(Preconditioner kind, DType dtype) {
    if (const auto* given = std::get_if<const Amg*>(&options_.preconditioner)) {
      return (*given)->cycle(queue_, dtype);
    }
    switch (kind) {
      case Preconditioner::jacobi:
        return jacobi(queue_, *survey_);
      case Preconditioner::chebyshev:
        return chebyshev(queue_, *survey_);
      case Preconditioner::ilu0:
        return ilu0(queue_, *survey_);
      case Preconditioner::amg:
        return Amg(queue_, *survey_, {}, nullptr).cycle(queue_, dtype);
      default:
        return nullptr;
    }
  }

  std::unique_ptr<Recurrence> make(Method method, const System& system) {
    const bool varies = system.preconditioner != nullptr && system.preconditioner->varies();
    switch (method) {
      case Method::cg:
        return cg(queue_, system);
      case Method::bicgstab:
        return bicgstab(queue_, system);
      case Method::idr:
        return idr(queue_, system, options_.shadows);
      default:
        return gmres(queue_, system, options_.restart, method == Method::fgmres || varies);
    }
  }

  Queue& queue_;
  Operator& matrix_;
  const Partition& rows_;
  Survey* survey_;
  const SolveOptions& options_;
  std::vector<Attempt> attempts_;
  // The attempts that were last prepared, run, and seen to converge.
  std::size_t current_ = 0;
  std::size_t ran_ = 0;
  std::size_t proven_ = 0;
  std::optional<std::pair<Preconditioner, bool>> made_kind_;
  std::unique_ptr<Operator> made_;
  std::unique_ptr<Iteration> iteration_;
};

void check_options(const Queue& queue, const SolveOptions& options, const Partition& rows) {
  for (const auto& [name, value] : {std::pair{"rtol", options.rtol}, {"atol", options.atol}}) {
    if (!std::isfinite(value) || value < 0) {
      fail(Fault::invalid_argument, name, " must be finite and not negative, got ", value);
    }
  }
  if (options.maxiter.value_or(0) < 0) {
    fail(Fault::invalid_argument, "maxiter must not be negative, got ",
         options.maxiter.value_or(0));
  }
  if (options.restart < 1) {
    fail(Fault::invalid_argument, "restart must be at least 1, got ", options.restart);
  }
  if (options.shadows < 1 || options.shadows > most_shadows) {
    fail(Fault::invalid_argument, "s must be from 1 to ", most_shadows, ", got ", options.shadows);
  }
  if (const auto* amg = std::get_if<const Amg*>(&options.preconditioner)) {
    if (Communicator& ranks = (*amg)->ranks(); ranks.size() > 1 && &ranks != rows.ranks.get()) {
      fail(Fault::invalid_argument,
           "the preconditioner is distributed over other ranks than the matrix");
    }
    if ((*amg)->rows() != rows.own()) {
      fail(Fault::invalid_shape, "the preconditioner has ", (*amg)->rows(), " rows, but b has ",
           rows.own());
    }
    if (&(*amg)->device() != &queue.device()) {
      fail(Fault::invalid_argument, "the preconditioner is on ", (*amg)->device().label(),
           ", but the solve is on ", queue.device().label());
    }
  }
}

// Ranks that differed in any of these would wait for different messages.
void check_same_solve(Communicator& ranks, const SolveOptions& options, const Array& b,
                      bool has_x0) {
  const auto* kind = std::get_if<Preconditioner>(&options.preconditioner);
  const auto* amg = std::get_if<const Amg*>(&options.preconditioner);
  const double made = amg != nullptr ? -1 - (*amg)->ranks().size() : -1;
  ranks.check_same({{"method", static_cast<double>(options.method)},
                    {"the preconditioner", kind != nullptr ? static_cast<double>(*kind) : made},
                    {"rtol", options.rtol},
                    {"atol", options.atol},
                    {"maxiter", options.maxiter.value_or(-1)},
                    {"restart", options.restart},
                    {"s", options.shadows},
                    {"the dtype", static_cast<double>(b.dtype)},
                    {"the number of columns of b", b.rank == 1 ? 1 : b.shape[1]},
                    {"whether x0 is given", has_x0}});
}

std::vector<SolveReport> solve_columns(Queue& queue, Operator& matrix, Survey* survey,
                                       const Array& b, const Array* x0, const Array& x,
                                       const SolveOptions& options) {
  const Partition rows = survey != nullptr ? rows_of(survey->matrix) : Partition(b.shape[0]);
  check_options(queue, options, rows);
  check_output(queue, x, "x", b.extents(), "b", {{b, "b", Sharing::same_view}});
  check_same_dtype(x, "x", b, "b");
  refuse_during_capture(queue.device(), "run a solver");
  check_finite(queue, packed(queue, b), "b");
  if (x0 != nullptr) {
    check_operand(queue, *x0, "x0", x0->rank);
    check_shape(*x0, "x0", b.extents(), "b");
    check_same_dtype(*x0, "x0", b, "b");
    if (!is_same_view(x, *x0)) check_apart(x, "x", *x0, "x0");
    check_finite(queue, packed(queue, *x0), "x0");
  }
  check_same_solve(*rows.ranks, options, b, x0 != nullptr);
  const std::int64_t count = b.rank == 1 ? 1 : b.shape[1];
  const auto column_of = [](const Array& all, std::int64_t number) {
    return all.rank == 1 ? all : all.at(1, number);
  };
  Solver solver(queue, matrix, survey, rows, options);
  std::vector<SolveReport> reports;
  // x is written last, so that an error leaves it as it was.
  std::vector<Array> solutions;
  for (std::int64_t number = 0; number < count; ++number) {
    const Array right = packed(queue, column_of(b, number));
    const double norm = norm_of(queue, right, *rows.ranks);
    if (!std::isfinite(norm)) {
      fail(Fault::invalid_argument, "the norm of b overflows ", info_of(b.dtype).name);
    }
    Column column{.b = right,
                  .x = x0 != nullptr ? row_major_copy(queue, column_of(*x0, number))
                                     : filled(queue, rows.own(), b.dtype),
                  .x_is_zero = x0 == nullptr,
                  .b_norm = norm,
                  .tolerance = std::max(options.rtol * norm, options.atol),
                  .maxiter = options.maxiter.value_or(
                      std::clamp<std::int64_t>(10 * rows.total(), 1000, 100'000))};
    solver.solve(column);
    solutions.push_back(column.x);
    reports.push_back(std::move(column.report));
  }
  for (std::int64_t number = 0; const Array& solution : solutions) {
    assign(queue, column_of(x, number++), solution);
  }
  return reports;
}

}  // namespace

std::vector<SolveReport> solve(Queue& queue, const Csr& matrix, const Array& b, const Array* x0,
                               const Array& x, const SolveOptions& options) {
  std::vector<SolveReport> reports;
  ranks_of(matrix).together("solve", [&] {
    Survey survey(queue, matrix);
    check_vector_or_matrix(queue, b, "b");
    check_same_dtype(b, "b", matrix.values, "the matrix");
    if (b.shape[0] != matrix.rows) {
      fail(Fault::invalid_shape, "b must have ", matrix.rows,
           " rows to match the matrix, got shape ", b.shape_text());
    }
    check_result_of(queue, matrix, x, "x", b.extents(), "b");
    reports = solve_columns(queue, *product_with(survey), &survey, b, x0, x, options);
  });
  return reports;
}

std::vector<SolveReport> solve(Queue& queue, Operator& matrix, const Array& b, const Array* x0,
                               const Array& x, const SolveOptions& options) {
  check_vector_or_matrix(queue, b, "b");
  check_real(b, "b");
  return solve_columns(queue, matrix, nullptr, b, x0, x, options);
}

}  // namespace navatala::rt
