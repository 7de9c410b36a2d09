#include "pressure_solver.hpp"

namespace navatala::rt::cfd {
namespace {

// What a set-up costs beyond an update, in iterations. It is made once as many have been wasted.
constexpr double set_up_cost = 12;
// A stale hierarchy gets the first, and a fresh one the second.
constexpr std::int64_t stale_patience = 50;
constexpr std::int64_t fresh_patience = 1000;
// A solve that gains fewer powers of ten says little about the rate.
constexpr double least_telling_gain = 1;

}  // namespace

PressureSolver::PressureSolver(const Domain& domain, Csr matrix, bool varies)
    : domain_(domain), matrix_(std::move(matrix)), varies_(varies) {}

Array PressureSolver::mobilities_of(const Array& alpha) const {
  const Grid& grid = domain_.grid;
  Array mobilities = domain_.blank(grid.active_faces);
  domain_.run(NAVATALA_KERNEL(face_mobilities), grid.sides, grid.weights, grid.couplings,
              domain_.kinds, domain_.physics, alpha, mobilities);
  return mobilities;
}

void PressureSolver::restore() {
  assemble_diffusion(domain_, mobilities_of(trial_.basis), domain_.grid.none(), matrix_);
  // From the last step's pressure a solve takes a few cycles, and a W cycle saves only one of them.
  amg_ = std::make_unique<Amg>(domain_.queue, matrix_, AmgOptions{.cycle = Cycling::v}, nullptr);
}

void PressureSolver::set_up(const Array& alpha) {
  amg_.reset();
  trial_ = {row_major_copy(domain_.queue, alpha)};
  restore();
}

void PressureSolver::roll_back() {
  if (trial_.basis.buffer != history_.basis.buffer) amg_.reset();
  trial_ = history_;
}

SolveReport PressureSolver::solve(const Array& alpha, const Array& mobilities, const Array& defects,
                                  double tolerance, const Array& impulse) {
  Queue& queue = domain_.queue;
  const auto attempt = [&](std::int64_t patience) {
    const SolveOptions options{Method::cg, amg_.get(), 0, tolerance, patience};
    return rt::solve(queue, matrix_, defects, nullptr, impulse, options).front();
  };
  // A step that failed may have cost only some ranks theirs.
  if (domain_.ranks().any(!amg_)) restore();
  if (!varies_) return attempt(fresh_patience);
  std::int64_t spent = 0;
  if (trial_.waste < set_up_cost) {
    assemble_diffusion(domain_, mobilities, domain_.grid.none(), matrix_);
    amg_->update(queue, matrix_);
    SolveReport report = attempt(stale_patience);
    keep_score(report);
    if (report.status != SolveStatus::maxiter && report.status != SolveStatus::breakdown)
      return report;
    spent = report.iterations;
  }
  set_up(alpha);
  SolveReport report = attempt(fresh_patience);
  keep_score(report);
  report.iterations += spent;
  return report;
}

void PressureSolver::keep_score(const SolveReport& report) {
  const double gain = -std::log10(report.residual);
  if (!std::isfinite(gain) || gain < least_telling_gain) return;
  const auto iterations = static_cast<double>(report.iterations);
  const double rate = iterations / gain;
  if (trial_.best_rate == 0 || rate < trial_.best_rate) trial_.best_rate = rate;
  trial_.waste += iterations - (trial_.best_rate * gain);
}

}  // namespace navatala::rt::cfd
