#include "ops/amg/smoother.hpp"

#include <bit>
#include <cmath>
#include <ranges>

#include "kernels/amg.hpp"
#include "kernels/distributed.hpp"
#include "kernels/sparse.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/solvers/operators.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// In units of epsilon times a row's magnitude.
constexpr double diagonal_rounding = 32;
constexpr int power_steps = 10;
// What the power method's estimate may lack.
constexpr double power_margin = 1.1;

// How a GPU's groups share the rows.
struct Staging {
  Staging(const Traits& traits, const Csr& matrix) {
    constexpr std::int64_t most_lanes = 16;
    const double mean =
        std::max(1.0, static_cast<double>(matrix.nnz) / static_cast<double>(matrix.rows));
    const bool is_deep = mean > static_cast<double>(kernels::relax_depths[0]);
    depth = is_deep ? kernels::RelaxStagedDepth::deep : kernels::RelaxStagedDepth::shallow;
    // Room is left for rows that are longer than the mean.
    const auto room =
        static_cast<double>(kernels::relax_group * kernels::relax_depths[is_deep ? 1 : 0]);
    const std::int64_t fitting = std::llround(0.9 * room / mean);
    // A small level is spread thinly, since its time is that of its slowest thread.
    const std::int64_t spread =
        std::max(matrix.rows / traits.compute_units, kernels::relax_group / most_lanes);
    height = static_cast<std::int32_t>(
        std::clamp<std::int64_t>(std::min(fitting, spread), 1, kernels::relax_group));
    lane_bits = std::countr_zero(std::bit_floor(
        static_cast<std::uint64_t>(std::min(kernels::relax_group / height, most_lanes))));
  }

  kernels::RelaxStagedDepth depth;
  std::int32_t height;
  std::int32_t lane_bits;
};

// Without the entries in ghosts.
void relax_interior(Queue& queue, const Csr& matrix, const Array& x, const Array& result,
                    const Relaxation& terms) {
  if (matrix.rows == 0) return;
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto if_any = [&](const Array* array) {
      return array != nullptr ? in<T>(*array) : absent<const T>(x);
    };
    const auto run = [&](auto kernel, auto... rest) {
      kernel(queue, static_cast<T>(terms.keep), static_cast<T>(terms.own),
             static_cast<T>(terms.gain), in(matrix.offsets), in(matrix.columns),
             in<T>(matrix.values), if_any(terms.weights), if_any(terms.b), in<T>(x), out<T>(result),
             rest..., x.size() < matrix.cols);
    };
    const Traits& traits = queue.device().traits();
    if (traits.is_host) return run(NAVATALA_KERNEL(relax_rows));
    const Staging staging(traits, matrix);
    run(NAVATALA_KERNEL(relax_staged),
        static_cast<std::int32_t>(ceil_div(matrix.rows, staging.height)), staging.height,
        staging.lane_bits, staging.depth);
  });
}

}  // namespace

void relax(Queue& queue, const Csr& matrix, const Array& x, const Array& result,
           const Relaxation& terms) {
  const auto interior = [&] { relax_interior(queue, matrix, x, result, terms); };
  if (!matrix.spread) return interior();
  add_border(queue, matrix, x, result, terms.gain, terms.weights, interior);
}

Array scales_of(Queue& queue, const Array& diagonal, const Array& magnitudes, double epsilon,
                const Array& found) {
  Array scales = scratch(queue, diagonal.extents(), diagonal.dtype);
  with_real_type(diagonal.dtype, [&]<typename T>(T) {
    kernels::find_scales(queue, static_cast<T>(diagonal_rounding * epsilon), in<T>(diagonal),
                         in<T>(magnitudes), out<T>(scales), out<T>(found));
  });
  return scales;
}

Array scales_of(Queue& queue, const Array& diagonal) {
  return scales_of(queue, diagonal, diagonal, 0, scratch(queue, {2}, diagonal.dtype));
}

Array l1_weights(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& scales) {
  Array weights = scratch(queue, scales.extents(), scales.dtype);
  with_real_type(scales.dtype, [&]<typename T>(T) {
    kernels::l1_weights(queue, is_symmetric, in(matrix.offsets), in(matrix.columns),
                        in<T>(matrix.values), in<T>(with_ghosts(queue, matrix, scales)),
                        out<T>(weights));
  });
  return weights;
}

double largest_eigenvalue(Queue& queue, const Csr& matrix, const Array& weights) {
  Iterate power{scratch(queue, weights.extents(), weights.dtype),
                scratch(queue, weights.extents(), weights.dtype)};
  Communicator& ranks = ranks_of(matrix);
  fill_random(queue, power.x, Distribution::normal, 0, static_cast<std::uint64_t>(ranks.rank()));
  for (int step = 0; step < power_steps; ++step) {
    relax(queue, matrix, power.x, power.spare, {.weights = &weights});
    std::swap(power.x, power.spare);
  }
  const double last = norm_of(queue, power.x, ranks);
  const double estimate = last / norm_of(queue, power.spare, ranks);
  return std::isfinite(estimate) && estimate > 0 ? estimate : 1;
}

Smoother::Smoother(Queue& queue, const Csr& matrix, Smoothing kind, std::int64_t sweeps)
    : kind_(kind), sweeps_(sweeps) {
  if (kind == Smoothing::gauss_seidel && matrix.rows > 0) colour(queue, interior_of(queue, matrix));
}

void Smoother::colour(Queue& queue, const Csr& matrix) {
  constexpr int rounds_between_looks = 8;
  // A row must not be written while another reads it, whichever of them holds the entry.
  const Csr graph = add(queue, matrix, transpose(queue, matrix), 1, 1);
  Iterate colours{filled(queue, matrix.rows, DType::int32, 0xFF),
                  scratch(queue, {matrix.rows}, DType::int32)};
  const Array found = scratch(queue, {2}, DType::int32);
  std::vector<std::int32_t> left_and_greatest;
  do {
    for (int round = 0; round < rounds_between_looks; ++round) {
      kernels::colour_rows(queue, in(graph.offsets), in(graph.columns), in(colours.x),
                           out(colours.spare), out(found));
      std::swap(colours.x, colours.spare);
    }
    left_and_greatest = read_back<std::int32_t>(queue, found);
    poll_interrupt();
  } while (left_and_greatest[0] > 0);
  const std::int64_t count = left_and_greatest[1] + 1;
  const blocks::Sorted sorted = blocks::sort_bits(queue, colours.x, blocks::bits_below(count));
  const Array offsets = scratch(queue, {count + 1}, DType::int32);
  kernels::find_offsets(queue, in(sorted.keys), out(offsets));
  const auto starts = read_back<std::int32_t>(queue, offsets);
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    colours_.push_back(sorted.positions.slice(0, starts[i], starts[i + 1] - starts[i]));
  }
}

void Smoother::fit(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& scales) {
  if (kind_ == Smoothing::l1_jacobi || kind_ == Smoothing::chebyshev) {
    weights_ = l1_weights(queue, matrix, is_symmetric, scales);
  } else {
    weights_ = scratch(queue, scales.extents(), scales.dtype);
    with_real_type(scales.dtype, [&]<typename T>(T) {
      kernels::square_scales(queue, in<T>(scales), out<T>(weights_));
      if (kind_ != Smoothing::gauss_seidel || !matrix.spread) return;
      kernels::damp_border(queue, in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                           out<T>(weights_));
    });
  }
  if (kind_ == Smoothing::jacobi)
    bound_ = power_margin * largest_eigenvalue(queue, matrix, weights_);
}

void Smoother::convert(Queue& queue, DType dtype) { weights_ = converted(queue, weights_, dtype); }

// Chebyshev's polynomials of the fourth kind need no lower bound on the eigenvalues (Lottes, 2023).
// Their first step is the best damping for Jacobi.
void Smoother::sweep_at_once(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate,
                             bool is_from_zero) const {
  for (std::int64_t sweep = 1; sweep <= sweeps_; ++sweep) {
    const double k = kind_ == Smoothing::chebyshev ? static_cast<double>(sweep) : 1;
    const double gain = ((8 * k) - 4) / ((2 * k) + 1) / bound_;
    if (is_from_zero && sweep == 1) {
      weigh(queue, gain, weights_, b, iterate.x);
      continue;
    }
    const double momentum = k == 1 ? 0 : ((2 * k) - 3) / ((2 * k) + 1);
    const double keep = is_from_zero && sweep == 2 ? 0 : -momentum;
    relax(queue, matrix, iterate.x, iterate.spare, {keep, 1 + momentum, gain, &weights_, &b});
    std::swap(iterate.x, iterate.spare);
  }
}

void Smoother::sweep_colours(Queue& queue, const Csr& matrix, const Array& b, const Array& x,
                             bool is_forward) const {
  const auto mean_length =
      static_cast<std::int32_t>(ceil_div(matrix.nnz, std::max<std::int64_t>(matrix.rows, 1)));
  Array wide;
  const auto sweep_colour = [&](const Array& rows) {
    with_real_type(x.dtype, [&]<typename T>(T) {
      kernels::sweep_colour(queue, mean_length, in(rows), in(matrix.offsets), in(matrix.columns),
                            in<T>(matrix.values), in<T>(weights_), in<T>(b), out<T>(wide));
    });
  };
  for (std::int64_t sweep = 0; sweep < sweeps_; ++sweep) {
    wide = with_ghosts(queue, matrix, x);
    if (is_forward) {
      std::ranges::for_each(colours_, sweep_colour);
    } else {
      std::for_each(colours_.rbegin(), colours_.rend(), sweep_colour);
    }
    assign(queue, x, wide.slice(0, 0, matrix.rows));
  }
}

void Smoother::start(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate) const {
  if (kind_ != Smoothing::gauss_seidel) return sweep_at_once(queue, matrix, b, iterate, true);
  weigh(queue, 0, weights_, b, iterate.x);
  sweep_colours(queue, matrix, b, iterate.x, true);
}

void Smoother::finish(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate) const {
  if (kind_ != Smoothing::gauss_seidel) return sweep_at_once(queue, matrix, b, iterate, false);
  sweep_colours(queue, matrix, b, iterate.x, false);
}

}  // namespace navatala::rt
