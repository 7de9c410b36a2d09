/* The C ABI's operations on columns: dataframes, regression metrics and the degrees of a graph.
 * navatala_ffi.h includes this, and what it says of operations holds here. */
#ifndef NAVATALA_DATAFRAME_H
#define NAVATALA_DATAFRAME_H

#include "navatala_ffi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Dataframes. A column is `count` values and a validity mask of ceil(count / 32) uint32 words. Row
 * i is present if bit i % 32 of word i / 32 is 1. The spare high bits of an input are ignored, and
 * those of an output are 0. */

/* Of the rows that are present, into a column of one row. With none, that is null and 0. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_reduce_sum_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_reduce_sum_i32_to_i64(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_reduce_min_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_reduce_max_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
/* Nulls become the value, and every row of the output is present. It can work in place. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_null_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, float fill_value, size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_null_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, int32_t fill_value, size_t count, NavatalaGpuQueue* queue);
/* output[i] = data[indices[i]]. An int32 index that is out of range, or whose row is null, gives a
 * null and 0. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_gather_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* indices, NavatalaGpuBuffer* output, NavatalaGpuBuffer* output_valid,
    size_t input_count, size_t output_count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_gather_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* indices, NavatalaGpuBuffer* output, NavatalaGpuBuffer* output_valid,
    size_t input_count, size_t output_count, NavatalaGpuQueue* queue);
/* output[indices[i]] = data[i]. An int32 index that is out of range is skipped, and no bit is
 * cleared. Of equal indices, the last row that is present wins, or with none, the last. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_scatter_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* indices, NavatalaGpuBuffer* output, NavatalaGpuBuffer* output_valid,
    size_t input_count, size_t output_count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_scatter_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* indices, NavatalaGpuBuffer* output, NavatalaGpuBuffer* output_valid,
    size_t input_count, size_t output_count, NavatalaGpuQueue* queue);
/* Moves the rows whose uint32 mask is 1, and not 0, to the front of the output, which must hold
 * them. Its other rows keep their values and become null. `prefix_sum` has the exclusive sums of
 * the mask. Waits. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_compact_by_mask_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* mask, const NavatalaGpuBuffer* prefix_sum, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t input_count, size_t output_count,
    NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_compact_by_mask_i32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid,
    const NavatalaGpuBuffer* mask, const NavatalaGpuBuffer* prefix_sum, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t input_count, size_t output_count,
    NavatalaGpuQueue* queue);
/* col1 where it is present, else col2, else a null and 0. It can work in place. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_coalesce_f32(
    const NavatalaGpuBuffer* col1, const NavatalaGpuBuffer* col1_valid,
    const NavatalaGpuBuffer* col2, const NavatalaGpuBuffer* col2_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
/* Copies the rows that are present in both masks, and marks them in out_valid, which may be either.
 */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_copy_if_valid_f32(
    const NavatalaGpuBuffer* src, const NavatalaGpuBuffer* src_valid,
    const NavatalaGpuBuffer* dst_valid, NavatalaGpuBuffer* dst, NavatalaGpuBuffer* out_valid,
    size_t count, NavatalaGpuQueue* queue);
/* Running sums, to which a null adds 0. They are null from the first null on. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_inclusive_scan_sum_f32(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
/* The same, but null only where the input is. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_inclusive_scan_sum_i32_to_i64_skip_nulls(
    const NavatalaGpuBuffer* data, const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
    NavatalaGpuBuffer* output_valid, size_t count, NavatalaGpuQueue* queue);
/* How many rows are present. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_count_valid_u32(
    const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output, size_t count,
    NavatalaGpuQueue* queue);
/* A byte of 0 or 1 for each row. */
NAVATALA_API NavatalaErrorCode
navatala_gpu_dataframe_is_valid_u8(const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
                                   size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode
navatala_gpu_dataframe_is_null_u8(const NavatalaGpuBuffer* input_valid, NavatalaGpuBuffer* output,
                                  size_t count, NavatalaGpuQueue* queue);
/* Sets every row to the value. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_constant_f32(NavatalaGpuBuffer* output,
                                                                        float value, size_t count,
                                                                        NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_constant_i32(NavatalaGpuBuffer* output,
                                                                        int32_t value, size_t count,
                                                                        NavatalaGpuQueue* queue);
/* output[i] = start + i. A range that would overflow is refused. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_range_i32(NavatalaGpuBuffer* output,
                                                                     int32_t start, size_t count,
                                                                     NavatalaGpuQueue* queue);
/* Each writes a mask of `count` rows. */
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_validity_all_valid_u32(
    NavatalaGpuBuffer* output, size_t count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_dataframe_fill_validity_all_null_u32(
    NavatalaGpuBuffer* output, size_t count, NavatalaGpuQueue* queue);

/* Regression metrics of at least one pair. The result and the means are one float each. */

/* The mean squared error, its root, and the mean absolute error. */
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_mse_f32(const NavatalaGpuBuffer* y_true,
                                                       const NavatalaGpuBuffer* y_pred,
                                                       NavatalaGpuBuffer* result, size_t count,
                                                       NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_rmse_f32(const NavatalaGpuBuffer* y_true,
                                                        const NavatalaGpuBuffer* y_pred,
                                                        NavatalaGpuBuffer* result, size_t count,
                                                        NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_mae_f32(const NavatalaGpuBuffer* y_true,
                                                       const NavatalaGpuBuffer* y_pred,
                                                       NavatalaGpuBuffer* result, size_t count,
                                                       NavatalaGpuQueue* queue);
/* The mean absolute error in percent of the target. A target of 0 gives infinity or NaN. */
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_mape_f32(const NavatalaGpuBuffer* y_true,
                                                        const NavatalaGpuBuffer* y_pred,
                                                        NavatalaGpuBuffer* result, size_t count,
                                                        NavatalaGpuQueue* queue);
/* In these two, constant targets give minus infinity or NaN. */
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_r2_score_f32(const NavatalaGpuBuffer* y_true,
                                                            const NavatalaGpuBuffer* y_pred,
                                                            const NavatalaGpuBuffer* y_mean,
                                                            NavatalaGpuBuffer* result, size_t count,
                                                            NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode navatala_gpu_ml_explained_variance_score_f32(
    const NavatalaGpuBuffer* y_true, const NavatalaGpuBuffer* y_pred,
    const NavatalaGpuBuffer* mean_residuals, const NavatalaGpuBuffer* mean_true,
    NavatalaGpuBuffer* result, size_t count, NavatalaGpuQueue* queue);

/* The degrees of a graph: the differences of vertex_count + 1 offsets, which must not fall. Waits.
 */

NAVATALA_API NavatalaErrorCode
navatala_gpu_graph_out_degree_u32(const NavatalaGpuBuffer* row_offsets, NavatalaGpuBuffer* degrees,
                                  size_t vertex_count, NavatalaGpuQueue* queue);
NAVATALA_API NavatalaErrorCode
navatala_gpu_graph_in_degree_u32(const NavatalaGpuBuffer* col_offsets, NavatalaGpuBuffer* degrees,
                                 size_t vertex_count, NavatalaGpuQueue* queue);

#ifdef __cplusplus
}
#endif

#endif /* NAVATALA_DATAFRAME_H */
