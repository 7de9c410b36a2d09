#include "ops/blas/lines.hpp"

#include "kernels/blas.hpp"
#include "ops/blas/products.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr std::int64_t vector_bytes = 16;

template <typename Half>
void pad_halves(Queue& queue, const Array& lines, const Array& padded) {
  const auto from = strided<const Half>(lines);
  kernels::pad_lines(queue, lines.length(1), lines.length(2), padded.length(2), from.span,
                     from.start, from.steps[0], from.steps[1], from.steps[2], out<Half>(padded));
}

}  // namespace

Lines as_lines(Queue& queue, const Array& operand, LineEnds ends) {
  const std::int64_t lanes = vector_bytes / (is_half(operand.dtype) ? 2 : 8);
  const bool along_k = operand.shape[1] == 1 || (operand.shape[2] > 1 && !is_column_major(operand));
  Array lines = along_k ? operand : operand.matrices_transposed();
  // A matrix that serves a whole batch is copied once.
  if (lines.strides[0] == 0) lines = lines.slice(0, 0, 1);
  const auto step = [&](std::size_t axis) {
    return static_cast<std::int32_t>(lines.shape[axis] > 1 ? lines.strides[axis] : 0);
  };
  const auto is_whole = [&](std::int64_t count) { return count >= 0 && count % lanes == 0; };
  const bool ends_well = ends == LineEnds::anywhere || is_whole(lines.shape[2]);
  if (step(2) != 1 || !ends_well || !is_whole(step(1)) || !is_whole(step(0)) ||
      lines.address() % vector_bytes != 0) {
    const Array padded = scratch(
        queue, {lines.shape[0], lines.shape[1], rounded_up(lines.shape[2], lanes)}, lines.dtype);
    if (is_half(lines.dtype)) {
      (lines.dtype == DType::float16 ? pad_halves<Float16> : pad_halves<BFloat16>)(queue, lines,
                                                                                   padded);
    } else {
      assign(queue, padded.slice(2, 0, lines.shape[2]), lines);
    }
    lines = padded;
  }
  return {lines, along_k, step(0), step(1)};
}

}  // namespace navatala::rt
