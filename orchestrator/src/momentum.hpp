// Convection and viscosity.
#pragma once

#include "domain.hpp"

namespace navatala::rt::cfd {

// Writes the next velocity, from the next alpha, with the viscous stress of the step's start.
// If that is stiff, the next function must follow. Returns the gradients of the present velocity.
Array transport_momentum(const Domain& on, double dt, bool is_stiff, const State& now,
                         const State& next, const Array& face_alpha);
// Changes that stress to the one at the step's end, which is stable at any viscosity.
void make_viscosity_implicit(const Domain& on, double dt, const State& now, const State& next,
                             const Csr& pattern);

}  // namespace navatala::rt::cfd
