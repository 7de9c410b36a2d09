// The interface between two fluids: its shape, and its transport.
#pragma once

#include "domain.hpp"

namespace navatala::rt::cfd {

// Within the rounding that other programs' results have.
inline bool is_fraction(double alpha) { return std::abs(alpha - 0.5) <= 0.5 + 1e-5; }

// Refuses what is not, and rounds the rest into range.
std::vector<double> checked_alpha(std::span<const double> alpha, std::int32_t cells);

class Interface {
 public:
  Interface(const Domain& domain, bool has_tension);

  // Finds the shape of this alpha.
  void locate(const Array& alpha);
  // Carries the alpha that was last located, and returns the liquid's share of each flux.
  Array transport(double dt, const State& now, const State& next) const;  // NOLINT(*-nodiscard)

  // A smoothed logit of alpha.
  Array levels;
  // Weighted curvatures and their weights. Empty if there is no surface tension.
  Array curvature;

 private:
  const Domain& domain_;
  Array slopes_;
};

}  // namespace navatala::rt::cfd
