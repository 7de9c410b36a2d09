// Sorts a contraction's axes by the operands that move on them, and picks its route.
#include <algorithm>

#include "ops/tensor/plans.hpp"
#include "ops/tensor/product.hpp"

namespace navatala::rt::tensor {
namespace {

// A fold leaves up to one partial sum for every few hundred terms. Windows that overlap can have so
// many terms that those would fill the memory.
constexpr std::int64_t most_folded_windows = std::int64_t{1} << 33;

struct ContractionPlan : Plan {
  Route route = Route::folded;
  Recipe recipe;
};

// Sums an input along the axes that the other stands still on, since that saves their products.
void sum_alone(Queue& queue, Loops& loops, std::size_t array, Origin& operand) {
  Loops own;
  std::erase_if(loops.summed, [&](const Axis& axis) {
    if (axis.steps[3 - array] != 0) return false;
    own.summed.push_back({axis.extent, {0, axis.steps[array]}});
    return true;
  });
  if (own.summed.empty()) return;
  std::vector<Axis*> moving;
  for (Axes* list : {&loops.kept, &loops.summed}) {
    for (Axis& axis : *list) {
      if (axis.steps[array] != 0) moving.push_back(&axis);
    }
  }
  std::ranges::sort(moving, {}, [&](const Axis* axis) { return std::abs(axis->steps[array]); });
  for (Axis* axis : moving) {
    const std::int64_t step = volume(own.kept);
    own.kept.push_back({axis->extent, {step, std::exchange(axis->steps[array], step)}});
  }
  Origin sums = temporary(queue, volume(own.kept), wide_of(operand.dtype));
  fold(queue, own, sums, operand, nullptr, Operation::sum, {});
  operand = std::move(sums);
}

void widen(Queue& queue, Loops& loops, std::size_t array, Origin& operand) {
  if (!is_half(operand.dtype)) return;
  const Axes all = joined(loops.kept, loops.summed);
  if (!overlaps(all, array)) {
    operand = repacked(queue, {&loops.summed, &loops.kept}, array, operand, DType::float32);
    return;
  }
  const Reach reach = reach_of(all, array);
  Origin memory = temporary(queue, reach.high - reach.low, DType::float32);
  operand.offset += reach.low;
  move(queue, {{reach.high - reach.low, {1, 1}}}, memory, operand);
  memory.offset -= reach.low;
  operand = std::move(memory);
}

Product as_product(const Loops& loops) {
  Product product{.depth = fused(sorted_by(loops.summed, 1))};
  for (const Axis& axis : fused(sorted_by(loops.kept, 0))) {
    const bool in_a = axis.steps[1] != 0;
    const bool in_b = axis.steps[2] != 0;
    (in_a == in_b ? product.batch : in_a ? product.rows : product.cols).push_back(axis);
  }
  return product;
}

// The fold reads a in the order of its memory. If b is as large and lies otherwise, it is copied.
Recipe folded_recipe(const Device& device, const Product& given, DType dtype) {
  Recipe recipe;
  recipe.is_transposed = elements_of(given.all(), 2) > elements_of(given.all(), 1);
  recipe.product = recipe.is_transposed ? given.transposed() : given;
  const Axes all = recipe.product.all();
  const Rates rates = rates_of(device.traits());
  const double terms = static_cast<double>(volume(recipe.product.kept())) *
                       static_cast<double>(volume(recipe.product.depth));
  const double reading = elements_of(all, 2) * info_of(dtype).size / rates.bytes;
  const Axis fastest = sorted_by(all, 1)[0];
  recipe.copies[2] = fastest.steps[2] != 0 && fastest.steps != sorted_by(all, 2)[0].steps &&
                     copy_time(rates, all, 2, dtype) < 4 * reading;
  recipe.microseconds =
      rates.launch + traffic_time(rates, all, dtype) + (terms / rates.folded_terms);
  return recipe;
}

void run_folded(Queue& queue, const Recipe& recipe, Operands operands, Blend blend) {
  Loops loops{recipe.product.kept(), recipe.product.depth};
  if (recipe.copies[2]) {
    Axes all = sorted_by(recipe.product.all(), 1);
    operands[2] = repacked(queue, {&all}, 2, operands[2], operands[2].dtype);
    loops = {};
    for (const Axis& axis : all) (axis.steps[0] == 0 ? loops.summed : loops.kept).push_back(axis);
  }
  fold(queue, loops, operands[0], operands[1], &operands[2], Operation::sum, blend);
}

// For a matrix and a vector that need no copy.
void take_gemv(ContractionPlan& plan, Device& device, const Product& product, DType dtype) {
  if (is_half(dtype) || !product.batch.empty() || product.rows.size() + product.cols.size() != 1)
    return;
  Recipe recipe = matrix_recipe(device, product, dtype);
  if (std::isinf(recipe.microseconds) || recipe.copies != std::array<bool, 3>{}) return;
  plan.route = Route::matrices;
  plan.recipe = std::move(recipe);
}

void choose_route(ContractionPlan& plan, Device& device, const Product& product, DType dtype) {
  const Route forced = forced_choice().route;
  plan.recipe = folded_recipe(device, product, dtype);
  const bool is_thin = product.rows.empty() || product.cols.empty();
  const Axes all = plan.recipe.product.all();
  if (volume(all) > most_folded_windows && (overlaps(all, 1) || overlaps(all, 2))) {
    plan.recipe.microseconds = std::numeric_limits<double>::infinity();
  } else if (forced == Route::folded) {
    return;
  } else if (is_thin && forced == Route::automatic) {
    take_gemv(plan, device, product, dtype);
    return;
  }
  const auto consider = [&](Route route, Recipe recipe) {
    if (route == forced && std::isfinite(recipe.microseconds)) recipe.microseconds = 0;
    if (recipe.microseconds >= plan.recipe.microseconds) return;
    plan.route = route;
    plan.recipe = std::move(recipe);
  };
  consider(Route::matrices, matrix_recipe(device, product, dtype));
  consider(Route::tiled, tiled_recipe(device, product, wide_of(dtype)));
}

void multiply_pointwise(Queue& queue, Axes axes, const Operands& operands, Blend blend) {
  const std::array inputs{operands[1], operands[2], operands[0]};
  if (blend.beta != 0) {
    for (Axis& axis : axes) axis.steps[3] = axis.steps[0];
  }
  combine(queue, axes, operands[0], std::span(inputs).first(blend.beta == 0 ? 2 : 3),
          {Operation::product, Operation::sum, {1, 1, blend.beta}});
}

}  // namespace

Choice& forced_choice() {
  thread_local Choice choice;
  return choice;
}

Rates rates_of(const Traits& traits) {
  const double units = traits.compute_units;
  if (traits.is_host) return {1, 5e3 * std::min(units, 8.0), 1e3 * units};
  return {3, 19e3 * units, 8e3 * units};
}

double traffic_time(const Rates& rates, const Axes& axes, DType dtype) {
  return (elements_of(axes, 0) + elements_of(axes, 1) + elements_of(axes, 2)) *
         info_of(dtype).size / rates.bytes;
}

double copy_time(const Rates& rates, const Axes& axes, std::size_t array, DType dtype) {
  if (overlaps(axes, array)) return std::numeric_limits<double>::infinity();
  // It reads and writes each element, at about three quarters of the full rate.
  return rates.launch + (2.6 * elements_of(axes, array) * info_of(dtype).size / rates.bytes);
}

void multiply(Queue& queue, Loops loops, const Origin& out, Origin a, Origin b, Blend blend) {
  if (volume(loops.kept) == 0) return;
  if (blend.alpha == 0 || volume(loops.summed) == 0) {
    return fold(queue, {loops.kept, {{0}}}, out, a, nullptr, Operation::sum, {0, blend.beta});
  }
  // An axis on which neither moves only repeats each term.
  std::erase_if(loops.summed, [&](const Axis& axis) {
    const bool repeats = axis.extent == 1 || (axis.steps[1] == 0 && axis.steps[2] == 0);
    if (repeats) blend.alpha *= static_cast<double>(axis.extent);
    return repeats;
  });
  sum_alone(queue, loops, 1, a);
  sum_alone(queue, loops, 2, b);
  if (a.dtype != b.dtype) {
    widen(queue, loops, 1, a);
    widen(queue, loops, 2, b);
  }
  if (loops.summed.empty() && a.dtype == out.dtype && blend.alpha == 1) {
    return multiply_pointwise(queue, loops.kept, {out, a, b}, blend);
  }
  if (loops.summed.empty()) return fold(queue, loops, out, a, &b, Operation::sum, blend);

  const Choice& forced = forced_choice();
  const auto plan =
      planned<ContractionPlan>({queue, PlanKind::contraction, loops.kept, loops.summed, a.dtype,
                                forced.route, forced.tile, forced.parts},
                               [&](ContractionPlan& made) {
                                 choose_route(made, queue.device(), as_product(loops), a.dtype);
                               });
  if (plan->route == Route::tiled && is_half(a.dtype)) {
    widen(queue, loops, 1, a);
    return multiply(queue, loops, out, a, b, blend);
  }
  // A result is rounded to 16 bits once.
  if (is_half(out.dtype) && (blend.beta != 0 || a.dtype != out.dtype)) {
    return write_widely(queue, loops.kept, out, blend.beta != 0,
                        [&](const Axes& kept, const Origin& wide) {
                          multiply(queue, {kept, loops.summed}, wide, a, b, blend);
                        });
  }
  const Recipe& recipe = plan->recipe;
  const Operands operands = recipe.is_transposed ? Operands{out, b, a} : Operands{out, a, b};
  if (plan->route == Route::tiled) {
    run_tiled(queue, recipe, operands, blend);
  } else if (plan->route == Route::matrices) {
    run_matrices(queue, recipe, operands, blend);
  } else {
    run_folded(queue, recipe, operands, blend);
  }
}

}  // namespace navatala::rt::tensor
