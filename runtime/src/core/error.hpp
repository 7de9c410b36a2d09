#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace navatala::rt {

// Finer than the C status codes, since Python has an exception class for each.
enum class Fault : std::uint8_t {
  invalid_handle,
  invalid_argument,
  invalid_shape,
  invalid_dtype,
  non_contiguous,
  read_only,
  too_large,
  unsupported,
  not_found,
  out_of_memory,
  gpu,
  runtime,
  internal,
};

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const noexcept { return fault_; }

 private:
  Fault fault_;
};

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, const Parts&... parts) {
  throw Error(fault, concat(parts...));
}

}  // namespace navatala::rt
