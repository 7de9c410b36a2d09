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

  // See predict_flux in kernels/cfd/projection.py.
  [[nodiscard]] double memory() const { return 1 - (dt / natural); }
};

class Projection {
 public:
  Projection(const Domain& domain, Csr matrix, bool has_two_phases);

  // Takes the next alpha, excess and velocity, and completes that state. Returns the iterations.
  std::int64_t apply(const Stride& stride, const State& now, const State& next, Array gradients,
                     const Array& curvature);

  PressureSolver solver;

 private:
  std::int64_t remove_divergence(const Stride& stride, const State& now, const State& next,
                                 const Array& mobilities, const Array& pushes,
                                 const Array& impulse);

  const Domain& domain_;
  double mean_volume_;
};

}  // namespace navatala::rt::cfd
