// Runs a Krylov method in passes. Each solves for a correction from the true residual, scaled to
// about one, and x takes the correction only if the true residual falls.
#pragma once

#include "core/graph.hpp"
#include "ops/solvers/recurrence.hpp"

namespace navatala::rt {

// One right-hand side, and how far its solve has come.
struct Column {
  Array b;
  // The best iterate so far. It is finite.
  Array x;
  bool x_is_zero;
  double b_norm;
  double tolerance;
  std::int64_t maxiter;
  SolveReport report{};
};

// When a method is given up, for the sake of another.
struct Patience {
  // The iterations in which the residual must halve.
  std::int64_t iterations = INT64_MAX;
  bool needs_definite = false;
};

struct Outcome {
  SolveStatus status;
  std::string cause;
  // No other method could do better.
  bool is_final;
};

class Iteration {
 public:
  // With `has_constant_null_space` the matrix is symmetric, and its rows sum to zero.
  Iteration(Queue& queue, std::unique_ptr<Recurrence> method, const SolveOptions& options,
            bool has_constant_null_space);

  // Adds to the column's report its iterations, residual and history.
  Outcome run(Column& column, const Patience& patience);

 private:
  struct Residual {
    double norm;
    // The parts that some x could remove, and that none can.
    double reducible;
    double fixed;
  };
  struct Pass;

  Residual measure(const Column& column, const Array* x);
  void remove_mean(const Array& vector);
  void run_pass(Column& column, Pass& pass);
  std::optional<Outcome> judge(const Column& column, Pass& pass, double left, bool improves) const;
  void queue_step(std::int64_t number);
  void read_state(Column& column, Pass& pass);
  void write_trial(const Column& column, const Pass& pass, const Array& correction);

  Queue& queue_;
  std::unique_ptr<Recurrence> method_;
  const SolveOptions& options_;
  bool has_constant_null_space_;
  Array trial_;
  Array total_;
  // By phase. The first visit to one is run as it is, since it may learn what later ones need.
  std::vector<std::optional<std::shared_ptr<Graph>>> graphs_;
};

}  // namespace navatala::rt
