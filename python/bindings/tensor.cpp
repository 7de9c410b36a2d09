#include "ops/tensor.hpp"

#include <algorithm>
#include <numeric>

#include "call.hpp"
#include "ops/checks.hpp"
#include "ops/primitives.hpp"

namespace navatala::python {
namespace {

using py::handle;
namespace tensor = rt::tensor;

// The inputs of a call, with their modes.
class Inputs {
 public:
  explicit Inputs(Call& call) : call_(call) {}

  const rt::Array& add(const char* name, handle object) {
    operands_.push_back(&call_.add(name, object, Role::input));
    terms.push_back({operands_.back()->array, {}, name});
    return operands_.back()->array;
  }

  Operand& add_output(handle given, const tensor::Modes& modes, tensor::Extents rule,
                      std::optional<rt::DType> dtype = {}) {
    const rt::Array layout = tensor::output_layout(terms, modes, rule);
    return call_.add_output("out", given, *operands_[0], layout.extents(), 0, dtype);
  }

  // Once the call runs, host arrays have been replaced by their copies.
  tensor::Terms placed() {
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i].array = operands_[i]->array;
    return terms;
  }

  std::vector<tensor::Term> terms;

 private:
  Call& call_;
  std::vector<const Operand*> operands_;
};

// From a string of letters, or a sequence of letters and integers.
tensor::Modes modes_from(handle given, const char* name) {
  if (PySequence_Check(given.ptr()) == 0) {
    rt::fail(rt::Fault::invalid_dtype, name,
             " must be a string of letters or a sequence of integers, got ",
             Py_TYPE(given.ptr())->tp_name);
  }
  tensor::Modes modes;
  for (const handle item : given) {
    if (PyUnicode_Check(item.ptr())) {
      const std::string letter = text(item, name);
      if (letter.size() != 1 || !tensor::is_letter(letter[0])) {
        rt::fail(rt::Fault::invalid_argument, "a mode of ", name,
                 " must be a letter from a to z or A to Z, got '", letter, "'");
      }
      modes.push_back(tensor::letter_mode(letter[0]));
    } else if (modes.push_back(whole_number(item, name));
               !std::in_range<std::int32_t>(modes.back())) {
      rt::fail(rt::Fault::invalid_argument, "a mode of ", name, " must fit in 32 bits, got ",
               modes.back());
    }
  }
  return modes;
}

tensor::Modes all_axes(const rt::Array& array) {
  tensor::Modes modes(array.rank);
  std::iota(modes.begin(), modes.end(), 0);
  return modes;
}

// One axis or several, each at most once.
tensor::Modes axes_from(handle given, const rt::Array& array) {
  tensor::Modes axes;
  const py::object listed = py::isinstance<py::iterable>(given)
                                ? py::reinterpret_borrow<py::object>(given)
                                : py::make_tuple(given);
  for (const handle item : listed) {
    const auto axis = static_cast<tensor::Mode>(rt::axis_of(array, whole_number(item, "an axis")));
    if (std::ranges::find(axes, axis) != axes.end()) {
      rt::fail(rt::Fault::invalid_argument, "axis ", axis, " is repeated in axes");
    }
    axes.push_back(axis);
  }
  return axes;
}

py::object einsum(handle subscripts, const py::tuple& operands, handle out, handle backend,
                  handle queue, handle sync) {
  Call call(backend, queue, sync, operands.size() + 1);
  std::vector<std::string> names;
  names.reserve(operands.size());
  Inputs inputs(call);
  for (const handle operand : operands) {
    inputs.add(names.emplace_back("operand " + std::to_string(names.size())).c_str(), operand);
  }
  const auto modes = tensor::parse_subscripts(text(subscripts, "subscripts"), inputs.terms);
  const Operand& result = inputs.add_output(out, modes, tensor::Extents::broadcast);
  call.run(
      [&](rt::Queue& on) { tensor::einsum(on, inputs.placed(), {result.array, modes, "out"}); });
  return Call::result(result);
}

py::object contract(handle a, handle a_modes, handle b, handle b_modes, handle out_modes, handle c,
                    handle alpha, handle beta, handle out, handle backend, handle queue,
                    handle sync) {
  const double factor = real_number(alpha, "alpha");
  const double kept = real_number(beta, "beta");
  Call call(backend, queue, sync);
  Inputs inputs(call);
  inputs.add("a", a);
  inputs.add("b", b);
  inputs.terms[0].modes = modes_from(a_modes, "a_modes");
  inputs.terms[1].modes = modes_from(b_modes, "b_modes");
  const auto modes = modes_from(out_modes, "modes");
  const Operand* added = c.is_none() ? nullptr : &call.add("c", c, Role::input);
  const Operand& result = inputs.add_output(out, modes, tensor::Extents::exact);
  call.run([&](rt::Queue& on) {
    const tensor::Terms terms = inputs.placed();
    tensor::contract(on, terms[0], terms[1], added != nullptr ? &added->array : nullptr,
                     {result.array, modes, "out"}, factor, kept);
  });
  return Call::result(result);
}

py::object permute(handle a, handle axes, handle alpha, const std::optional<std::string>& dtype,
                   handle out, handle backend, handle queue, handle sync) {
  const double factor = real_number(alpha, "alpha");
  Call call(backend, queue, sync);
  Inputs inputs(call);
  const rt::Array& array = inputs.add("a", a);
  inputs.terms[0].modes = all_axes(array);
  tensor::Modes modes = axes.is_none() ? all_axes(array) : axes_from(axes, array);
  if (axes.is_none()) std::ranges::reverse(modes);
  if (modes.size() != array.rank) {
    rt::fail(rt::Fault::invalid_argument, "axes must have each of the ", array.rank,
             " axes of a, got ", modes.size());
  }
  const auto wanted = dtype ? std::optional(dtype_named(*dtype)) : std::nullopt;
  const Operand& result = inputs.add_output(out, modes, tensor::Extents::exact, wanted);
  if (wanted) rt::check_dtype(result.array, "out", *wanted);
  const char* name = out.is_none() ? "the result" : "out";
  call.run([&](rt::Queue& on) {
    tensor::permute(on, inputs.placed()[0], {result.array, modes, name}, factor);
  });
  return Call::result(result);
}

py::object reduce_axes(handle a, handle op, handle axes, handle keepdims, handle out,
                       handle backend, handle queue, handle sync) {
  const auto named = position_among(op, "op", std::array{"sum", "min", "max", "product", "prod"});
  const auto operation = static_cast<tensor::Operation>(std::min<std::size_t>(named, 3));
  const bool keeps_axes = flag(keepdims, "keepdims");
  Call call(backend, queue, sync);
  const Operand& from = call.add("a", a, Role::input);
  const tensor::Modes all = all_axes(from.array);
  const tensor::Modes reduced = axes.is_none() ? all : axes_from(axes, from.array);
  tensor::Modes modes;
  std::vector<std::int64_t> shape;
  for (const tensor::Mode axis : all) {
    const bool is_kept = std::ranges::find(reduced, axis) == reduced.end();
    if (is_kept) modes.push_back(axis);
    if (is_kept || keeps_axes)
      shape.push_back(is_kept ? from.array.shape[static_cast<std::size_t>(axis)] : 1);
  }
  const Operand& result = call.add_output("out", out, from, shape);
  rt::check_shape(result.array, "out", shape, "the axes that are left");
  call.run([&](rt::Queue& on) {
    rt::Array target = result.array;
    for (std::size_t axis = all.size(); keeps_axes && axis-- > 0;) {
      if (std::ranges::find(modes, all[axis]) == modes.end()) target = target.at(axis, 0);
    }
    tensor::reduce(on, {from.array, all, "a"}, {target, modes, "out"}, operation, 1, 0);
  });
  return Call::result(result);
}

py::object elementwise(handle first, handle second, const py::tuple& operands, handle subscripts,
                       const py::tuple& scales, handle out, handle backend, handle queue,
                       handle sync) {
  constexpr std::array operations{"add", "min", "max", "mul", "sub", "div"};
  constexpr std::array names{"a", "b", "c"};
  tensor::Formula formula{one_of<tensor::Operation>(first, "op", operations),
                          one_of<tensor::Operation>(second, "op", operations)};
  Call call(backend, queue, sync);
  Inputs inputs(call);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    inputs.add(names.at(i), operands[i]);
    formula.scales.at(i) = real_number(scales[i], "a scale");
  }
  const auto modes = tensor::parse_subscripts(text(subscripts, "modes"), inputs.terms);
  const Operand& result = inputs.add_output(out, modes, tensor::Extents::broadcast);
  call.run([&](rt::Queue& on) {
    tensor::elementwise(on, inputs.placed(), {result.array, modes, "out"}, formula);
  });
  return Call::result(result);
}

// One number for the height and the width, or one for each.
tensor::Convolution::Pair pair_from(handle given, const char* name) {
  if (!PyTuple_Check(given.ptr()) && !PyList_Check(given.ptr())) {
    const std::int64_t both = whole_number(given, name);
    return {both, both};
  }
  const auto items = py::reinterpret_borrow<py::sequence>(given);
  if (items.size() != 2) {
    rt::fail(rt::Fault::invalid_argument, name, " must be an integer or a pair of them, got ",
             items.size(), " items");
  }
  return {whole_number(items[0], name), whole_number(items[1], name)};
}

py::object conv2d(handle x, handle w, handle bias, handle stride, handle padding, handle dilation,
                  handle groups, handle backend, handle queue, handle sync) {
  tensor::Convolution form{.stride = pair_from(stride, "stride"),
                           .dilation = pair_from(dilation, "dilation"),
                           .groups = whole_number(groups, "groups")};
  if (PyUnicode_Check(padding.ptr())) {
    form.keeps_size = one_of<bool>(padding, "padding", {"valid", "same"});
  } else {
    form.padding = pair_from(padding, "padding");
  }
  Call call(backend, queue, sync);
  const Operand& images = call.add("x", x, Role::input);
  const Operand& filters = call.add("w", w, Role::input);
  const Operand* offsets = bias.is_none() ? nullptr : &call.add("bias", bias, Role::input);
  const rt::Array layout = tensor::convolution_layout(images.array, filters.array, form);
  const Operand& result = call.add_new("out", images, layout.extents());
  call.run([&](rt::Queue& on) {
    tensor::conv2d(on, images.array, filters.array, offsets != nullptr ? &offsets->array : nullptr,
                   result.array, form);
  });
  return Call::result(result);
}

py::object softmax(handle x, handle axis, handle backend, handle queue, handle sync) {
  const std::int64_t along = whole_number(axis, "axis");
  Call call(backend, queue, sync);
  const Operand& from = call.add("x", x, Role::input);
  const Operand& result = call.add_new("out", from, from.array.extents());
  call.run([&](rt::Queue& on) { tensor::softmax(on, from.array, result.array, along); });
  return Call::result(result);
}

py::object attention(handle q, handle k, handle v, handle causal, handle scale, handle backend,
                     handle queue, handle sync) {
  const bool is_causal = flag(causal, "causal");
  const auto factor = scale.is_none() ? std::nullopt : std::optional(real_number(scale, "scale"));
  Call call(backend, queue, sync);
  const Operand& queries = call.add("q", q, Role::input);
  const Operand& keys = call.add("k", k, Role::input);
  const Operand& values = call.add("v", v, Role::input);
  const rt::Array layout = tensor::attention_layout(queries.array, keys.array, values.array);
  const Operand& result = call.add_new("out", queries, layout.extents());
  call.run([&](rt::Queue& on) {
    tensor::attention(on, queries.array, keys.array, values.array, result.array, is_causal, factor);
  });
  return Call::result(result);
}

void force_route(handle route, std::int64_t tile, std::int64_t parts) {
  tensor::forced_choice() = {
      one_of<tensor::Route>(route, "route", {"auto", "folded", "tiled", "matrices"}), tile, parts};
}

}  // namespace

void bind_tensor(py::module_& module) {
  module.def("einsum", einsum);
  module.def("contract", contract);
  module.def("permute", permute);
  module.def("reduce_axes", reduce_axes);
  module.def("elementwise", elementwise);
  module.def("conv2d", conv2d);
  module.def("softmax", softmax);
  module.def("attention", attention);
  module.def("force_route", force_route);
}

}  // namespace navatala::python
