// Turns the sizes, enums and buffers of a C call into what the operations take.
#pragma once

#include <initializer_list>

#include "capi/handles.hpp"
#include "ops/blas.hpp"

namespace navatala::capi {

using In = const NavatalaGpuBuffer*;
using Out = NavatalaGpuBuffer*;

// For an enum that is numbered as in C, from 0 to `last`.
template <typename Enum>
Enum enumerator(int number, Enum last, const char* name) {
  if (number < 0 || number > static_cast<int>(last)) {
    rt::fail(rt::Fault::invalid_argument, name, " must be from 0 to ", static_cast<int>(last),
             ", got ", number);
  }
  return static_cast<Enum>(number);
}

// Each struct has had one size so far. One that grows must still be taken at its earlier sizes,
// which for the reports is also their stride.
template <typename Struct>
Struct sized(const Struct& given, const char* name, const char* macro) {
  if (given.struct_size != sizeof(Struct)) {
    rt::fail(rt::Fault::invalid_argument, name, " must start from this version's ", macro,
             ": struct_size is ", given.struct_size, ", not ", sizeof(Struct));
  }
  return given;
}

// None for AUTO.
std::optional<rt::Backend> backend_of(NavatalaBackend backend);
rt::DType dtype_of(NavatalaDataType dtype, const char* name);
bool is_transposed(NavatalaMatrixTranspose transpose, const char* name);
rt::TriangularForm triangular_form(NavatalaTriangle triangle, int unit_diagonal);
// Leaves room to add to the result.
std::int64_t extent(size_t count);

// Row-major, from the start of the buffer.
rt::Array view(In buffer, const char* name, rt::DType dtype, std::initializer_list<size_t> shape);
// A vector if there is one column.
rt::Array columns_view(In buffer, const char* name, rt::DType dtype, size_t rows, size_t cols);
// A matrix if `batch_count` is 1, else a batch of them.
rt::Array strided_view(In buffer, const char* name, const NavatalaMatrixLayout& layout,
                       size_t batch_count, size_t rows, size_t cols);

inline rt::Queue& queue_for(NavatalaGpuQueue* queue, const rt::Array& operand) {
  return queue_for(queue, operand.device());
}

}  // namespace navatala::capi
