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

// The spans are the kernel's weights, out, peaks and sums.
template <typename T, typename... Spans>
void launch_stage(Queue& queue, kernels::SoftmaxDeviceStage stage, const Array& x, Spans... spans) {
  const Lines lines(x);
  kernels::softmax_device(queue, narrow(lines.blocks), narrow(lines.parts), narrow(lines.count),
                          x.length(1), x.length(2), narrow(lines.fast), narrow(lines.lanes),
                          in<T>(x), spans..., stage);
}

// Each line's peak, and the sum of its exponentials below that.
template <typename T>
Summary summarise(Queue& queue, const Array& x, Span<const Wide<T>> weights) {
  const std::array shape{x.shape[0], Lines(x).parts, x.shape[2]};
  Summary summary{scratch(queue, shape, wide_of(x.dtype)), scratch(queue, shape, wide_of(x.dtype))};
  launch_stage<T>(queue, kernels::SoftmaxDeviceStage::summarise, x, weights, absent<const T>(x),
                  out<Wide<T>>(summary.peaks), out<Wide<T>>(summary.sums));
  return shape[1] == 1 ? summary
                       : summarise<Wide<T>>(queue, summary.peaks, in<Wide<T>>(summary.sums));
}

template <typename T>
void softmax_of_lines(Queue& queue, const Array& x, const Array& target) {
  const auto none = absent<const Wide<T>>(x);
  if (queue.device().traits().is_host) {
    kernels::softmax_host(queue, x.length(0), x.length(1), x.length(2), in<T>(x), out<T>(target));
  } else if (Lines(x).parts == 1) {
    launch_stage<T>(queue, kernels::SoftmaxDeviceStage::whole, x, none, out<T>(target), none, none);
  } else {
    const Summary summary = summarise<T>(queue, x, none);
    launch_stage<T>(queue, kernels::SoftmaxDeviceStage::finish, x, none, out<T>(target),
                    in<Wide<T>>(summary.peaks), in<Wide<T>>(summary.sums));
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
