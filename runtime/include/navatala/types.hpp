// Errors, results and element types of the C++ facade, which is a thin layer over the C ABI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "navatala/navatala_ffi.h"

namespace navatala {

enum class error_code : std::uint8_t {
  success = 0,
  invalid_handle = 1,
  invalid_param = 2,
  gpu_error = 3,
  out_of_memory = 4,
  not_implemented = 5,
  io_error = 6,
  runtime_error = 7,
  overflow_error = 8,
  timeout = 9,
  cancelled = 10,
  not_found = 11,
  already_exists = 12,
  permission_denied = 13,
  out_of_bounds = 14,
  internal_error = 99,
};

constexpr const char* error_code_name(error_code code) {
  switch (code) {
    case error_code::success:
      return "success";
    case error_code::invalid_handle:
      return "invalid_handle";
    case error_code::invalid_param:
      return "invalid_param";
    case error_code::gpu_error:
      return "gpu_error";
    case error_code::out_of_memory:
      return "out_of_memory";
    case error_code::not_implemented:
      return "not_implemented";
    case error_code::io_error:
      return "io_error";
    case error_code::runtime_error:
      return "runtime_error";
    case error_code::overflow_error:
      return "overflow_error";
    case error_code::timeout:
      return "timeout";
    case error_code::cancelled:
      return "cancelled";
    case error_code::not_found:
      return "not_found";
    case error_code::already_exists:
      return "already_exists";
    case error_code::permission_denied:
      return "permission_denied";
    case error_code::out_of_bounds:
      return "out_of_bounds";
    case error_code::internal_error:
      return "internal_error";
  }
  return "unknown";
}

class exception : public std::runtime_error {
 public:
  exception(error_code code, const std::string& message)
      : std::runtime_error(message), code_(code) {}
  [[nodiscard]] error_code code() const noexcept { return code_; }

 private:
  error_code code_;
};

// True on success.
class status {
 public:
  status() = default;
  status(error_code code, std::string message) : code_(code), message_(std::move(message)) {}
  // From the C call that has just returned.
  explicit status(NavatalaErrorCode code)
      : status(static_cast<error_code>(code),
               code == NAVATALA_SUCCESS ? "" : navatala_get_last_error()) {}

  explicit operator bool() const noexcept { return code_ == error_code::success; }
  [[nodiscard]] error_code error() const noexcept { return code_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  // Throws on failure.
  void value() const {
    if (!*this) throw exception(code_, message_);
  }

 private:
  error_code code_ = error_code::success;
  std::string message_;
};

// A value, or why there is none.
template <typename T>
class result {
 public:
  result(T value) : value_(std::move(value)) {}
  result(status failure) : status_(std::move(failure)) {}

  explicit operator bool() const noexcept { return value_.has_value(); }
  [[nodiscard]] error_code error() const noexcept { return status_.error(); }
  [[nodiscard]] const std::string& message() const noexcept { return status_.message(); }
  // Each throws on failure.
  [[nodiscard]] T& value() & { return held(*this); }
  [[nodiscard]] const T& value() const& { return held(*this); }
  [[nodiscard]] T value() && { return std::move(held(*this)); }

 private:
  template <typename Self>
  static auto& held(Self& self) {
    if (!self.value_) throw exception(self.error(), self.message());
    return *self.value_;
  }

  std::optional<T> value_;
  status status_;
};

enum class data_type : std::uint8_t {
  float32,
  float16,
  bf16,
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
  float64,
  int16,
  uint16,
};

constexpr std::size_t size_of(data_type type) {
  using enum data_type;
  if (type == int8 || type == uint8) return 1;
  if (type == float32 || type == int32 || type == uint32) return 4;
  return type == float64 || type == int64 || type == uint64 ? 8 : 2;
}

}  // namespace navatala
