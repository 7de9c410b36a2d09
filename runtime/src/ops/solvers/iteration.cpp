#include "ops/solvers/iteration.hpp"

#include <cmath>
#include <iomanip>

#include "ops/primitives.hpp"
#include "ops/solvers/survey.hpp"

namespace navatala::rt {
namespace {

// The passes in a row that may fail to halve the residual, though they should have.
constexpr int most_setbacks = 3;
// A GMRES cycle that leaves more of the residual than this is at a standstill.
constexpr double standstill = 0.9999;
// A count that float32 holds exactly.
constexpr std::int64_t longest_pass = std::int64_t{1} << 24;

template <typename... Parts>
Outcome outcome(SolveStatus status, bool is_final, const Parts&... cause) {
  return {status, concat(std::setprecision(2), cause...), is_final};
}

}  // namespace

struct Iteration::Pass {
  const Patience& patience;
  // The last residual that was half of the one marked before, and the iteration that had it.
  double marked;
  std::int64_t marked_at;
  int setbacks = 0;

  Residual start{};
  double scale = 1;
  // These two are scaled.
  double target = 0;
  double latest = 0;
  std::int64_t limit = 0;
  std::int64_t steps = 0;
  Stop stop = Stop::running;
  bool is_best = true;
  bool is_indefinite = false;

  [[nodiscard]] bool is_too_slow(const Column& column) const {
    return column.report.iterations - marked_at >= patience.iterations;
  }
  [[nodiscard]] bool is_unfit() const { return is_indefinite && patience.needs_definite; }

  // How many steps to queue before the host looks again. Those past the stop are wasted, but so is
  // the device's time while the host looks.
  [[nodiscard]] std::int64_t batch(std::int64_t rows) const {
    const std::int64_t least = std::clamp<std::int64_t>((1 << 19) / rows, 1, 4);
    const std::int64_t most =
        std::clamp<std::int64_t>((1 << 26) / rows, 4, kernels::history_length);
    auto wanted = static_cast<double>(steps + 2);
    if (const double gained = std::log(start.reducible * scale / latest); gained > 0) {
      const double left = std::log(latest / target) / gained * static_cast<double>(steps);
      wanted = std::min(wanted, 0.7 * left);
    }
    return std::min(std::clamp(static_cast<std::int64_t>(wanted), least, most), limit - steps);
  }
};

Iteration::Iteration(Queue& queue, std::unique_ptr<Recurrence> method, const SolveOptions& options,
                     bool has_constant_null_space)
    : queue_(queue),
      method_(std::move(method)),
      options_(options),
      has_constant_null_space_(has_constant_null_space),
      trial_(scratch(queue, method_->e.extents(), method_->e.dtype)),
      total_(scratch(queue, {1}, trial_.dtype)),
      graphs_(static_cast<std::size_t>(method_->phases())) {}

void Iteration::remove_mean(const Array& vector) {
  reduce(queue_, vector, total_.at(0, 0), Reduction::sum);
  const Partition& rows = method_->system.rows;
  all_reduce(queue_, *rows.ranks, total_);
  with_real_type(vector.dtype, [&]<typename T>(T) {
    kernels::subtract_mean(queue_, in<T>(total_), 1 / static_cast<T>(rows.total()), out<T>(vector));
  });
}

// Leaves the reducible part in the method's r. A null x stands for zeros.
Iteration::Residual Iteration::measure(const Column& column, const Array* x) {
  const Array& r = method_->r;
  const Partition& rows = method_->system.rows;
  if (x == nullptr) {
    assign(queue_, r, column.b);
  } else {
    method_->system.matrix.residual(queue_, column.b, *x, r);
  }
  const double norm = x == nullptr ? column.b_norm : norm_of(queue_, r, *rows.ranks);
  if (!has_constant_null_space_) return {norm, norm, 0};
  remove_mean(r);
  const double fixed = norm_of(queue_, total_) / std::sqrt(static_cast<double>(rows.total()));
  // Again, for the rounding of a mean that was most of r.
  remove_mean(r);
  return {norm, norm_of(queue_, r, *rows.ranks), fixed};
}

void Iteration::queue_step(std::int64_t number) {
  const std::int64_t phase = number % method_->phases();
  const auto step = [&] { method_->step(queue_, phase); };
  auto& graph = graphs_[static_cast<std::size_t>(phase)];
  if (!graph || !method_->system.can_be_recorded()) {
    graph = nullptr;
    return step();
  }
  if (!*graph) graph = Graph::record(queue_, step);
  (*graph)->launch(queue_);
}

void Iteration::read_state(Column& column, Pass& pass) {
  const std::vector<double> state = read_reals(queue_, method_->state);
  const auto slot = [&](std::int64_t place) { return state[static_cast<std::size_t>(place)]; };
  pass.stop = static_cast<Stop>(slot(kernels::slot_stop));
  pass.is_best = slot(kernels::slot_is_best) != 0;
  pass.is_indefinite |= slot(kernels::slot_is_indefinite) != 0;
  SolveReport& report = column.report;
  for (; static_cast<double>(pass.steps) < slot(kernels::slot_steps); ++pass.steps) {
    pass.latest = slot(kernels::slot_history + (pass.steps % kernels::history_length));
    const double norm = pass.latest / pass.scale;
    report.history.push_back(std::hypot(norm, pass.start.fixed) / column.b_norm);
    ++report.iterations;
    if (norm <= pass.marked / 2) {
      pass.marked = norm;
      pass.marked_at = report.iterations;
    }
    if (options_.on_progress) options_.on_progress(report.iterations, report.history.back());
  }
}

void Iteration::write_trial(const Column& column, const Pass& pass, const Array& correction) {
  with_real_type(trial_.dtype, [&]<typename T>(T) {
    kernels::add_scaled(queue_, static_cast<T>(1 / pass.scale), in<T>(correction), in<T>(column.x),
                        out<T>(trial_));
  });
}

// Leaves its best iterate in the trial.
void Iteration::run_pass(Column& column, Pass& pass) {
  const double epsilon = epsilon_of(trial_.dtype);
  const double size = pass.start.reducible;
  // A power of two, so that it changes no digit.
  const int widest = trial_.dtype == DType::float32 ? 120 : 1000;
  pass.scale = std::ldexp(1, -std::clamp(std::ilogb(size), -widest, widest));
  pass.latest = size * pass.scale;
  const double share = pass.start.fixed / column.tolerance;
  double target = column.tolerance * (share < 1 ? std::sqrt(1 - (share * share)) : 1);
  // An earlier pass may have stopped just short, since its own residual had drifted.
  if (column.report.iterations > 0) target = std::min(target, size / 4);
  pass.target = std::max(target, epsilon * size) * pass.scale;
  pass.limit = std::min(column.maxiter - column.report.iterations,
                        method_->restarts() ? method_->phases() : longest_pass);
  pass.steps = 0;
  pass.stop = Stop::running;
  with_real_type(trial_.dtype, [&]<typename T>(T) {
    kernels::begin_pass(
        queue_, static_cast<T>(pass.scale), static_cast<T>(pass.latest),
        static_cast<T>(pass.target), static_cast<T>(pass.latest * std::pow(epsilon, -0.75)),
        static_cast<T>(pass.limit), out<T>(method_->r), out<T>(method_->e), out<T>(method_->state));
  });
  method_->start(queue_, pass.setbacks);
  const System& system = method_->system;
  const bool shows_steps = options_.on_iterate && !method_->restarts();
  const bool looks_each_time =
      shows_steps || queue_.device().traits().is_host || !system.can_be_recorded();
  do {
    const std::int64_t before = pass.steps;
    const std::int64_t batch = looks_each_time ? 1 : pass.batch(system.rows.own());
    for (std::int64_t step = before; step < before + batch; ++step) queue_step(step);
    read_state(column, pass);
    if (shows_steps && pass.steps > before) {
      method_->settle(queue_, pass.steps);
      write_trial(column, pass, method_->e);
      options_.on_iterate(trial_);
    }
    poll_interrupt();
  } while (pass.stop == Stop::running && !pass.is_too_slow(column) && !pass.is_unfit());
  method_->settle(queue_, pass.steps);
  const Array& correction = pass.is_best || method_->restarts() ? method_->e : method_->best;
  if (has_constant_null_space_) remove_mean(correction);
  write_trial(column, pass, correction);
  if (options_.on_iterate && !shows_steps) options_.on_iterate(trial_);
}

// The failure that a pass shows, if any. `left` is the share of the residual that remains.
std::optional<Outcome> Iteration::judge(const Column& column, Pass& pass, double left,
                                        bool improves) const {
  const bool has_ended_cycle = pass.stop == Stop::at_limit;
  if (!has_ended_cycle) pass.setbacks = left <= 0.5 ? 0 : pass.setbacks + 1;
  const bool is_stuck = pass.setbacks >= most_setbacks || (!improves && !method_->draws_anew());
  const char* doubt = pass.is_indefinite ? "; the system is not definite, as CG needs" : "";
  if (pass.is_unfit()) return outcome(SolveStatus::breakdown, false, "the system is not definite");
  if (pass.stop == Stop::met && is_stuck) {
    return outcome(SolveStatus::stagnated, true, "rounding in ", info_of(trial_.dtype).name,
                   " keeps the true residual above the tolerance");
  }
  if (pass.stop == Stop::broken && is_stuck) {
    return outcome(SolveStatus::breakdown, false,
                   "the method divided by zero or met a value that is not finite", doubt);
  }
  if (pass.stop == Stop::diverged && is_stuck) {
    return outcome(SolveStatus::diverged, false, "the residual grew without bound", doubt);
  }
  if (pass.is_too_slow(column)) {
    return outcome(SolveStatus::stagnated, false, "the residual did not halve in ",
                   pass.patience.iterations, " iterations", doubt);
  }
  if (has_ended_cycle && left > standstill && column.report.iterations < column.maxiter) {
    return outcome(SolveStatus::stagnated, false, "a whole cycle left the residual as it was");
  }
  return std::nullopt;
}

Outcome Iteration::run(Column& column, const Patience& patience) {
  SolveReport& report = column.report;
  const auto measure_x = [&] { return measure(column, column.x_is_zero ? nullptr : &column.x); };
  Residual now = measure_x();
  if (!std::isfinite(now.norm)) {
    fail(Fault::invalid_argument, "the residual b - A x0 is not finite");
  }
  report.residual = now.norm / column.b_norm;
  if (report.history.empty()) report.history.push_back(report.residual);
  Pass pass{.patience = patience, .marked = now.reducible, .marked_at = report.iterations};
  std::optional<Outcome> failure;
  while (now.norm > column.tolerance) {
    const bool is_inconsistent = now.fixed >= column.tolerance;
    const bool is_spent = failure && failure->is_final;
    if (is_inconsistent && (now.reducible <= column.tolerance || is_spent) &&
        now.fixed > now.reducible) {
      return outcome(SolveStatus::singular, true,
                     "the matrix is singular to within rounding, since its rows sum to zero, and b "
                     "does not sum to zero; that part of b is a residual of ",
                     now.fixed / column.b_norm);
    }
    if (failure) return *failure;
    if (report.iterations >= column.maxiter) {
      return outcome(SolveStatus::maxiter, true, "the limit of ", column.maxiter,
                     " iterations was reached");
    }
    pass.start = now;
    run_pass(column, pass);
    const Residual tried = measure(column, &trial_);
    const bool improves = tried.reducible < now.reducible || tried.norm <= column.tolerance;
    if (improves) {
      std::swap(column.x, trial_);
      column.x_is_zero = false;
    }
    now = improves ? tried : measure_x();
    report.residual = now.norm / column.b_norm;
    failure = judge(column, pass, now.reducible / pass.start.reducible, improves);
  }
  return {SolveStatus::converged, "", true};
}

}  // namespace navatala::rt
