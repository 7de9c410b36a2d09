// The dataframe and graph operations, and the metrics.
#include "ops/columns.hpp"

#include "call.hpp"

namespace navatala::python {
namespace {

namespace columns = rt::columns;
using columns::Kind;
using py::handle;

// Read it while the call runs: until then the array may be on another device.
columns::Named named(const Operand& operand) { return {operand.array, operand.name}; }

struct ColumnOperands {
  const Operand& values;
  const Operand& valid;

  columns::Column operator()() const { return {named(values), named(valid)}; }
};

// A call from `data` and `input_valid` to `output` and `output_valid`.
struct ColumnCall : Call {
  ColumnCall(const py::tuple& arrays, const py::tuple& where, bool is_int32,
             Role values_role = Role::output, Role valid_role = Role::output)
      : Call(where[0], where[1], where[2]),
        kind(is_int32 ? Kind::int32 : Kind::real),
        from{add("data", arrays[0], Role::input), add("input_valid", arrays[1], Role::input)},
        to{add("output", arrays[2], values_role), add("output_valid", arrays[3], valid_role)} {}

  Kind kind;
  ColumnOperands from;
  ColumnOperands to;
};

Call call_at(const py::tuple& where) { return {where[0], where[1], where[2]}; }

double element(handle value, const char* name, bool is_int32) {
  return is_int32 ? static_cast<double>(whole_number(value, name)) : real_number(value, name);
}

void column_reduce(const py::tuple& arrays, handle op, handle count, bool is_int32,
                   const py::tuple& where) {
  const auto reduction = one_of<rt::Reduction>(op, "op", {"sum", "min", "max"});
  const std::int64_t rows = whole_number(count, "count");
  ColumnCall call(arrays, where, is_int32);
  call.run([&](rt::Queue& on) {
    columns::reduce(on, call.kind, call.from(), call.to(), rows, reduction);
  });
}

void column_fill_null(const py::tuple& arrays, handle fill_value, handle count, bool is_int32,
                      const py::tuple& where) {
  const double value = element(fill_value, "fill_value", is_int32);
  const std::int64_t rows = whole_number(count, "count");
  ColumnCall call(arrays, where, is_int32);
  call.run([&](rt::Queue& on) {
    columns::fill_null(on, call.kind, call.from(), call.to(), value, rows);
  });
}

void column_running_sums(const py::tuple& arrays, handle count, bool is_int32,
                         const py::tuple& where) {
  const std::int64_t rows = whole_number(count, "count");
  ColumnCall call(arrays, where, is_int32);
  call.run(
      [&](rt::Queue& on) { columns::running_sums(on, call.kind, call.from(), call.to(), rows); });
}

void column_move(const py::tuple& arrays, handle indices, handle input_count, handle output_count,
                 bool is_scatter, bool is_int32, const py::tuple& where) {
  const std::int64_t inputs = whole_number(input_count, "input_count");
  const std::int64_t outputs = whole_number(output_count, "output_count");
  const Role role = is_scatter ? Role::input_output : Role::output;
  ColumnCall call(arrays, where, is_int32, role, role);
  const Operand& places = call.add("indices", indices, Role::input);
  call.run([&](rt::Queue& on) {
    (is_scatter ? columns::scatter : columns::gather)(on, call.kind, call.from(), named(places),
                                                      call.to(), inputs, outputs);
  });
}

void column_compact(const py::tuple& arrays, handle mask, handle prefix_sum, handle count,
                    bool is_int32, const py::tuple& where) {
  const std::int64_t rows = whole_number(count, "count");
  ColumnCall call(arrays, where, is_int32, Role::input_output);
  const Operand& kept = call.add("mask", mask, Role::input);
  const Operand& places = call.add("prefix_sum", prefix_sum, Role::input);
  call.run([&](rt::Queue& on) {
    columns::compact(on, call.kind, call.from(), named(kept), named(places), call.to(), rows);
  });
}

void column_coalesce(const py::tuple& arrays, handle count, const py::tuple& where) {
  const std::int64_t rows = whole_number(count, "count");
  Call call = call_at(where);
  const ColumnOperands first{call.add("col1", arrays[0], Role::input),
                             call.add("col1_valid", arrays[1], Role::input)};
  const ColumnOperands second{call.add("col2", arrays[2], Role::input),
                              call.add("col2_valid", arrays[3], Role::input)};
  const ColumnOperands to{call.add("output", arrays[4], Role::output),
                          call.add("output_valid", arrays[5], Role::output)};
  call.run([&](rt::Queue& on) { columns::coalesce(on, first(), second(), to(), rows); });
}

void column_copy_if_valid(const py::tuple& arrays, handle count, const py::tuple& where) {
  const std::int64_t rows = whole_number(count, "count");
  Call call = call_at(where);
  const ColumnOperands from{call.add("src", arrays[0], Role::input),
                            call.add("src_valid", arrays[1], Role::input)};
  const Operand& wanted = call.add("dst_valid", arrays[2], Role::input);
  const ColumnOperands to{call.add("dst", arrays[3], Role::input_output),
                          call.add("out_valid", arrays[4], Role::output)};
  call.run([&](rt::Queue& on) { columns::copy_if_valid(on, from(), named(wanted), to(), rows); });
}

// With no `is_present`, it counts.
void column_read_mask(handle input_valid, handle output, handle count,
                      std::optional<bool> is_present, const py::tuple& where) {
  const std::int64_t rows = whole_number(count, "count");
  Call call = call_at(where);
  const Operand& valid = call.add("input_valid", input_valid, Role::input);
  const Operand& to = call.add("output", output, Role::output);
  call.run([&](rt::Queue& on) {
    if (!is_present) return columns::count_valid(on, named(valid), named(to), rows);
    columns::flag_rows(on, named(valid), named(to), rows, *is_present);
  });
}

void column_fill(handle output, handle pattern, handle value, handle count,
                 const py::tuple& where) {
  enum class Pattern : std::uint8_t { real, int32, range, validity };
  const auto kind = one_of<Pattern>(pattern, "pattern", {"real", "int32", "range", "validity"});
  const std::int64_t start = kind == Pattern::range ? whole_number(value, "start") : 0;
  const double number = element(value, "value", kind != Pattern::real);
  const std::int64_t rows = whole_number(count, "count");
  Call call = call_at(where);
  const Operand& to = call.add("output", output, Role::output);
  call.run([&](rt::Queue& on) {
    if (kind == Pattern::range) return columns::fill_range(on, named(to), start, rows);
    if (kind == Pattern::validity) return columns::fill_validity(on, named(to), rows, number != 0);
    const Kind holds = kind == Pattern::real ? Kind::real : Kind::int32;
    columns::fill_constant(on, holds, named(to), number, rows);
  });
}

struct MetricCall : Call {
  MetricCall(handle y_true, handle y_pred, handle given, handle count, const py::tuple& where)
      : Call(where[0], where[1], where[2]),
        actual(add("y_true", y_true, Role::input)),
        predicted(add("y_pred", y_pred, Role::input)),
        answer(add_output("result", given, actual, {})),
        rows(count.is_none() ? actual.array.size() : whole_number(count, "count")) {}

  const Operand& actual;
  const Operand& predicted;
  const Operand& answer;
  std::int64_t rows;
};

py::object mean_error(handle kind, handle y_true, handle y_pred, handle result, handle count,
                      const py::tuple& where) {
  const auto error = one_of<columns::MeanError>(
      kind, "kind", {"squared", "root_squared", "absolute", "percentage"});
  MetricCall call(y_true, y_pred, result, count, where);
  call.run([&](rt::Queue& on) {
    columns::mean_error(on, error, named(call.actual), named(call.predicted), named(call.answer),
                        call.rows);
  });
  return Call::result(call.answer);
}

// `means` is that of the targets, after that of the residuals if there are two.
py::object explained_share(handle y_true, handle y_pred, const py::tuple& means, handle result,
                           handle count, const py::tuple& where) {
  MetricCall call(y_true, y_pred, result, count, where);
  const bool is_centred = means.size() == 2;
  const Operand& first = call.add(is_centred ? "mean_residuals" : "y_mean", means[0], Role::input);
  const Operand& centre = is_centred ? call.add("mean_true", means[1], Role::input) : first;
  call.run([&](rt::Queue& on) {
    const columns::Named bias = named(first);
    columns::explained_share(on, named(call.actual), named(call.predicted),
                             is_centred ? &bias : nullptr, named(centre), named(call.answer),
                             call.rows);
  });
  return Call::result(call.answer);
}

py::object vertex_degrees(const std::string& name, handle offsets, handle degrees,
                          handle vertex_count, const py::tuple& where) {
  Call call = call_at(where);
  const Operand& bounds = call.add(name.c_str(), offsets, Role::input);
  const std::int64_t lists = std::max<std::int64_t>(bounds.array.size() - 1, 0);
  const std::int64_t vertices =
      vertex_count.is_none() ? lists : whole_number(vertex_count, "vertex_count");
  const Operand& to = call.add_output("degrees", degrees, bounds, {{lists}});
  call.run([&](rt::Queue& on) { columns::degrees(on, named(bounds), named(to), vertices); });
  return Call::result(to);
}

}  // namespace

// In each, `where` is the call's backend, queue and sync.
void bind_columns(py::module_& module) {
  module.def("column_reduce", column_reduce);
  module.def("column_fill_null", column_fill_null);
  module.def("column_running_sums", column_running_sums);
  module.def("column_move", column_move);
  module.def("column_compact", column_compact);
  module.def("column_coalesce", column_coalesce);
  module.def("column_copy_if_valid", column_copy_if_valid);
  module.def("column_read_mask", column_read_mask);
  module.def("column_fill", column_fill);
  module.def("mean_error", mean_error);
  module.def("explained_share", explained_share);
  module.def("vertex_degrees", vertex_degrees);
}

}  // namespace navatala::python
