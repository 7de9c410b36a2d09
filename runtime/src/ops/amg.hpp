// Algebraic multigrid. The set-up waits for the device.
#pragma once

#include <mutex>

#include "ops/solvers.hpp"

namespace navatala::rt {

class Communicator;
struct Hierarchy;
class Survey;

// Numbered as in the C ABI.
enum class Coarsening : std::uint8_t { automatic, aggregation, smoothed_aggregation, classical };
enum class Smoothing : std::uint8_t { automatic, jacobi, l1_jacobi, chebyshev, gauss_seidel };
enum class Cycling : std::uint8_t { automatic, v, w, k };

inline constexpr std::array coarsening_names{"auto", "aggregation", "smoothed_aggregation",
                                             "classical"};
inline constexpr std::array smoothing_names{"auto", "jacobi", "l1_jacobi", "chebyshev",
                                            "gauss_seidel"};
inline constexpr std::array cycling_names{"auto", "V", "W", "K"};

struct AmgOptions {
  Coarsening coarsening = Coarsening::automatic;
  Smoothing smoother = Smoothing::automatic;
  Cycling cycle = Cycling::automatic;
  // Before each coarse correction and after it; for Chebyshev, the degree.
  std::optional<std::int64_t> sweeps{};
  // A connection is strong if it is at least this much of the strongest in its row.
  std::optional<double> strength{};
  // How many of the finest classical levels coarsen twice over.
  std::int64_t aggressive_levels = 0;
  // Lets a float64 matrix have a float32 hierarchy, if that is found to be safe.
  bool mixed_precision = true;
};

struct AmgSummary {
  struct Level {
    std::int64_t rows;
    std::int64_t nnz;
    // How many of the ranks have any of those rows.
    int holders;
  };

  // With nothing left automatic.
  AmgOptions options;
  std::vector<Level> levels;
  // What a cycle computes in.
  DType dtype;
  // Else the last level is only smoothed.
  bool solves_last_level;
};

// It shares the arrays of its matrix. Any threads may use it at once, unless that has a spread.
class Amg : public Immovable {
 public:
  // `near_nullspace` may be null. Else it is a vector, or its columns are, of the matrix's dtype.
  Amg(Queue& queue, const Csr& matrix, const AmgOptions& options, const Array* near_nullspace);
  Amg(Queue& queue, Survey& matrix, const AmgOptions& options, const Array* near_nullspace);

  // Takes new values on the same pattern, and keeps the prolongators. If it fails, nothing changes.
  void update(Queue& queue, const Csr& matrix);

  [[nodiscard]] Device& device() const;
  [[nodiscard]] Communicator& ranks() const;
  // This rank's.
  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] AmgSummary summary() const;
  // One cycle from zero, on vectors of this type. A later update does not change it.
  [[nodiscard]] std::unique_ptr<Operator> cycle(Queue& queue, DType dtype) const;
  // x = that cycle on the vector b.
  void apply(Queue& queue, const Array& b, const Array& x) const;

 private:
  [[nodiscard]] std::shared_ptr<const Hierarchy> hierarchy() const;
  void apply_checked(Queue& queue, const Array& from, const Array& to) const;

  mutable std::mutex mutex_;
  std::shared_ptr<const Hierarchy> hierarchy_;
};

}  // namespace navatala::rt
