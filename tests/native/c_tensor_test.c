/* Contraction, permutation and reduction through the C ABI. */
#include "c_fixture.h"

#define MODES(...) ((const int32_t[]){__VA_ARGS__})
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

typedef NavatalaTensorLayout Layout;

static void test_contract(NavatalaDataType dtype) {
  const Buffer* a = UPLOAD_AS(dtype, 1, 2, 3, 4);
  const Buffer* b = UPLOAD_AS(dtype, 5, 6, 7, 8);
  const Buffer* c = UPLOAD_AS(dtype, 10, 20);
  Buffer* d = UPLOAD_AS(dtype, NAN, NAN, 9);
  const Layout bmk = {dtype, 3, MODES('b', 'm', 'k'), LIST(2, 1, 2), NULL, 0};
  const Layout bkn = {dtype, 3, MODES('b', 'k', 'n'), LIST(2, 2, 1), NULL, 0};
  const Layout bmn = {dtype, 3, MODES('b', 'm', 'n'), LIST(2, 1, 1), NULL, 0};
  OK(navatala_gpu_tensor_contract(a, &bmk, b, &bkn, NULL, d, &bmn, 1, 0, queue));
  HOLDS_AS(d, dtype, 17, 53, 9);
  OK(navatala_gpu_tensor_contract(a, &bmk, b, &bkn, d, d, &bmn, 2, -1, NULL));
  HOLDS_AS(d, dtype, 17, 53, 9);
  const Layout by_columns = {dtype, 3, bmk.modes, bmk.extents, LIST(1, 2, 2), 0};
  OK(navatala_gpu_tensor_contract(a, &by_columns, b, &bkn, c, d, &bmn, 1, 0.5, queue));
  HOLDS_AS(d, dtype, 28, 56, 9);
  HOLDS_AS(c, dtype, 10, 20);
}

static void test_permute(NavatalaDataType dtype) {
  const Buffer* a = UPLOAD_AS(F32, 1, 2, 3, 4, 5, 6);
  Buffer* out = UPLOAD_AS(dtype, 9, 9, 9, 9, 9, 9, 9);
  const Layout backwards = {F32, 2, MODES(0, 1), LIST(2, 3), LIST(3, -1), 2};
  const Layout turned = {dtype, 2, MODES(1, 0), LIST(3, 2), NULL, 1};
  OK(navatala_gpu_tensor_permute(a, &backwards, out, &turned, -2, queue));
  HOLDS_AS(out, dtype, 9, -6, -12, -4, -10, -2, -8);
}

static void test_reduce(NavatalaDataType dtype) {
  const Buffer* a = UPLOAD_AS(dtype, 1, 2, 3, 4, 5, 6);
  Buffer* out = UPLOAD_AS(dtype, NAN, NAN, 9);
  const Layout ij = {dtype, 2, MODES('i', 'j'), LIST(2, 3), NULL, 0};
  const Layout i = {dtype, 1, MODES('i'), LIST(2), NULL, 0};
  const double expected[][2] = {{6, 15}, {1, 4}, {3, 6}, {6, 120}};
  for (int reduction = 0; reduction <= NAVATALA_REDUCTION_PRODUCT; ++reduction) {
    OK(navatala_gpu_tensor_reduce(a, &ij, out, &i, reduction, 1, 0, queue));
    HOLDS_AS(out, dtype, expected[reduction][0], expected[reduction][1], 9);
  }
  const Layout diagonal = {dtype, 2, MODES('i', 'i'), LIST(2, 2), NULL, 0};
  const Layout scalar = {dtype, 0, NULL, NULL, NULL, 2};
  OK(navatala_gpu_tensor_reduce(a, &diagonal, out, &scalar, NAVATALA_REDUCTION_SUM, 2, 3, queue));
  HOLDS_AS(out, dtype, 6, 120, 37);
}

static void test_refusals(void) {
  Buffer* a = UPLOAD_AS(F32, 1, 2, 3, 4);
  Buffer* out = UPLOAD_AS(F32, 9, 9, 9, 9);
  const Layout ij = {F32, 2, MODES('i', 'j'), LIST(2, 2), NULL, 0};
  const struct {
    Layout layout;
    const char* words;
  } outputs[] = {
      {{F32, 2, ij.modes, LIST(2, 1), NULL, 0}, "mode 'j' has extent 2 in the input, but 1 in out"},
      {{F32, 2, MODES('i', 7), ij.extents, NULL, 0}, "mode 7 of the output is in no input"},
      {{F32, 2, MODES('i', 'i'), ij.extents, NULL, 0}, "mode 'i' is repeated in the output"},
      {{F32, 1, ij.modes, ij.extents, NULL, 0}, "mode 'j' of a is not in the output"},
      {{F32, 2, ij.modes, ij.extents, NULL, 1}, "out has 16 bytes"},
      {{F32, 2, ij.modes, ij.extents, LIST(-2, 1), 1}, "reach before its buffer"},
      {{F32, 2, ij.modes, ij.extents, LIST(1, 1), 0}, "elements overlap"},
      {{F32, 2, ij.modes, LIST(2, -2), NULL, 0}, "negative"},
      {{F32, 2, NULL, ij.extents, NULL, 0}, "layout_out.modes is NULL"},
      {{F32, 13, ij.modes, ij.extents, NULL, 0}, "layout_out.rank must be at most 12"},
      {{I32, 2, ij.modes, ij.extents, NULL, 0}, "out must be float16"},
  };
  for (size_t i = 0; i < COUNT_OF(outputs); ++i) {
    REFUSED(navatala_gpu_tensor_permute(a, &ij, out, &outputs[i].layout, 1, queue),
            outputs[i].words);
  }
  const Layout huge = {F32, 2, ij.modes, ij.extents, LIST(INT64_MAX, INT64_MAX), 0};
  CHECK(navatala_gpu_tensor_permute(a, &huge, out, &ij, 1, queue) != NAVATALA_SUCCESS);
  REFUSED(navatala_gpu_tensor_permute(a, NULL, out, &ij, 1, queue), "layout_a is NULL");
  REFUSED(navatala_gpu_tensor_permute(a, &ij, a, &ij, 1, queue), "overlaps");
  REFUSED(navatala_gpu_tensor_reduce(a, &ij, out, &ij, 4, 1, 0, queue), "reduction");
  REFUSED(navatala_gpu_tensor_contract(a, &ij, a, &ij, NULL, out, &ij, 1, 1, queue), "no c");
  HOLDS_AS(out, F32, 9, 9, 9, 9);
}

static void test_backend(NavatalaBackend backend, const NavatalaBackendCapabilities* device) {
  static const NavatalaDataType dtypes[] = {F32, F64, F16, BF16};
  (void)backend;
  for (size_t i = 0; i < COUNT_OF(dtypes); ++i) {
    if (dtypes[i] == F64 && !device->supports_fp64) continue;
    test_contract(dtypes[i]);
    test_permute(dtypes[i]);
    test_reduce(dtypes[i]);
  }
  test_refusals();
}

int main(void) { return run_on_each_backend(test_backend); }
