#pragma once
#include <cstdint>
#include <cstdlib>
inline std::int64_t tune(const char* name, std::int64_t usual) {
  const char* v = std::getenv(name);
  return v && *v ? std::atoll(v) : usual;
}
