#include "capi/arguments.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace navatala::capi {

std::optional<rt::Backend> backend_of(NavatalaBackend backend) {
  const int number = backend;
  if (number == NAVATALA_BACKEND_AUTO_FFI) return std::nullopt;
  if (number < 0 || number > NAVATALA_BACKEND_CPU_FFI) {
    rt::fail(rt::Fault::invalid_argument, "there is no backend number ", number);
  }
  return static_cast<rt::Backend>(number);
}

rt::DType dtype_of(NavatalaDataType dtype, const char* name) {
  return enumerator(dtype, rt::DType::uint16, name);
}

bool is_transposed(NavatalaMatrixTranspose transpose, const char* name) {
  return enumerator(transpose, NAVATALA_MATRIX_OP_TRANSPOSE, name) == NAVATALA_MATRIX_OP_TRANSPOSE;
}

rt::TriangularForm triangular_form(NavatalaTriangle triangle, int unit_diagonal) {
  const int number = triangle;
  if (number != NAVATALA_TRIANGLE_LOWER && number != NAVATALA_TRIANGLE_UPPER) {
    rt::fail(rt::Fault::invalid_argument, "triangle must be LOWER or UPPER, got ", number);
  }
  return {number == NAVATALA_TRIANGLE_LOWER, unit_diagonal != 0};
}

std::int64_t extent(size_t count) {
  if (count > INT64_MAX / 2) rt::fail(rt::Fault::too_large, "the size ", count, " is too large");
  return static_cast<std::int64_t>(count);
}

rt::Array view(In buffer, const char* name, rt::DType dtype, std::initializer_list<size_t> shape) {
  std::array<std::int64_t, rt::max_rank> extents{};
  std::ranges::transform(shape, extents.begin(), extent);
  return rt::Array::over(required(buffer, name).buffer, {extents.data(), shape.size()}, dtype,
                         name);
}

rt::Array columns_view(In buffer, const char* name, rt::DType dtype, size_t rows, size_t cols) {
  return cols == 1 ? view(buffer, name, dtype, {rows}) : view(buffer, name, dtype, {rows, cols});
}

rt::Array strided_view(In buffer, const char* name, const NavatalaMatrixLayout& layout,
                       size_t batch_count, size_t rows, size_t cols) {
  const auto field = [&](const char* member) { return std::string("layout_") + name + member; };
  const rt::DType dtype = dtype_of(layout.dtype, field(".dtype").c_str());
  const bool is_flipped = is_transposed(layout.transpose, field(".transpose").c_str());
  if (is_flipped) std::swap(rows, cols);
  const size_t row_stride = layout.leading_dimension != 0 ? layout.leading_dimension : cols;
  if (row_stride < cols) {
    rt::fail(rt::Fault::invalid_argument, field(".leading_dimension"), " must be at least ", cols,
             ", the length of a stored row, got ", row_stride);
  }
  rt::Array array = rt::Array::layout({{extent(batch_count), extent(rows), extent(cols)}}, dtype);
  std::int64_t end = 0;
  if (array.size() != 0) {
    array.offset = extent(layout.offset);
    if (batch_count > 1) array.strides[0] = extent(layout.batch_stride);
    if (rows > 1) array.strides[1] = extent(row_stride);
    end = array.offset + 1;
    for (std::size_t axis = 0; axis < array.rank; ++axis) {
      std::int64_t span = 0;
      if (__builtin_mul_overflow(array.shape[axis] - 1, array.strides[axis], &span) ||
          __builtin_add_overflow(end, span, &end)) {
        rt::fail(rt::Fault::too_large, "the strides of ", name, " are too large");
      }
    }
  }
  array.buffer = view(buffer, name, dtype, {static_cast<size_t>(end)}).buffer;
  if (is_flipped) array = array.matrices_transposed();
  return batch_count == 1 ? array.at(0, 0) : array;
}

}  // namespace navatala::capi
