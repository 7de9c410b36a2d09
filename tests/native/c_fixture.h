/* Runs C tests on every backend. NAVATALA_TEST_BACKENDS names those that must be there. */
#ifndef NAVATALA_TEST_C_FIXTURE_H
#define NAVATALA_TEST_C_FIXTURE_H

#include <math.h>
#include <navatala/navatala_ffi.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define OK(call) CHECK(succeeded(call))
#define FAILS(call, code, words) CHECK(failed_with(call, code, words))
#define REFUSED(call, words) FAILS(call, NAVATALA_INVALID_PARAM, words)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define F32 NAVATALA_DTYPE_FLOAT32
#define F64 NAVATALA_DTYPE_FLOAT64
#define F16 NAVATALA_DTYPE_FLOAT16
#define BF16 NAVATALA_DTYPE_BFLOAT16
#define I32 NAVATALA_DTYPE_INT32
#define U32 NAVATALA_DTYPE_UINT32
#define I64 NAVATALA_DTYPE_INT64
#define U64 NAVATALA_DTYPE_UINT64

enum { MOST_BUFFERS = 1024, MOST_ELEMENTS = 256 };

typedef NavatalaGpuBuffer Buffer;

static NavatalaGpuContext* context;
static NavatalaGpuQueue* queue;
/* For the other backends, another device's queue. */
static NavatalaGpuQueue* cpu_queue;
static Buffer* made[MOST_BUFFERS];
static int made_count;

static inline int succeeded(NavatalaErrorCode code) {
  if (code != NAVATALA_SUCCESS) printf("error %d: %s\n", code, navatala_get_last_error());
  return code == NAVATALA_SUCCESS;
}

static inline int failed_with(NavatalaErrorCode code, NavatalaErrorCode expected,
                              const char* words) {
  if (code == expected && strstr(navatala_get_last_error(), words)) return 1;
  (void)succeeded(code);
  return 0;
}

/* The buffer lasts until the tests of this backend end. */
static inline Buffer* upload(const void* values, size_t bytes) {
  if (made_count == MOST_BUFFERS) abort();
  Buffer** buffer = &made[made_count++];
  OK(navatala_gpu_create_buffer(context, bytes, buffer));
  OK(navatala_gpu_copy_h2d(*buffer, values, bytes, NULL));
  return *buffer;
}

static inline int holds(const Buffer* buffer, const void* expected, size_t bytes) {
  uint64_t found[MOST_ELEMENTS];
  return succeeded(navatala_gpu_copy_d2h(buffer, found, bytes, NULL)) &&
         memcmp(found, expected, bytes) == 0;
}

#define UPLOAD(type, ...) upload((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define HOLDS(buffer, type, ...) \
  CHECK(holds(buffer, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))

/* The same for a type that is known only at run time, with the values given as doubles. */

typedef union Elements {
  float f32[MOST_ELEMENTS];
  double f64[MOST_ELEMENTS];
  uint16_t u16[MOST_ELEMENTS];
  uint32_t u32[MOST_ELEMENTS];
  uint64_t u64[MOST_ELEMENTS];
} Elements;

static inline size_t size_of(NavatalaDataType dtype) {
  if (dtype == F16 || dtype == BF16) return 2;
  return dtype == F32 || dtype == I32 || dtype == U32 ? 4 : 8;
}

static inline Buffer* upload_as(NavatalaDataType dtype, const double* values, size_t count) {
  Elements host;
  for (size_t i = 0; i < count; ++i) {
    if (dtype == F32) host.f32[i] = (float)values[i];
    if (dtype == F64) host.f64[i] = values[i];
    if (dtype == F16) host.u16[i] = navatala_float_to_half((float)values[i]);
    if (dtype == BF16) host.u16[i] = navatala_float_to_bfloat16((float)values[i]);
    if (dtype == I32 || dtype == U32) host.u32[i] = (uint32_t)(int64_t)values[i];
    if (dtype == I64 || dtype == U64) host.u64[i] = (uint64_t)(int64_t)values[i];
  }
  return upload(&host, count * size_of(dtype));
}

static inline double element(const Elements* host, NavatalaDataType dtype, size_t i) {
  if (dtype == F32) return host->f32[i];
  if (dtype == F64) return host->f64[i];
  if (dtype == F16) return navatala_half_to_float(host->u16[i]);
  if (dtype == BF16) return navatala_bfloat16_to_float(host->u16[i]);
  return size_of(dtype) == 4 ? (double)(int32_t)host->u32[i] : (double)(int64_t)host->u64[i];
}

/* Exactly: the tests keep to numbers that every type can hold. */
static inline int holds_as(const Buffer* buffer, NavatalaDataType dtype, const double* expected,
                           size_t count) {
  Elements host;
  if (!succeeded(navatala_gpu_copy_d2h(buffer, &host, count * size_of(dtype), NULL))) return 0;
  for (size_t i = 0; i < count; ++i) {
    const double found = element(&host, dtype, i);
    if (found != expected[i] && !(isnan(found) && isnan(expected[i]))) {
      printf("dtype %d: element %zu is %g, not %g\n", dtype, i, found, expected[i]);
      return 0;
    }
  }
  return 1;
}

#define DOUBLES(...) (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)
#define UPLOAD_AS(dtype, ...) upload_as(dtype, DOUBLES(__VA_ARGS__))
#define HOLDS_AS(buffer, dtype, ...) CHECK(holds_as(buffer, dtype, DOUBLES(__VA_ARGS__)))

/* Integers from -3 to 3, in no order. */
static inline void fill_small(double* values, size_t count) {
  static uint32_t state = 1;
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = (double)((state >> 16) % 7) - 3;
  }
}

/* Returns the status for main. Contexts are destroyed first, which their handles must survive. */
static inline int run_on_each_backend(void (*test)(NavatalaBackend,
                                                   const NavatalaBackendCapabilities*)) {
  static const char* const names[] = {"cuda", "hip", "metal", "opencl", "vulkan", "cpu"};
  const char* expected = getenv("NAVATALA_TEST_BACKENDS");
  OK(navatala_gpu_create_context(NAVATALA_BACKEND_CPU_FFI, 0, &context));
  OK(navatala_gpu_create_queue(context, -1, &cpu_queue));
  navatala_gpu_destroy_context(context);
  for (int number = 0; number <= NAVATALA_BACKEND_CPU_FFI; ++number) {
    const NavatalaBackend backend = (NavatalaBackend)number;
    NavatalaBackendCapabilities device = {0};
    if (expected ? !strstr(expected, names[number]) : !navatala_is_backend_available(backend)) {
      continue;
    }
    OK(navatala_get_backend_capabilities(backend, 0, &device));
    printf("%s\n", device.device_name);
    OK(navatala_gpu_create_context(backend, 0, &context));
    OK(navatala_gpu_create_queue(context, 0, &queue));
    test(backend, &device);
    navatala_gpu_destroy_context(context);
    while (made_count > 0) navatala_gpu_destroy_buffer(made[--made_count]);
    navatala_gpu_destroy_queue(queue);
  }
  navatala_gpu_destroy_queue(cpu_queue);
  return failed_checks != 0;
}

#endif
