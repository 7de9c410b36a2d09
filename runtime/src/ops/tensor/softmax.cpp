// Shares the lines of a softmax among threads, and summarises those too long for one group.
#include <bit>

#include "kernels/tensor.hpp"
#include "ops/primitives.hpp"
#include "ops/tensor/modes.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::tensor {
namespace {

// Of a row-major (outer, length, inner) array.
struct Lines {
  explicit Lines(const Array& array) : count(array.shape[0] * array.shape[2]) {
    const std::int64_t length = array.shape[1];
    const auto wanted = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(ceil_div(length, kernels::softmax_held))));
    // Eight lines abreast still fill a sector, and may leave a line in one part.
    const std::int64_t room = kernels::tensor_group / wanted;
    fast =
        std::min<std::int64_t>(array.shape[2], room >= 8 ? std::min<std::int64_t>(room, 32) : 32);
    lanes = std::min(wanted, kernels::tensor_group / fast);
    parts = ceil_div(length, lanes * kernels::softmax_held);
    blocks = ceil_div(count, kernels::tensor_group / (fast * lanes) * fast);
  }

  std::int64_t count;
  std::int64_t fast;
  std::int64_t lanes;
  std::int64_t parts;
  std::int64_t blocks;
};

struct Summary {
  Array peaks;
  Array sums;
};

template <typename T>
void launch_stage(Queue& queue, const Array& x, const Array* weights, const Array* target,
                  const Summary* summary, kernels::SoftmaxDeviceStage stage) {
  const Lines lines(x);
  // Stand-ins are only read, or belong to an array that is written anyway.
  const Array& written = target != nullptr ? *target : summary->peaks;
  const auto none = absent<Wide<T>>(written);
  kernels::softmax_device(queue, narrow(lines.blocks), narrow(lines.parts), narrow(lines.count),
                          x.length(1), x.length(2), narrow(lines.fast), narrow(lines.lanes),
                          in<T>(x),
                          weights != nullptr ? in<Wide<T>>(*weights) : absent<const Wide<T>>(x),
                          target != nullptr ? out<T>(*target) : absent<T>(written),
                          summary != nullptr ? out<Wide<T>>(summary->peaks) : none,
                          summary != nullptr ? out<Wide<T>>(summary->sums) : none, stage);
}

// Each line's peak, and the sum of its exponentials below that.
template <typename T>
Summary summarise(Queue& queue, const Array& x, const Array* weights) {
  const std::array shape{x.shape[0], Lines(x).parts, x.shape[2]};
  Summary summary{scratch(queue, shape, wide_of(x.dtype)), scratch(queue, shape, wide_of(x.dtype))};
  launch_stage<T>(queue, x, weights, nullptr, &summary, kernels::SoftmaxDeviceStage::summarise);
  return shape[1] == 1 ? summary : summarise<Wide<T>>(queue, summary.peaks, &summary.sums);
}

template <typename T>
void softmax_of_lines(Queue& queue, const Array& x, const Array& target) {
  if (queue.device().traits().is_host) {
    const auto work = static_cast<double>(4 * x.shape[1] * x.shape[2]);
    in_slabs(queue, x.shape[0], work, [&](std::int32_t first, std::int32_t count) {
      kernels::softmax_host(queue, count, x.length(1), x.length(2), in<T>(x.slice(0, first, count)),
                            out<T>(target.slice(0, first, count)));
    });
  } else if (Lines(x).parts == 1) {
    launch_stage<T>(queue, x, nullptr, &target, nullptr, kernels::SoftmaxDeviceStage::whole);
  } else {
    const Summary summary = summarise<T>(queue, x, nullptr);
    launch_stage<T>(queue, x, nullptr, &target, &summary, kernels::SoftmaxDeviceStage::finish);
  }
}

}  // namespace

void softmax(Queue& queue, const Array& x, const Array& out, std::int64_t axis) {
  check_input(queue, x, "x");
  check_float(x, "x");
  const std::size_t along = axis_of(x, axis);
  if (x.size() == 0) return;
  Array source = x;
  if (!x.is_row_major()) {
    source = scratch(queue, x.extents(), x.dtype);
    move(queue, source, x);
  }
  const std::int64_t inner = Array::layout(x.extents(), x.dtype).strides[along];
  const std::array shape{x.size() / (x.shape[along] * inner), x.shape[along], inner};
  with_float_type(x.dtype, [&]<typename T>(T) {
    softmax_of_lines<T>(queue, source.reshaped(shape), out.reshaped(shape));
  });
}

}  // namespace navatala::rt::tensor
