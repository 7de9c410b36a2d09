// The time step, and how a run starts.
#include "flow.hpp"

#include "backends/devices.hpp"
#include "core/graph.hpp"
#include "momentum.hpp"
#include "ops/solvers/survey.hpp"

namespace navatala::rt::cfd {
namespace {

// A run has diverged once its step is this share of the time that it has run.
constexpr double least_step_share = 1e-9;
// The first pressure is found by trial steps, so short that the interface hardly moves.
constexpr double first_pressure_share = 0.05;
constexpr int first_pressure_passes = 3;
// Each also refines the non-orthogonal correction.
constexpr int first_oblique_passes = 12;
// What a step needs at its peak, in units of the values of the pressure's matrix.
constexpr std::size_t stock_in_matrices = 10;

Queue& queue_for(const Config& config) {
  Device& device = find_device(parse_backend(config.backend), config.ordinal);
  refuse_during_capture(device, "run a flow");
  return device.default_queue();
}

}  // namespace

void check_velocity(std::span<const Vector> velocity, std::int32_t cells) {
  if (std::ssize(velocity) != cells) {
    fail(Fault::invalid_shape, "velocity must have a vector for each of the ", cells,
         " cells, got ", velocity.size());
  }
  if (const auto bad = std::ranges::find_if_not(velocity, is_finite); bad != velocity.end()) {
    fail(Fault::invalid_argument, "velocity is not finite in cell ", bad - velocity.begin(), ": ",
         text_of(*bad));
  }
}

// One step of the method, from now_ to next_. Returns the iterations of its pressure solve.
std::int64_t Flow::advance(double dt) {
  // 1. The last flux, which is free of divergence, carries the interface.
  Array face_alpha = transport_interface(dt);
  // 2. The mass that it moved carries the momentum, and viscosity spreads that.
  const bool is_stiff = limits_.is_viscosity_stiff(dt);
  Array gradients =
      transport_momentum(domain_, dt, is_stiff, now_, next_, std::exchange(face_alpha, {}));
  if (is_stiff) make_viscosity_implicit(domain_, dt, now_, next_, projection_.solver.matrix());
  // 3. Gravity and surface tension act, and the pressure takes the divergence out again.
  return project({dt, std::max(dt, natural_step_)}, std::move(gradients));
}

void Flow::step(std::optional<double> dt) {
  const double length = dt.value_or(next_step());
  domain_.ranks().check_same({{"dt", length}});
  take_step(length, progress_.time + length);
}

bool Flow::step_towards(double until) {
  domain_.ranks().check_same({{"until", until}});
  const double now = progress_.time;
  const double left = until - now;
  const double longest = next_step();
  // What a sum of decimal times may be off by.
  const double rounding = 1e-9 * std::min(longest, std::abs(now));
  if (!std::isfinite(until) || left < -rounding) {
    fail(Fault::invalid_argument, "until must be finite and not before the time, ", now, ", got ",
         until);
  }
  if (left <= rounding) return false;
  if (left <= longest * (1 + 1e-6)) {
    take_step(left, until);
  } else {
    // Two even steps, rather than a sliver at the end.
    step(std::min(longest, left / 2));
  }
  return true;
}

void Flow::take_step(double dt, double end) {
  refuse_during_capture(domain_.queue.device(), "run a flow");
  check_step(dt, turnover_);
  if (end <= progress_.time) {
    fail(Fault::invalid_argument, "a step of ", dt, " is lost in rounding at t = ", progress_.time);
  }
  // A signal's handler may run in the middle of a solve.
  if (std::exchange(is_stepping_, true))
    fail(Fault::runtime, "the flow is in the middle of a step");
  const auto leave = [](Flow* flow) {
    flow->is_stepping_ = false;
    flow->projection_.solver.roll_back();
  };
  const std::unique_ptr<Flow, decltype(leave)> stepping(this, leave);
  const auto stop = [&](const auto&... cause) {
    fail(Fault::runtime, "the run diverged at t = ", progress_.time, ", in step ",
         progress_.steps + 1, ": ", cause..., ". It is left as it was before that step");
  };
  const Recycler recycler(&domain_.queue.device(), &stock_);
  std::int64_t iterations = 0;
  Pace pace;
  try {
    domain_.ranks().together("step", [&] {
      iterations = advance(dt);
      pace = pace_of(next_);
    });
  } catch (const Error& error) {
    // Inside a step, only the flow's own values can be invalid.
    if (error.fault() != Fault::invalid_argument) throw;
    stop(error.what());
  }
  const double natural = limits_.after(dt, natural_step_, pace);
  if (natural < least_step_share * std::max(dt, progress_.time - start_time_)) {
    stop("the flow is so fast that the time step falls to ", natural);
  }
  projection_.solver.commit();
  std::swap(now_, next_);
  is_located_ = true;
  progress_ = {end, progress_.steps + 1, dt, dt * turnover_, iterations};
  turnover_ = pace.turnover;
  natural_step_ = natural;
}

// Returns the liquid's share of each flux.
Array Flow::transport_interface(double dt) {
  if (!interface_) return domain_.zeros(now_.flux.size());
  Interface& interface = *interface_;
  locate_interface();
  Array face_alpha = interface.transport(dt, now_, next_);
  is_located_ = false;
  interface.locate(next_.alpha);
  return face_alpha;
}

std::int64_t Flow::project(const Stride& stride, Array gradients) {
  return projection_.apply(stride, now_, next_, std::move(gradients),
                           interface_ ? interface_->curvature : domain_.grid.none());
}

void Flow::locate_interface() {
  if (interface_ && domain_.ranks().any(!is_located_)) interface_->locate(now_.alpha);
  is_located_ = true;
}

Pace Flow::pace_of(const State& state) const {
  return measure(domain_, now_, state, interface_ ? interface_->levels : domain_.grid.none());
}

Flow::Flow(const Mesh& mesh, const Config& config)
    : Flow(mesh, config, BoundaryTable(mesh.body(), config)) {}

Flow::Flow(const Mesh& mesh, const Config& config, const BoundaryTable& table)
    : domain_(queue_for(config), mesh, config.use_float32 ? DType::float32 : DType::float64, config,
              table),
      limits_(domain_.grid, config, table),
      max_time_step_(config.max_time_step),
      now_(domain_),
      next_(domain_),
      projection_(domain_, cell_pattern(domain_.queue, mesh.body(), domain_.grid.dtype),
                  config.gas.has_value()) {
  if (config.gas) interface_.emplace(domain_, config.surface_tension > 0);
  const Recycler recycler(&domain_.queue.device(), &stock_);
  Recycler::reserve(domain_.queue, stock_in_matrices * projection_.solver.matrix().values.bytes());
}

void Flow::start(std::span<const double> alpha, std::span<const Vector> velocity, double time) {
  Queue& queue = domain_.queue;
  const std::int32_t cells = domain_.grid.cells;
  if (!std::isfinite(time)) fail(Fault::invalid_argument, "time must be finite, got ", time);
  progress_.time = start_time_ = time;
  if (!interface_ && !alpha.empty()) {
    fail(Fault::invalid_argument, "alpha was given, but with no gas every cell is full of liquid");
  }
  domain_.write(now_.alpha, interface_ ? checked_alpha(alpha, cells) : std::vector(cells, 1.0));
  assign(queue, next_.alpha, now_.alpha);
  projection_.solver.adopt({row_major_copy(queue, now_.alpha)});
  if (!velocity.empty()) {
    check_velocity(velocity, cells);
    domain_.write(next_.velocity, flattened(velocity));
  }
  const Recycler recycler(&queue.device(), &stock_);
  locate_interface();
  project({.dt = 1, .natural = 1, .has_forces = false}, domain_.zeros(3 * now_.velocity.size()));
  std::swap(now_.velocity, next_.velocity);
  std::swap(now_.flux, next_.flux);
  natural_step_ = limits_.first(pace_of(now_));
  find_first_pressure();
  const Pace pace = pace_of(now_);
  turnover_ = pace.turnover;
  natural_step_ = limits_.first(pace);
}

// By steps of which only the pressure and the acceleration are kept.
void Flow::find_first_pressure() {
  const int passes = domain_.grid.is_oblique ? first_oblique_passes : first_pressure_passes;
  for (int pass = 0; pass < passes; ++pass) {
    advance(first_pressure_share * natural_step_);
    std::swap(now_.pressure, next_.pressure);
    std::swap(now_.acceleration, next_.acceleration);
    std::swap(now_.fitted, next_.fitted);
  }
  projection_.solver.commit();
  locate_interface();
}

std::vector<double> Flow::read(Array State::* field) const {
  return read_reals(domain_.queue, now_.*field);
}

}  // namespace navatala::rt::cfd
