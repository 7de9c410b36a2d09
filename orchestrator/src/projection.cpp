#include "projection.hpp"

#include <numeric>

#include "ops/solvers/survey.hpp"

namespace navatala::rt::cfd {
namespace {

// The divergence that a solve aims for, and the most that it may leave, as shares of the flux
// through the cells. What it leaves is drained in the next step, so it does not add up.
const double wanted_divergence = tune("TOL", 3e-6);
constexpr double most_divergence = 1e-2;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Projection::Projection(const Domain& domain, Csr matrix, bool has_two_phases)
    : solver(domain, std::move(matrix), has_two_phases),
      domain_(domain),
      mean_volume_(mean_of(domain.mesh.cell_volumes())),
      corrections_(domain.grid.is_oblique ? domain.zeros(domain.grid.active_faces)
                                          : domain.grid.none()),
      defects_(domain.blank(domain.grid.cells)),
      impulse_(domain.blank(domain.grid.cells)),
      squares_(domain.blank(2)) {}

std::int64_t Projection::apply(const Stride& stride, const State& now, const State& next,
                               const Array& gradients, const Array& curvature) {
  const Domain& on = domain_;
  const Grid& grid = on.grid;
  const double share = stride.dt / stride.natural;
  const double memory = 1 - share;
  const Array mobilities = on.scratch_faces(0);
  const Array pushes = on.scratch_faces(1);
  solver.find_mobilities(next.alpha, mobilities);
  on.run(NAVATALA_KERNEL(predict_flux), stride.dt, stride.has_forces ? 1.0 : 0.0, memory,
         grid.is_oblique, grid.sides, grid.areas, grid.arms, grid.weights, grid.couplings, on.kinds,
         on.settings, on.physics, now.flux, now.velocity, now.fitted, now.pressure, gradients,
         next.alpha, curvature, mobilities, next.velocity, pushes, corrections_, next.flux);

  const double unit_flux = mean_volume_ / stride.natural;
  on.run(NAVATALA_KERNEL(flux_defects), share / stride.natural, memory, 1 / unit_flux, grid.offsets,
         grid.halves, now.flux, next.excess, next.flux, defects_, squares_);
  const std::vector<double> squares = read_reals(on.queue, squares_);
  const double defect = std::sqrt(squares[0]) * unit_flux;
  const double traffic = std::sqrt(squares[1]) * unit_flux;
  if (!std::isfinite(defect + traffic)) fail(Fault::invalid_argument, "the flux is not finite");
  const double tolerance = std::max(wanted_divergence * share, epsilon_of(grid.dtype)) * traffic;
  std::int64_t iterations = 0;
  if (defect > tolerance) {
    const SolveReport report = solver.solve(next.alpha, mobilities, defects_, tolerance, impulse_);
    if (report.residual * defect > most_divergence * traffic) {
      fail(Fault::invalid_argument, "the pressure solve failed: ", report.message);
    }
    iterations = report.iterations;
  } else {
    clear(on.queue, impulse_);
  }

  on.run(NAVATALA_KERNEL(correct_flux), stride.dt, grid.sides, grid.couplings, mobilities, impulse_,
         pushes, next.flux);
  if (grid.is_oblique) {
    on.run(NAVATALA_KERNEL(accelerate_oblique_cells), stride.dt, grid.offsets, grid.halves,
           grid.areas, grid.couplings, grid.flat, on.fits, pushes, corrections_, impulse_,
           now.pressure, next.pressure, next.fitted, next.acceleration, next.velocity);
  } else {
    on.run(NAVATALA_KERNEL(accelerate_cells), stride.dt, grid.offsets, grid.halves, on.fits, pushes,
           impulse_, now.pressure, next.pressure, next.acceleration, next.velocity);
  }
  return iterations;
}

}  // namespace navatala::rt::cfd
