// Dataframes, metrics and degrees.
#include "ops/columns.hpp"

#include "capi/arguments.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
namespace columns = rt::columns;
using columns::Column;
using columns::MeanError;
using columns::Named;
using rt::DType;

namespace {

Named rows_of(In buffer, const char* name, DType dtype, size_t count) {
  return {view(buffer, name, dtype, {count}), name};
}

Named scalar_of(In buffer, const char* name, DType dtype = DType::float32) {
  return {view(buffer, name, dtype, {}), name};
}

Named mask_of(In buffer, const char* name, size_t count) {
  return rows_of(buffer, name, DType::uint32,
                 static_cast<size_t>(columns::words_for(extent(count))));
}

Column column_of(In values, const char* name, In valid, const char* valid_name, DType dtype,
                 size_t count) {
  return {rows_of(values, name, dtype, count), mask_of(valid, valid_name, count)};
}

columns::Kind kind_of(DType dtype) {
  return dtype == DType::int32 ? columns::Kind::int32 : columns::Kind::real;
}

// The buffers of a call from one column to another.
struct ColumnBuffers {
  In data;
  In input_valid;
  Out output;
  Out output_valid;

  [[nodiscard]] Column from(DType dtype, size_t count) const {
    return column_of(data, "data", input_valid, "input_valid", dtype, count);
  }
  [[nodiscard]] Column to(DType dtype, size_t count) const {
    return column_of(output, "output", output_valid, "output_valid", dtype, count);
  }
};

NavatalaErrorCode reduce_column(ColumnBuffers buffers, DType dtype, size_t count,
                                rt::Reduction reduction, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = buffers.from(dtype, count);
    Column to = buffers.to(reduction == rt::Reduction::sum ? rt::sum_dtype(dtype) : dtype, 1);
    to.values.array = to.values.array.at(0, 0);
    columns::reduce(queue_for(queue, from.values.array), kind_of(dtype), from, to, extent(count),
                    reduction);
  });
}

NavatalaErrorCode fill_nulls(ColumnBuffers buffers, DType dtype, double value, size_t count,
                             NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = buffers.from(dtype, count);
    columns::fill_null(queue_for(queue, from.values.array), kind_of(dtype), from,
                       buffers.to(dtype, count), value, extent(count));
  });
}

NavatalaErrorCode move_rows(ColumnBuffers buffers, DType dtype, In indices, size_t input_count,
                            size_t output_count, bool is_scatter, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = buffers.from(dtype, input_count);
    const Named places =
        rows_of(indices, "indices", DType::int32, is_scatter ? input_count : output_count);
    (is_scatter ? columns::scatter : columns::gather)(
        queue_for(queue, places.array), kind_of(dtype), from, places,
        buffers.to(dtype, output_count), extent(input_count), extent(output_count));
  });
}

NavatalaErrorCode compact_rows(ColumnBuffers buffers, DType dtype, In mask, In prefix_sum,
                               size_t input_count, size_t output_count, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = buffers.from(dtype, input_count);
    const Named kept = rows_of(mask, "mask", DType::uint32, input_count);
    const Named places = rows_of(prefix_sum, "prefix_sum", DType::uint32, input_count);
    columns::compact(queue_for(queue, kept.array), kind_of(dtype), from, kept, places,
                     buffers.to(dtype, output_count), extent(input_count));
  });
}

NavatalaErrorCode sum_rows(ColumnBuffers buffers, DType dtype, size_t count,
                           NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = buffers.from(dtype, count);
    columns::running_sums(queue_for(queue, from.values.array), kind_of(dtype), from,
                          buffers.to(rt::sum_dtype(dtype), count), extent(count));
  });
}

NavatalaErrorCode flag_each_row(In input_valid, Out output, size_t count, bool is_present,
                                NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named valid = mask_of(input_valid, "input_valid", count);
    columns::flag_rows(queue_for(queue, valid.array), valid,
                       rows_of(output, "output", DType::uint8, count), extent(count), is_present);
  });
}

NavatalaErrorCode fill_rows(Out output, DType dtype, double value, size_t count,
                            NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named to = rows_of(output, "output", dtype, count);
    columns::fill_constant(queue_for(queue, to.array), kind_of(dtype), to, value, extent(count));
  });
}

NavatalaErrorCode fill_mask(Out output, size_t count, bool is_present, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named to = mask_of(output, "output", count);
    columns::fill_validity(queue_for(queue, to.array), to, extent(count), is_present);
  });
}

struct Metric {
  Metric(In y_true, In y_pred, Out result, size_t count, NavatalaGpuQueue* queue)
      : actual(rows_of(y_true, "y_true", DType::float32, count)),
        predicted(rows_of(y_pred, "y_pred", DType::float32, count)),
        answer(scalar_of(result, "result")),
        on(queue_for(queue, actual.array)) {}

  Named actual;
  Named predicted;
  Named answer;
  rt::Queue& on;
};

NavatalaErrorCode average_error(MeanError error, In y_true, In y_pred, Out result, size_t count,
                                NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Metric metric(y_true, y_pred, result, count, queue);
    columns::mean_error(metric.on, error, metric.actual, metric.predicted, metric.answer,
                        extent(count));
  });
}

NavatalaErrorCode count_edges(In offsets, const char* name, Out degrees, size_t vertex_count,
                              NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named to = rows_of(degrees, "degrees", DType::uint32, vertex_count);
    const Named bounds = rows_of(offsets, name, DType::uint32, vertex_count + 1);
    columns::degrees(queue_for(queue, bounds.array), bounds, to, extent(vertex_count));
  });
}

}  // namespace

NavatalaErrorCode navatala_gpu_dataframe_reduce_sum_f32(In data, In input_valid, Out output,
                                                        Out output_valid, size_t count,
                                                        NavatalaGpuQueue* queue) {
  return reduce_column({data, input_valid, output, output_valid}, DType::float32, count,
                       rt::Reduction::sum, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_reduce_sum_i32_to_i64(In data, In input_valid, Out output,
                                                               Out output_valid, size_t count,
                                                               NavatalaGpuQueue* queue) {
  return reduce_column({data, input_valid, output, output_valid}, DType::int32, count,
                       rt::Reduction::sum, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_reduce_min_i32(In data, In input_valid, Out output,
                                                        Out output_valid, size_t count,
                                                        NavatalaGpuQueue* queue) {
  return reduce_column({data, input_valid, output, output_valid}, DType::int32, count,
                       rt::Reduction::min, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_reduce_max_i32(In data, In input_valid, Out output,
                                                        Out output_valid, size_t count,
                                                        NavatalaGpuQueue* queue) {
  return reduce_column({data, input_valid, output, output_valid}, DType::int32, count,
                       rt::Reduction::max, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_null_f32(In data, In input_valid, Out output,
                                                       Out output_valid, float fill_value,
                                                       size_t count, NavatalaGpuQueue* queue) {
  return fill_nulls({data, input_valid, output, output_valid}, DType::float32, fill_value, count,
                    queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_null_i32(In data, In input_valid, Out output,
                                                       Out output_valid, int32_t fill_value,
                                                       size_t count, NavatalaGpuQueue* queue) {
  return fill_nulls({data, input_valid, output, output_valid}, DType::int32, fill_value, count,
                    queue);
}

NavatalaErrorCode navatala_gpu_dataframe_gather_f32(In data, In input_valid, In indices, Out output,
                                                    Out output_valid, size_t input_count,
                                                    size_t output_count, NavatalaGpuQueue* queue) {
  return move_rows({data, input_valid, output, output_valid}, DType::float32, indices, input_count,
                   output_count, false, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_gather_i32(In data, In input_valid, In indices, Out output,
                                                    Out output_valid, size_t input_count,
                                                    size_t output_count, NavatalaGpuQueue* queue) {
  return move_rows({data, input_valid, output, output_valid}, DType::int32, indices, input_count,
                   output_count, false, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_scatter_f32(In data, In input_valid, In indices,
                                                     Out output, Out output_valid,
                                                     size_t input_count, size_t output_count,
                                                     NavatalaGpuQueue* queue) {
  return move_rows({data, input_valid, output, output_valid}, DType::float32, indices, input_count,
                   output_count, true, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_scatter_i32(In data, In input_valid, In indices,
                                                     Out output, Out output_valid,
                                                     size_t input_count, size_t output_count,
                                                     NavatalaGpuQueue* queue) {
  return move_rows({data, input_valid, output, output_valid}, DType::int32, indices, input_count,
                   output_count, true, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_compact_by_mask_f32(In data, In input_valid, In mask,
                                                             In prefix_sum, Out output,
                                                             Out output_valid, size_t input_count,
                                                             size_t output_count,
                                                             NavatalaGpuQueue* queue) {
  return compact_rows({data, input_valid, output, output_valid}, DType::float32, mask, prefix_sum,
                      input_count, output_count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_compact_by_mask_i32(In data, In input_valid, In mask,
                                                             In prefix_sum, Out output,
                                                             Out output_valid, size_t input_count,
                                                             size_t output_count,
                                                             NavatalaGpuQueue* queue) {
  return compact_rows({data, input_valid, output, output_valid}, DType::int32, mask, prefix_sum,
                      input_count, output_count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_coalesce_f32(In col1, In col1_valid, In col2,
                                                      In col2_valid, Out output, Out output_valid,
                                                      size_t count, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column first = column_of(col1, "col1", col1_valid, "col1_valid", DType::float32, count);
    const Column second = column_of(col2, "col2", col2_valid, "col2_valid", DType::float32, count);
    const Column to =
        column_of(output, "output", output_valid, "output_valid", DType::float32, count);
    columns::coalesce(queue_for(queue, first.values.array), first, second, to, extent(count));
  });
}

NavatalaErrorCode navatala_gpu_dataframe_copy_if_valid_f32(In src, In src_valid, In dst_valid,
                                                           Out dst, Out out_valid, size_t count,
                                                           NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Column from = column_of(src, "src", src_valid, "src_valid", DType::float32, count);
    const Named wanted = mask_of(dst_valid, "dst_valid", count);
    const Column to = column_of(dst, "dst", out_valid, "out_valid", DType::float32, count);
    columns::copy_if_valid(queue_for(queue, wanted.array), from, wanted, to, extent(count));
  });
}

NavatalaErrorCode navatala_gpu_dataframe_inclusive_scan_sum_f32(In data, In input_valid, Out output,
                                                                Out output_valid, size_t count,
                                                                NavatalaGpuQueue* queue) {
  return sum_rows({data, input_valid, output, output_valid}, DType::float32, count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_inclusive_scan_sum_i32_to_i64_skip_nulls(
    In data, In input_valid, Out output, Out output_valid, size_t count, NavatalaGpuQueue* queue) {
  return sum_rows({data, input_valid, output, output_valid}, DType::int32, count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_count_valid_u32(In input_valid, Out output, size_t count,
                                                         NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named valid = mask_of(input_valid, "input_valid", count);
    columns::count_valid(queue_for(queue, valid.array), valid,
                         scalar_of(output, "output", DType::uint32), extent(count));
  });
}

NavatalaErrorCode navatala_gpu_dataframe_is_valid_u8(In input_valid, Out output, size_t count,
                                                     NavatalaGpuQueue* queue) {
  return flag_each_row(input_valid, output, count, true, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_is_null_u8(In input_valid, Out output, size_t count,
                                                    NavatalaGpuQueue* queue) {
  return flag_each_row(input_valid, output, count, false, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_constant_f32(Out output, float value, size_t count,
                                                           NavatalaGpuQueue* queue) {
  return fill_rows(output, DType::float32, value, count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_constant_i32(Out output, int32_t value, size_t count,
                                                           NavatalaGpuQueue* queue) {
  return fill_rows(output, DType::int32, value, count, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_range_i32(Out output, int32_t start, size_t count,
                                                        NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Named to = rows_of(output, "output", DType::int32, count);
    columns::fill_range(queue_for(queue, to.array), to, start, extent(count));
  });
}

NavatalaErrorCode navatala_gpu_dataframe_fill_validity_all_valid_u32(Out output, size_t count,
                                                                     NavatalaGpuQueue* queue) {
  return fill_mask(output, count, true, queue);
}

NavatalaErrorCode navatala_gpu_dataframe_fill_validity_all_null_u32(Out output, size_t count,
                                                                    NavatalaGpuQueue* queue) {
  return fill_mask(output, count, false, queue);
}

NavatalaErrorCode navatala_gpu_ml_mse_f32(In y_true, In y_pred, Out result, size_t count,
                                          NavatalaGpuQueue* queue) {
  return average_error(MeanError::squared, y_true, y_pred, result, count, queue);
}

NavatalaErrorCode navatala_gpu_ml_rmse_f32(In y_true, In y_pred, Out result, size_t count,
                                           NavatalaGpuQueue* queue) {
  return average_error(MeanError::root_squared, y_true, y_pred, result, count, queue);
}

NavatalaErrorCode navatala_gpu_ml_mae_f32(In y_true, In y_pred, Out result, size_t count,
                                          NavatalaGpuQueue* queue) {
  return average_error(MeanError::absolute, y_true, y_pred, result, count, queue);
}

NavatalaErrorCode navatala_gpu_ml_mape_f32(In y_true, In y_pred, Out result, size_t count,
                                           NavatalaGpuQueue* queue) {
  return average_error(MeanError::percentage, y_true, y_pred, result, count, queue);
}

NavatalaErrorCode navatala_gpu_ml_r2_score_f32(In y_true, In y_pred, In y_mean, Out result,
                                               size_t count, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Metric metric(y_true, y_pred, result, count, queue);
    columns::explained_share(metric.on, metric.actual, metric.predicted, nullptr,
                             scalar_of(y_mean, "y_mean"), metric.answer, extent(count));
  });
}

NavatalaErrorCode navatala_gpu_ml_explained_variance_score_f32(In y_true, In y_pred,
                                                               In mean_residuals, In mean_true,
                                                               Out result, size_t count,
                                                               NavatalaGpuQueue* queue) {
  return guarded([&] {
    const Metric metric(y_true, y_pred, result, count, queue);
    const Named bias = scalar_of(mean_residuals, "mean_residuals");
    columns::explained_share(metric.on, metric.actual, metric.predicted, &bias,
                             scalar_of(mean_true, "mean_true"), metric.answer, extent(count));
  });
}

NavatalaErrorCode navatala_gpu_graph_out_degree_u32(In row_offsets, Out degrees,
                                                    size_t vertex_count, NavatalaGpuQueue* queue) {
  return count_edges(row_offsets, "row_offsets", degrees, vertex_count, queue);
}

NavatalaErrorCode navatala_gpu_graph_in_degree_u32(In col_offsets, Out degrees, size_t vertex_count,
                                                   NavatalaGpuQueue* queue) {
  return count_edges(col_offsets, "col_offsets", degrees, vertex_count, queue);
}
