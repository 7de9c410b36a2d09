// Iterative solvers. They wait for the device, so a graph cannot hold them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ops/sparse.hpp"

namespace navatala::rt {

class Amg;

// A square matrix or a preconditioner, as the solvers see it. Its vectors are contiguous, apart
// from each other, and of the solve's dtype. One solve at a time may use it.
class Operator : public Immovable {
 public:
  // y = A x
  virtual void apply(Queue& queue, const Array& x, const Array& y) = 0;
  // r = b - A x, as accurately as it can be had.
  virtual void residual(Queue& queue, const Array& b, const Array& x, const Array& r);
  // Whether apply() only queues work, and the same each time, so that a graph can stand for it.
  [[nodiscard]] virtual bool can_be_recorded() const { return true; }
  // Whether it may be further from one linear map than rounding in the solve's dtype explains.
  [[nodiscard]] virtual bool varies() const { return false; }
  // Its entries, if it is diagonal.
  [[nodiscard]] virtual const Array* diagonal() const { return nullptr; }
};

// These three are numbered as in the C ABI. `given` is only ever reported.
enum class Method : std::uint8_t { automatic, cg, bicgstab, gmres, fgmres, idr };
enum class Preconditioner : std::uint8_t { automatic, none, jacobi, chebyshev, ilu0, amg, given };
enum class SolveStatus : std::uint8_t {
  converged,
  maxiter,
  stagnated,
  breakdown,
  diverged,
  singular
};

inline constexpr std::array method_names{"auto", "cg", "bicgstab", "gmres", "fgmres", "idr"};
inline constexpr std::array preconditioner_names{"auto", "none", "jacobi", "chebyshev",
                                                 "ilu0", "amg",  "given"};
inline constexpr std::array status_names{"converged", "maxiter",  "stagnated",
                                         "breakdown", "diverged", "singular"};

struct SolveOptions {
  Method method = Method::automatic;
  // A kind to be made from the matrix, or one that the caller has made.
  std::variant<Preconditioner, const Amg*, Operator*> preconditioner = Preconditioner::automatic;
  // The goal is |b - A x| <= max(rtol |b|, atol).
  double rtol = 1e-8;
  double atol = 0;
  // For each column, over all attempts. By default ten times the rows, from 1,000 to 100,000.
  std::optional<std::int64_t> maxiter{};
  // The length of a GMRES cycle, and the s of IDR(s).
  std::int64_t restart = 30;
  std::int64_t shadows = 4;
  // Gets each iteration's number and relative residual, in bursts. It may throw to end the solve.
  std::function<void(std::int64_t, double)> on_progress{};
  // Gets each iterate, or in GMRES each cycle's last. The host then waits after each.
  std::function<void(const Array&)> on_iterate{};
};

// Of one column. If it has not converged, x is the best iterate that was seen.
struct SolveReport {
  SolveStatus status = SolveStatus::converged;
  // The cause, and what was tried first.
  std::string message;
  std::int64_t iterations = 0;
  // The true |b - A x| / |b|.
  double residual = 0;
  // The same, as the method knew it, before the first iteration and after each.
  std::vector<double> history;
  // What ran last.
  Method method = Method::automatic;
  Preconditioner preconditioner = Preconditioner::automatic;
};

// Solves for each column of b, which has rank 1 or 2. x0 may be null, for zeros, and it may be x.
// With a spread, the vectors are this rank's parts, and every rank gets the same reports.
std::vector<SolveReport> solve(Queue& queue, const Csr& matrix, const Array& b, const Array* x0,
                               const Array& x, const SolveOptions& options);
// The same with no matrix, and so with no preconditioner but one that the caller has made.
std::vector<SolveReport> solve(Queue& queue, Operator& matrix, const Array& b, const Array* x0,
                               const Array& x, const SolveOptions& options);

}  // namespace navatala::rt
