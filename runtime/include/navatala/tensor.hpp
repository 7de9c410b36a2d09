// Tensor primitives, in the types of the buffers. navatala_ffi.h describes each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "navatala/dtype_checks.hpp"

namespace navatala::tensor {

// Where a tensor lies in a buffer, in elements. With no strides it is packed and row-major.
struct layout {
  std::vector<std::int32_t> modes;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides{};
  std::size_t offset = 0;
};

namespace detail {

inline NavatalaTensorLayout c_layout(const buffer& operand, const layout& given) {
  return {navatala::detail::c_dtype(operand),
          given.modes.size(),
          given.modes.data(),
          given.extents.data(),
          given.strides.empty() ? nullptr : given.strides.data(),
          given.offset};
}

inline status check_ranks(std::initializer_list<const layout*> layouts) {
  const bool agree = std::ranges::all_of(layouts, [](const layout* given) {
    const std::size_t rank = given->modes.size();
    return given->extents.size() == rank &&
           (given->strides.empty() || given->strides.size() == rank);
  });
  if (agree) return {};
  return {error_code::invalid_param,
          "a layout needs an extent for each mode, and a stride or none"};
}

}  // namespace detail

// d = alpha a b + beta c. c may be d, or null if beta is 0.
inline status contract(const buffer& a, const layout& of_a, const buffer& b, const layout& of_b,
                       const buffer* c, buffer& d, const layout& of_d, double alpha, double beta,
                       const queue& on) {
  if (status ranks = detail::check_ranks({&of_a, &of_b, &of_d}); !ranks) return ranks;
  const NavatalaTensorLayout left = detail::c_layout(a, of_a);
  const NavatalaTensorLayout right = detail::c_layout(b, of_b);
  const NavatalaTensorLayout result = detail::c_layout(d, of_d);
  return navatala::detail::call_if({{c, d.dtype(), "c must have the type of d"}},
                                   navatala_gpu_tensor_contract, a.handle(), &left, b.handle(),
                                   &right, c != nullptr ? c->handle() : nullptr, d.handle(),
                                   &result, alpha, beta, on.handle());
}

inline status permute(const buffer& a, const layout& of_a, buffer& out, const layout& of_out,
                      double alpha, const queue& on) {
  if (status ranks = detail::check_ranks({&of_a, &of_out}); !ranks) return ranks;
  const NavatalaTensorLayout from = detail::c_layout(a, of_a);
  const NavatalaTensorLayout to = detail::c_layout(out, of_out);
  return status(
      navatala_gpu_tensor_permute(a.handle(), &from, out.handle(), &to, alpha, on.handle()));
}

inline status reduce(const buffer& a, const layout& of_a, buffer& out, const layout& of_out,
                     NavatalaReduction reduction, double alpha, double beta, const queue& on) {
  if (status ranks = detail::check_ranks({&of_a, &of_out}); !ranks) return ranks;
  const NavatalaTensorLayout from = detail::c_layout(a, of_a);
  const NavatalaTensorLayout to = detail::c_layout(out, of_out);
  return status(navatala_gpu_tensor_reduce(a.handle(), &from, out.handle(), &to, reduction, alpha,
                                           beta, on.handle()));
}

}  // namespace navatala::tensor
