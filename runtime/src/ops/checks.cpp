#include "ops/checks.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace navatala::rt {
namespace {

// The bytes of a view, as runs of `width` that start a multiple of `period` after `first`.
struct Footprint {
  std::uintptr_t first;
  std::uintptr_t end;
  std::uintptr_t period;
  std::uintptr_t width;
};

Footprint footprint(const Array& array) {
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::uintptr_t>(elements) * array.item_size();
  };
  const Reach reach = array.reach();
  std::int64_t period = 0;
  std::int64_t repeats = 0;
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    if (array.shape[axis] > 1 && std::abs(array.strides[axis]) > period) {
      period = std::abs(array.strides[axis]);
      repeats = array.shape[axis] - 1;
    }
  }
  return {array.address() + bytes(reach.low), array.address() + bytes(reach.high), bytes(period),
          bytes(reach.high - reach.low - (period * repeats))};
}

// Whether `inner` stays in the gaps of `outer`, when both are seen modulo `period`.
bool fits_between(const Footprint& outer, const Footprint& inner, std::uintptr_t period) {
  if (period == 0) return false;
  const auto width = [&](const Footprint& f) {
    return f.period % period == 0 ? f.width : f.end - f.first;
  };
  const std::uintptr_t shift = ((inner.first % period) + period - (outer.first % period)) % period;
  return shift >= width(outer) && shift + width(inner) <= period;
}

// Never false for views that share an element. Exact for the usual columns and blocks of a matrix.
bool may_overlap(const Array& a, const Array& b) {
  if (!a.buffer->shares_addresses_with(*b.buffer) || a.size() == 0 || b.size() == 0) return false;
  const Footprint x = footprint(a);
  const Footprint y = footprint(b);
  if (x.end <= y.first || y.end <= x.first) return false;
  return !fits_between(x, y, x.period) && !fits_between(x, y, y.period) &&
         !fits_between(x, y, std::gcd(x.period, y.period));
}

}  // namespace

void check_rank(const Array& array, const char* name, std::size_t rank) {
  if (array.rank != rank) {
    fail(Fault::invalid_shape, name, " must have rank ", rank, ", got shape ", array.shape_text());
  }
}

void check_operand(const Queue& queue, const Array& array, const char* name, std::size_t rank) {
  check_rank(array, name, rank);
  if (&array.device() != &queue.device()) {
    fail(Fault::invalid_argument, name, " is on ", array.device().label(),
         ", but the call runs on ", queue.device().label());
  }
  const Reach reach = array.reach();
  std::int64_t span = reach.high - reach.low;
  for (const std::int64_t extent : array.extents()) span = std::max(span, extent);
  check_span(span, name);
}

void check_vector_or_matrix(const Queue& queue, const Array& array, const char* name) {
  if (array.rank != 1 && array.rank != 2) {
    fail(Fault::invalid_shape, name, " must have rank 1 or 2, got shape ", array.shape_text());
  }
  check_operand(queue, array, name, array.rank);
}

void check_span(std::int64_t span, const char* name) {
  if (span > max_elements) {
    fail(Fault::too_large, name, " spans ", span, " elements, and the limit is ", max_elements,
         "; work on it in parts");
  }
}

void check_real(const Array& array, const char* name) {
  if (array.dtype != DType::float32 && array.dtype != DType::float64) {
    fail(Fault::invalid_dtype, name, " must be float32 or float64, got ",
         info_of(array.dtype).name);
  }
  if (array.dtype == DType::float64 && !array.device().traits().has_f64) {
    fail(Fault::unsupported, name, " is float64, which ", array.device().label(),
         " lacks; use float32 or another device");
  }
}

void check_number(const Array& array, const char* name) {
  if (array.item_size() < 4) {
    fail(Fault::invalid_dtype, name, " must be a float or an integer of 32 or 64 bits, got ",
         info_of(array.dtype).name);
  }
  if (array.dtype == DType::float64) check_real(array, name);
}

void check_dtype(const Array& array, const char* name, DType dtype) {
  if (array.dtype != dtype) {
    fail(Fault::invalid_dtype, name, " must be ", info_of(dtype).name, ", got ",
         info_of(array.dtype).name);
  }
}

void check_same_dtype(const Array& array, const char* name, const Array& model,
                      const char* model_name) {
  if (array.dtype != model.dtype) {
    fail(Fault::invalid_dtype, name, " must be ", info_of(model.dtype).name, " to match ",
         model_name, ", got ", info_of(array.dtype).name);
  }
}

void check_shape(const Array& array, const char* name, Shape expected, const char* reason) {
  if (!std::ranges::equal(array.extents(), expected)) {
    fail(Fault::invalid_shape, name, " must have shape ",
         Array::layout(expected, array.dtype).shape_text(), " to match ", reason, ", got ",
         array.shape_text());
  }
}

void check_writable(const Array& array, const char* name) {
  if (array.read_only) fail(Fault::read_only, name, " is an output, but it is read-only");
  if (array.is_row_major()) return;
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    if (array.shape[axis] > 1) axes.emplace_back(std::abs(array.strides[axis]), array.shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t covered = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < covered) {
      fail(Fault::non_contiguous, name, " is an output, but its strides make elements overlap");
    }
    covered += stride * (extent - 1);
  }
}

void check_apart(const Array& output, const char* name, const Array& input,
                 const char* input_name) {
  if (may_overlap(output, input)) {
    fail(Fault::invalid_argument, "the output ", name, " overlaps ", input_name,
         " in memory; copy one of them first");
  }
}

void check_output(const Queue& queue, const Array& output, const char* name, Shape shape,
                  const char* reason, std::initializer_list<Input> inputs) {
  check_operand(queue, output, name, shape.size());
  check_shape(output, name, shape, reason);
  check_writable(output, name);
  for (const Input& input : inputs) {
    if (input.sharing == Sharing::never || !is_same_view(output, input.array)) {
      check_apart(output, name, input.array, input.name);
    }
  }
}

bool is_same_view(const Array& a, const Array& b) {
  if (!a.buffer->shares_addresses_with(*b.buffer) || a.address() != b.address() ||
      a.dtype != b.dtype || !std::ranges::equal(a.extents(), b.extents())) {
    return false;
  }
  for (std::size_t axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace navatala::rt
