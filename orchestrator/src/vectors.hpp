// Arithmetic on points and directions, for the host.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "navatala/orchestrator.hpp"

namespace navatala::rt::cfd {

using namespace Navatala::Cfd;

inline Vector operator+(const Vector& a, const Vector& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vector operator-(const Vector& a, const Vector& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Vector operator*(double factor, const Vector& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
inline void operator+=(Vector& a, const Vector& b) { a = a + b; }

inline double inner(const Vector& a, const Vector& b) {
  return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]);
}
inline Vector cross(const Vector& a, const Vector& b) {
  return {(a[1] * b[2]) - (a[2] * b[1]), (a[2] * b[0]) - (a[0] * b[2]),
          (a[0] * b[1]) - (a[1] * b[0])};
}
inline double length(const Vector& a) { return std::sqrt(inner(a, a)); }
inline Vector unit(const Vector& a) { return (1 / length(a)) * a; }

inline bool is_finite(const Vector& a) {
  return std::ranges::all_of(a, [](double part) { return std::isfinite(part); });
}
inline std::string text_of(const Vector& a) {
  return concat('(', a[0], ", ", a[1], ", ", a[2], ')');
}

inline std::span<const double> flattened(std::span<const Vector> vectors) {
  return {reinterpret_cast<const double*>(vectors.data()), 3 * vectors.size()};
}

}  // namespace navatala::rt::cfd
