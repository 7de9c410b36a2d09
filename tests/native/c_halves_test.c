/* The conversions of 16-bit floats, at every value and on both sides of every tie. */
#include <math.h>
#include <navatala/navatala_ffi.h>
#include <string.h>

#include "check.h"

enum { SIGN = 0x8000 };

typedef struct Format {
  int fraction_bits;
  int bias;
  uint16_t (*narrow)(float);
  float (*widen)(uint16_t);
} Format;

/* By the definition. The bits of infinity give the power of two that rounding treats it as. */
static double value_of(const Format* format, int bits) {
  const int exponent = bits >> format->fraction_bits;
  const double fraction = ldexp(bits % (1 << format->fraction_bits), -format->fraction_bits);
  return exponent == 0 ? ldexp(fraction, 1 - format->bias)
                       : ldexp(1 + fraction, exponent - format->bias);
}

static int widens(const Format* format, int bits, double expected) {
  const float plus = format->widen((uint16_t)bits);
  const float minus = format->widen((uint16_t)(bits | SIGN));
  if (signbit(plus) || !signbit(minus)) return 0;
  return isnan(expected) ? isnan(plus) && isnan(minus) : plus == expected && minus == -expected;
}

static int narrows(const Format* format, float value, int expected) {
  return format->narrow(value) == expected && format->narrow(-value) == (expected | SIGN);
}

static void test_format(const Format* format) {
  const int infinity = (2 * format->bias + 1) << format->fraction_bits;
  const int quiet_bit = 1 << (format->fraction_bits - 1);
  const int failed_before = failed_checks;
  for (int bits = 0; bits < infinity && failed_checks == failed_before; ++bits) {
    const double value = value_of(format, bits);
    const float tie = (float)((value + value_of(format, bits + 1)) / 2);
    CHECK(widens(format, bits, value) && narrows(format, (float)value, bits));
    CHECK(narrows(format, nextafterf(tie, 0), bits));
    CHECK(narrows(format, tie, bits + bits % 2));
    CHECK(narrows(format, nextafterf(tie, INFINITY), bits + 1));
  }
  for (int bits = infinity + 1; bits < SIGN && failed_checks == failed_before; ++bits) {
    CHECK(widens(format, bits, NAN) &&
          narrows(format, format->widen((uint16_t)bits), bits | quiet_bit));
  }
  CHECK(widens(format, infinity, INFINITY) && narrows(format, INFINITY, infinity));
  CHECK(narrows(format, nextafterf(INFINITY, 0), infinity) && narrows(format, nextafterf(0, 1), 0));

  /* Cutting its fraction short would leave infinity. */
  const uint32_t faint_nan_bits = 0x7F800001;
  float faint_nan = 0;
  memcpy(&faint_nan, &faint_nan_bits, sizeof faint_nan);
  CHECK(narrows(format, faint_nan, infinity | quiet_bit));
}

int main(void) {
  test_format(&(Format){10, 15, navatala_float_to_half, navatala_half_to_float});
  test_format(&(Format){7, 127, navatala_float_to_bfloat16, navatala_bfloat16_to_float});
  return failed_checks != 0;
}
