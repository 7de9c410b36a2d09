// GEMM: its checks, and the choice between a vendor's library and our own kernels.
#include "ops/blas.hpp"
#include "ops/blas/products.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::rt {
namespace {

// A running float32 sum stops growing after 2^24 terms, so a long k is summed in parts.
constexpr std::int64_t vendor_depth = std::int64_t{1} << 22;
// What one CPU thread does between two polls for an interrupt.
constexpr double flops_between_polls = 2e10;
constexpr std::int64_t min_slab = 512;

thread_local GemmImpl last_impl = GemmImpl::automatic;

struct Policy {
  GemmImpl impl = GemmImpl::automatic;
  bool allows_vendor = true;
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
    policy.allows_vendor = false;
  } else if (mode != "auto") {
    fail(Fault::invalid_argument, mode_variable, " must be auto, always or never, got '", mode,
         "'");
  }
  return policy;
}

// From here on, each operand is a batch, of rank 3.

double flops(const Array& a, const Array& c) {
  return 2 * static_cast<double>(c.size()) * static_cast<double>(a.shape[2]);
}

struct Route {
  GemmImpl impl;
  // Null for our own kernels.
  const GemmLibrary* library = nullptr;
};

Route choose_route(Device& device, const Array& a, const Array& b, const Array& c, GemmImpl impl) {
  const Policy policy = read_policy();
  // The environment speaks for a whole program, so its "native" concerns only 16-bit floats.
  if (impl == GemmImpl::automatic && (policy.impl != GemmImpl::native || is_half(a.dtype))) {
    impl = policy.impl;
  }
  if (impl == GemmImpl::native) require_native_gemm(device, a.dtype);
  if (impl == GemmImpl::native || impl == GemmImpl::portable) return {impl};
  const bool fits = blas_matrix(a) && blas_matrix(b) && blas_matrix(c);
  if (impl == GemmImpl::automatic) {
    const bool pays = policy.vendor_threshold
                          ? flops(a, c) >= static_cast<double>(*policy.vendor_threshold)
                          : vendor_gemm_pays(a, c);
    const GemmLibrary* library =
        policy.allows_vendor && fits && pays ? find_gemm_library(device).library : nullptr;
    if (library != nullptr) return {GemmImpl::vendor, library};
    return {native_gemm_pays(a, c) ? GemmImpl::native : GemmImpl::portable};
  }
  const GemmLibrary& library = required_gemm_library(device);
  if (!fits) {
    fail(Fault::non_contiguous, "the vendor GEMM needs a, b and c each contiguous along its rows ",
         "or its columns; copy them, or use the portable one");
  }
  return {GemmImpl::vendor, &library};
}

void gemm_by(Queue& queue, Route route, const Array& a, const Array& b, const Array& c,
             double alpha, double beta) {
  if (route.library == nullptr) {
    (route.impl == GemmImpl::native ? native_gemm : portable_gemm)(queue, a, b, c, alpha, beta);
    return;
  }
  for (std::int64_t first = 0; first < a.shape[2]; first += vendor_depth) {
    if (first != 0) poll_interrupt();
    const Array left = a.slice(2, first, std::min(vendor_depth, a.shape[2] - first));
    vendor_gemm(queue, *route.library, left, b.slice(1, first, left.shape[2]), c, alpha,
                first == 0 ? beta : 1);
  }
}

// The CPU works in the caller's thread, so a long product goes in slabs of a long axis of c.
void gemm_in_slabs(Queue& queue, Route route, const Array& a, const Array& b, const Array& c,
                   double alpha, double beta) {
  const Traits& traits = queue.device().traits();
  const std::size_t side = c.shape[1] >= c.shape[2] ? 1 : 2;
  const std::size_t axis = c.shape[0] > c.shape[side] / min_slab ? 0 : side;
  const std::int64_t length = c.shape[axis];
  const auto wanted =
      static_cast<std::int64_t>(flops(a, c) / (flops_between_polls * traits.compute_units));
  const std::int64_t most = axis == 0 ? length : length / min_slab;
  const bool is_split = traits.is_host && has_interrupt_hook();
  const std::int64_t slabs = is_split ? std::clamp<std::int64_t>(wanted, 1, most) : 1;
  const std::int64_t thickness = ceil_div(length, slabs);
  for (std::int64_t first = 0; first < length; first += thickness) {
    if (first != 0) poll_interrupt();
    const auto part = [&](const Array& whole) {
      return whole.slice(axis, first, std::min(thickness, length - first));
    };
    gemm_by(queue, route, axis == 2 ? a : part(a), axis == 1 ? b : part(b), part(c), alpha, beta);
  }
}

// A float32 copy, laid out as the original. A matrix that serves a whole batch is copied once.
Array widened(Queue& queue, const Array& batch, bool copies) {
  if (!is_half(batch.dtype)) return batch;
  if (is_column_major(batch)) {
    return widened(queue, batch.matrices_transposed(), copies).matrices_transposed();
  }
  if (batch.strides[0] == 0 && batch.shape[0] > 1) {
    return widened(queue, batch.slice(0, 0, 1), copies).at(0, 0).with_axis(0, batch.shape[0]);
  }
  Array wide = scratch(queue, batch.extents(), DType::float32);
  if (copies) assign(queue, wide, batch);
  return wide;
}

void gemm_batch(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                double beta, GemmImpl impl) {
  const Route route = choose_route(queue.device(), a, b, c, impl);
  const bool only_scales = alpha == 0 || a.shape[2] == 0;
  last_impl = only_scales ? GemmImpl::portable : route.impl;
  if (c.size() == 0) return;
  const bool is_native = last_impl == GemmImpl::native;
  const bool takes_halves =
      is_native || (last_impl == GemmImpl::vendor && route.library->takes_halves() &&
                    a.shape[2] <= vendor_depth);
  if (is_half(a.dtype) && !takes_halves) {
    const Array wide = widened(queue, c, beta != 0);
    gemm_batch(queue, widened(queue, a, true), widened(queue, b, true), wide, alpha, beta,
               only_scales ? GemmImpl::portable : impl);
    if (is_half(c.dtype)) assign(queue, c, wide);
  } else if (is_native && is_half(c.dtype) && !native_gemm_sums_once(a, c)) {
    const Array wide = widened(queue, c, beta != 0);
    gemm_batch(queue, a, b, wide, alpha, beta, GemmImpl::native);
    assign(queue, c, wide);
  } else if (only_scales) {
    scale_matrix(queue, c, beta);
  } else if (is_column_major(c)) {
    // Every route writes along rows, so a column-major c is computed as its transpose.
    gemm_in_slabs(queue, route, b.matrices_transposed(), a.matrices_transposed(),
                  c.matrices_transposed(), alpha, beta);
  } else {
    gemm_in_slabs(queue, route, a, b, c, alpha, beta);
  }
}

void check_matrix_or_batch(const Array& array, const char* name) {
  if (array.rank != 2 && array.rank != 3) {
    fail(Fault::invalid_shape, name, " must have rank 2, or 3 for a batch, got shape ",
         array.shape_text());
  }
}

std::int64_t batch_size(const Array& array) { return array.rank == 3 ? array.shape[0] : 1; }

Array as_batch(const Array& array, std::int64_t size) {
  if (array.rank == 2) return array.with_axis(0, size);
  return array.shape[0] == size ? array : array.at(0, 0).with_axis(0, size);
}

}  // namespace

GemmImpl parse_gemm_impl(const std::string& name, const char* origin) {
  const std::string lower = lower_case(name);
  if (lower == "auto") return GemmImpl::automatic;
  if (lower == "vendor") return GemmImpl::vendor;
  if (lower == "portable" || lower == "reference") return GemmImpl::portable;
  if (lower == "native" || lower == "mfma") return GemmImpl::native;
  fail(Fault::invalid_argument, origin, " must be auto, vendor, native or portable, got '", name,
       "'");
}

bool forces_vendor(GemmImpl impl) {
  const Policy policy = read_policy();
  return (impl == GemmImpl::automatic ? policy.impl : impl) == GemmImpl::vendor;
}

GemmImpl last_gemm_impl() { return last_impl; }

Array product_layout(const Array& a, const Array& b) {
  check_matrix_or_batch(a, "a");
  check_matrix_or_batch(b, "b");
  const std::int64_t k = a.shape[a.rank - 1];
  if (k != b.shape[b.rank - 2]) {
    fail(Fault::invalid_shape, "b must have ", k, " rows to match a of shape ", a.shape_text(),
         ", got shape ", b.shape_text());
  }
  const std::int64_t batches = batch_size(a) == 1 ? batch_size(b) : batch_size(a);
  if (batch_size(b) != batches && batch_size(b) != 1) {
    fail(Fault::invalid_shape, "b must have ", batches, " matrices, or one, to match a of shape ",
         a.shape_text(), ", got shape ", b.shape_text());
  }
  const std::array shape{batches, a.shape[a.rank - 2], b.shape[b.rank - 1]};
  return Array::layout(Shape(shape).last(std::max(a.rank, b.rank)), wide_of(a.dtype));
}

void gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha, double beta,
          GemmImpl impl) {
  const Array product = product_layout(a, b);
  check_operand(queue, a, "a", a.rank);
  check_operand(queue, b, "b", b.rank);
  if (!is_half(a.dtype) && info_of(a.dtype).kind != NumberKind::ieee_float) {
    fail(Fault::invalid_dtype, "a must be float32 or float64, or float16 or bfloat16, got ",
         info_of(a.dtype).name);
  }
  if (!is_half(a.dtype)) check_real(a, "a");
  check_same_dtype(b, "b", a, "a");
  if (c.dtype != a.dtype) check_same_dtype(c, "c", product, is_half(a.dtype) ? "the sums" : "a");
  check_output(queue, c, "c", product.extents(), "a @ b", {{a, "a"}, {b, "b"}});
  const std::int64_t batches = batch_size(c);
  gemm_batch(queue, as_batch(a, batches), as_batch(b, batches), as_batch(c, batches), alpha, beta,
             impl);
}

}  // namespace navatala::rt
