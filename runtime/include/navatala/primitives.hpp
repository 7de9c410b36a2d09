// Parallel primitives, in the types of the buffers. navatala_ffi.h describes each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "navatala/dtype_checks.hpp"

namespace navatala::primitives {

inline status reduce(const buffer& x, buffer& result, std::size_t count,
                     NavatalaReduction reduction, const queue& on) {
  return detail::call_if({{&result, x.dtype(), "result must have the type of x"}},
                         navatala_gpu_reduce, x.handle(), result.handle(), count,
                         detail::c_dtype(x), reduction, on.handle());
}

inline status segmented_reduce(const buffer& x, const buffer& offsets, buffer& out,
                               std::size_t count, std::size_t segments, NavatalaReduction reduction,
                               const queue& on) {
  return detail::call_if({{&out, x.dtype(), "out must have the type of x"}},
                         navatala_gpu_segmented_reduce, x.handle(), offsets.handle(), out.handle(),
                         count, segments, detail::c_dtype(x), detail::c_dtype(offsets), reduction,
                         on.handle());
}

// Prefix sums along each row.
inline status scan(const buffer& x, buffer& out, std::size_t rows, std::size_t cols, bool exclusive,
                   const queue& on) {
  return status(navatala_gpu_scan(x.handle(), out.handle(), rows, cols, detail::c_dtype(x),
                                  detail::c_dtype(out), int{exclusive}, on.handle()));
}

// Sorts each row. Either output may be null.
inline status sort(const buffer& x, buffer* values, buffer* indices, std::size_t rows,
                   std::size_t cols, bool descending, const queue& on) {
  const auto handle = [](buffer* output) { return output != nullptr ? output->handle() : nullptr; };
  return detail::call_if({{values, x.dtype(), "values must have the type of x"},
                          {indices, data_type::int64, "indices must be int64"}},
                         navatala_gpu_sort, x.handle(), handle(values), handle(indices), rows, cols,
                         detail::c_dtype(x), int{descending}, on.handle());
}

inline status sort_pairs(const buffer& keys, const buffer& values, buffer& sorted_keys,
                         buffer& sorted_values, std::size_t count, bool descending,
                         const queue& on) {
  return detail::call_if(
      {{&sorted_keys, keys.dtype(), "sorted_keys must have the type of keys"},
       {&sorted_values, values.dtype(), "sorted_values must have the type of values"}},
      navatala_gpu_sort_pairs, keys.handle(), values.handle(), sorted_keys.handle(),
      sorted_values.handle(), count, detail::c_dtype(keys), detail::c_dtype(values),
      int{descending}, on.handle());
}

// The first k of each row that sort() would give.
inline status top_k(const buffer& x, buffer& values, buffer& indices, std::size_t rows,
                    std::size_t cols, std::size_t k, bool descending, const queue& on) {
  return detail::call_if({{&values, x.dtype(), "values must have the type of x"},
                          {&indices, data_type::int64, "indices must be int64"}},
                         navatala_gpu_top_k, x.handle(), values.handle(), indices.handle(), rows,
                         cols, k, detail::c_dtype(x), int{descending}, on.handle());
}

// Writes the flagged values to the front of out, and their number to count.
inline status compact(const buffer& values, const buffer& flags, buffer& out, buffer& count,
                      std::size_t length, const queue& on) {
  if (!detail::has_32_bit_integers(flags))
    return {error_code::invalid_param, "flags must be int32 or uint32"};
  return detail::call_if({{&out, values.dtype(), "out must have the type of values"},
                          {&count, data_type::int32, "count must be int32"}},
                         navatala_gpu_compact, values.handle(), flags.handle(), out.handle(),
                         count.handle(), length, detail::c_dtype(values), on.handle());
}

inline status histogram(const buffer& values, const buffer& edges, buffer& counts,
                        std::size_t count, std::size_t bins, const queue& on) {
  return detail::call_if({{&edges, values.dtype(), "edges must have the type of values"},
                          {&counts, data_type::int32, "counts must be int32"}},
                         navatala_gpu_histogram, values.handle(), edges.handle(), counts.handle(),
                         count, bins, detail::c_dtype(values), on.handle());
}

inline status bincount(const buffer& values, buffer& counts, std::size_t count, std::size_t bins,
                       const queue& on) {
  return detail::call_if({{&counts, data_type::int32, "counts must be int32"}},
                         navatala_gpu_bincount, values.handle(), counts.handle(), count, bins,
                         detail::c_dtype(values), on.handle());
}

// out[i] = source[indices[i]], where source is rows by cols.
inline status gather(const buffer& source, const buffer& indices, buffer& out, std::size_t rows,
                     std::size_t cols, std::size_t count, const queue& on) {
  return detail::call_if({{&out, source.dtype(), "out must have the type of source"}},
                         navatala_gpu_gather, source.handle(), indices.handle(), out.handle(), rows,
                         cols, count, detail::c_dtype(source), detail::c_dtype(indices),
                         on.handle());
}

// target[indices[i]] = values[i], where target is rows by cols.
inline status scatter(const buffer& values, const buffer& indices, buffer& target, std::size_t rows,
                      std::size_t cols, std::size_t count, const queue& on) {
  return detail::call_if({{&target, values.dtype(), "target must have the type of values"}},
                         navatala_gpu_scatter, values.handle(), indices.handle(), target.handle(),
                         rows, cols, count, detail::c_dtype(values), detail::c_dtype(indices),
                         on.handle());
}

inline status fill_random(buffer& out, std::size_t count, NavatalaDistribution distribution,
                          std::uint64_t seed, std::uint64_t stream, const queue& on) {
  return status(navatala_gpu_fill_random(out.handle(), count, detail::c_dtype(out), distribution,
                                         seed, stream, on.handle()));
}

}  // namespace navatala::primitives
