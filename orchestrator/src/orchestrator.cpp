// The public class, which chooses where steps end.
#include <cstring>

#include "flow.hpp"

namespace Navatala::Cfd {

namespace rt = navatala::rt;
using rt::cfd::State;

class VofPressureOrchestrator::Flow : public rt::cfd::Flow {
 public:
  using rt::cfd::Flow::Flow;
};

VofPressureOrchestrator::VofPressureOrchestrator(const Mesh& mesh, const Config& config,
                                                 std::span<const double> alpha,
                                                 std::span<const Vector> velocity, double time)
    : flow_(std::make_unique<Flow>(mesh, config)) {
  flow_->start(alpha, velocity, time);
}

VofPressureOrchestrator::VofPressureOrchestrator(const Mesh& mesh, const Config& config,
                                                 const Checkpoint& checkpoint)
    : flow_(std::make_unique<Flow>(mesh, config)) {
  flow_->resume(checkpoint);
}

VofPressureOrchestrator::VofPressureOrchestrator(VofPressureOrchestrator&&) noexcept = default;
VofPressureOrchestrator& VofPressureOrchestrator::operator=(VofPressureOrchestrator&&) noexcept =
    default;
VofPressureOrchestrator::~VofPressureOrchestrator() = default;

void VofPressureOrchestrator::step(std::optional<double> dt) {
  const double length = dt.value_or(flow_->next_step());
  flow_->step(length, progress().time + length);
}

bool VofPressureOrchestrator::step_towards(double until) {
  const double now = progress().time;
  const double left = until - now;
  const double longest = flow_->next_step();
  // What a sum of decimal times may be off by.
  const double rounding = 1e-9 * std::min(longest, std::abs(now));
  if (!std::isfinite(until) || left < -rounding) {
    rt::fail(rt::Fault::invalid_argument, "until must be finite and not before the time, ", now,
             ", got ", until);
  }
  if (left <= rounding) return false;
  if (left <= longest * (1 + 1e-6)) {
    flow_->step(left, until);
  } else {
    // Two even steps, rather than a sliver at the end.
    step(std::min(longest, left / 2));
  }
  return true;
}

void VofPressureOrchestrator::run(double until) {
  while (step_towards(until)) rt::poll_interrupt();
}

VofPressureOrchestrator::Progress VofPressureOrchestrator::progress() const {
  return flow_->progress();
}

std::vector<double> VofPressureOrchestrator::alpha() const { return flow_->read(&State::alpha); }

std::vector<Vector> VofPressureOrchestrator::velocity() const {
  const std::vector<double> parts = flow_->read(&State::velocity);
  std::vector<Vector> vectors(parts.size() / 3);
  std::memcpy(vectors.data(), parts.data(), parts.size() * sizeof(double));
  return vectors;
}

std::vector<double> VofPressureOrchestrator::pressure() const {
  return flow_->read(&State::pressure);
}

VofPressureOrchestrator::Checkpoint VofPressureOrchestrator::checkpoint() const {
  return flow_->checkpoint();
}

}  // namespace Navatala::Cfd
