// Contracts by the GEMM, in the order of axes that needs the least copying.
#include <algorithm>
#include <optional>

#include "ops/blas.hpp"
#include "ops/tensor/product.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::rt::tensor {
namespace {

// The one step that an array takes through these axes, if it has one.
std::optional<std::int64_t> single_step(const Axes& axes, std::size_t array) {
  if (axes.empty()) return 0;
  std::int64_t next = axes[0].steps[array];
  for (const Axis& axis : axes) {
    if (axis.steps[array] != next) return std::nullopt;
    next *= axis.extent;
  }
  return axes[0].steps[array];
}

// The lists that are an operand's batch, rows and columns.
template <typename Lists>
auto lists_of(Lists& product, std::size_t array) {
  return std::array{&product.batch, array == 2 ? &product.depth : &product.rows,
                    array == 1 ? &product.depth : &product.cols};
}

bool is_matrix(const Product& product, std::size_t array) {
  const auto [batch, down, across] = lists_of(product, array);
  const auto apart = single_step(*batch, array);
  const auto row_step = single_step(*down, array);
  const auto col_step = single_step(*across, array);
  if (!apart || !row_step || !col_step || *apart < 0) return false;
  const auto has_lines = [](const Axes& line, std::int64_t step, const Axes& lines,
                            std::int64_t pitch) {
    return (line.empty() || step == 1) && (lines.empty() || pitch >= volume(line));
  };
  return has_lines(*across, *col_step, *down, *row_step) ||
         has_lines(*down, *row_step, *across, *col_step);
}

// A copy of an input can stand still along all of the batch, or along none of it.
bool can_be_packed(const Product& product, std::size_t array) {
  const auto moves = [&](const Axis& axis) { return axis.steps[array] != 0; };
  return std::ranges::all_of(product.batch, moves) || std::ranges::none_of(product.batch, moves);
}

Array as_matrices(const Product& product, std::size_t array, const Origin& origin) {
  Array matrices{.buffer = origin.buffer, .offset = origin.offset, .dtype = origin.dtype};
  for (const Axes* list : lists_of(product, array)) {
    matrices.shape[matrices.rank] = volume(*list);
    matrices.strides[matrices.rank++] = list->empty() ? 1 : list->front().steps[array];
  }
  return matrices;
}

// Multiplications and additions in a microsecond, on a busy H100 or on CPU cores.
double gemm_rate(const Traits& traits, DType dtype, bool has_vendor) {
  const double units = traits.compute_units;
  if (traits.is_host) return units * (has_vendor ? 7e4 : 4e4) / (dtype == DType::float64 ? 2 : 1);
  const double own = dtype == DType::float64 ? 22 : 44;
  const double vendors = is_half(dtype) ? 500 : 50;
  const bool is_level = has_vendor || (traits.matrix_cores.are_hoppers && dtype != DType::float32);
  return (is_level ? vendors : own) * 1e6 * units / 132;
}

double gemm_time(Device& device, const Product& product, DType dtype) {
  const Traits& traits = device.traits();
  const Rates rates = rates_of(traits);
  const std::int64_t m = volume(product.rows);
  const std::int64_t n = volume(product.cols);
  const auto k = static_cast<double>(volume(product.depth));
  const auto batches = static_cast<double>(volume(product.batch));
  // Loading a vendor's library takes long, and a small product would not use it.
  const bool is_large = static_cast<double>(m * n) * k * batches > 128 * 128 * 128;
  const bool has_vendor = is_large && find_gemm_library(device).library != nullptr;
  const std::int64_t edge = traits.is_host ? 8 : 32;
  const auto padded = static_cast<double>(rounded_up(m, edge) * rounded_up(n, edge));
  // Small matrices reuse less of what they load.
  const double reuse = 1 + (static_cast<double>(edge) *
                            (1.0 / static_cast<double>(m) + 1.0 / static_cast<double>(n)) / 2);
  const double sums =
      2 * batches * padded * (k + 16) * reuse / gemm_rate(traits, dtype, has_vendor);
  const double traffic = traffic_time(rates, product.all(), dtype);
  // The CPU multiplies one matrix after another.
  const double calls = traits.is_host ? 0.15 * batches : 0;
  return calls + (rates.launch * (has_vendor ? 2 : 1)) + overlapped(sums, traffic);
}

void try_order(Recipe& best, Device& device, const Product& product, DType dtype) {
  Recipe recipe{.product = product, .microseconds = 0};
  for (std::size_t array = 0; array < recipe.copies.size(); ++array) {
    if (is_matrix(product, array)) continue;
    if (!can_be_packed(product, array)) return;
    recipe.copies[array] = true;
    recipe.microseconds += copy_time(rates_of(device.traits()), product.all(), array, dtype);
  }
  if (recipe.microseconds >= best.microseconds) return;
  recipe.microseconds += gemm_time(device, product, dtype);
  if (recipe.microseconds < best.microseconds) best = std::move(recipe);
}

}  // namespace

Recipe matrix_recipe(Device& device, const Product& product, DType dtype) {
  Recipe best;
  for (unsigned order = 0; order < 24; ++order) {
    const Product ordered{sorted_by(product.batch, order / 8), sorted_by(product.rows, order & 1U),
                          sorted_by(product.cols, order & 2U),
                          sorted_by(product.depth, (order & 4U) != 0 ? 2 : 1)};
    try_order(best, device, ordered, dtype);
    if (!product.batch.empty()) continue;
    // The slowest rows or columns may serve as a batch, for all of which the other operand is one.
    for (const auto side : {&Product::rows, &Product::cols}) {
      for (Product peeled = ordered; (peeled.*side).size() > 1;) {
        peeled.batch.insert(peeled.batch.begin(), (peeled.*side).back());
        (peeled.*side).pop_back();
        try_order(best, device, peeled, dtype);
      }
    }
    if (order == 7) break;
  }
  return best;
}

void run_matrices(Queue& queue, Recipe recipe, Operands operands, Blend blend) {
  Product& product = recipe.product;
  for (const std::size_t array : {1U, 2U}) {
    if (!recipe.copies[array]) continue;
    const auto [batch, down, across] = lists_of(product, array);
    operands[array] =
        repacked(queue, {across, down, batch}, array, operands[array], operands[array].dtype);
  }
  // Our GEMM has a kernel of its own for one matrix and a vector.
  const bool is_gemv = product.batch.empty() && (product.rows.empty() || product.cols.empty());
  const auto write = [&](const Origin& out, Blend own) {
    gemm(queue, as_matrices(product, 1, operands[1]), as_matrices(product, 2, operands[2]),
         as_matrices(product, 0, out), own.alpha, own.beta,
         is_gemv ? GemmImpl::portable : GemmImpl::automatic);
  };
  if (recipe.copies[0]) {
    write_through_copy(queue, product, 1, operands[0], blend, write);
  } else {
    write(operands[0], blend);
  }
}

}  // namespace navatala::rt::tensor
