#include <cstdlib>

#include "kernels/blas.hpp"
#include "ops/blas.hpp"
#include "ops/checks.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::rt {
namespace {

// A running float32 sum stops growing after 2^24 terms, so a long k is summed in parts.
constexpr std::int64_t portable_depth = std::int64_t{1} << 15;
constexpr std::int64_t vendor_depth = std::int64_t{1} << 22;
// What one CPU thread does between two polls for an interrupt.
constexpr double flops_between_polls = 2e10;
constexpr std::int64_t min_slab = 512;

thread_local GemmImpl last_impl = GemmImpl::automatic;

struct Policy {
  GemmImpl impl = GemmImpl::automatic;
  std::optional<std::int64_t> vendor_threshold;
};

Policy read_policy() {
  Policy policy{.vendor_threshold = environment_count("NAVATALA_GPU_GEMM_VENDOR_THRESHOLD_FLOPS")};
  const char* impl_variable = "NAVATALA_GPU_GEMM_IMPL";
  policy.impl = parse_gemm_impl(environment(impl_variable).value_or("auto"), impl_variable);
  const char* mode_variable = "NAVATALA_GPU_GEMM_VENDOR_MODE";
  const std::string mode = lower_case(environment(mode_variable).value_or("auto"));
  if (mode == "always") {
    policy.vendor_threshold = 0;
  } else if (mode == "never") {
    if (policy.impl == GemmImpl::automatic) policy.impl = GemmImpl::portable;
  } else if (mode != "auto") {
    fail(Fault::invalid_argument, mode_variable, " must be auto, always or never, got '", mode,
         "'");
  }
  return policy;
}

double flops(const Array& a, const Array& c) {
  return 2 * static_cast<double>(c.size()) * static_cast<double>(a.shape[1]);
}

// Null for our own kernel.
const GemmLibrary* choose_library(Device& device, const Array& a, const Array& b, const Array& c,
                                  GemmImpl impl) {
  const Policy policy = read_policy();
  if (impl == GemmImpl::automatic) impl = policy.impl;
  if (impl == GemmImpl::portable) return nullptr;
  const bool fits = blas_matrix(a) && blas_matrix(b) && blas_matrix(c);
  if (impl == GemmImpl::automatic) {
    const bool pays = policy.vendor_threshold
                          ? flops(a, c) >= static_cast<double>(*policy.vendor_threshold)
                          : vendor_gemm_pays(c, a.shape[1]);
    return fits && pays ? find_gemm_library(device).library : nullptr;
  }
  const GemmLibrarySearch& search = find_gemm_library(device);
  if (search.library == nullptr) {
    fail(Fault::unsupported, "there is no vendor GEMM on ", device.label(), ": ", search.problem);
  }
  if (!fits) {
    fail(Fault::non_contiguous, "the vendor GEMM needs a, b and c each contiguous along its rows ",
         "or its columns; copy them, or use the portable one");
  }
  return search.library;
}

// Whether a matrix is whole, aligned 16-byte vectors along `axis`.
bool is_whole_vectors(const Array& matrix, std::size_t axis) {
  const auto lanes = static_cast<std::int64_t>(16 / matrix.item_size());
  return matrix.strides[axis] == 1 && matrix.shape[axis] % lanes == 0 &&
         matrix.strides[1 - axis] % lanes == 0 && matrix.address() % 16 == 0;
}

// Large tiles are faster only where there are enough of them to keep every compute unit busy.
kernels::GemmDeviceTiles choose_tiles(const Traits& traits, const Array& c) {
  const std::int64_t count = ceil_div(c.shape[0], 128) * ceil_div(c.shape[1], 128);
  const bool is_large =
      std::min(c.shape[0], c.shape[1]) > 64 && 2 * count >= std::int64_t{3} * traits.compute_units;
  return is_large ? kernels::GemmDeviceTiles::large : kernels::GemmDeviceTiles::small;
}

template <typename T>
void portable_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, T alpha, T beta) {
  const auto left = strided<const T>(a);
  const auto right = strided<const T>(b);
  const auto out = strided<T>(c);
  const auto run = [&](auto kernel, auto... constants) {
    kernel(queue, static_cast<std::int32_t>(c.shape[0]), static_cast<std::int32_t>(c.shape[1]),
           static_cast<std::int32_t>(a.shape[1]), alpha, left.span, left.start, left.steps[0],
           left.steps[1], right.span, right.start, right.steps[0], right.steps[1], beta, out.span,
           out.start, out.steps[0], out.steps[1], constants...);
  };
  const Traits& traits = queue.device().traits();
  if (traits.is_host) {
    run([](auto&&... arguments) { kernels::gemm_host(arguments...); });
    return;
  }
  const bool a_along_k = std::abs(a.strides[1]) <= std::abs(a.strides[0]);
  const bool b_along_k = std::abs(b.strides[0]) < std::abs(b.strides[1]);
  const kernels::GemmDeviceTiles tiles = choose_tiles(traits, c);
  // The large tile for aligned float32 needs 33 KiB, which is one more than Metal has.
  const bool fits = tiles == kernels::GemmDeviceTiles::small || sizeof(T) == 8 ||
                    traits.shared_bytes >= std::size_t{33} << 10;
  const bool aligned = fits && a.shape[1] > 0 && is_whole_vectors(a, a_along_k ? 1 : 0) &&
                       is_whole_vectors(b, b_along_k ? 0 : 1) && is_whole_vectors(c, 1);
  run([](auto&&... arguments) { kernels::gemm_device(arguments...); }, tiles, a_along_k, b_along_k,
      aligned);
}

// The most of k that one launch can take of an (outer, k) operand. Our device kernel computes, but
// does not load, indices up to a tile beyond k, and those too must fit in 32 bits.
std::int64_t indexable_depth(const Array& operand) {
  constexpr std::int64_t tile_depth = 32;
  const std::int64_t room = INT32_MAX - ((operand.shape[0] - 1) * std::abs(operand.strides[0]));
  const std::int64_t step = std::max<std::int64_t>(std::abs(operand.strides[1]), 1);
  return std::clamp<std::int64_t>((room / step) - tile_depth, 1, portable_depth);
}

void gemm_in_depth(Queue& queue, const GemmLibrary* library, const Array& a, const Array& b,
                   const Array& c, double alpha, double beta) {
  const std::int64_t k = a.shape[1];
  const std::int64_t depth = library != nullptr
                                 ? vendor_depth
                                 : std::min(indexable_depth(a), indexable_depth(b.transposed()));
  for (std::int64_t first = 0; first == 0 || first < k; first += depth) {
    const Array left = a.slice(1, first, std::min(depth, k - first));
    const Array right = b.slice(0, first, left.shape[1]);
    const double kept = first == 0 ? beta : 1;
    if (first != 0) poll_interrupt();
    if (library != nullptr) {
      vendor_gemm(queue, *library, left, right, c, alpha, kept);
    } else {
      with_real_type(c.dtype, [&]<typename T>(T) {
        portable_gemm(queue, left, right, c, static_cast<T>(alpha), static_cast<T>(kept));
      });
    }
  }
}

// The CPU works in the caller's thread, so a long product goes in slabs of c's longer side.
void gemm_in_slabs(Queue& queue, const GemmLibrary* library, const Array& a, const Array& b,
                   const Array& c, double alpha, double beta) {
  const Traits& traits = queue.device().traits();
  const std::size_t axis = c.shape[0] >= c.shape[1] ? 0 : 1;
  const std::int64_t length = c.shape[axis];
  const auto wanted =
      static_cast<std::int64_t>(flops(a, c) / (flops_between_polls * traits.compute_units));
  const bool is_split = traits.is_host && has_interrupt_hook();
  const std::int64_t slabs =
      is_split ? std::max<std::int64_t>(std::min(wanted, length / min_slab), 1) : 1;
  const std::int64_t thickness = ceil_div(length, slabs);
  for (std::int64_t first = 0; first < length; first += thickness) {
    if (first != 0) poll_interrupt();
    const auto part = [&](const Array& whole) {
      return whole.slice(axis, first, std::min(thickness, length - first));
    };
    gemm_in_depth(queue, library, axis == 0 ? part(a) : a, axis == 0 ? b : part(b), part(c), alpha,
                  beta);
  }
}

}  // namespace

GemmImpl parse_gemm_impl(const std::string& name, const char* origin) {
  const std::string lower = lower_case(name);
  if (lower == "auto") return GemmImpl::automatic;
  if (lower == "vendor") return GemmImpl::vendor;
  if (lower == "portable" || lower == "reference") return GemmImpl::portable;
  fail(Fault::invalid_argument, origin, " must be auto, vendor or portable, got '", name, "'");
}

GemmImpl last_gemm_impl() { return last_impl; }

std::array<std::int64_t, 2> product_shape(const Array& a, const Array& b) {
  check_rank(a, "a", 2);
  check_rank(b, "b", 2);
  if (a.shape[1] != b.shape[0]) {
    fail(Fault::invalid_shape, "b must have ", a.shape[1], " rows to match a of shape ",
         a.shape_text(), ", got shape ", b.shape_text());
  }
  return {a.shape[0], b.shape[1]};
}

void gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha, double beta,
          GemmImpl impl) {
  check_operand(queue, a, "a", 2);
  check_operand(queue, b, "b", 2);
  check_operand(queue, c, "c", 2);
  check_real(a, "a");
  check_same_dtype(b, "b", a, "a");
  check_same_dtype(c, "c", a, "a");
  check_shape(c, "c", product_shape(a, b), "a @ b");
  check_writable(c, "c");
  check_apart(c, "c", a, "a");
  check_apart(c, "c", b, "b");
  const GemmLibrary* library = choose_library(queue.device(), a, b, c, impl);
  const bool only_scales = alpha == 0 || a.shape[1] == 0;
  last_impl = library != nullptr && !only_scales ? GemmImpl::vendor : GemmImpl::portable;
  if (c.size() == 0) return;
  if (only_scales) {
    gemm_in_depth(queue, nullptr, a.slice(1, 0, 0), b.slice(0, 0, 0), c, 0, beta);
  } else if (c.shape[1] > 1 && c.shape[0] > 1 && std::abs(c.strides[0]) < std::abs(c.strides[1])) {
    // Every route writes along rows, so a column-major c is computed as its transpose.
    gemm_in_slabs(queue, library, b.transposed(), a.transposed(), c.transposed(), alpha, beta);
  } else {
    gemm_in_slabs(queue, library, a, b, c, alpha, beta);
  }
}

}  // namespace navatala::rt
