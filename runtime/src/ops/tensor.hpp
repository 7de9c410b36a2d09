// Tensor primitives, for any strides and the four float types. Each checks its arguments before it
// queues anything. Sums of 16-bit floats are made in float32. An output is not read if beta is 0.
// The first call with a layout makes a plan, and may wait for the queue as it sends its tables.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/array.hpp"

namespace navatala::rt::tensor {

// Names an axis. Axes with one name run together. An int32 is a mode, and so are the two below.
using Mode = std::int64_t;
using Modes = std::vector<Mode>;

constexpr bool is_letter(std::int32_t code) {
  return (code >= 'a' && code <= 'z') || (code >= 'A' && code <= 'Z');
}
constexpr Mode letter_mode(char letter) { return (Mode{1} << 40) + letter; }
// An axis that an ellipsis stands for, counted back from the last.
constexpr Mode broadcast_mode(std::size_t from_end) {
  return (Mode{2} << 40) + static_cast<Mode>(from_end);
}

// An array with a mode for each axis. An input that repeats a mode gives its diagonal.
struct Term {
  Array array;
  Modes modes;
  const char* name;
};
using Terms = std::span<const Term>;

// Numbered as in the kernels. The first four can reduce, and are numbered as in the C ABI.
enum class Operation : std::uint8_t { sum, min, max, product, difference, quotient };
// Whether an input's extent of 1 stretches to that of the others.
enum class Extents : std::uint8_t { exact, broadcast };

// Gives each input its modes from NumPy's notation, and returns those of the output.
Modes parse_subscripts(std::string_view subscripts, std::span<Term> inputs);
// The shape of an output with these modes, with no buffer.
Array output_layout(Terms inputs, const Modes& modes, Extents rule);

// out = alpha a, in any float type. If neither changes, it also moves integers of 32 or 64 bits.
void permute(Queue& queue, const Term& a, const Term& out, double alpha);
// out = alpha (a, reduced over the modes that out lacks) + beta out. A NaN wins a comparison.
void reduce(Queue& queue, const Term& a, const Term& out, Operation operation, double alpha,
            double beta);

// first(scales[0] a, scales[1] b), and with a third input, second(that, scales[2] c).
struct Formula {
  Operation first;
  Operation second = Operation::sum;
  std::array<double, 3> scales{1, 1, 1};
};

// Of two or three inputs, which broadcast. One may be the output, with the same modes.
void elementwise(Queue& queue, Terms inputs, const Term& out, const Formula& formula);
// d = alpha a b + beta c, summed over the modes that d lacks. c has the modes of d. It may be d, or
// null if beta is 0.
void contract(Queue& queue, const Term& a, const Term& b, const Array* c, const Term& d,
              double alpha, double beta);
// The product of any number of inputs, which broadcast, summed over the modes that out lacks.
void einsum(Queue& queue, Terms inputs, const Term& out);

// Each pair is for the height and then the width.
struct Convolution {
  using Pair = std::array<std::int64_t, 2>;
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair padding{0, 0};
  // Pads so that the image keeps its size, with the odd zero at the end.
  bool keeps_size = false;
  std::int64_t groups = 1;
};

// The outputs of the rest are new row-major arrays, laid out as PyTorch's.

Array convolution_layout(const Array& x, const Array& w, const Convolution& form);
// `bias` may be null.
void conv2d(Queue& queue, const Array& x, const Array& w, const Array* bias, const Array& out,
            const Convolution& form);
void softmax(Queue& queue, const Array& x, const Array& out, std::int64_t axis);
Array attention_layout(const Array& q, const Array& k, const Array& v);
// The scale is 1 / sqrt(the length of a row of q) unless it is given.
void attention(Queue& queue, const Array& q, const Array& k, const Array& v, const Array& out,
               bool is_causal, std::optional<double> scale);

// Frees the plans of a device. Work that is queued or recorded keeps those that it needs.
void forget_plans(const Device& device);

enum class Route : std::uint8_t { automatic, folded, tiled, matrices };

// For tests and tuning: what this thread's contractions take, where they can. Negative is any.
struct Choice {
  Route route = Route::automatic;
  std::int64_t tile = -1;
  std::int64_t parts = -1;
};

Choice& forced_choice();

}  // namespace navatala::rt::tensor
