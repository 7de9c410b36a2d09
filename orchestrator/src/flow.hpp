// What a VofPressureOrchestrator holds.
#pragma once

#include "core/recycler.hpp"
#include "interface.hpp"
#include "pace.hpp"
#include "projection.hpp"

namespace navatala::rt::cfd {

using Checkpoint = VofPressureOrchestrator::Checkpoint;
using Progress = VofPressureOrchestrator::Progress;

void check_velocity(std::span<const Vector> velocity, std::int32_t cells);

class Flow {
 public:
  // start() or resume() must follow.
  Flow(const Mesh& mesh, const Config& config);
  // For a part, with the whole mesh's table cut to its faces. Fields then cover the ghosts too, and
  // every rank makes each call that is not const, inside Communicator::together().
  Flow(const Mesh& mesh, const Config& config, const BoundaryTable& table);
  void start(std::span<const double> alpha, std::span<const Vector> velocity, double time);
  void resume(const Checkpoint& checkpoint);

  // As the orchestrator's.
  void step(std::optional<double> dt);
  bool step_towards(double until);

  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] std::int32_t active_faces() const { return domain_.grid.active_faces; }
  [[nodiscard]] std::vector<double> read(Array State::* field) const;
  [[nodiscard]] Checkpoint checkpoint() const;

 private:
  // The longest step that is safe and allowed.
  [[nodiscard]] double next_step() const { return std::min(natural_step_, max_time_step_); }
  // `end` is the time plus dt, but for rounding.
  void take_step(double dt, double end);
  std::int64_t advance(double dt);
  Array transport_interface(double dt);
  std::int64_t project(const Stride& stride, Array gradients);
  void find_first_pressure();
  void locate_interface();
  [[nodiscard]] Pace pace_of(const State& state) const;

  Domain domain_;
  StepLimits limits_;
  double max_time_step_;
  State now_;
  State next_;
  // None with one phase.
  std::optional<Interface> interface_;
  // A step that failed may have left it with another alpha than the present one.
  bool is_located_ = false;
  Projection projection_;
  // All that a step needs only for a while is cut from these blocks, and so is the hierarchy.
  Recycler::Stock stock_;
  bool is_stepping_ = false;
  Progress progress_;
  double start_time_ = 0;
  double turnover_ = 0;
  double natural_step_ = 0;
};

}  // namespace navatala::rt::cfd
