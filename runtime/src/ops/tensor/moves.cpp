// Launches permutations and elementwise operations.
#include "kernels/tensor.hpp"
#include "ops/tensor/loops.hpp"
#include "ops/tensor/tiling.hpp"

namespace navatala::rt::tensor {
namespace {

template <typename Target, typename Source, typename Scalar>
void move_as(Queue& queue, const Axes& axes, const Origin& out, const Origin& in, Scalar alpha) {
  const auto plan =
      tiling_of(queue, axes, std::array{out.item_size(), in.item_size()}, kernels::permute_tile);
  const auto jobs = plan->table(Tiling::jobs);
  const auto patterns = plan->table(Tiling::patterns);
  const auto bases = plan->table(Tiling::bases);
  const auto target = span_of<Target>(out, plan->reaches[0]);
  const auto source = span_of<const Source>(in, plan->reaches[1]);
  if (queue.device().traits().is_host) {
    kernels::permute_host(queue, jobs, patterns, bases, narrow(volume(axes)), alpha, source,
                          plan->steps[1], target, plan->steps[0]);
  } else {
    kernels::permute_device(queue, jobs, patterns, bases, alpha, source, target);
  }
}

void move_bits(Queue& queue, const Axes& axes, const Origin& out, const Origin& in) {
  const Axes ordered = sorted_by(axes, 0);
  const std::int64_t size = volume(axes);
  const auto bytes = [&](std::int64_t n) { return static_cast<std::size_t>(n * out.item_size()); };
  if (run_of(ordered, 0) == size && run_of(ordered, 1) == size) {
    queue.copy(*out.buffer, bytes(out.offset), *in.buffer, bytes(in.offset), bytes(size));
  } else if (out.item_size() == 8) {
    move_as<std::uint64_t, std::uint64_t>(queue, axes, out, in, std::uint64_t{1});
  } else if (out.item_size() == 4) {
    move_as<std::uint32_t, std::uint32_t>(queue, axes, out, in, std::uint32_t{1});
  } else if (out.dtype == DType::float16) {
    move_as<Float16, Float16>(queue, axes, out, in, 1.0F);
  } else {
    move_as<BFloat16, BFloat16>(queue, axes, out, in, 1.0F);
  }
}

}  // namespace

void move(Queue& queue, const Axes& axes, const Origin& out, const Origin& in, double alpha) {
  if (volume(axes) == 0) return;
  if (alpha == 1 && out.dtype == in.dtype) return move_bits(queue, axes, out, in);
  with_float_type(out.dtype, [&]<typename Target>(Target) {
    with_float_type(in.dtype, [&]<typename Source>(Source) {
      using Scalar = std::common_type_t<Wide<Target>, Wide<Source>>;
      move_as<Target, Source>(queue, axes, out, in, static_cast<Scalar>(alpha));
    });
  });
}

void move(Queue& queue, const Array& out, const Array& in) {
  Axes axes;
  for (std::size_t axis = 0; axis < out.rank; ++axis) {
    if (out.shape[axis] == 1) continue;
    axes.push_back({out.shape[axis], {out.strides[axis], in.strides[axis]}});
  }
  move(queue, axes, origin_of(out), origin_of(in));
}

Origin repacked(Queue& queue, std::initializer_list<Axes*> lists, std::size_t array,
                const Origin& from, DType dtype) {
  Axes copied;
  std::int64_t size = 1;
  for (Axes* list : lists) {
    for (Axis& axis : *list) {
      if (axis.steps[array] == 0) continue;
      copied.push_back({axis.extent, {size, axis.steps[array]}});
      axis.steps[array] = size;
      size = volume(copied);
    }
  }
  Origin copy = temporary(queue, size, dtype);
  move(queue, copied, copy, from);
  return copy;
}

void combine(Queue& queue, const Axes& axes, const Origin& out, std::span<const Origin> inputs,
             const Formula& formula) {
  if (volume(axes) == 0) return;
  const bool is_ternary = inputs.size() == 3;
  const std::vector item_sizes(inputs.size() + 1, out.item_size());
  const auto plan = tiling_of(queue, axes, item_sizes, kernels::elementwise_tile);
  const auto jobs = plan->table(Tiling::jobs);
  const auto patterns = plan->table(Tiling::patterns);
  const auto bases = plan->table(Tiling::bases);
  const auto first = static_cast<std::int32_t>(formula.first);
  const auto second = static_cast<std::int32_t>(formula.second);
  with_float_type(out.dtype, [&]<typename T>(T) {
    const auto scale = [&](std::size_t input) {
      return static_cast<Wide<T>>(formula.scales[input]);
    };
    const auto a = span_of<const T>(inputs[0], plan->reaches[1]);
    const auto b = span_of<const T>(inputs[1], plan->reaches[2]);
    const auto c = span_of<const T>(inputs.back(), plan->reaches[3]);
    const auto target = span_of<T>(out, plan->reaches[0]);
    const auto& steps = plan->steps;
    if (queue.device().traits().is_host) {
      kernels::elementwise_host(queue, jobs, patterns, bases, narrow(volume(axes)),
                                is_ternary ? 3 : 2, first, second, scale(0), scale(1), scale(2), a,
                                steps[1], b, steps[2], c, steps[3], target, steps[0]);
    } else {
      kernels::elementwise_device(queue, jobs, patterns, bases, first, second, scale(0), scale(1),
                                  scale(2), a, b, c, target, is_ternary);
    }
  });
}

}  // namespace navatala::rt::tensor
