#include "projection.hpp"

#include <numeric>

#include "ops/solvers/survey.hpp"

namespace navatala::rt::cfd {
namespace {

// The divergence that a solve aims for, and the most that it may leave, as shares of the flux
// through the cells. What it leaves is drained in the next step, so it does not add up.
constexpr double wanted_divergence = 3e-6;
constexpr double most_divergence = 1e-3;
constexpr int most_rounds = 6;

double mean_volume_of(const Mesh::Body& mesh) {
  const auto own = std::span(mesh.cell_volumes).first(mesh.own_cells());
  return mesh.ranks().all_reduce(std::accumulate(own.begin(), own.end(), 0.0), Reduction::sum) /
         static_cast<double>(mesh.whole_cells());
}

}  // namespace

Projection::Projection(const Domain& domain, Csr matrix, bool has_two_phases)
    : solver(domain, std::move(matrix), has_two_phases),
      domain_(domain),
      mean_volume_(mean_volume_of(domain.mesh.body())) {}

std::int64_t Projection::apply(const Stride& stride, const State& now, const State& next,
                               Array gradients, const Array& curvature) {
  const Domain& on = domain_;
  const Grid& grid = on.grid;
  const Array mobilities = solver.mobilities_of(next.alpha);
  const Array pushes = on.blank(grid.active_faces);
  const Array corrections = grid.is_oblique ? on.zeros(grid.active_faces) : grid.none();
  on.share(next.velocity);
  on.run(NAVATALA_KERNEL(predict_flux), stride.dt, stride.has_forces ? 1.0 : 0.0, stride.memory(),
         grid.is_oblique, grid.sides, grid.areas, grid.arms, grid.weights, grid.couplings, on.kinds,
         on.settings, on.physics, now.flux, now.velocity, now.acceleration, now.fitted,
         now.pressure, gradients, next.alpha, curvature, mobilities, next.velocity, pushes,
         corrections, next.flux);
  // The solve needs the room.
  gradients = {};

  const Array impulse = on.zeros(grid.own_cells);
  const std::int64_t iterations = remove_divergence(stride, now, next, mobilities, pushes, impulse);
  if (grid.is_oblique) {
    on.run(NAVATALA_KERNEL(accelerate_oblique_cells), stride.dt, grid.offsets, grid.halves,
           grid.areas, grid.couplings, grid.flat, on.fits, pushes, corrections, impulse,
           now.pressure, next.pressure, next.fitted, next.acceleration, next.velocity);
  } else {
    on.run(NAVATALA_KERNEL(accelerate_cells), stride.dt, grid.offsets, grid.halves, on.fits, pushes,
           impulse, now.pressure, next.pressure, next.acceleration, next.velocity);
  }
  for (const Array* field : {&next.pressure, &next.fitted, &next.acceleration, &next.velocity})
    on.share(*field);
  return iterations;
}

// Rounding may stop a solve short, in float32 above all. The flux can take more digits than the
// pressure can, so another round then starts from the corrected flux.
std::int64_t Projection::remove_divergence(const Stride& stride, const State& now,
                                           const State& next, const Array& mobilities,
                                           const Array& pushes, const Array& impulse) {
  const Domain& on = domain_;
  const Grid& grid = on.grid;
  const double share = stride.dt / stride.natural;
  // So that the squares are in the range of float32, whatever the units.
  const double unit_flux = mean_volume_ / stride.natural;
  const Array defects = on.blank(grid.own_cells);
  const Array sums = on.blank(2);
  std::int64_t iterations = 0;
  for (int round = 1;; ++round) {
    on.run(NAVATALA_KERNEL(flux_defects), share / stride.natural, stride.memory(), 1 / unit_flux,
           grid.offsets, grid.halves, now.flux, next.excess, next.flux, defects, sums);
    std::vector<double> squares = read_reals(on.queue, sums);
    on.ranks().all_reduce(squares, Reduction::sum);
    const double defect = std::sqrt(squares[0]) * unit_flux;
    const double traffic = std::sqrt(squares[1]) * unit_flux;
    if (!std::isfinite(defect + traffic)) {
      fail(Fault::invalid_argument, "the flux overflows ", info_of(grid.dtype).name,
           "; a velocity, a pressure or gravity is too large");
    }
    const double tolerance =
        std::max(wanted_divergence * share, 4 * epsilon_of(grid.dtype)) * traffic;
    if (defect <= tolerance) return iterations;
    const Array change = on.blank(grid.cells);
    const Array own_change = change.slice(0, 0, grid.own_cells);
    const SolveReport report = solver.solve(next.alpha, mobilities, defects, tolerance, own_change);
    on.share(change);
    iterations += report.iterations;
    on.run(NAVATALA_KERNEL(correct_flux), stride.dt, grid.sides, grid.couplings, mobilities, change,
           pushes, next.flux);
    axpy(on.queue, own_change, impulse, 1);
    if (report.status == SolveStatus::converged) return iterations;
    if (round < most_rounds && report.residual < 0.5) continue;
    if (report.residual * defect <= most_divergence * traffic) return iterations;
    fail(Fault::invalid_argument, "the flux cannot be made free of divergence, as when an inlet ",
         "feeds a part of the mesh that has no open patch: ", report.message);
  }
}

}  // namespace navatala::rt::cfd
