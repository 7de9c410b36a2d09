#include "ops/amg/hierarchy.hpp"

#include "core/recycler.hpp"
#include "kernels/amg.hpp"
#include "ops/amg/coarsening.hpp"
#include "ops/solvers/survey.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr std::int64_t most_levels = 25;
// Coarsening ends at the first size, and a level where it stalls is inverted up to the second.
constexpr std::int64_t small_enough = 100;
constexpr std::int64_t largest_inverted = 400;
// A level that keeps more of the rows than this is not worth having.
constexpr double least_coarsening = 0.8;
// A prolongator is not smoothed if that would give A P more than this many times the entries of A
// for each near-null vector. It does on a graph with no geometry, whose levels would fill up.
constexpr std::int64_t most_fill = 3;
// float32 is safe if no diagonal or pivot is a smaller share of its magnitude than this, so that
// rounding the finer levels cannot swamp it, and if no diagonal is further than this from one.
constexpr double least_safe_share = 1e-5;
constexpr double farthest_safe_size = 1e12;
// Above a quarter, which is what bilinear elements give the weak direction of an anisotropy.
constexpr double usual_strength = 0.3;
// From this many entries, a W cycle saves more in iterations than its small levels cost to launch.
constexpr std::int64_t worth_w_cycle = std::int64_t{1} << 24;

// With fewer rows than this, a rank's time goes on messages and launches, so ranks pool a level.
// A level that is inverted is therefore on one.
constexpr std::int64_t least_rows_on_host = 512;
constexpr std::int64_t least_rows_on_device = 8192;
static_assert(least_rows_on_host > largest_inverted);

AmgSummary::Level whole_size(const Csr& matrix) {
  const Partition rows = rows_of(matrix);
  return {rows.total(), rows.ranks->sum(matrix.nnz), rows.holders()};
}

// The numerical work on each level, which a set-up and an update share. It is all in the matrix's
// own dtype, and only the results are rounded.
class Descent {
 public:
  Descent(Queue& queue, const Survey& survey, Hierarchy& made)
      : matrix(survey.matrix),
        diagonal(survey.diagonal),
        queue_(queue),
        made_(made),
        magnitudes_(diagonal),
        ranges_(scratch(queue, {most_levels, 2}, diagonal.dtype)) {}

  void add_level(Smoother smoother, AmgSummary::Level whole) {
    const Array range = ranges_.at(0, std::ssize(made_.levels));
    smoother.fit(queue_, matrix, made_.is_symmetric,
                 scales_of(queue_, diagonal, magnitudes_, epsilon(), range));
    made_.levels.push_back({matrix, std::move(smoother), whole});
  }

  void descend(const Csr& restriction, Csr coarse) {
    const Array fine = with_ghosts(queue_, restriction, magnitudes_);
    magnitudes_ = scratch(queue_, {coarse.rows}, made_.dtype);
    with_real_type(made_.dtype, [&]<typename T>(T) {
      kernels::restrict_magnitudes(queue_, in(restriction.offsets), in(restriction.columns),
                                   in<T>(restriction.values), in<T>(fine), out<T>(magnitudes_));
    });
    matrix = std::move(coarse);
    diagonal = diagonal_of(queue_, matrix);
    poll_interrupt();
  }

  void finish(bool may_narrow) {
    double least_share = 1;
    if (made_.levels.back().whole.rows <= largest_inverted) {
      const Inverse inverse = invert(queue_, matrix, magnitudes_, epsilon());
      made_.inverse = inverse.entries;
      least_share = inverse.least_share;
    }
    const bool narrows = may_narrow && made_.dtype == DType::float64 && is_safe(least_share);
    made_.has_rounded_transfers |= narrows || made_.dtype == DType::float32;
    const auto convert = [&](Array& values) {
      values = converted(queue_, values, narrows ? DType::float32 : made_.dtype);
    };
    for (Transfer& transfer : made_.transfers) {
      convert(transfer.prolongator.values);
      convert(transfer.restriction.values);
    }
    for (Level& level : made_.levels) {
      convert(level.matrix.values);
      level.smoother.convert(queue_, level.matrix.values.dtype);
    }
    if (made_.inverse) convert(*made_.inverse);
  }

  Csr matrix;
  Array diagonal;

 private:
  // A rounded prolongator misses a null vector a little, and the square of that stays in the
  // levels.
  [[nodiscard]] double epsilon() const {
    const double miss = made_.has_rounded_transfers ? 2 * epsilon_of(DType::float32) : 0;
    return epsilon_of(made_.dtype) + (miss * miss);
  }

  [[nodiscard]] bool is_safe(double least_share) const {
    const auto ranges = read_back<double>(queue_, ranges_.slice(0, 0, std::ssize(made_.levels)));
    double farthest = 1;
    for (std::size_t i = 0; i < ranges.size(); i += 2) {
      least_share = std::min(least_share, ranges[i]);
      farthest = std::max(farthest, ranges[i + 1]);
    }
    return !ranks_of(matrix).any(
        !(least_share >= least_safe_share && farthest <= farthest_safe_size));
  }

  Queue& queue_;
  Hierarchy& made_;
  Array magnitudes_;
  Array ranges_;
};

AmgOptions resolved(AmgOptions options, std::int64_t nnz, bool is_symmetric,
                    const std::optional<Array>& near_nullspace) {
  if (options.coarsening == Coarsening::automatic) {
    const bool aggregates = near_nullspace || (is_symmetric && options.aggressive_levels == 0);
    options.coarsening = aggregates ? Coarsening::smoothed_aggregation : Coarsening::classical;
  }
  if (options.smoother == Smoothing::automatic) {
    // Chebyshev's polynomials are small only near the real axis.
    options.smoother = is_symmetric ? Smoothing::chebyshev : Smoothing::l1_jacobi;
  }
  if (options.cycle == Cycling::automatic) {
    const bool is_smoothed = options.coarsening == Coarsening::smoothed_aggregation;
    options.cycle = is_smoothed && is_symmetric && nnz >= worth_w_cycle ? Cycling::w : Cycling::v;
    if (options.coarsening == Coarsening::aggregation) options.cycle = Cycling::k;
  }
  if (!options.sweeps) options.sweeps = options.smoother == Smoothing::gauss_seidel ? 1 : 2;
  // With several vectors, a point's unknowns must stay together, however weakly they are coupled.
  if (!options.strength)
    options.strength = near_nullspace && near_nullspace->shape[1] > 1 ? 0 : usual_strength;
  return options;
}

Csr restriction_for(Queue& queue, const Csr& prolongator) {
  // A transpose sorts in six arrays of indices. If the recycler cuts them from one block, they join
  // up afterwards into room for the product that comes next.
  Recycler::reserve(queue,
                    static_cast<std::size_t>(6 * (prolongator.nnz + 1024)) * sizeof(std::int32_t));
  return whole_transpose(queue, prolongator);
}

// The prolongator from the next level to this, if its ranks pool it. They take the vectors along.
std::optional<Csr> unpooling(Queue& queue, const Partition& rows, DType dtype,
                             std::optional<Array>& near_nullspace) {
  const bool has_devices = rows.ranks->any(!queue.device().traits().is_host);
  const auto pools = rows.pooled(has_devices ? least_rows_on_device : least_rows_on_host);
  if (!pools) return std::nullopt;
  const Csr inward = pooling(queue, rows, *pools, dtype);
  if (near_nullspace) {
    near_nullspace = with_ghosts(queue, inward, *near_nullspace).slice(0, 0, pools->own());
  }
  return whole_transpose(queue, inward);
}

Transfer transfer_of(Queue& queue, const Csr& matrix, const Csr& prolongator) {
  const Csr restriction = restriction_for(queue, prolongator);
  return {prolongator, restriction,
          whole_product(queue, matrix, prolongator, ghosts_of(restriction))};
}

// With the values of its product. None if the level does not coarsen enough.
std::optional<Transfer> transfer_by(Queue& queue, const Csr& matrix, const Csr& prolongator,
                                    std::optional<Array>& near_nullspace) {
  const Partition coarse = columns_of(prolongator).partition;
  const auto kept =
      static_cast<double>(coarse.total()) / static_cast<double>(rows_of(matrix).total());
  if (kept == 0 || kept > least_coarsening) return std::nullopt;
  const auto outward = unpooling(queue, coarse, matrix.values.dtype, near_nullspace);
  return transfer_of(queue, matrix,
                     outward ? whole_product(queue, prolongator, *outward) : prolongator);
}

std::optional<Transfer> coarsen(Queue& queue, const Descent& at, const Hierarchy& made,
                                std::optional<Array>& near_nullspace) {
  const AmgOptions& options = made.options;
  const double threshold = options.strength.value_or(0);
  const AmgSummary::Level& whole = made.levels.back().whole;
  // A finest level that may have to be inverted is first only moved to one rank.
  if (whole.rows <= largest_inverted) {
    if (const auto outward = unpooling(queue, rows_of(at.matrix), made.dtype, near_nullspace)) {
      return transfer_of(queue, at.matrix, *outward);
    }
  }
  if (whole.rows <= small_enough) return std::nullopt;
  if (options.coarsening == Coarsening::classical) {
    const bool is_aggressive = std::ssize(made.transfers) < options.aggressive_levels;
    return transfer_by(queue, at.matrix,
                       interpolate(queue, at.matrix, at.diagonal, threshold, is_aggressive),
                       near_nullspace);
  }
  const std::optional<Array> fine = near_nullspace;
  const auto by_aggregates = [&](bool is_smoothed) {
    near_nullspace = fine;
    return transfer_by(queue, at.matrix,
                       aggregate(queue, at.matrix, made.is_symmetric, at.diagonal, threshold,
                                 is_smoothed, near_nullspace),
                       near_nullspace);
  };
  if (options.coarsening == Coarsening::smoothed_aggregation) {
    const std::int64_t room = most_fill * whole.nnz * (fine ? fine->shape[1] : 1);
    auto found = by_aggregates(true);
    if (!found || ranks_of(at.matrix).sum(found->product.nnz) <= room) return found;
  }
  return by_aggregates(false);
}

}  // namespace

Hierarchy build_hierarchy(Queue& queue, Survey& survey, const AmgOptions& options,
                          std::optional<Array> near_nullspace) {
  const Recycler recycler(&queue.device());
  const bool is_symmetric = survey.is_symmetric(queue);
  Hierarchy made{resolved(options, whole_size(survey.matrix).nnz, is_symmetric, near_nullspace),
                 is_symmetric, survey.diagonal.dtype};
  Descent at(queue, survey, made);
  for (;;) {
    at.add_level(Smoother(queue, at.matrix, made.options.smoother, made.options.sweeps.value_or(1)),
                 whole_size(at.matrix));
    if (std::ssize(made.levels) == most_levels) break;
    std::optional<Transfer> transfer = coarsen(queue, at, made, near_nullspace);
    if (!transfer) break;
    at.descend(transfer->restriction,
               whole_product(queue, transfer->restriction, transfer->product));
    transfer->product.values = {};
    made.transfers.push_back(std::move(*transfer));
  }
  at.finish(made.options.mixed_precision);
  return made;
}

Hierarchy updated_hierarchy(Queue& queue, const Survey& survey, const Hierarchy& old) {
  Hierarchy made{old.options, old.is_symmetric, survey.diagonal.dtype,
                 {},          old.transfers,    old.has_rounded_transfers};
  const auto widened = [&](const Csr& matrix) {
    return with_values(matrix, converted(queue, matrix.values, made.dtype));
  };
  Descent at(queue, survey, made);
  for (std::size_t depth = 0;; ++depth) {
    at.add_level(old.levels[depth].smoother, old.levels[depth].whole);
    if (depth == old.transfers.size()) break;
    Transfer& transfer = made.transfers[depth];
    const Csr product = whole_refilled(queue, at.matrix, widened(transfer.prolongator),
                                       transfer.product, transfer.borrowings[0]);
    const Csr restriction = widened(transfer.restriction);
    at.descend(restriction, whole_refilled(queue, restriction, product,
                                           old.levels[depth + 1].matrix, transfer.borrowings[1]));
  }
  // It rounds no prolongator that the set-up did not, so it does not depend on earlier updates.
  at.finish(old.options.mixed_precision && old.has_rounded_transfers);
  return made;
}

}  // namespace navatala::rt
