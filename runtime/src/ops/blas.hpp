// Dense linear algebra. Each operation checks its arguments before it queues anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ops/array.hpp"

namespace navatala::rt {

// y += alpha x
void axpy(Queue& queue, const Array& x, const Array& y, double alpha);
void dot(Queue& queue, const Array& x, const Array& y, const Array& result);
void nrm2(Queue& queue, const Array& x, const Array& result);

// Numbered as in the C ABI.
enum class GemmImpl : std::uint8_t { automatic, vendor, portable };

// `origin` says where the name came from.
GemmImpl parse_gemm_impl(const std::string& name, const char* origin);
// What this thread's last gemm ran on; `automatic` before the first.
GemmImpl last_gemm_impl();
// The shape of a b.
std::array<std::int64_t, 2> product_shape(const Array& a, const Array& b);
// c = alpha a b + beta c. c is not read if beta is 0, nor a and b if alpha is.
void gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha, double beta,
          GemmImpl impl);

}  // namespace navatala::rt
