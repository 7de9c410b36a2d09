#include "ops/columns/operands.hpp"

#include <bit>

namespace navatala::rt::columns {

Count::Count(std::int64_t given, const char* argument) : rows(given), name(argument) {
  if (rows < 0) fail(Fault::invalid_argument, name, " must not be negative, got ", rows);
  check_span(rows, name);
}

void check_rows(const Queue& queue, const Named& vector, DType dtype, Count count) {
  check_operand(queue, vector.array, vector.name, 1);
  check_dtype(vector.array, vector.name, dtype);
  check_shape(vector.array, vector.name, {{count.rows}}, count.name);
}

DType check_values(const Queue& queue, const Named& values, Kind kind, Count count) {
  if (kind == Kind::real) check_real(values.array, values.name);
  check_rows(queue, values, kind == Kind::real ? values.array.dtype : DType::int32, count);
  return values.array.dtype;
}

void check_mask(const Queue& queue, const Named& valid, Count count) {
  count.rows = words_for(count.rows);
  check_rows(queue, valid, DType::uint32, count);
}

DType check_column(const Queue& queue, const Column& column, Kind kind, Count count) {
  const DType dtype = check_values(queue, column.values, kind, count);
  check_mask(queue, column.valid, count);
  return dtype;
}

void check_scalar(const Queue& queue, const Named& scalar, DType dtype) {
  check_operand(queue, scalar.array, scalar.name, 0);
  check_dtype(scalar.array, scalar.name, dtype);
}

void check_target(const Queue& queue, const Named& output, Inputs inputs) {
  check_output(queue, output.array, output.name, output.array.extents(), "", inputs);
}

void check_target(const Queue& queue, const Column& output, DType dtype, Count count,
                  Inputs inputs) {
  check_rows(queue, output.values, dtype, count);
  check_mask(queue, output.valid, count);
  check_target(queue, output.values, inputs);
  check_target(queue, output.valid, inputs);
  check_target(queue, output.valid, {apart(output.values)});
}

std::uint64_t bits_of(double value, DType dtype, const char* name) {
  if (dtype == DType::float64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (value < INT32_MIN || value > INT32_MAX) {
    fail(Fault::invalid_argument, name, " must be from ", INT32_MIN, " to ", INT32_MAX, ", got ",
         value);
  }
  return static_cast<std::uint32_t>(static_cast<std::int32_t>(value));
}

}  // namespace navatala::rt::columns
