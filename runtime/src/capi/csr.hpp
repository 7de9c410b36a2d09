// What a matrix handle holds.
#pragma once

#include "capi/arguments.hpp"
#include "ops/checks.hpp"
#include "ops/distributed/matrix.hpp"
#include "ops/transfer.hpp"

namespace navatala::capi {

inline void refuse_distributed(const rt::Csr& matrix, const char* name) {
  if (matrix.spread) {
    rt::fail(rt::Fault::unsupported, name,
             " is distributed, which only products with dense operands, solves and AMG take");
  }
}

}  // namespace navatala::capi

// The caller can write the buffers of a matrix, so what is known of its indices holds only for the
// contents that were checked.
struct NavatalaGpuCsr {
 public:
  // `matrix` has been checked.
  explicit NavatalaGpuCsr(const navatala::rt::Csr& matrix)
      : arrays_(matrix), pattern_(std::move(arrays_.pattern)), checked_stamps_(stamps()) {}

  // Not for operations, since the indices may have changed.
  [[nodiscard]] const navatala::rt::Csr& arrays() const { return arrays_; }

  [[nodiscard]] navatala::rt::Csr checked(navatala::rt::Queue& queue, const char* name) const {
    navatala::capi::refuse_distributed(arrays_, name);
    return checked_rows(queue, name);
  }

  // The same, for a call that takes a distributed matrix.
  [[nodiscard]] navatala::rt::Csr checked_rows(navatala::rt::Queue& queue, const char* name) const {
    navatala::rt::check_operand(queue, arrays_.values, name, 1);
    const std::scoped_lock lock(mutex_);
    if (const Stamps now = stamps(); now != checked_stamps_) {
      pattern_ = navatala::rt::checked_csr(queue, arrays_).pattern;
      checked_stamps_ = now;
    }
    if (navatala::rt::Graph* const graph = navatala::rt::Graph::recording(queue)) {
      graph->rely_on(*arrays_.offsets.buffer, "row_offsets");
      graph->rely_on(*arrays_.columns.buffer, "col_indices");
    }
    navatala::rt::Csr matrix = arrays_;
    matrix.pattern = pattern_;
    return matrix;
  }

 private:
  using Stamps = std::array<std::uint64_t, 2>;

  [[nodiscard]] Stamps stamps() const {
    return {arrays_.offsets.buffer->stamp(), arrays_.columns.buffer->stamp()};
  }

  navatala::rt::Csr arrays_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<navatala::rt::Pattern> pattern_;
  mutable Stamps checked_stamps_;
};

namespace navatala::capi {

using Matrix = const NavatalaGpuCsr*;

inline rt::Queue& queue_of(Matrix a, NavatalaGpuQueue* queue) {
  return queue_for(queue, required(a, "a").arrays().values);
}

inline rt::Communicator& ranks_with(Matrix a) { return rt::ranks_of(required(a, "a").arrays()); }

inline rt::Csr csr_view(In row_offsets, In col_indices, In values, size_t rows, size_t cols,
                        size_t nnz, rt::DType dtype, rt::DType index_dtype) {
  const std::int64_t height = extent(rows);
  return {view(row_offsets, "row_offsets", index_dtype, {rows + 1}),
          view(col_indices, "col_indices", index_dtype, {nnz}),
          view(values, "values", dtype, {nnz}),
          height,
          extent(cols),
          extent(nnz)};
}

// A buffer handle has no offset or length of its own, so each array must fill its buffer.
inline NavatalaGpuCsr* computed(rt::Queue& queue, rt::Csr matrix) {
  for (rt::Array* array : {&matrix.offsets, &matrix.columns, &matrix.values}) {
    if (array->bytes() != array->buffer->size()) *array = rt::row_major_copy(queue, *array);
  }
  return new NavatalaGpuCsr(matrix);
}

// create(), on every rank of what `ranks` returns or on none.
template <typename Handle, typename Ranks, typename Make>
NavatalaErrorCode create_together(Handle** out, Ranks ranks, Make make) noexcept {
  if (out != nullptr) *out = nullptr;
  return guarded([&] {
    std::unique_ptr<Handle> made;
    ranks().together("create", [&] {
      required(out, "the pointer for the result");
      made.reset(make());
    });
    *out = made.release();
  });
}

// The dense operand that has a row for each of `rows`.
inline rt::Array operand(const rt::Csr& matrix, In buffer, const char* name, std::int64_t rows,
                         size_t cols) {
  return columns_view(buffer, name, matrix.values.dtype, static_cast<size_t>(rows), cols);
}

}  // namespace navatala::capi
