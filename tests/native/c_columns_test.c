/* Dataframes, metrics and degrees through the C ABI. This header must be enough by itself. */
#include <navatala/navatala_dataframe.h>

#include "c_fixture.h"

#define DATAFRAME(name) navatala_gpu_dataframe_##name
/* The call for a float32 or an int32 column. */
#define TWIN(name, ...) \
  (dtype == F32 ? DATAFRAME(name##_f32)(__VA_ARGS__) : DATAFRAME(name##_i32)(__VA_ARGS__))
#define WORDS(...) UPLOAD(uint32_t, __VA_ARGS__)

/* Each buffer has an element more than the call may touch. Rows 0, 1 and 3 are present. */
static Buffer* four_rows(NavatalaDataType dtype) { return UPLOAD_AS(dtype, 3, -1, 50, 4, 99); }
static Buffer* four_bits(void) { return WORDS(0xFFFFFFFB, 9); }

static void test_moves(NavatalaDataType dtype) {
  const Buffer *data = four_rows(dtype), *valid = four_bits();
  const Buffer* indices = UPLOAD(int32_t, 3, 2, -1, 0);
  Buffer *out = four_rows(dtype), *bits = WORDS(9, 9);
  OK(TWIN(fill_null, data, valid, out, bits, -7, 4, queue));
  HOLDS_AS(out, dtype, 3, -1, -7, 4, 99);
  HOLDS(bits, uint32_t, 15, 9);
  OK(TWIN(gather, data, valid, indices, out, bits, 4, 3, NULL));
  HOLDS_AS(out, dtype, 4, 0, 0, 4, 99);
  HOLDS(bits, uint32_t, 1, 9);
  OK(TWIN(scatter, data, valid, indices, out, bits, 3, 4, queue));
  HOLDS_AS(out, dtype, 4, 0, -1, 3, 99);
  HOLDS(bits, uint32_t, 13, 9);
  OK(TWIN(compact_by_mask, data, valid, WORDS(0, 0, 1, 1), WORDS(0, 0, 0, 1), out, bits, 4, 3,
          queue));
  HOLDS_AS(out, dtype, 50, 4, -1, 3, 99);
  HOLDS(bits, uint32_t, 2, 9);
  OK(TWIN(fill_constant, out, -2, 3, queue));
  HOLDS_AS(out, dtype, -2, -2, -2, 3);
}

static void test_totals(void) {
  const Buffer *reals = four_rows(F32), *integers = four_rows(I32), *valid = four_bits();
  Buffer *real = four_rows(F32), *integer = four_rows(I32), *wide = four_rows(I64),
         *bits = WORDS(8, 9);
  OK(DATAFRAME(reduce_sum_f32)(reals, valid, real, bits, 4, queue));
  HOLDS(real, float, 6, -1);
  HOLDS(bits, uint32_t, 1, 9);
  OK(DATAFRAME(reduce_sum_i32_to_i64)(UPLOAD_AS(I32, 2e9, 2e9), valid, wide, bits, 2, queue));
  HOLDS(wide, int64_t, 4000000000, -1);
  OK(DATAFRAME(reduce_min_i32)(integers, valid, integer, bits, 4, queue));
  HOLDS(integer, int32_t, -1, -1);
  OK(DATAFRAME(reduce_max_i32)(integers, valid, integer, bits, 4, queue));
  HOLDS(integer, int32_t, 4, -1);
  OK(DATAFRAME(reduce_max_i32)(integers, valid, integer, bits, 0, queue));
  HOLDS(bits, uint32_t, 0, 9);
  OK(DATAFRAME(inclusive_scan_sum_f32)(reals, valid, real, bits, 4, queue));
  HOLDS(real, float, 3, 2, 2, 6, 99);
  HOLDS(bits, uint32_t, 3, 9);
  OK(DATAFRAME(inclusive_scan_sum_i32_to_i64_skip_nulls)(integers, valid, wide, bits, 4, queue));
  HOLDS(wide, int64_t, 3, 2, 2, 6, 99);
  HOLDS(bits, uint32_t, 11, 9);
}

static void test_masks(void) {
  const Buffer *data = four_rows(F32), *valid = four_bits(), *other = UPLOAD(float, 5, 6, 7, 8);
  Buffer *out = four_rows(F32), *bits = WORDS(9, 9, 9), *bytes = UPLOAD(uint8_t, 9, 9, 9, 9);
  OK(DATAFRAME(coalesce_f32)(other, WORDS(1), data, valid, out, bits, 4, queue));
  HOLDS(out, float, 5, -1, 0, 4, 99);
  HOLDS(bits, uint32_t, 11, 9);
  OK(DATAFRAME(copy_if_valid_f32)(other, WORDS(6), bits, out, bits, 4, queue));
  HOLDS(out, float, 5, 6, 0, 4, 99);
  HOLDS(bits, uint32_t, 2, 9);
  OK(DATAFRAME(count_valid_u32)(valid, bits, 33, queue));
  HOLDS(bits, uint32_t, 32, 9);
  OK(DATAFRAME(is_valid_u8)(valid, bytes, 3, queue));
  HOLDS(bytes, uint8_t, 1, 1, 0, 9);
  OK(DATAFRAME(is_null_u8)(valid, bytes, 3, queue));
  HOLDS(bytes, uint8_t, 0, 0, 1, 9);
  OK(DATAFRAME(fill_validity_all_valid_u32)(bits, 34, queue));
  HOLDS(bits, uint32_t, UINT32_MAX, 3, 9);
  OK(DATAFRAME(fill_validity_all_null_u32)(bits, 32, queue));
  HOLDS(bits, uint32_t, 0, 3);
  OK(DATAFRAME(fill_range_i32)(bits, -1, 2, queue));
  HOLDS(bits, int32_t, -1, 0, 9);
}

static void test_metrics_and_degrees(void) {
  const Buffer *y = UPLOAD(float, 4, 8, 99), *p = UPLOAD(float, 5, 15, 0), *mean = UPLOAD(float, 6);
  Buffer *result = UPLOAD(float, 9, 9), *degrees = WORDS(9, 9, 9);
  OK(navatala_gpu_ml_mse_f32(y, p, result, 2, queue));
  HOLDS(result, float, 25, 9);
  OK(navatala_gpu_ml_rmse_f32(y, p, result, 2, NULL));
  HOLDS(result, float, 5, 9);
  OK(navatala_gpu_ml_mae_f32(y, p, result, 2, queue));
  HOLDS(result, float, 4, 9);
  OK(navatala_gpu_ml_mape_f32(y, p, result, 2, queue));
  HOLDS(result, float, 56.25F, 9);
  OK(navatala_gpu_ml_r2_score_f32(y, p, mean, result, 2, queue));
  HOLDS(result, float, -5.25F, 9);
  OK(navatala_gpu_ml_explained_variance_score_f32(y, p, UPLOAD(float, -4), mean, result, 2, queue));
  HOLDS(result, float, -1.25F, 9);
  OK(navatala_gpu_graph_out_degree_u32(WORDS(0, 2, 5), degrees, 2, queue));
  HOLDS(degrees, uint32_t, 2, 3, 9);
  OK(navatala_gpu_graph_in_degree_u32(WORDS(0, 0, 1), degrees, 2, NULL));
  HOLDS(degrees, uint32_t, 0, 1, 9);
}

static void test_refusals(NavatalaBackend backend) {
  const Buffer *data = four_rows(F32), *valid = four_bits();
  Buffer *out = four_rows(F32), *bits = WORDS(9);
  REFUSED(DATAFRAME(reduce_sum_f32)(NULL, valid, out, bits, 4, queue), "data is NULL");
  REFUSED(DATAFRAME(fill_null_f32)(data, valid, out, NULL, 0, 4, queue), "output_valid is NULL");
  REFUSED(DATAFRAME(fill_null_f32)(data, valid, out, bits, 0, 6, queue), "data has");
  REFUSED(DATAFRAME(fill_null_f32)(data, valid, out, out, 0, 4, queue), "overlaps");
  REFUSED(DATAFRAME(gather_f32)(data, valid, NULL, out, bits, 4, 4, queue), "indices is NULL");
  REFUSED(DATAFRAME(reduce_sum_i32_to_i64)(data, valid, bits, out, 4, queue), "output has");
  REFUSED(
      DATAFRAME(compact_by_mask_f32)(data, valid, WORDS(1, 1), WORDS(0, 1), out, bits, 2, 1, queue),
      "has room for 1");
  REFUSED(DATAFRAME(fill_validity_all_valid_u32)(bits, 33, queue), "output has");
  REFUSED(DATAFRAME(fill_range_i32)(out, INT32_MAX, 2, queue), "overflows");
  REFUSED(navatala_gpu_ml_mse_f32(data, data, out, 0, queue), "count");
  REFUSED(navatala_gpu_ml_r2_score_f32(data, data, NULL, out, 4, queue), "y_mean is NULL");
  REFUSED(navatala_gpu_graph_in_degree_u32(WORDS(1, 0), bits, 1, queue), "col_offsets");
  FAILS(DATAFRAME(is_null_u8)(valid, out, SIZE_MAX, queue), NAVATALA_OVERFLOW_ERROR, "too large");
  FAILS(navatala_gpu_graph_out_degree_u32(valid, bits, SIZE_MAX, queue), NAVATALA_OVERFLOW_ERROR,
        "too large");
  if (backend != NAVATALA_BACKEND_CPU_FFI) {
    REFUSED(DATAFRAME(fill_constant_f32)(out, 0, 4, cpu_queue), "output is on");
  }
  HOLDS(out, float, 3, -1, 50, 4, 99);
  HOLDS(bits, uint32_t, 9);
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  (void)device;
  test_moves(F32);
  test_moves(I32);
  test_totals();
  test_masks();
  test_metrics_and_degrees();
  test_refusals(backend);
}

int main(void) { return run_on_each_backend(test_backend); }
