// Applies pressure, gravity and surface tension, so that the flux is free of divergence.
#pragma once

#include "pressure_solver.hpp"

namespace navatala::rt::cfd {

struct Stride {
  double dt;
  // The step that the flow itself would set, if dt is shorter. Else dt.
  double natural;
  // Without them, the velocity is only projected.
  bool has_forces = true;
};

class Projection {
 public:
  Projection(const Domain& domain, Csr matrix, bool has_two_phases);

  // Takes the next alpha, excess and velocity, and completes that state. Returns the iterations.
  std::int64_t apply(const Stride& stride, const State& now, const State& next,
                     const Array& gradients, const Array& curvature);

  PressureSolver solver;

 private:
  const Domain& domain_;
  double mean_volume_;
  // The non-orthogonal part of what accelerates each flux. Empty if there is none.
  Array corrections_;
  Array defects_;
  Array impulse_;
  Array squares_;
};

}  // namespace navatala::rt::cfd
