/* Dense linear algebra through the C ABI, against plain loops over small integers. */
#include "c_fixture.h"

#define NONE NAVATALA_MATRIX_OP_NONE
#define TRANSPOSE NAVATALA_MATRIX_OP_TRANSPOSE
#define LOWER NAVATALA_TRIANGLE_LOWER
#define LEFT NAVATALA_SIDE_LEFT
/* Calls the form for the caller's `dtype`. */
#define RUN(name, ...)                                            \
  OK(dtype == F32 ? navatala_gpu_##name##_f32(__VA_ARGS__, queue) \
                  : navatala_gpu_##name##_f64(__VA_ARGS__, queue))

static const size_t M = 3, N = 4, K = 5;
enum { ROOM = 128 };

typedef NavatalaMatrixLayout Layout;

/* The same elements on the host and on the device. */
typedef struct Operand {
  double host[ROOM];
  NavatalaDataType dtype;
  Buffer* device;
} Operand;

static Operand small(NavatalaDataType dtype) {
  Operand operand = {.dtype = dtype};
  fill_small(operand.host, ROOM);
  operand.device = upload_as(dtype, operand.host, ROOM);
  return operand;
}

/* It compares the whole buffer, so a stray write shows. */
static int agrees(const Operand* operand) {
  return holds_as(operand->device, operand->dtype, operand->host, ROOM);
}

static size_t place(Layout layout, size_t rows, size_t cols, size_t batch, size_t i, size_t j) {
  const size_t packed = layout.transpose ? rows : cols;
  const size_t step = layout.leading_dimension ? layout.leading_dimension : packed;
  return layout.offset + batch * layout.batch_stride +
         (layout.transpose ? j * step + i : i * step + j);
}

/* c = 2 a b - c on the host, where c is m by n. */
static void multiply(const Operand* a, Layout in_a, const Operand* b, Layout in_b, Operand* c,
                     Layout in_c, size_t m, size_t n, size_t k, size_t batch_count) {
  for (size_t batch = 0; batch < batch_count; ++batch) {
    for (size_t entry = 0; entry < m * n; ++entry) {
      const size_t i = entry / n, j = entry % n;
      double sum = 0;
      for (size_t l = 0; l < k; ++l) {
        sum += a->host[place(in_a, m, k, batch, i, l)] * b->host[place(in_b, k, n, batch, l, j)];
      }
      double* out = &c->host[place(in_c, m, n, batch, i, j)];
      *out = 2 * sum - *out;
    }
  }
}

static const Layout packed = {0};
static const Layout flipped = {.transpose = TRANSPOSE};

static void test_vectors(NavatalaDataType dtype) {
  Buffer* x = UPLOAD_AS(dtype, 1, -3, 3, 9);
  Buffer* sum = UPLOAD_AS(dtype, NAN);
  Buffer* where = UPLOAD_AS(I64, -1);
  RUN(scal, x, -2, 3);
  HOLDS_AS(x, dtype, -2, 6, -6, 9);
  RUN(asum, x, sum, 3);
  HOLDS_AS(sum, dtype, 14);
  RUN(iamax, x, where, 3);
  HOLDS_AS(where, I64, 1);
}

static void test_gemv_and_ger(NavatalaDataType dtype) {
  Operand a = small(dtype), y = small(dtype);
  const Operand x = small(dtype);
  RUN(gemv, a.device, x.device, y.device, M, N, 2, -1, NONE);
  multiply(&a, packed, &x, packed, &y, packed, M, 1, N, 1);
  CHECK(agrees(&y));
  RUN(gemv, a.device, x.device, y.device, M, N, 2, -1, TRANSPOSE);
  multiply(&a, flipped, &x, packed, &y, packed, N, 1, M, 1);
  CHECK(agrees(&y));
  RUN(ger, x.device, y.device, a.device, M, N, 3);
  for (size_t entry = 0; entry < M * N; ++entry)
    a.host[entry] += 3 * x.host[entry / N] * y.host[entry % N];
  CHECK(agrees(&a));
}

static void test_syrk(NavatalaDataType dtype, NavatalaMatrixTranspose trans,
                      NavatalaTriangle triangle) {
  const Operand a = small(dtype);
  Operand c = small(dtype);
  const Operand before = c;
  RUN(syrk, a.device, c.device, N, K, 2, -1, trans, triangle);
  multiply(&a, trans ? flipped : packed, &a, trans ? packed : flipped, &c, packed, N, N, K, 1);
  for (size_t entry = 0; entry < N * N && triangle != NAVATALA_TRIANGLE_BOTH; ++entry) {
    if (triangle == LOWER ? entry % N > entry / N : entry % N < entry / N)
      c.host[entry] = before.host[entry];
  }
  CHECK(agrees(&c));
}

/* Makes b from a known x. What must not be read of a is NaN. */
static void test_trsm(NavatalaDataType dtype, NavatalaMatrixTranspose trans, NavatalaSide side,
                      NavatalaTriangle triangle, int unit) {
  const size_t order = side == LEFT ? M : N;
  Operand a = small(dtype), b = {.dtype = dtype};
  const Operand x = small(dtype);
  double stored[ROOM];
  for (size_t entry = 0; entry < order * order; ++entry) {
    const size_t i = entry / order, j = entry % order;
    const int is_outside = triangle == LOWER ? j > i : j < i;
    if (is_outside) a.host[entry] = 0;
    if (i == j) a.host[entry] = unit ? 1 : 2;
    stored[entry] = is_outside || (unit && i == j) ? NAN : a.host[entry];
  }
  if (side == LEFT) {
    multiply(&a, trans ? flipped : packed, &x, packed, &b, packed, M, N, M, 1);
  } else {
    multiply(&x, packed, &a, trans ? flipped : packed, &b, packed, M, N, N, 1);
  }
  b.device = upload_as(dtype, b.host, ROOM);
  Buffer* out = unit ? b.device : small(dtype).device;
  const Buffer* matrix = upload_as(dtype, stored, order * order);
  RUN(trsm, matrix, b.device, out, M, N, 0.5F, trans, side, triangle, unit);
  CHECK(holds_as(out, dtype, x.host, M * N));
}

static void test_precision(NavatalaDataType dtype) {
  test_vectors(dtype);
  test_gemv_and_ger(dtype);
  for (int choice = 0; choice < 6; ++choice) test_syrk(dtype, choice % 2, choice / 2);
  for (int choice = 0; choice < 16; ++choice) {
    test_trsm(dtype, choice % 2, choice / 2 % 2, LOWER + choice / 4 % 2, choice / 8);
  }
}

static void test_gemm_strided(NavatalaDataType input, NavatalaDataType output) {
  const Operand a = small(input), b = small(input);
  for (int choice = 0; choice < 8; ++choice) {
    Operand c = small(output);
    const size_t batch_count = 1 + choice % 3;
    const Layout in_a = {input, choice % 2, 1, 6, 31};
    const Layout in_b = {input, choice / 2 % 2, 2, 0, choice < 4 ? 0 : 21};
    const Layout in_c = {output, choice / 4, 3, 7, 29};
    OK(navatala_gpu_gemm_strided(a.device, b.device, c.device, M, N, K, 2, -1, &in_a, &in_b, &in_c,
                                 batch_count, queue));
    multiply(&a, in_a, &b, in_b, &c, in_c, M, N, K, batch_count);
    CHECK(agrees(&c));
  }
}

static void test_gemm_within_one_buffer(void) {
  Operand whole = small(F32);
  const Layout left = {F32, NONE, 0, 8, 0}, right = {F32, NONE, 4, 8, 0};
  const Layout astride = {F32, NONE, 3, 8, 0};
  Buffer* all = whole.device;
  REFUSED(
      navatala_gpu_gemm_strided(all, all, all, 4, 4, 4, 2, -1, &left, &left, &astride, 1, queue),
      "c overlaps a");
  OK(navatala_gpu_gemm_strided(all, all, all, 4, 4, 4, 2, -1, &left, &left, &right, 1, queue));
  multiply(&whole, left, &whole, left, &whole, right, 4, 4, 4, 1);
  CHECK(agrees(&whole));
}

static void test_gemm_f16(void) {
  const Operand a = small(F16), b = small(F16);
  Operand c = small(F32);
  OK(navatala_gpu_gemm_f16_f32(a.device, b.device, c.device, M, N, K, 2, -1, queue));
  multiply(&a, packed, &b, packed, &c, packed, M, N, K, 1);
  CHECK(agrees(&c));
  OK(navatala_gpu_gemm_f16_f32_ex(a.device, b.device, c.device, M, N, K, 2, -1, TRANSPOSE, NONE,
                                  NULL));
  multiply(&a, flipped, &b, packed, &c, packed, M, N, K, 1);
  CHECK(agrees(&c));
  for (size_t choice = 0; choice < 4; ++choice) {
    const Layout in_a = {.batch_stride = choice % 2 * 16};
    const Layout in_b = {.transpose = TRANSPOSE, .batch_stride = choice / 2 * 20};
    OK(navatala_gpu_gemm_f16_f32_strided_batched(a.device, b.device, c.device, M, N, K, 2, -1, NONE,
                                                 TRANSPOSE, in_a.batch_stride, in_b.batch_stride,
                                                 13, 3, queue));
    multiply(&a, in_a, &b, in_b, &c, (Layout){.batch_stride = 13}, M, N, K, 3);
    CHECK(agrees(&c));
  }
  OK(navatala_gpu_gemm_f16_f32_strided_batched(a.device, b.device, c.device, M, N, K, 2, -1, NONE,
                                               NONE, 0, 0, 0, 0, queue));
  CHECK(agrees(&c));
  OK(navatala_gpu_gemm_f16_f32(a.device, b.device, c.device, M, N, 0, 2, -1, queue));
  multiply(&a, packed, &b, packed, &c, packed, M, N, 0, 1);
  CHECK(agrees(&c));
}

/* Two products of 2 by 2 matrices, with this layout of c. */
static NavatalaErrorCode into(const Buffer* a, Buffer* c, Layout in_c) {
  return navatala_gpu_gemm_strided(a, a, c, 2, 2, 2, 1, 0, &packed, &packed, &in_c, 2, queue);
}

static void test_refusals(NavatalaBackend backend) {
  const Operand out = small(F32);
  const Buffer* a = small(F32).device;
  Buffer* c = out.device;
  REFUSED(navatala_gpu_scal_f32(c, 2, ROOM + 1, queue), "x has 512 bytes");
  REFUSED(navatala_gpu_asum_f32(a, NULL, 1, queue), "result is NULL");
  REFUSED(navatala_gpu_iamax_f32(a, UPLOAD(float, 0), 1, queue), "result has 4 bytes");
  REFUSED(navatala_gpu_iamax_f32(a, c, 0, queue), "x is empty");
  REFUSED(navatala_gpu_gemv_f32(a, a, c, 2, 2, 1, 0, 2, queue), "trans_a must be from 0 to 1");
  REFUSED(navatala_gpu_gemv_f32(a, c, c, 2, 2, 1, 0, NONE, queue), "y overlaps x");
  REFUSED(navatala_gpu_ger_f32(a, c, c, 2, 2, 1, queue), "a overlaps y");
  REFUSED(navatala_gpu_syrk_f32(a, c, 2, 2, 1, 0, NONE, 3, queue), "triangle must");
  REFUSED(navatala_gpu_syrk_f32(c, c, 2, 2, 1, 0, NONE, LOWER, queue), "c overlaps a");
  REFUSED(navatala_gpu_trsm_f32(a, a, c, 2, 2, 1, NONE, -1, LOWER, 0, queue), "side must");
  REFUSED(navatala_gpu_trsm_f32(a, a, c, 2, 2, 1, NONE, LEFT, NAVATALA_TRIANGLE_BOTH, 0, queue),
          "triangle must");
  REFUSED(navatala_gpu_trsm_f32(c, a, c, 2, 2, 1, NONE, LEFT, LOWER, 0, queue), "x overlaps a");
  REFUSED(navatala_gpu_gemm_f16_f32_ex(a, a, c, 2, 2, 2, 1, 0, NONE, 2, queue), "trans_b must");
  REFUSED(navatala_gpu_gemm_strided(a, a, c, 2, 2, 2, 1, 0, &packed, NULL, &packed, 1, queue),
          "layout_b is NULL");
  REFUSED(into(a, c, (Layout){12, NONE, 0, 0, 4}), "layout_c.dtype must be from 0 to 11, got 12");
  REFUSED(into(a, c, (Layout){I32, NONE, 0, 0, 4}), "c must be");
  REFUSED(into(a, c, (Layout){F32, NONE, 0, 1, 4}),
          "layout_c.leading_dimension must be at least 2");
  REFUSED(into(a, c, (Layout){F32, NONE, 0, 0, 0}), "c is an output, but its strides");
  REFUSED(into(a, c, (Layout){F32, NONE, 0, 0, 3}), "c is an output, but its strides");
  REFUSED(into(a, c, (Layout){F32, NONE, ROOM - 7, 0, 4}), "c has 512 bytes");
  FAILS(into(a, c, (Layout){F32, NONE, SIZE_MAX, 0, 4}), NAVATALA_OVERFLOW_ERROR, "too large");
  FAILS(into(a, c, (Layout){F32, NONE, SIZE_MAX / 4, SIZE_MAX / 4, SIZE_MAX / 4}),
        NAVATALA_OVERFLOW_ERROR, "strides of c");
  FAILS(navatala_gpu_gemm_f16_f32_strided_batched(a, a, c, 1, 1, 1, 1, 0, NONE, NONE,
                                                  SIZE_MAX / 16 + 1, 0, 1, 17, queue),
        NAVATALA_OVERFLOW_ERROR, "strides of a");
  if (backend != NAVATALA_BACKEND_CPU_FFI)
    REFUSED(navatala_gpu_gemv_f32(a, a, c, 2, 2, 1, 0, NONE, cpu_queue), "runs on cpu");
  CHECK(agrees(&out));
  OK(into(a, c, (Layout){F32, NONE, ROOM - 8, 0, 4}));
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  test_precision(F32);
  test_gemm_strided(F32, F32);
  test_gemm_strided(F16, F32);
  test_gemm_strided(F16, F16);
  test_gemm_strided(BF16, F32);
  test_gemm_strided(BF16, BF16);
  if (device->supports_fp64) {
    test_precision(F64);
    test_gemm_strided(F64, F64);
  }
  test_gemm_within_one_buffer();
  test_gemm_f16();
  test_refusals(backend);
}

int main(void) { return run_on_each_backend(test_backend); }
