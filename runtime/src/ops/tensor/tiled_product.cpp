// Contracts by kernels/tensor/contract.py: the order of its axes, its tile, and its tables.
#include <algorithm>
#include <set>

#include "kernels/tensor.hpp"
#include "ops/tensor/plans.hpp"
#include "ops/tensor/product.hpp"

namespace navatala::rt::tensor {
namespace {

// A running float32 sum stops growing after 2^24 terms, so a long depth is summed in parts.
constexpr std::int64_t longest_sum = std::int64_t{1} << 15;
// Beyond this, the table of depths is a burden, unless it spares the copy of windows.
constexpr std::int64_t longest_depth = std::int64_t{1} << 20;
constexpr std::int64_t longest_window = std::int64_t{1} << 24;

// The bytes of the sectors that hold an array's first `count` elements, for each byte of those.
double waste_of(const Axes& axes, std::size_t array, std::int64_t count, std::int64_t item) {
  constexpr std::int64_t sector = 32;
  count = std::min(count, volume(axes));
  Table offsets;
  list_offsets(offsets, axes, array, count);
  std::set<std::int64_t> sectors;
  for (const std::int32_t offset : offsets) sectors.insert(floor_div(offset * item, sector));
  return std::max(
      static_cast<double>(std::ssize(sectors) * sector) / static_cast<double>(count * item), 1.0);
}

struct Workload {
  std::int64_t batches, m, n, k, item;
  // For the output, a and b.
  std::array<double, 3> waste{1, 1, 1};
  std::array<bool, 3> along_depth{};
  double input_bytes = 0;
  double copy_microseconds = 0;
};

Workload workload_of(const Recipe& recipe, const Rates& rates, DType dtype) {
  const Product& product = recipe.product;
  const Axes all = product.all();
  Workload load{volume(product.batch), volume(product.rows), volume(product.cols),
                volume(product.depth), info_of(dtype).size};
  for (const std::size_t array : {1U, 2U}) {
    const Reach reach = reach_of(all, array);
    load.input_bytes +=
        std::min(elements_of(all, array), static_cast<double>(reach.high - reach.low)) *
        static_cast<double>(load.item);
    if (recipe.copies[array]) {
      load.copy_microseconds += copy_time(rates, all, array, dtype);
      continue;
    }
    const double down = waste_of(product.depth, array, 8, load.item);
    const double across = waste_of(array == 1 ? product.rows : product.cols, array, 32, load.item);
    load.along_depth[array] = down < across;
    load.waste[array] = std::min(down, across);
  }
  load.waste[0] = waste_of(product.cols, 0, 8, load.item);
  return load;
}

// By a model that was fitted on an H100.
double time_on_device(const Traits& traits, const Workload& load, std::size_t tile,
                      std::int64_t parts) {
  constexpr double measured_units = 132;
  constexpr double start_depth = 4;
  // Each step of k waits for its loads, and only the unit's other groups can hide that.
  constexpr double wait = 0.06;
  constexpr double cached_bytes_per_unit = 38e3;
  const auto& described = kernels::contract_tiles[tile];
  const auto teraflops = static_cast<double>(described[load.item == 4 ? 2 : 3]);
  const auto rows = static_cast<double>(described[0]);
  const auto cols = static_cast<double>(described[1]);
  const std::int64_t groups =
      parts * load.batches * ceil_div(load.m, described[0]) * ceil_div(load.n, described[1]);
  const std::int64_t queued = ceil_div(groups, traits.compute_units);
  const std::int64_t resident = described[4];
  const double sums = 2 * rows * cols * measured_units * 1e-6 / teraflops;
  const double loads = ((rows * load.waste[1]) + (cols * load.waste[2])) *
                       static_cast<double>(load.item) / cached_bytes_per_unit;
  const double depth = (static_cast<double>(load.k) / static_cast<double>(parts)) + start_depth;
  const std::int64_t full_waves = queued / resident;
  const std::int64_t last_wave = queued % resident;
  const double waits = (static_cast<double>(full_waves) / static_cast<double>(resident)) +
                       (last_wave > 0 ? 1 / static_cast<double>(last_wave) : 0);
  return depth * ((static_cast<double>(queued) * std::max(sums, loads)) + (waits * wait));
}

double time_on_host(const Traits& traits, const Workload& load, std::int64_t parts) {
  constexpr double terms_per_core = 2e4;
  constexpr double gathered_per_core = 1e3;
  const auto [rows, cols] = kernels::contract_host_block;
  const std::int64_t down = ceil_div(load.m, rows);
  const std::int64_t across = ceil_div(load.n, cols);
  const std::int64_t lanes = 64 / load.item;
  const auto m = static_cast<double>(rounded_up(load.m, 4));
  const auto n = static_cast<double>(rounded_up(load.n, lanes));
  const double gathered = (m * static_cast<double>(across)) + (n * static_cast<double>(down) / 2);
  const double step =
      (m * n * 16 / static_cast<double>(lanes) / terms_per_core) + (gathered / gathered_per_core);
  const std::int64_t cores =
      std::min<std::int64_t>(parts * load.batches * down * across, traits.compute_units);
  return step * static_cast<double>(load.batches) * static_cast<double>(load.k + 16) /
         static_cast<double>(cores);
}

// The fewest and the most parts in which a depth may be summed.
std::pair<std::int64_t, std::int64_t> range_of_parts(const Traits& traits, std::int64_t k) {
  const std::int64_t steps = ceil_div(k, kernels::contract_depth);
  if (const std::int64_t forced = std::min(forced_choice().parts, steps); forced > 0)
    return {forced, forced};
  const std::int64_t fewest = ceil_div(k, longest_sum);
  return {fewest, std::max(fewest, std::min(steps / 4, 8 * std::int64_t{traits.compute_units}))};
}

// Completes a recipe with each tile and number of parts, and keeps the best so far.
void try_tiles(Recipe& best, const Recipe& recipe, const Traits& traits, DType dtype) {
  const Rates rates = rates_of(traits);
  const Workload load = workload_of(recipe, rates, dtype);
  const double fixed = rates.launch + load.copy_microseconds;
  const Choice& forced = forced_choice();
  const std::int64_t outputs = load.batches * load.m * load.n;
  const auto out_bytes = static_cast<double>(outputs * load.item);
  const auto [fewest, most] = range_of_parts(traits, load.k);
  for (auto parts = fewest; parts <= most && parts * outputs <= max_elements;
       parts += ceil_div(parts, 4)) {
    const double scattered = out_bytes * load.waste[0] / rates.bytes;
    const double gathered =
        rates.launch + (1.5 * out_bytes * static_cast<double>(parts + 1) / rates.bytes);
    const bool is_copied = parts > 1 || gathered + (out_bytes / rates.bytes) < scattered;
    const double stores =
        is_copied ? out_bytes * static_cast<double>(parts) / rates.bytes : scattered;
    const double apart = fixed + (is_copied ? gathered : 0);
    const double traffic = stores + (load.input_bytes / rates.bytes);
    for (std::size_t tile = 0; tile < kernels::contract_tiles.size(); ++tile) {
      const bool is_there = kernels::contract_tiles[tile][load.item == 4 ? 2 : 3] > 0;
      if (!is_there) continue;
      const double sums = traits.is_host ? time_on_host(traits, load, parts)
                                         : time_on_device(traits, load, tile, parts);
      double time = apart + overlapped(sums, traffic);
      if (forced.tile >= 0 && std::cmp_not_equal(forced.tile, tile)) time *= 1e6;
      if (time < best.microseconds) {
        best = recipe;
        best.microseconds = time;
        best.copies[0] = is_copied;
        best.tile = tile;
        best.parts = parts;
        best.along_depth = load.along_depth;
      }
    }
  }
}

// The array whose order the rows take. If the output is much the larger, and its runs are short,
// neighbouring rows should complete each other's sectors.
std::size_t row_order(const Product& product, DType dtype) {
  const bool is_ragged = run_of(sorted_by(product.cols, 0), 0) * info_of(dtype).size < 256;
  return is_ragged && volume(product.cols) > 8 * volume(product.depth) ? 0 : 1;
}

struct TiledPlan : Plan {
  enum Tables : std::uint8_t { modes, depths };

  std::array<Reach, 3> reaches;
};

std::shared_ptr<const TiledPlan> tables_of(Queue& queue, const Product& product) {
  return planned<TiledPlan>(
      {queue, PlanKind::tiled_product, product.batch, product.rows, product.cols, product.depth},
      [&](TiledPlan& plan) {
        for (std::size_t array = 0; array < plan.reaches.size(); ++array) {
          plan.reaches[array] = reach_of(product.all(), array);
        }
        const Table modes =
            mode_table(joined(joined(product.rows, product.cols), product.batch), plan.reaches);
        const std::int64_t k = volume(product.depth);
        const std::int64_t padding = rounded_up(k, kernels::contract_depth) - k;
        Table depths;
        for (const std::size_t array : {1U, 2U}) {
          depths.insert(depths.end(), static_cast<std::size_t>(padding), 0);
          list_offsets(depths, product.depth, array, k);
        }
        plan.upload(queue, {modes, depths});
      });
}

bool stores_vectors(const Product& product, const Origin& out) {
  const std::int64_t width = out.vector_length();
  const std::int64_t run = run_of(product.cols, 0);
  return out.is_aligned() && run % width == 0 &&
         std::ranges::all_of(product.kept(), [&](const Axis& axis) {
           return axis.steps[0] % width == 0 || (axis.steps[0] > 0 && axis.steps[0] < run);
         });
}

template <typename T>
void launch_tiled(Queue& queue, const Recipe& recipe, std::int64_t part_depth,
                  const Operands& operands, Blend blend) {
  const Product& given = recipe.product;
  const Product product{fused(given.batch), fused(given.rows), fused(given.cols),
                        fused(given.depth)};
  const auto plan = tables_of(queue, product);
  const std::int32_t batches = narrow(volume(product.batch));
  const std::int32_t m = narrow(volume(product.rows));
  const std::int32_t n = narrow(volume(product.cols));
  const std::int32_t k = narrow(volume(product.depth));
  const std::int32_t row_words = mode_words(product.rows);
  const std::int32_t col_words = row_words + mode_words(product.cols);
  const std::int32_t all_words = col_words + mode_words(product.batch);
  const auto modes = plan->table(TiledPlan::modes);
  const auto depths = plan->table(TiledPlan::depths);
  const auto alpha = static_cast<T>(blend.alpha);
  const auto beta = static_cast<T>(blend.beta);
  auto out = span_of<T>(operands[0], plan->reaches[0]);
  out.length *= narrow(recipe.parts);
  const auto a = span_of<const T>(operands[1], plan->reaches[1]);
  const auto b = span_of<const T>(operands[2], plan->reaches[2]);
  if (!queue.device().traits().is_host) {
    kernels::contract_device(queue, batches, m, n, k, narrow(recipe.parts), narrow(part_depth),
                             row_words, col_words, all_words,
                             stores_vectors(product, operands[0]) ? 1 : 0, modes, depths, alpha,
                             beta, a, b, out, static_cast<kernels::ContractDeviceTile>(recipe.tile),
                             recipe.along_depth[1], recipe.along_depth[2]);
    return;
  }
  const auto [rows, cols] = kernels::contract_host_block;
  const std::int64_t blocks = recipe.parts * batches * ceil_div(m, rows) * ceil_div(n, cols);
  kernels::contract_host(queue, narrow(blocks), batches, m, n, k, narrow(part_depth), row_words,
                         col_words, all_words, modes, depths, alpha, beta, a, b, out);
}

}  // namespace

Recipe tiled_recipe(const Device& device, const Product& product, DType dtype) {
  Recipe best;
  const bool has_windows = overlaps(product.all(), 1) || overlaps(product.all(), 2);
  if (volume(product.depth) > (has_windows ? longest_window : longest_depth)) return best;
  for (const bool is_transposed : {false, true}) {
    const Product base = is_transposed ? product.transposed() : product;
    for (const std::size_t depth_order : {1U, 2U}) {
      for (const std::size_t col_order : {0U, 2U}) {
        const Product ordered{sorted_by(base.batch, 0),
                              sorted_by(base.rows, row_order(base, dtype)),
                              sorted_by(base.cols, col_order), sorted_by(base.depth, depth_order)};
        // The operand that sets the order of the depth is read well as it is.
        for (const bool copies : {false, true}) {
          Recipe recipe{.product = ordered, .is_transposed = is_transposed};
          recipe.copies[3 - depth_order] = copies;
          try_tiles(best, recipe, device.traits(), dtype);
        }
      }
    }
  }
  return best;
}

void run_tiled(Queue& queue, Recipe recipe, Operands operands, Blend blend) {
  Product& product = recipe.product;
  for (const std::size_t array : {1U, 2U}) {
    if (!recipe.copies[array]) continue;
    Origin& operand = operands[array];
    operand = repacked(queue,
                       {array == 1 ? &product.rows : &product.cols, &product.depth, &product.batch},
                       array, operand, operand.dtype);
  }
  const std::int64_t steps = ceil_div(volume(product.depth), kernels::contract_depth);
  const std::int64_t part_steps = ceil_div(steps, recipe.parts);
  recipe.parts = ceil_div(steps, part_steps);
  const auto write = [&](const Origin& out, Blend own) {
    with_real_type(out.dtype, [&]<typename T>(T) {
      launch_tiled<T>(queue, recipe, part_steps * kernels::contract_depth,
                      {out, operands[1], operands[2]}, own);
    });
  };
  if (recipe.copies[0]) {
    write_through_copy(queue, product, recipe.parts, operands[0], blend, write);
  } else {
    write(operands[0], blend);
  }
}

}  // namespace navatala::rt::tensor
