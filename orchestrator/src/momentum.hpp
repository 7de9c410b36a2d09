// Convection and viscosity.
#pragma once

#include "domain.hpp"

namespace navatala::rt::cfd {

class Momentum {
 public:
  // It takes only the pattern of the matrix.
  Momentum(const Domain& domain, Csr pattern);

  // Writes the next velocity, from the next alpha, with the viscous stress of the step's start.
  void transport(double dt, const State& now, const State& next, const Array& face_alpha) const;
  // Changes that to the stress of the step's end, which is stable at any viscosity.
  void make_viscosity_implicit(double dt, const State& now, const State& next) const;

  // Of the velocity at the step's start.
  Array gradients;

 private:
  const Domain& domain_;
  Csr pattern_;
  Array reaches_;
};

}  // namespace navatala::rt::cfd
