// Conversions of 16-bit floats, in integers, so that the caller's rounding mode does not matter.
#include <bit>
#include <cstdint>

#include "navatala/navatala_ffi.h"

namespace {

constexpr std::uint32_t sign_bit = 0x80000000;
constexpr std::uint32_t infinity = 0x7F800000;
constexpr int fraction_bits = 23;
constexpr std::uint32_t leading_one = 1U << fraction_bits;

constexpr std::uint32_t half_infinity = 0x7C00;
constexpr std::uint32_t half_quiet_bit = 0x0200;
constexpr std::uint32_t half_leading_one = 0x0400;
constexpr std::uint32_t bits_dropped = 13;
constexpr std::uint32_t bias_difference = (127U - 15U) << fraction_bits;

constexpr std::uint32_t bfloat16_quiet_bit = 0x0040;

// bits / 2^shift, to the nearest, with ties to even. A carry runs on into the exponent.
std::uint32_t rounded_shift(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

std::uint32_t half_magnitude(std::uint32_t bits) {
  const auto is_below = [&](float limit) { return bits < std::bit_cast<std::uint32_t>(limit); };
  const std::uint32_t fraction = bits % leading_one;
  if (is_below(0x1p-25F)) return 0;
  if (is_below(0x1p-14F)) {
    const std::uint32_t deficit = (bias_difference >> fraction_bits) + 1 - (bits >> fraction_bits);
    return rounded_shift(leading_one | fraction, bits_dropped + deficit);
  }
  if (is_below(0x1p16F)) return rounded_shift(bits - bias_difference, bits_dropped);
  return half_infinity | (bits > infinity ? half_quiet_bit | (fraction >> bits_dropped) : 0);
}

std::uint32_t float_magnitude(std::uint32_t half) {
  if (half >= half_infinity) return infinity | (half << bits_dropped);
  if (half >= half_leading_one) return (half << bits_dropped) + bias_difference;
  // The product is exact.
  return std::bit_cast<std::uint32_t>(static_cast<float>(half) * 0x1p-24F);
}

}  // namespace

uint16_t navatala_float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<uint16_t>(((bits & sign_bit) >> 16) | half_magnitude(bits & ~sign_bit));
}

float navatala_half_to_float(uint16_t bits) {
  const std::uint32_t sign = (std::uint32_t{bits} << 16) & sign_bit;
  return std::bit_cast<float>(sign | float_magnitude(bits & 0x7FFFU));
}

uint16_t navatala_float_to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & ~sign_bit) > infinity;
  return static_cast<uint16_t>(is_nan ? (bits >> 16) | bfloat16_quiet_bit
                                      : rounded_shift(bits, 16));
}

float navatala_bfloat16_to_float(uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}
