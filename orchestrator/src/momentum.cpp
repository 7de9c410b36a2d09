#include "momentum.hpp"

#include "ops/solvers.hpp"
#include "ops/sparse/pattern.hpp"

namespace navatala::rt::cfd {
namespace {

// It applies to the change in a step, so its error dies away with that.
constexpr double viscous_tolerance = 1e-5;

}  // namespace

Array transport_momentum(const Domain& on, double dt, bool is_stiff, const State& now,
                         const State& next, const Array& face_alpha) {
  const Grid& grid = on.grid;
  Array gradients = on.blank(3 * now.velocity.size());
  const Array reaches = on.blank(now.velocity.size());
  const Array momentum = on.blank(3 * now.flux.size());
  on.run(NAVATALA_KERNEL(velocity_gradients), dt, grid.is_oblique, is_stiff, grid.offsets,
         grid.halves, grid.others, grid.areas, grid.arms, on.fits, grid.volumes, on.kinds,
         on.settings, on.physics, now.flux, face_alpha, now.alpha, next.alpha, now.velocity,
         gradients, reaches);
  on.share(gradients);
  on.share(reaches);
  on.run(NAVATALA_KERNEL(momentum_fluxes), dt, grid.is_oblique, grid.sides, grid.areas, grid.arms,
         grid.weights, grid.couplings, on.kinds, on.settings, on.physics, now.flux, face_alpha,
         next.alpha, now.velocity, now.acceleration, gradients, reaches, momentum);
  on.run(NAVATALA_KERNEL(move_momentum), dt, grid.offsets, grid.halves, grid.volumes, on.physics,
         now.flux, face_alpha, next.alpha, now.velocity, momentum, next.velocity);
  return gradients;
}

void make_viscosity_implicit(const Domain& on, double dt, const State& now, const State& next,
                             const Csr& pattern) {
  const Grid& grid = on.grid;
  const Csr matrix = with_values(pattern, on.blank(pattern.nnz));
  const Array frictions = on.blank(grid.active_faces);
  const Array inertia = on.blank(grid.own_cells);
  const Array change = on.blank(grid.own_cells);
  for (int axis = 0; axis < 3; ++axis) {
    on.run(NAVATALA_KERNEL(viscous_system), dt, axis, grid.offsets, grid.halves, grid.others,
           grid.areas, grid.couplings, grid.volumes, on.kinds, on.physics, next.alpha, now.velocity,
           now.acceleration, next.velocity, frictions, inertia, change);
    assemble_diffusion(on, frictions, inertia, matrix);
    const SolveOptions options{Method::cg, Preconditioner::jacobi, viscous_tolerance};
    const SolveReport report = solve(on.queue, matrix, change, nullptr, change, options).front();
    if (report.status != SolveStatus::converged && report.status != SolveStatus::stagnated) {
      fail(Fault::invalid_argument, "the viscous solve failed: ", report.message);
    }
    on.run(NAVATALA_KERNEL(take_viscous_change), dt, axis, now.velocity, now.acceleration, change,
           next.velocity);
  }
}

}  // namespace navatala::rt::cfd
