// A convolution is the contraction of its filters with windows that overlap in the padded images.
#include "ops/checks.hpp"
#include "ops/tensor/modes.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::tensor {
namespace {

constexpr std::array sides{"height", "width"};

void check_setting(const Convolution::Pair& pair, const char* name, std::int64_t least) {
  for (std::size_t side = 0; side < pair.size(); ++side) {
    if (pair[side] < least || pair[side] > max_elements) {
      fail(Fault::invalid_argument, name, " must be from ", least, " to ", max_elements, ", got ",
           pair[side], " for the ", sides[side]);
    }
  }
}

Array as_images(const Array& x) { return x.rank == 3 ? x.with_axis(0) : x; }

std::int64_t window_of(const Array& w, const Convolution& form, std::size_t side) {
  return ((w.shape[2 + side] - 1) * form.dilation[side]) + 1;
}

// On both ends together.
std::int64_t padding_of(const Array& w, const Convolution& form, std::size_t side) {
  return form.keeps_size ? window_of(w, form, side) - 1 : 2 * form.padding[side];
}

// With its zeros, and in a type that the kernel multiplies.
Array padded(Queue& queue, const Array& x, const Array& w, const Convolution& form) {
  const Convolution::Pair added{padding_of(w, form, 0), padding_of(w, form, 1)};
  const bool is_padded = added[0] + added[1] > 0;
  if (!is_padded && !is_half(x.dtype)) return x;
  Array copy =
      scratch(queue, {x.shape[0], x.shape[1], x.shape[2] + added[0], x.shape[3] + added[1]},
              wide_of(x.dtype));
  if (is_padded) queue.fill(*copy.buffer, 0);
  move(queue, copy.slice(2, added[0] / 2, x.shape[2]).slice(3, added[1] / 2, x.shape[3]), x);
  return copy;
}

void add_convolution(Queue& queue, const Array& x, const Array& w, const Array& out,
                     const Convolution& form, double beta) {
  const std::int64_t filters = w.shape[0] / form.groups;
  const std::int64_t channels = w.shape[1];
  Loops loops{
      {{out.shape[0], {out.strides[0], 0, x.strides[0]}},
       {form.groups, {filters * out.strides[1], filters * w.strides[0], channels * x.strides[1]}},
       {filters, {out.strides[1], w.strides[0], 0}}},
      {{channels, {0, w.strides[1], x.strides[1]}}}};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const std::size_t axis = 2 + side;
    loops.kept.push_back(
        {out.shape[axis], {out.strides[axis], 0, form.stride[side] * x.strides[axis]}});
    loops.summed.push_back(
        {w.shape[axis], {0, w.strides[axis], form.dilation[side] * x.strides[axis]}});
  }
  std::erase_if(loops.kept, [](const Axis& axis) { return axis.extent == 1; });
  multiply(queue, loops, origin_of(out), origin_of(w), origin_of(x), {1, beta});
}

}  // namespace

Array convolution_layout(const Array& x, const Array& w, const Convolution& form) {
  if (x.rank != 3 && x.rank != 4) {
    fail(Fault::invalid_shape,
         "x must be (batch, channels, height, width), or the last three, got shape ",
         x.shape_text());
  }
  if (w.rank != 4 || w.shape[2] == 0 || w.shape[3] == 0) {
    fail(Fault::invalid_shape,
         "w must be (filters, channels / groups, height, width), with a height and a width, got "
         "shape ",
         w.shape_text());
  }
  check_span(std::max(w.shape[2], w.shape[3]), "w");
  check_setting(form.stride, "stride", 1);
  check_setting(form.dilation, "dilation", 1);
  check_setting(form.padding, "padding", 0);
  if (form.keeps_size && form.stride != Convolution::Pair{1, 1}) {
    fail(Fault::invalid_argument, "padding 'same' needs a stride of 1, got (", form.stride[0], ", ",
         form.stride[1], ")");
  }
  if (form.groups < 1 || w.shape[0] % form.groups != 0) {
    fail(Fault::invalid_argument, "groups must be positive and divide the ", w.shape[0],
         " filters of w, got ", form.groups);
  }
  const Array images = as_images(x);
  if (images.shape[1] % form.groups != 0 || images.shape[1] / form.groups != w.shape[1]) {
    fail(Fault::invalid_shape, "x has ", images.shape[1], " channels, but w of shape ",
         w.shape_text(), " takes ", w.shape[1], " in each of ", form.groups,
         form.groups == 1 ? " group" : " groups");
  }
  std::array<std::int64_t, 4> shape{images.shape[0], w.shape[0]};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const std::int64_t room = images.shape[2 + side] + padding_of(w, form, side);
    const std::int64_t window = window_of(w, form, side);
    if (window > room) {
      fail(Fault::invalid_shape, "the ", sides[side], " of x is ", room,
           " with its padding, but a filter spans ", window);
    }
    shape[2 + side] = ((room - window) / form.stride[side]) + 1;
  }
  return Array::layout(Shape(shape).last(x.rank), x.dtype);
}

void conv2d(Queue& queue, const Array& x, const Array& w, const Array* bias, const Array& out,
            const Convolution& form) {
  check_input(queue, x, "x");
  check_float(x, "x");
  check_input(queue, w, "w");
  check_same_dtype(w, "w", x, "x");
  if (bias != nullptr) {
    check_input(queue, *bias, "bias");
    check_same_dtype(*bias, "bias", x, "x");
    check_shape(*bias, "bias", w.extents().first(1), "the filters of w");
  }
  if (out.size() == 0) return;
  const Array images = as_images(out);
  if (bias != nullptr) {
    move(queue, images,
         bias->with_axis(0, images.shape[0])
             .with_axis(2, images.shape[2])
             .with_axis(3, images.shape[3]));
  }
  add_convolution(queue, padded(queue, as_images(x), w, form), w, images, form,
                  bias != nullptr ? 1 : 0);
}

}  // namespace navatala::rt::tensor
