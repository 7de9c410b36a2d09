#include <array>
#include <cstdio>
#include <new>

#include "capi/handles.hpp"

namespace navatala::capi {
namespace {

// Fixed, so that reporting a lack of memory needs none.
thread_local std::array<char, 4096> last_error{};
thread_local std::uint64_t failures = 0;

NavatalaErrorCode code_of(rt::Fault fault) {
  using enum rt::Fault;
  switch (fault) {
    case invalid_handle:
      return NAVATALA_INVALID_HANDLE;
    case invalid_argument:
    case invalid_shape:
    case invalid_dtype:
    case non_contiguous:
      return NAVATALA_INVALID_PARAM;
    case read_only:
      return NAVATALA_PERMISSION_DENIED;
    case too_large:
      return NAVATALA_OVERFLOW_ERROR;
    case unsupported:
      return NAVATALA_NOT_IMPLEMENTED;
    case not_found:
      return NAVATALA_NOT_FOUND;
    case out_of_memory:
      return NAVATALA_OUT_OF_MEMORY;
    case gpu:
      return NAVATALA_GPU_ERROR;
    case runtime:
      return NAVATALA_RUNTIME_ERROR;
    case internal:
      break;
  }
  return NAVATALA_INTERNAL_ERROR;
}

NavatalaErrorCode record(NavatalaErrorCode code, const char* message) noexcept {
  (void)std::snprintf(last_error.data(), last_error.size(), "%s", message);
  ++failures;
  return code;
}

}  // namespace

NavatalaErrorCode record_current_error() noexcept {
  try {
    throw;
  } catch (const rt::Error& error) {
    return record(code_of(error.fault()), error.what());
  } catch (const Cancelled& error) {
    return record(NAVATALA_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return record(NAVATALA_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return record(NAVATALA_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(NAVATALA_INTERNAL_ERROR, "an unknown exception");
  }
}

std::uint64_t failure_count() noexcept { return failures; }

}  // namespace navatala::capi

const char* navatala_get_last_error() { return navatala::capi::last_error.data(); }
