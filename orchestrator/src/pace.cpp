#include "pace.hpp"

#include <numbers>

#include "ops/primitives/blocks.hpp"
#include "ops/solvers/survey.hpp"

namespace navatala::rt::cfd {
namespace {

constexpr double most_growth = 1.2;
// For a flow in which nothing sets a limit.
constexpr double longest_first_step = 1;
constexpr double longest_step = 1e6;
// Of dt times the viscous rate. An explicit stress shares a limit of one with convection. An
// implicit one has none, but past the second the pressure is slow to catch up with it.
constexpr double most_explicit = 0.9;
constexpr double most_implicit = 100;
// Times the Courant number, the share by which the velocity may change in a stiff step.
constexpr double most_change = 0.06;

double fastest_diffusion(const Config& config) {
  const auto kinematic = [](const Fluid& fluid) { return fluid.viscosity / fluid.density; };
  const double liquid = kinematic(config.liquid);
  // A face's viscosity is up to twice that of either of its cells.
  return config.gas ? 2 * std::max(liquid, kinematic(*config.gas)) : liquid;
}

}  // namespace

Pace measure(const Domain& domain, const State& last, const State& state, const Array& levels) {
  const Grid& grid = domain.grid;
  const Array found = domain.blank(5);
  const Indices fault{scratch(domain.queue, {1}, DType::int32)};
  domain.run(NAVATALA_KERNEL(measure_pace), grid.offsets, grid.halves, grid.volumes, grid.spacings,
             domain.physics, levels, last.velocity, state.alpha, state.flux, state.velocity,
             state.acceleration, state.pressure, found, fault);
  std::vector<double> pace = read_reals(domain.queue, found);
  if (!std::isfinite(pace[0])) {
    const std::int32_t cell = read_back<std::int32_t>(domain.queue, fault)[0];
    if (cell == blocks::none) fail(Fault::invalid_argument, "the Courant number overflows");
    fail(Fault::invalid_argument, "the velocity or the pressure is not finite in cell ",
         domain.mesh.body().whole_number(cell), ", at ", text_of(domain.mesh.cell_centres()[cell]));
  }
  pace[2] = -pace[2];
  domain.ranks().all_reduce(std::span(pace).first(3), Reduction::max);
  domain.ranks().all_reduce(std::span(pace).last(2), Reduction::sum);
  return {pace[0], pace[1], -pace[2], pace[4] > 0 ? std::sqrt(pace[3] / pace[4]) : 0};
}

void check_step(double dt, double turnover) {
  if (!std::isfinite(dt) || dt <= 0) fail(Fault::invalid_argument, "dt must be positive, got ", dt);
  if (dt * turnover > 1 + 1e-6) {
    fail(Fault::invalid_argument, "a step of ", dt, " has a Courant number of ", dt * turnover,
         ", but the most is 1");
  }
}

StepLimits::StepLimits(const Grid& grid, const Config& config, const BoundaryTable& table)
    : courant_(config.courant),
      wall_turnover_(table.wall_turnover),
      inlet_width_(table.inlet_width),
      viscous_rate_(fastest_diffusion(config) * grid.stiffness),
      gravity_(length(config.gravity)),
      capillarity_(config.surface_tension /
                   (config.liquid.density + config.gas.value_or(Fluid{}).density)) {}

double StepLimits::first(const Pace& pace) const {
  const double from_rest = 0.25 * courant_ / std::sqrt(pace.steepest);
  const double wanted = std::min({from_rest, 1 / viscous_rate_, longest_first_step});
  return after(wanted, wanted / most_growth, pace);
}

double StepLimits::after(double dt, double natural, const Pace& pace) const {
  // With no interface yet, an inlet may be about to make one.
  const double width = std::isinf(pace.finest) ? inlet_width_ : pace.finest;
  // The shortest gravity and capillary waves (Brackbill, Kothe and Zemach, 1992). The first limit
  // is for accuracy: the interface trails the velocity by half a step.
  const double waves = std::max(3 * std::sqrt(gravity_ / width),
                                std::sqrt(std::numbers::pi * capillarity_ / width) / width);
  // A stiff step is stable at any length, so accuracy must limit it.
  const double resolving = dt * courant_ * most_change / pace.change;
  const double viscous =
      std::max(1 / viscous_rate_, std::min(most_implicit / viscous_rate_, resolving));
  return std::min({courant_ / std::max({pace.turnover, wall_turnover_, waves}), viscous,
                   most_growth * natural, longest_step});
}

bool StepLimits::is_viscosity_stiff(double dt) const {
  return dt * viscous_rate_ > most_explicit * (1 - courant_);
}

}  // namespace navatala::rt::cfd
