// How long a time step may be.
#pragma once

#include "domain.hpp"

namespace navatala::rt::cfd {

struct Pace {
  // How many times a second the busiest cell's contents are replaced.
  double turnover = 0;
  // The largest acceleration over a cell's width.
  double steepest = 0;
  // The least width of a cell at the interface.
  double finest = 0;
  // The share of itself by which the velocity has just changed, weighted by density.
  double change = 0;
};

// Refuses a state that is not finite. With one phase, `levels` is empty. Waits.
Pace measure(const Domain& domain, const State& last, const State& state, const Array& levels);

// Is positive, and takes no more out of a cell than it holds.
void check_step(double dt, double turnover);

class StepLimits {
 public:
  StepLimits(const Grid& grid, const Config& config, const BoundaryTable& table);

  [[nodiscard]] double first(const Pace& pace) const;
  // `natural` is what the last step might have been, and dt what it was.
  [[nodiscard]] double after(double dt, double natural, const Pace& pace) const;
  [[nodiscard]] bool is_viscosity_stiff(double dt) const;

 private:
  double courant_;
  double wall_turnover_;
  double inlet_width_;
  // The rate at which viscosity evens out the stiffest cell.
  double viscous_rate_;
  double gravity_;
  // The surface tension over the sum of the densities.
  double capillarity_;
};

}  // namespace navatala::rt::cfd
