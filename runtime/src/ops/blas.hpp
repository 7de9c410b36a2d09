// Dense linear algebra. Each operation checks its arguments before it queues anything, and none
// waits for the device. An output is not read if beta is 0, nor the inputs if alpha is.
#pragma once

#include <cstdint>
#include <string>

#include "ops/array.hpp"

namespace navatala::rt {

// y += alpha x
void axpy(Queue& queue, const Array& x, const Array& y, double alpha);
// x *= alpha. It always multiplies, so a NaN stays.
void scal(Queue& queue, const Array& x, double alpha);
void dot(Queue& queue, const Array& x, const Array& y, const Array& result);
void nrm2(Queue& queue, const Array& x, const Array& result);
void asum(Queue& queue, const Array& x, const Array& result);
// The int64 place of the first greatest |x|, or of the first NaN. x is not empty.
void iamax(Queue& queue, const Array& x, const Array& result);

// y = alpha a x + beta y
void gemv(Queue& queue, const Array& a, const Array& x, const Array& y, double alpha, double beta);
// a = alpha x y' + beta a, where beta is 0 or 1.
void ger(Queue& queue, const Array& x, const Array& y, const Array& a, double alpha, double beta);

// Numbered as in the C ABI.
enum class GemmImpl : std::uint8_t { automatic, vendor, portable, native };
enum class Triangle : std::uint8_t { both, lower, upper };
enum class Side : std::uint8_t { left, right };

// `origin` says where the name came from.
GemmImpl parse_gemm_impl(const std::string& name, const char* origin);
// What this thread's last gemm ran on; `automatic` before the first.
GemmImpl last_gemm_impl();
// The shape and the dtype of a b, with no buffer.
Array product_layout(const Array& a, const Array& b);
// c = alpha a b + beta c. Rank 3 is a batch, for all of which an operand may be a single matrix.
// Products of float16 or bfloat16 are summed in float32, and c is float32 or of their type.
void gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha, double beta,
          GemmImpl impl);
// c = alpha a a' + beta c, in that triangle of c.
void syrk(Queue& queue, const Array& a, const Array& c, double alpha, double beta,
          Triangle triangle, GemmImpl impl);

// Which part of a matrix is read as a triangle.
struct TriangularForm {
  bool is_lower;
  bool has_unit_diagonal;
};

// Solves a x = alpha b, or x a = alpha b for the right side. b has rank 1 or 2, and x may be b.
void trsm(Queue& queue, const Array& a, const Array& b, const Array& x, double alpha,
          TriangularForm form, Side side, GemmImpl impl);

}  // namespace navatala::rt
