#include "ops/primitives.hpp"

#include "call.hpp"

namespace navatala::python {
namespace {

using py::handle;
using rt::DType;

rt::Reduction reduction_named(handle name) {
  return one_of<rt::Reduction>(name, "op", {"sum", "min", "max"});
}

py::object reduce(handle x, handle op, handle backend, handle queue, handle sync) {
  const rt::Reduction reduction = reduction_named(op);
  Call call(backend, queue, sync);
  const Operand& terms = call.add("x", x, Role::input);
  const Operand& out = call.add_new("result", terms, {});
  call.run([&](rt::Queue& on) { rt::reduce(on, terms.array, out.array, reduction); });
  return Call::result(out);
}

py::object segmented_reduce(handle x, handle offsets, handle op, handle backend, handle queue,
                            handle sync) {
  const rt::Reduction reduction = reduction_named(op);
  Call call(backend, queue, sync);
  const Operand& terms = call.add("x", x, Role::input);
  const Operand& bounds = call.add("offsets", offsets, Role::input);
  const Operand& out =
      call.add_new("out", terms, {{std::max<std::int64_t>(bounds.array.size() - 1, 0)}});
  call.run([&](rt::Queue& on) {
    rt::segmented_reduce(on, terms.array, bounds.array, out.array, reduction);
  });
  return Call::result(out);
}

py::object scan(handle x, handle axis, handle sums, bool is_exclusive, handle backend, handle queue,
                handle sync) {
  std::optional<std::int64_t> along;
  if (!axis.is_none()) along = whole_number(axis, "axis");
  Call call(backend, queue, sync);
  const Operand& terms = call.add("x", x, Role::input);
  const std::int64_t size = terms.array.size();
  const Operand& out =
      call.add_output("out", sums, terms, along ? terms.array.extents() : rt::Shape(&size, 1), 0,
                      rt::sum_dtype(terms.array.dtype));
  call.run([&](rt::Queue& on) { rt::scan(on, terms.array, out.array, along, is_exclusive); });
  return Call::result(out);
}

py::tuple sort(handle x, handle axis, handle descending, bool wants_values, bool wants_indices,
               handle backend, handle queue, handle sync) {
  const std::int64_t along = whole_number(axis, "axis");
  const bool is_descending = flag(descending, "descending");
  Call call(backend, queue, sync);
  const Operand& keys = call.add("x", x, Role::input);
  const rt::Shape shape = keys.array.extents();
  const Operand* values = wants_values ? &call.add_new("values", keys, shape) : nullptr;
  const Operand* indices =
      wants_indices ? &call.add_new("indices", keys, shape, DType::int64) : nullptr;
  const auto array = [](const Operand* out) { return out != nullptr ? &out->array : nullptr; };
  const auto result = [](const Operand* out) {
    return out != nullptr ? Call::result(*out) : py::none();
  };
  call.run([&](rt::Queue& on) {
    rt::sort(on, keys.array, array(values), array(indices), along, is_descending);
  });
  return py::make_tuple(result(values), result(indices));
}

py::tuple sort_pairs(handle keys, handle values, bool is_descending, handle backend, handle queue,
                     handle sync) {
  Call call(backend, queue, sync);
  const Operand& by = call.add("keys", keys, Role::input);
  const Operand& payload = call.add("values", values, Role::input);
  const Operand& sorted = call.add_new("sorted_keys", by, by.array.extents());
  const Operand& moved = call.add_new("sorted_values", payload, payload.array.extents());
  call.run([&](rt::Queue& on) {
    rt::sort_pairs(on, by.array, payload.array, sorted.array, moved.array, is_descending);
  });
  return py::make_tuple(Call::result(sorted), Call::result(moved));
}

py::tuple top_k(handle x, handle k, handle axis, handle largest, handle backend, handle queue,
                handle sync) {
  const std::int64_t count = whole_number(k, "k");
  const bool is_descending = flag(largest, "largest");
  const std::int64_t along = whole_number(axis, "axis");
  Call call(backend, queue, sync);
  const Operand& keys = call.add("x", x, Role::input);
  const rt::Array layout = rt::top_k_layout(keys.array, count, along);
  const Operand& values = call.add_new("values", keys, layout.extents());
  const Operand& indices = call.add_new("indices", keys, layout.extents(), DType::int64);
  call.run([&](rt::Queue& on) {
    rt::top_k(on, keys.array, values.array, indices.array, count, along, is_descending);
  });
  return py::make_tuple(Call::result(values), Call::result(indices));
}

py::tuple compact(handle values, handle flags, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& all = call.add("values", values, Role::input);
  const Operand& set = call.add("flags", flags, Role::input);
  const Operand& out = call.add_new("out", all, all.array.extents());
  const Operand& count = call.add_new("count", all, {}, DType::int32);
  call.run([&](rt::Queue& on) { rt::compact(on, all.array, set.array, out.array, count.array); });
  return py::make_tuple(Call::result(out), Call::result(count));
}

py::object histogram(handle values, handle edges, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& counted = call.add("values", values, Role::input);
  const Operand& bounds = call.add("edges", edges, Role::input);
  const std::int64_t bins = std::max<std::int64_t>(bounds.array.size() - 1, 0);
  const Operand& counts = call.add_new("counts", counted, {{bins}}, DType::int32);
  call.run([&](rt::Queue& on) { rt::histogram(on, counted.array, bounds.array, counts.array); });
  return Call::result(counts);
}

py::object bincount(handle values, handle bins, handle backend, handle queue, handle sync) {
  const std::int64_t length = whole_number(bins, "bins");
  if (length < 0) rt::fail(rt::Fault::invalid_argument, "bins must not be negative, got ", length);
  Call call(backend, queue, sync);
  const Operand& counted = call.add("values", values, Role::input);
  const Operand& counts = call.add_new("counts", counted, {{length}}, DType::int32);
  call.run([&](rt::Queue& on) { rt::bincount(on, counted.array, counts.array); });
  return Call::result(counts);
}

py::object gather(handle source, handle indices, handle backend, handle queue, handle sync) {
  Call call(backend, queue, sync);
  const Operand& from = call.add("source", source, Role::input);
  const Operand& places = call.add("indices", indices, Role::input);
  rt::Array picked = from.array;
  picked.shape[0] = places.array.size();
  const Operand& out = call.add_new("out", from, picked.extents());
  call.run([&](rt::Queue& on) { rt::gather(on, from.array, places.array, out.array); });
  return Call::result(out);
}

py::object scatter(handle values, handle indices, handle target, handle backend, handle queue,
                   handle sync) {
  Call call(backend, queue, sync);
  const Operand& from = call.add("values", values, Role::input);
  const Operand& places = call.add("indices", indices, Role::input);
  const Operand& to = call.add("target", target, Role::input_output);
  call.run([&](rt::Queue& on) { rt::scatter(on, from.array, places.array, to.array); });
  return Call::result(to);
}

py::object fill_random(handle numbers, handle kind, std::uint64_t seed, std::uint64_t stream,
                       handle backend, handle queue, handle sync) {
  const auto distribution = one_of<rt::Distribution>(kind, "kind", {"bits", "uniform", "normal"});
  Call call(backend, queue, sync);
  const Operand& out = call.add("out", numbers, Role::output);
  call.run([&](rt::Queue& on) { rt::fill_random(on, out.array, distribution, seed, stream); });
  return Call::result(out);
}

}  // namespace

void bind_primitives(py::module_& module) {
  module.def("reduce", reduce);
  module.def("segmented_reduce", segmented_reduce);
  module.def("scan", scan);
  module.def("sort", sort);
  module.def("sort_pairs", sort_pairs);
  module.def("top_k", top_k);
  module.def("compact", compact);
  module.def("histogram", histogram);
  module.def("bincount", bincount);
  module.def("gather", gather);
  module.def("scatter", scatter);
  module.def("fill_random", fill_random);
}

}  // namespace navatala::python
