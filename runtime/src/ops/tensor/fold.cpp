// Reductions, and contractions in which an operand is a vector. One pass folds along one walk. What
// it leaves, other axes or the parts of a long walk, goes to a temporary array for the next pass.
#include <algorithm>

#include "kernels/tensor.hpp"
#include "ops/tensor/loops.hpp"
#include "ops/tensor/plans.hpp"

namespace navatala::rt::tensor {
namespace {

constexpr std::int64_t longest_table = 4096;
// The most terms that go into one running sum, which bounds its rounding error.
constexpr std::int64_t longest_chain = 4096;

struct FoldPlan : Plan {
  enum Tables : std::uint8_t { modes, offsets };

  kernels::FoldDeviceWalk walk{};
  std::int64_t outputs = 1;
  std::int64_t length = 1;
  std::int64_t part_length = 1;
  std::int64_t parts = 1;
  std::int64_t blocks = 1;
  std::int64_t fast = 1;
  std::int64_t lanes = 1;
  std::int32_t mode_words = 0;
  std::array<std::int64_t, 4> steps{};
  std::array<Reach, 3> reaches;
  // The next pass. It has nothing to sum if this one is the last.
  Loops rest;
};

// Takes the longest axis out of `summed`, or several short ones.
Axes take_walk(Axes& summed) {
  if (summed.empty()) return {{1}};
  auto first = summed.begin();
  auto end = first;
  std::int64_t tabled = 1;
  while (end != summed.end() && tabled * end->extent <= longest_table) tabled *= end++->extent;
  const auto longest = std::ranges::max_element(summed, {}, &Axis::extent);
  if (end != summed.end() && longest->extent >= std::min<std::int64_t>(tabled, 256)) {
    first = longest;
    end = longest + 1;
  }
  Axes walk(first, end);
  summed.erase(first, end);
  return walk;
}

// Neighbouring threads should read neighbours, unless they can share what they read.
Axes in_order_of_lines(const Axes& axes) {
  const bool shares =
      std::ranges::any_of(axes, [](const Axis& axis) { return axis.steps[1] == 0; });
  const bool is_all_kept =
      std::ranges::all_of(axes, [](const Axis& axis) { return axis.steps[0] != 0; });
  return sorted_by(axes, shares && is_all_kept ? 0 : 1);
}

// How many lines lie side by side in memory. 1 if a line's own terms are the closer.
std::int64_t lines_abreast(const Axes& lines, const Axes& walk) {
  if (lines.empty() || lines[0].steps[1] == 0) return 1;
  const bool is_closer =
      walk[0].steps[1] == 0 || std::abs(lines[0].steps[1]) < std::abs(walk[0].steps[1]);
  return is_closer ? lines[0].extent : 1;
}

void cut_into_parts(FoldPlan& plan, std::int64_t parts, std::int64_t granule) {
  plan.part_length = std::min(ceil_div(plan.length, parts * granule) * granule, plan.length);
  plan.parts = plan.length == 0 ? 1 : ceil_div(plan.length, plan.part_length);
}

void share_on_device(FoldPlan& plan, const Traits& traits, std::int64_t abreast,
                     std::int64_t terms_per_round) {
  constexpr std::int64_t terms_per_thread = 64;
  constexpr std::int64_t most_abreast = 64;
  constexpr std::int64_t waves = 8;
  const std::int64_t resident_groups = 8 * std::int64_t{traits.compute_units};
  plan.fast = std::min(abreast, most_abreast);
  const std::int64_t most_lanes = kernels::tensor_group / plan.fast;
  const auto wants_lanes = [&] {
    const std::int64_t each = plan.length / plan.lanes;
    const bool is_idle = plan.outputs * plan.lanes < resident_groups * kernels::tensor_group;
    return each > terms_per_thread ||
           (each > terms_per_round && (is_idle || plan.fast * plan.lanes < 32));
  };
  while (plan.lanes < most_lanes && wants_lanes())
    plan.lanes = std::min(2 * plan.lanes, most_lanes);
  plan.blocks = ceil_div(plan.outputs, most_lanes / plan.lanes * plan.fast);
  const std::int64_t each = plan.length / plan.lanes;
  const std::int64_t to_fill =
      std::min(waves * resident_groups / plan.blocks, each / terms_per_thread);
  cut_into_parts(plan, std::max({to_fill, ceil_div(each, longest_chain), std::int64_t{1}}),
                 plan.lanes * terms_per_round);
}

void share_on_host(FoldPlan& plan, Axes& lines, std::int64_t abreast) {
  // Short lines are taken side by side, along the first axis that has enough of them.
  const auto ample =
      std::ranges::find_if(lines, [](const Axis& axis) { return axis.extent >= 16; });
  if (plan.length < 32 && ample != lines.end()) std::rotate(lines.begin(), ample, ample + 1);
  const std::int64_t first = lines.empty() ? 1 : lines[0].extent;
  const bool goes_across = abreast >= 8 || (plan.length < 32 && first > plan.length);
  plan.fast = goes_across ? std::min(first, kernels::host_run) : 1;
  plan.blocks = ceil_div(first, plan.fast) * (plan.outputs / first);
  const std::int64_t longest = goes_across ? longest_chain / 4 : 256 * kernels::host_run;
  cut_into_parts(plan, std::max<std::int64_t>(ceil_div(plan.length, longest), 1), 1);
}

// Sends the lines to a packed temporary array, and says how that is folded into the output.
Loops divert(Axes& lines, std::int64_t parts) {
  Loops rest;
  std::int64_t size = 1;
  for (Axis& axis : lines) {
    (axis.steps[0] == 0 ? rest.summed : rest.kept).push_back({axis.extent, {axis.steps[0], size}});
    axis.steps[0] = size;
    size *= axis.extent;
  }
  rest.summed.push_back({parts, {0, size}});
  return rest;
}

void make_fold(FoldPlan& plan, Queue& queue, const Loops& loops, const Origin& a, bool is_aligned,
               bool is_paired) {
  const Traits& traits = queue.device().traits();
  Axes summed = volume(loops.summed) == 0 ? Axes{{0}} : fused(sorted_by(loops.summed, 1));
  const Axes walk = take_walk(summed);
  Axes lines = fused(in_order_of_lines(fused(joined(loops.kept, summed))));
  plan.length = volume(walk);
  plan.outputs = volume(lines);
  plan.steps = walk[0].steps;
  const std::int64_t abreast = lines_abreast(lines, walk);
  const std::int64_t width = a.vector_length();
  const auto has_vectors = [&](std::size_t array) {
    return walk[0].steps[array] == 1 && are_multiples(lines, array, width);
  };
  if (walk.size() > 1) {
    plan.walk = kernels::FoldDeviceWalk::table;
  } else if (is_aligned && !is_half(a.dtype) && plan.length % width == 0 && has_vectors(1) &&
             (!is_paired || has_vectors(2))) {
    plan.walk = kernels::FoldDeviceWalk::vectors;
  } else {
    plan.walk = kernels::FoldDeviceWalk::steps;
  }
  if (traits.is_host) {
    share_on_host(plan, lines, abreast);
  } else {
    share_on_device(plan, traits, abreast,
                    plan.walk == kernels::FoldDeviceWalk::vectors ? 4 * width : 8);
  }
  if (plan.parts > 1 || !summed.empty()) plan.rest = divert(lines, plan.parts);
  plan.reaches = {reach_of(joined(lines, {{plan.parts, {plan.outputs}}}), 0),
                  reach_of(joined(lines, walk), 1), reach_of(joined(lines, walk), 2)};
  plan.mode_words = mode_words(lines);
  const Table modes = mode_table(lines, plan.reaches);
  Table offsets;
  if (walk.size() > 1) {
    list_offsets(offsets, walk, 1, plan.length);
    list_offsets(offsets, walk, 2, plan.length);
  }
  plan.upload(queue, {modes, offsets});
}

template <typename T>
void launch_fold(Queue& queue, const FoldPlan& plan, const Origin& out, const Origin& a,
                 const Origin* b, Operation operation, Blend blend) {
  const auto code = static_cast<std::int32_t>(operation);
  const auto alpha = static_cast<Wide<T>>(blend.alpha);
  const auto beta = static_cast<Wide<T>>(blend.beta);
  const auto modes = plan.table(FoldPlan::modes);
  const auto offsets = plan.table(FoldPlan::offsets);
  const auto target = span_of<Wide<T>>(out, plan.reaches[0]);
  const auto left = span_of<const T>(a, plan.reaches[1]);
  const auto right = b != nullptr ? span_of<const T>(*b, plan.reaches[2]) : span_of<const T>(a, {});
  if (!queue.device().traits().is_host) {
    kernels::fold_device(queue, code, narrow(plan.blocks), narrow(plan.parts), narrow(plan.outputs),
                         narrow(plan.length), narrow(plan.part_length), narrow(plan.fast),
                         narrow(plan.lanes), narrow(plan.steps[1]), narrow(plan.steps[2]), modes,
                         offsets, alpha, beta, left, right, target, plan.mode_words, plan.walk,
                         b != nullptr);
    return;
  }
  kernels::fold_host(queue, code, narrow(plan.blocks * plan.parts), narrow(plan.blocks),
                     narrow(plan.outputs), narrow(plan.length), narrow(plan.part_length),
                     narrow(plan.fast), narrow(plan.steps[1]), narrow(plan.steps[2]), modes,
                     offsets, alpha, beta, left, right, target, plan.mode_words);
}

// With two or three terms a thread would have too few loads in flight, so they are taken as arrays.
void fold_slices(Queue& queue, const Loops& loops, const Origin& out, const Origin& a,
                 Operation operation) {
  const Axis along = fused(loops.summed)[0];
  std::vector<Origin> slices;
  slices.reserve(static_cast<std::size_t>(along.extent));
  for (std::int64_t i = 0; i < along.extent; ++i) {
    slices.push_back({a.buffer, a.offset + (i * along.steps[1]), a.dtype});
  }
  Axes axes = loops.kept;
  for (Axis& axis : axes)
    std::fill_n(axis.steps.begin() + 1, along.extent, std::int64_t{axis.steps[1]});
  combine(queue, axes, out, slices, {operation, operation});
}

}  // namespace

void fold(Queue& queue, const Loops& loops, const Origin& out, const Origin& a, const Origin* b,
          Operation operation, Blend blend) {
  if (volume(loops.kept) == 0) return;
  const std::int64_t terms = volume(loops.summed);
  if (terms == 1 && b == nullptr && blend.beta == 0) {
    return move(queue, loops.kept, out, a, blend.alpha);
  }
  const bool is_plain = b == nullptr && blend.alpha == 1 && blend.beta == 0 && a.dtype == out.dtype;
  if (is_plain && (terms == 2 || terms == 3)) return fold_slices(queue, loops, out, a, operation);
  if (is_half(out.dtype)) {
    return write_widely(queue, loops.kept, out, blend.beta != 0,
                        [&](const Axes& kept, const Origin& wide) {
                          fold(queue, {kept, loops.summed}, wide, a, b, operation, blend);
                        });
  }
  const bool is_aligned = terms > 0 && a.is_aligned() && (b == nullptr || b->is_aligned());
  const auto plan = planned<FoldPlan>(
      {queue, PlanKind::fold, loops.kept, loops.summed, a.dtype, is_aligned, b != nullptr},
      [&](FoldPlan& made) { make_fold(made, queue, loops, a, is_aligned, b != nullptr); });
  const bool is_last = plan->rest.summed.empty();
  const Origin target = is_last ? out : temporary(queue, plan->parts * plan->outputs, out.dtype);
  with_float_type(a.dtype, [&]<typename T>(T) {
    launch_fold<T>(queue, *plan, target, a, b, operation, is_last ? blend : Blend{});
  });
  if (!is_last) fold(queue, plan->rest, out, target, nullptr, operation, blend);
}

}  // namespace navatala::rt::tensor
