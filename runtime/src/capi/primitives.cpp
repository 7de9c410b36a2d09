// Parallel primitives. Arguments have the names that the operations use in their errors.
#include "ops/primitives.hpp"

#include <optional>

#include "capi/arguments.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
using rt::DType;

namespace {

constexpr std::int64_t along_rows = 1;

rt::Reduction reduction_of(NavatalaReduction reduction) {
  return enumerator(reduction, rt::Reduction::max, "reduction");
}

}  // namespace

NavatalaErrorCode navatala_gpu_reduce(In x, Out result, size_t count, NavatalaDataType dtype,
                                      NavatalaReduction reduction, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(x, "x", dtype_of(dtype, "dtype"), {count});
    rt::reduce(queue_for(queue, from), from, view(result, "result", from.dtype, {}),
               reduction_of(reduction));
  });
}

NavatalaErrorCode navatala_gpu_segmented_reduce(In x, In offsets, Out out, size_t count,
                                                size_t segments, NavatalaDataType dtype,
                                                NavatalaDataType index_dtype,
                                                NavatalaReduction reduction,
                                                NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(x, "x", dtype_of(dtype, "dtype"), {count});
    const rt::Array to = view(out, "out", from.dtype, {segments});
    const rt::Array bounds =
        view(offsets, "offsets", dtype_of(index_dtype, "index_dtype"), {segments + 1});
    rt::segmented_reduce(queue_for(queue, from), from, bounds, to, reduction_of(reduction));
  });
}

NavatalaErrorCode navatala_gpu_scan(In x, Out out, size_t rows, size_t cols, NavatalaDataType dtype,
                                    NavatalaDataType out_dtype, int exclusive,
                                    NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(x, "x", dtype_of(dtype, "dtype"), {rows, cols});
    const rt::Array to = view(out, "out", dtype_of(out_dtype, "out_dtype"), {rows, cols});
    rt::scan(queue_for(queue, from), from, to, along_rows, exclusive != 0);
  });
}

NavatalaErrorCode navatala_gpu_sort(In x, Out values, Out indices, size_t rows, size_t cols,
                                    NavatalaDataType dtype, int descending,
                                    NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array keys = view(x, "x", dtype_of(dtype, "dtype"), {rows, cols});
    std::optional<rt::Array> sorted;
    std::optional<rt::Array> positions;
    if (values != nullptr) sorted = view(values, "values", keys.dtype, {rows, cols});
    if (indices != nullptr) positions = view(indices, "indices", DType::int64, {rows, cols});
    rt::sort(queue_for(queue, keys), keys, sorted ? &*sorted : nullptr,
             positions ? &*positions : nullptr, along_rows, descending != 0);
  });
}

NavatalaErrorCode navatala_gpu_sort_pairs(In keys, In values, Out sorted_keys, Out sorted_values,
                                          size_t count, NavatalaDataType key_dtype,
                                          NavatalaDataType value_dtype, int descending,
                                          NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array order = view(keys, "keys", dtype_of(key_dtype, "key_dtype"), {count});
    const rt::Array payload = view(values, "values", dtype_of(value_dtype, "value_dtype"), {count});
    rt::sort_pairs(queue_for(queue, order), order, payload,
                   view(sorted_keys, "sorted_keys", order.dtype, {count}),
                   view(sorted_values, "sorted_values", payload.dtype, {count}), descending != 0);
  });
}

NavatalaErrorCode navatala_gpu_top_k(In x, Out values, Out indices, size_t rows, size_t cols,
                                     size_t k, NavatalaDataType dtype, int descending,
                                     NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array keys = view(x, "x", dtype_of(dtype, "dtype"), {rows, cols});
    // So that a wrong k is not blamed on the size of an output.
    rt::top_k_layout(keys, extent(k), along_rows);
    rt::top_k(queue_for(queue, keys), keys, view(values, "values", keys.dtype, {rows, k}),
              view(indices, "indices", DType::int64, {rows, k}), extent(k), along_rows,
              descending != 0);
  });
}

NavatalaErrorCode navatala_gpu_compact(In values, In flags, Out out, Out count, size_t length,
                                       NavatalaDataType dtype, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(values, "values", dtype_of(dtype, "dtype"), {length});
    rt::compact(queue_for(queue, from), from, view(flags, "flags", DType::int32, {length}),
                view(out, "out", from.dtype, {length}), view(count, "count", DType::int32, {}));
  });
}

NavatalaErrorCode navatala_gpu_histogram(In values, In edges, Out counts, size_t count, size_t bins,
                                         NavatalaDataType dtype, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(values, "values", dtype_of(dtype, "dtype"), {count});
    const rt::Array to = view(counts, "counts", DType::int32, {bins});
    rt::histogram(queue_for(queue, from), from, view(edges, "edges", from.dtype, {bins + 1}), to);
  });
}

NavatalaErrorCode navatala_gpu_bincount(In values, Out counts, size_t count, size_t bins,
                                        NavatalaDataType index_dtype, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(values, "values", dtype_of(index_dtype, "index_dtype"), {count});
    rt::bincount(queue_for(queue, from), from, view(counts, "counts", DType::int32, {bins}));
  });
}

NavatalaErrorCode navatala_gpu_gather(In source, In indices, Out out, size_t rows, size_t cols,
                                      size_t count, NavatalaDataType dtype,
                                      NavatalaDataType index_dtype, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = columns_view(source, "source", dtype_of(dtype, "dtype"), rows, cols);
    rt::gather(queue_for(queue, from), from,
               view(indices, "indices", dtype_of(index_dtype, "index_dtype"), {count}),
               columns_view(out, "out", from.dtype, count, cols));
  });
}

NavatalaErrorCode navatala_gpu_scatter(In values, In indices, Out target, size_t rows, size_t cols,
                                       size_t count, NavatalaDataType dtype,
                                       NavatalaDataType index_dtype, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = columns_view(values, "values", dtype_of(dtype, "dtype"), count, cols);
    rt::scatter(queue_for(queue, from), from,
                view(indices, "indices", dtype_of(index_dtype, "index_dtype"), {count}),
                columns_view(target, "target", from.dtype, rows, cols));
  });
}

NavatalaErrorCode navatala_gpu_fill_random(Out out, size_t count, NavatalaDataType dtype,
                                           NavatalaDistribution distribution, uint64_t seed,
                                           uint64_t stream, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array to = view(out, "out", dtype_of(dtype, "dtype"), {count});
    rt::fill_random(queue_for(queue, to), to,
                    enumerator(distribution, rt::Distribution::normal, "distribution"), seed,
                    stream);
  });
}
