// The operations as loops over axes, for arguments that have been checked. Arrays are numbered in
// the order of their arguments here, from the output.
#pragma once

#include "ops/tensor.hpp"
#include "ops/tensor/axes.hpp"

namespace navatala::rt::tensor {

// out = alpha in, which may change the type.
void move(Queue& queue, const Axes& axes, const Origin& out, const Origin& in, double alpha = 1);
// The same for two arrays of one shape.
void move(Queue& queue, const Array& out, const Array& in);
// All arrays have one type.
void combine(Queue& queue, const Axes& axes, const Origin& out, std::span<const Origin> inputs,
             const Formula& formula);

// The loops of a sum or another fold. The output has no step along those that are summed.
struct Loops {
  Axes kept;
  Axes summed;
};

// out = alpha (a result) + beta out
struct Blend {
  double alpha = 1;
  double beta = 0;
};

// Folds a, or with b, sums the products of the two. The output has their type or its wide_of().
void fold(Queue& queue, const Loops& loops, const Origin& out, const Origin& a, const Origin* b,
          Operation operation, Blend blend);
// Sums the products of a and b by the fastest route. Each of the three has 16 bits or is wide.
void multiply(Queue& queue, Loops loops, const Origin& out, Origin a, Origin b, Blend blend);

// Copies an array into packed memory, in the order of these lists, whose steps then suit the copy.
// Along an axis that it stands still on, so does the copy.
Origin repacked(Queue& queue, std::initializer_list<Axes*> lists, std::size_t array,
                const Origin& from, DType dtype);

// Has `write(kept, output)` fill a packed float32 array, which is then rounded into `out`.
template <typename Write>
void write_widely(Queue& queue, const Axes& kept, const Origin& out, bool is_read, Write write) {
  const Axes ordered = sorted_by(kept, 0);
  Axes packed = ordered;
  const Origin wide = temporary(queue, pack(packed, 0), DType::float32);
  Axes back;
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    back.push_back({ordered[i].extent, {ordered[i].steps[0], packed[i].steps[0]}});
  }
  if (is_read) move(queue, swapped(back, 0, 1), wide, out);
  write(packed, wide);
  move(queue, back, out, wide);
}

}  // namespace navatala::rt::tensor
