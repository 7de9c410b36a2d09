// The public class.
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

void VofPressureOrchestrator::step(std::optional<double> dt) { flow_->step(dt); }

bool VofPressureOrchestrator::step_towards(double until) { return flow_->step_towards(until); }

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
