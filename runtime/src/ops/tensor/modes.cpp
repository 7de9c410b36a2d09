#include "ops/tensor/modes.hpp"

#include <algorithm>

#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::tensor {
namespace {

struct Sighting {
  Mode mode;
  std::int64_t extent;
  const char* name;
};

void check_mode_count(const Term& term) {
  if (term.modes.size() != term.array.rank) {
    fail(Fault::invalid_shape, term.name, " has shape ", term.array.shape_text(), ", so it needs ",
         term.array.rank, " modes, got ", term.modes.size());
  }
}

void check_diagonals(const Term& term) {
  for (std::size_t axis = 0; axis < term.modes.size(); ++axis) {
    const auto first = static_cast<std::size_t>(std::ranges::find(term.modes, term.modes[axis]) -
                                                term.modes.begin());
    if (term.array.shape[first] != term.array.shape[axis]) {
      fail(Fault::invalid_shape, describe(term.modes[axis]), " is repeated in ", term.name,
           " with the extents ", term.array.shape[first], " and ", term.array.shape[axis]);
    }
  }
}

std::vector<Sighting> agreed_extents(Terms inputs, Extents rule) {
  std::vector<Sighting> seen;
  for (const Term& term : inputs) {
    check_mode_count(term);
    check_diagonals(term);
    for (std::size_t axis = 0; axis < term.modes.size(); ++axis) {
      const Sighting now{term.modes[axis], term.array.shape[axis], term.name};
      const auto before = std::ranges::find(seen, now.mode, &Sighting::mode);
      if (before == seen.end()) {
        seen.push_back(now);
      } else if (rule == Extents::broadcast && before->extent == 1) {
        *before = now;
      } else if (now.extent != before->extent && (rule == Extents::exact || now.extent != 1)) {
        fail(Fault::invalid_shape, describe(now.mode), " has extent ", before->extent, " in ",
             before->name, ", but ", now.extent, " in ", now.name);
      }
    }
  }
  return seen;
}

void check_extents(Terms inputs, const Term& out, Extents rule) {
  const Array expected = output_layout(inputs, out.modes, rule);
  if (out.array.rank != expected.rank)
    check_shape(out.array, out.name, expected.extents(), "its modes");
  for (std::size_t axis = 0; axis < expected.rank; ++axis) {
    if (expected.shape[axis] != out.array.shape[axis]) {
      fail(Fault::invalid_shape, describe(out.modes[axis]), " has extent ", expected.shape[axis],
           " in the input, but ", out.array.shape[axis], " in ", out.name);
    }
  }
}

void check_result(const Queue& queue, Terms inputs, const Term& out, Extents rule) {
  check_extents(inputs, out, rule);
  check_operand(queue, out.array, out.name, out.array.rank);
  check_writable(out.array, out.name);
}

void check_floats(const Queue& queue, Terms inputs, const Term& out) {
  for (const Term& term : inputs) {
    check_input(queue, term.array, term.name);
    check_float(term.array, term.name);
    check_same_dtype(term.array, term.name, inputs[0].array, inputs[0].name);
  }
  check_same_dtype(out.array, out.name, inputs[0].array, inputs[0].name);
}

void check_nothing_is_summed(Terms inputs, const Term& out, const char* operation) {
  for (const Term& term : inputs) {
    for (const Mode mode : term.modes) {
      if (std::ranges::find(out.modes, mode) == out.modes.end()) {
        fail(Fault::invalid_argument, describe(mode), " of ", term.name,
             " is not in the output, and ", operation, " does not sum");
      }
    }
  }
}

}  // namespace

std::string describe(Mode mode) {
  if (mode >= broadcast_mode(0))
    return concat("the broadcast axis -", mode - broadcast_mode(0) + 1);
  if (mode >= letter_mode(0))
    return concat("mode '", static_cast<char>(mode - letter_mode(0)), "'");
  return concat("mode ", mode);
}

const View::Entry* View::find(Mode mode) const {
  const auto found = std::ranges::find(entries, mode, &Entry::mode);
  return found == entries.end() ? nullptr : &*found;
}

View view_of(const Term& term) {
  View view{origin_of(term.array), {}};
  view.entries.reserve(term.modes.size());
  for (std::size_t axis = 0; axis < term.modes.size(); ++axis) {
    if (term.array.shape[axis] == 1) continue;
    const auto before = std::ranges::find(view.entries, term.modes[axis], &View::Entry::mode);
    if (before == view.entries.end()) {
      view.entries.push_back({term.modes[axis], term.array.shape[axis], term.array.strides[axis]});
    } else {
      before->step += term.array.strides[axis];
    }
  }
  return view;
}

Loops loops_of(const View& out, std::initializer_list<const View*> inputs) {
  Loops loops;
  Modes listed;
  const auto list = [&](const View& view, Axes& axes) {
    for (const View::Entry& entry : view.entries) {
      if (std::ranges::find(listed, entry.mode) != listed.end()) continue;
      listed.push_back(entry.mode);
      Axis axis{entry.extent, {&view == &out ? entry.step : 0}};
      std::size_t array = 0;
      for (const View* input : inputs) {
        const View::Entry* found = input->find(entry.mode);
        axis.steps[++array] = found != nullptr ? found->step : 0;
      }
      axes.push_back(axis);
    }
  };
  list(out, loops.kept);
  for (const View* input : inputs) list(*input, loops.summed);
  return loops;
}

void check_float(const Array& array, const char* name) {
  const NumberKind kind = info_of(array.dtype).kind;
  if (kind != NumberKind::ieee_float && kind != NumberKind::brain_float) {
    fail(Fault::invalid_dtype, name, " must be float16, bfloat16, float32 or float64, got ",
         info_of(array.dtype).name);
  }
  if (array.dtype == DType::float64) check_real(array, name);
}

void check_input(const Queue& queue, const Array& array, const char* name) {
  check_operand(queue, array, name, array.rank);
  check_span(array.size(), name);
}

void check_terms(const Queue& queue, Terms inputs, const Term& out, Extents rule) {
  check_floats(queue, inputs, out);
  check_result(queue, inputs, out, rule);
  for (const Term& term : inputs) check_apart(out.array, out.name, term.array, term.name);
}

Array output_layout(Terms inputs, const Modes& modes, Extents rule) {
  const std::vector<Sighting> seen = agreed_extents(inputs, rule);
  std::vector<std::int64_t> shape;
  for (const Mode mode : modes) {
    const auto found = std::ranges::find(seen, mode, &Sighting::mode);
    if (found == seen.end())
      fail(Fault::invalid_argument, describe(mode), " of the output is in no input");
    if (std::ranges::count(modes, mode) > 1) {
      fail(Fault::invalid_argument, describe(mode), " is repeated in the output");
    }
    shape.push_back(found->extent);
  }
  return Array::layout(shape, inputs[0].array.dtype);
}

void permute(Queue& queue, const Term& a, const Term& out, double alpha) {
  check_input(queue, a.array, a.name);
  check_result(queue, {&a, 1}, out, Extents::exact);
  check_nothing_is_summed({&a, 1}, out, "a permutation");
  if (alpha != 1 || a.array.dtype != out.array.dtype || a.array.item_size() < 4) {
    check_float(a.array, a.name);
    check_float(out.array, out.name);
  }
  check_apart(out.array, out.name, a.array, a.name);
  const View input = view_of(a);
  const View output = view_of(out);
  move(queue, loops_of(output, {&input}).kept, output.origin, input.origin, alpha);
}

void reduce(Queue& queue, const Term& a, const Term& out, Operation operation, double alpha,
            double beta) {
  check_terms(queue, {&a, 1}, out, Extents::exact);
  const View input = view_of(a);
  const View output = view_of(out);
  for (const View::Entry& entry : input.entries) {
    const bool has_identity = operation == Operation::sum || operation == Operation::product;
    if (entry.extent == 0 && !has_identity && output.find(entry.mode) == nullptr) {
      fail(Fault::invalid_shape, describe(entry.mode), " of ", a.name,
           " is empty, so it has no least or greatest element");
    }
  }
  fold(queue, loops_of(output, {&input}), output.origin, input.origin, nullptr, operation,
       {alpha, beta});
}

void elementwise(Queue& queue, Terms inputs, const Term& out, const Formula& formula) {
  check_floats(queue, inputs, out);
  check_result(queue, inputs, out, Extents::broadcast);
  check_nothing_is_summed(inputs, out, "an elementwise operation");
  std::vector<View> views;
  std::vector<Origin> origins;
  for (const Term& term : inputs) {
    if (term.modes != out.modes || !is_same_view(out.array, term.array)) {
      check_apart(out.array, out.name, term.array, term.name);
    }
    origins.push_back(views.emplace_back(view_of(term)).origin);
  }
  const View output = view_of(out);
  const Loops loops = views.size() == 2 ? loops_of(output, {views.data(), &views[1]})
                                        : loops_of(output, {views.data(), &views[1], &views[2]});
  combine(queue, loops.kept, output.origin, origins, formula);
}

void contract(Queue& queue, const Term& a, const Term& b, const Array* c, const Term& d,
              double alpha, double beta) {
  check_terms(queue, std::array{a, b}, d, Extents::exact);
  if (c == nullptr && beta != 0)
    fail(Fault::invalid_argument, "beta must be 0 when there is no c, got ", beta);
  if (c != nullptr && !is_same_view(*c, d.array)) {
    check_input(queue, *c, "c");
    check_same_dtype(*c, "c", a.array, a.name);
    check_extents(std::array{a, b}, {*c, d.modes, "c"}, Extents::exact);
    check_apart(d.array, d.name, *c, "c");
  }
  const View left = view_of(a);
  const View right = view_of(b);
  const auto multiply_into = [&](const Array& target, double kept) {
    const View output = view_of({target, d.modes, d.name});
    multiply(queue, loops_of(output, {&left, &right}), output.origin, left.origin, right.origin,
             {alpha, kept});
  };
  // d is written last, so that a product which fails leaves it as it was.
  if (beta == 0 || is_same_view(*c, d.array)) {
    multiply_into(d.array, beta);
  } else if (is_half(d.array.dtype)) {
    const Array sums = scratch(queue, d.array.extents(), DType::float32);
    move(queue, sums, *c);
    multiply_into(sums, beta);
    move(queue, d.array, sums);
  } else {
    multiply_into(d.array, 0);
    elementwise(queue, std::array{d, Term{*c, d.modes, "c"}}, d,
                {.first = Operation::sum, .scales = {1, beta}});
  }
}

}  // namespace navatala::rt::tensor
