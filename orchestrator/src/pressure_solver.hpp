// Solves for the pressure by CG with multigrid, and decides when the hierarchy has grown stale.
#pragma once

#include "domain.hpp"
#include "ops/amg.hpp"

namespace navatala::rt::cfd {

class PressureSolver {
 public:
  // All that the next solves depend on. The hierarchy is a function of the basis.
  struct History {
    // The alpha from which the prolongators were made.
    Array basis;
    // The fewest iterations that a tenfold fall of the residual has taken since.
    double best_rate = 0;
    // How many more than that they have taken in all.
    double waste = 0;
  };

  // Unless it `varies`, the density is the same at every step.
  PressureSolver(const Domain& domain, Csr matrix, bool varies);

  [[nodiscard]] const Csr& matrix() const { return matrix_; }
  [[nodiscard]] Array mobilities_of(const Array& alpha) const;
  // The mobilities are those of alpha.
  SolveReport solve(const Array& alpha, const Array& mobilities, const Array& defects,
                    double tolerance, const Array& impulse);

  // Solves count only once they are committed, so a step that fails leaves no trace.
  void commit() { history_ = trial_; }
  void roll_back();
  [[nodiscard]] const History& history() const { return history_; }
  void adopt(History history) { history_ = trial_ = std::move(history); }

 private:
  // Makes the hierarchy for the trial's basis.
  void restore();
  void set_up(const Array& alpha);
  void keep_score(const SolveReport& report);

  const Domain& domain_;
  Csr matrix_;
  bool varies_;
  History history_;
  History trial_;
  std::unique_ptr<Amg> amg_;
};

}  // namespace navatala::rt::cfd
