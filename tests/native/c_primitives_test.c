/* The parallel primitives through the C ABI. */
#include "c_fixture.h"

#define SUM NAVATALA_REDUCTION_SUM
#define LEAST NAVATALA_REDUCTION_MIN
#define GREATEST NAVATALA_REDUCTION_MAX

static const size_t ROWS = 3, COLS = 37, K = 4;

static Buffer* nines(NavatalaDataType dtype, size_t count) {
  double values[MOST_ELEMENTS];
  for (size_t i = 0; i < count; ++i) values[i] = 9;
  return upload_as(dtype, values, count);
}

static void test_reductions(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  const Buffer* x = UPLOAD_AS(dtype, 3, 1, 4, 2, 5, 99);
  const Buffer* offsets = UPLOAD_AS(index_dtype, 0, 2, 5, 5);
  Buffer* out = nines(dtype, 4);
  const double expected[] = {15, 1, 5};
  for (int reduction = SUM; reduction <= GREATEST; ++reduction) {
    OK(navatala_gpu_reduce(x, out, 5, dtype, reduction, queue));
    HOLDS_AS(out, dtype, expected[reduction], 9);
  }
  OK(navatala_gpu_segmented_reduce(x, offsets, out, 5, 3, dtype, index_dtype, SUM, queue));
  HOLDS_AS(out, dtype, 4, 11, 0, 9);
  OK(navatala_gpu_segmented_reduce(x, offsets, out, 5, 2, dtype, index_dtype, LEAST, NULL));
  HOLDS_AS(out, dtype, 1, 2, 0, 9);
}

/* Not negative, so that they suit the unsigned types. */
static Buffer* small_rows(NavatalaDataType dtype, double* host) {
  fill_small(host, ROWS * COLS);
  for (size_t i = 0; i < ROWS * COLS; ++i) host[i] += 3;
  return upload_as(dtype, host, ROWS * COLS);
}

static void test_scan(NavatalaDataType dtype, int exclusive) {
  double host[MOST_ELEMENTS] = {0}, sums[MOST_ELEMENTS] = {0};
  Buffer* x = small_rows(dtype, host);
  for (size_t i = 0; i < ROWS * COLS; ++i) {
    for (size_t j = i - i % COLS; j < i + !exclusive; ++j) sums[i] += host[j];
  }
  Buffer* out = exclusive ? x : nines(dtype, ROWS * COLS);
  OK(navatala_gpu_scan(x, out, ROWS, COLS, dtype, dtype, exclusive, queue));
  CHECK(holds_as(out, dtype, sums, ROWS * COLS));
}

/* The place of an element in the sorted row is the number of elements that go before it. */
static void sort_row(const double* row, int descending, double* values, double* indices) {
  for (size_t i = 0; i < COLS; ++i) {
    size_t rank = 0;
    for (size_t j = 0; j < COLS; ++j)
      rank += row[j] == row[i] ? j < i : (row[j] > row[i]) == descending;
    values[rank] = row[i];
    indices[rank] = (double)i;
  }
}

static void test_sorts(NavatalaDataType dtype, int descending) {
  double host[MOST_ELEMENTS] = {0}, values[MOST_ELEMENTS] = {0}, indices[MOST_ELEMENTS] = {0};
  Buffer* x = small_rows(dtype, host);
  Buffer* sorted = nines(dtype, ROWS * COLS);
  Buffer* places = nines(I64, ROWS * COLS);
  for (size_t i = 0; i < ROWS * COLS; i += COLS)
    sort_row(host + i, descending, values + i, indices + i);
  OK(navatala_gpu_sort(x, sorted, places, ROWS, COLS, dtype, descending, queue));
  CHECK(holds_as(sorted, dtype, values, ROWS * COLS) &&
        holds_as(places, I64, indices, ROWS * COLS));

  OK(navatala_gpu_top_k(x, sorted, places, ROWS, COLS, K, dtype, descending, queue));
  double first_values[MOST_ELEMENTS], first_indices[MOST_ELEMENTS];
  for (size_t i = 0; i < ROWS * K; ++i) {
    first_values[i] = values[i / K * COLS + i % K];
    first_indices[i] = indices[i / K * COLS + i % K];
  }
  CHECK(holds_as(sorted, dtype, first_values, ROWS * K) &&
        holds_as(places, I64, first_indices, ROWS * K));

  OK(navatala_gpu_sort(x, NULL, places, ROWS, COLS, dtype, descending, queue));
  OK(navatala_gpu_sort(x, x, NULL, ROWS, COLS, dtype, descending, queue));
  CHECK(holds_as(x, dtype, values, ROWS * COLS) && holds_as(places, I64, indices, ROWS * COLS));
}

static void test_sort_pairs(NavatalaDataType key_dtype, NavatalaDataType value_dtype) {
  Buffer* keys = UPLOAD_AS(key_dtype, 2, 7, 2, 1);
  Buffer* values = UPLOAD_AS(value_dtype, 10, 11, 12, 13);
  Buffer* sorted = nines(key_dtype, 4);
  OK(navatala_gpu_sort_pairs(keys, values, sorted, values, 4, key_dtype, value_dtype, 1, queue));
  HOLDS_AS(sorted, key_dtype, 7, 2, 2, 1);
  HOLDS_AS(values, value_dtype, 11, 10, 12, 13);
}

static void test_indexing(NavatalaDataType dtype, NavatalaDataType index_dtype) {
  const Buffer* x = UPLOAD_AS(dtype, 1, 2, 3, 4, 5, 6, 7, 8);
  const Buffer* indices = UPLOAD_AS(index_dtype, 2, 0, 2);
  Buffer* out = nines(dtype, 8);
  Buffer* counts = nines(I32, 4);
  OK(navatala_gpu_scatter(x, indices, out, 4, 2, 3, dtype, index_dtype, queue));
  HOLDS_AS(out, dtype, 3, 4, 9, 9, 5, 6, 9, 9);
  OK(navatala_gpu_gather(x, indices, out, 4, 2, 3, dtype, index_dtype, queue));
  HOLDS_AS(out, dtype, 5, 6, 1, 2, 5, 6, 9, 9);
  OK(navatala_gpu_gather(x, indices, out, 8, 1, 3, dtype, index_dtype, queue));
  HOLDS_AS(out, dtype, 3, 1, 3, 2);
  OK(navatala_gpu_compact(x, UPLOAD_AS(I32, 0, -1, 0, 5), out, counts, 4, dtype, queue));
  HOLDS_AS(out, dtype, 2, 4, 3, 2);
  HOLDS_AS(counts, I32, 2, 9);
  OK(navatala_gpu_bincount(UPLOAD_AS(index_dtype, 2, 0, 3, 2, -1), counts, 5, 3, index_dtype,
                           queue));
  HOLDS_AS(counts, I32, 1, 0, 2, 9);
}

static void test_reals(NavatalaDataType dtype) {
  Buffer* x = UPLOAD_AS(dtype, 1, NAN, 4, -1, 0, 3.5, 5);
  Buffer* counts = nines(I32, 3);
  OK(navatala_gpu_histogram(x, UPLOAD_AS(dtype, 0, 1, 4), counts, 7, 2, dtype, queue));
  HOLDS_AS(counts, I32, 1, 3, 9);
  OK(navatala_gpu_sort(x, x, NULL, 1, 7, dtype, 0, queue));
  HOLDS_AS(x, dtype, -1, 0, 1, 3.5, 4, 5, NAN);
}

/* The mean and the variance of a sample are within five standard errors. */
static void test_distribution(NavatalaDataType dtype, NavatalaDistribution distribution,
                              double mean, double variance) {
  Elements host;
  Buffer* out = nines(dtype, MOST_ELEMENTS);
  double sum = 0, squares = 0;
  OK(navatala_gpu_fill_random(out, MOST_ELEMENTS, dtype, distribution, 7, 1, queue));
  OK(navatala_gpu_copy_d2h(out, &host, MOST_ELEMENTS * size_of(dtype), queue));
  for (size_t i = 0; i < MOST_ELEMENTS; ++i) {
    sum += element(&host, dtype, i) - mean;
    squares += pow(element(&host, dtype, i) - mean, 2);
  }
  CHECK(fabs(sum) < 5 * sqrt(MOST_ELEMENTS * variance));
  CHECK(fabs(squares / variance - MOST_ELEMENTS) < 5 * sqrt(2 * MOST_ELEMENTS));
}

static void test_random_bits(void) {
  const uint64_t seed = 0x0123456789ABCDEF, stream = 0xFEDCBA9876543210;
  uint32_t words[4] = {0, 0, (uint32_t)stream, (uint32_t)(stream >> 32)};
  for (uint32_t step = 0; step < 10; ++step) {
    const uint64_t low = words[0] * (uint64_t)0xD2511F53, high = words[2] * (uint64_t)0xCD9E8D57;
    const uint32_t next[4] = {
        (uint32_t)(high >> 32) ^ words[1] ^ ((uint32_t)seed + step * 0x9E3779B9), (uint32_t)high,
        (uint32_t)(low >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + step * 0xBB67AE85),
        (uint32_t)low};
    memcpy(words, next, sizeof words);
  }
  Buffer* out = nines(U32, 4);
  OK(navatala_gpu_fill_random(out, 3, U32, NAVATALA_DISTRIBUTION_BITS, seed, stream, queue));
  HOLDS(out, uint32_t, words[0], words[1], words[2], 9);
}

static void test_refusals(NavatalaBackend backend) {
  const Buffer* x = UPLOAD_AS(F32, 2, 1, 3, 4);
  const Buffer* indices = UPLOAD_AS(I32, 0, 4, -1, 0);
  Buffer* out = nines(F32, 4);
  Buffer* wide = nines(I64, 4);
  REFUSED(navatala_gpu_reduce(x, out, 4, 12, SUM, queue), "dtype must be from 0 to 11, got 12");
  REFUSED(navatala_gpu_reduce(x, out, 4, NAVATALA_DTYPE_INT8, SUM, queue), "x must be a float or");
  REFUSED(navatala_gpu_reduce(x, out, 4, F32, 3, queue), "reduction must");
  REFUSED(navatala_gpu_reduce(x, out, 0, F32, LEAST, queue), "x is empty");
  REFUSED(navatala_gpu_segmented_reduce(x, indices, out, 4, 2, F32, I32, SUM, queue),
          "offsets[2] is -1");
  REFUSED(navatala_gpu_segmented_reduce(x, indices, out, 4, 4, F32, I32, SUM, queue),
          "offsets has 16 bytes");
  REFUSED(navatala_gpu_scan(x, out, 1, 4, F32, I32, 0, queue), "out must be float32");
  REFUSED(navatala_gpu_scan(x, out, 1, 4, F32, -1, 0, queue), "out_dtype must");
  FAILS(navatala_gpu_scan(x, out, SIZE_MAX / 8, 8, F32, F32, 0, queue), NAVATALA_OVERFLOW_ERROR,
        "too large");
  REFUSED(navatala_gpu_sort(x, NULL, NULL, 1, 4, F32, 0, queue), "needs an output");
  REFUSED(navatala_gpu_sort(x, wide, out, 1, 4, F32, 0, queue), "indices has 16 bytes");
  REFUSED(navatala_gpu_sort(x, wide, wide, 1, 4, F32, 0, queue), "indices overlaps values");
  REFUSED(navatala_gpu_sort_pairs(x, indices, out, out, 4, F32, I32, 0, queue),
          "sorted_values overlaps sorted_keys");
  REFUSED(navatala_gpu_top_k(x, out, wide, 1, 4, 5, F32, 1, queue), "k must be from 0 to 4");
  REFUSED(navatala_gpu_top_k(x, out, NULL, 1, 4, 2, F32, 1, queue), "indices is NULL");
  REFUSED(navatala_gpu_compact(x, indices, out, out, 4, F32, queue), "count overlaps out");
  REFUSED(navatala_gpu_histogram(x, x, out, 4, 2, F32, queue), "edges[1] is 1");
  REFUSED(navatala_gpu_bincount(x, out, 4, 4, F32, queue), "values must be int32");
  REFUSED(navatala_gpu_gather(x, indices, out, 4, 1, 2, F32, I32, queue), "indices[1] is 4");
  REFUSED(navatala_gpu_gather(out, indices, out, 4, 1, 1, F32, I32, queue), "out overlaps source");
  REFUSED(navatala_gpu_scatter(x, indices, out, 4, 1, 2, F32, I32, queue), "indices[1] is 4");
  REFUSED(navatala_gpu_scatter(x, indices, out, 4, 1, 1, F32, 99, queue), "index_dtype must");
  REFUSED(navatala_gpu_fill_random(out, 4, F32, 3, 0, 0, queue), "distribution must");
  REFUSED(navatala_gpu_fill_random(out, 4, F32, NAVATALA_DISTRIBUTION_BITS, 0, 0, queue),
          "out must be uint32");
  if (backend != NAVATALA_BACKEND_CPU_FFI)
    REFUSED(navatala_gpu_scan(x, out, 1, 4, F32, F32, 0, cpu_queue), "x is on");
  HOLDS_AS(out, F32, 9, 9, 9, 9);
  HOLDS_AS(wide, I64, 9, 9, 9, 9);
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  static const NavatalaDataType dtypes[] = {F32, F64, I32, U32, I64, U64};
  static const NavatalaDataType index_dtypes[] = {I32, I64, U32, U64};
  for (size_t i = 0; i < COUNT_OF(dtypes); ++i) {
    const NavatalaDataType dtype = dtypes[i], index_dtype = index_dtypes[i % 4];
    if (dtype == F64 && !device->supports_fp64) continue;
    test_reductions(dtype, index_dtype);
    test_scan(dtype, (int)i % 2);
    test_sorts(dtype, (int)i % 2);
    test_sort_pairs(dtype, index_dtype);
    test_indexing(dtype, index_dtype);
    if (dtype != F32 && dtype != F64) continue;
    test_reals(dtype);
    test_distribution(dtype, NAVATALA_DISTRIBUTION_UNIFORM, 0.5, 1.0 / 12);
    test_distribution(dtype, NAVATALA_DISTRIBUTION_NORMAL, 0, 1);
  }
  Buffer* wide = nines(I64, 2);
  OK(navatala_gpu_scan(UPLOAD_AS(I32, -2e9, -2e9), wide, 1, 2, I32, I64, 0, queue));
  HOLDS_AS(wide, I64, -2e9, -4e9);
  test_random_bits();
  test_refusals(backend);
}

int main(void) { return run_on_each_backend(test_backend); }
