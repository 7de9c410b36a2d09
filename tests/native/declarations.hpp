// Checks our declarations of a driver against its vendor's headers. Compiling is the test.
#pragma once

#include <type_traits>

// We hold handles as void*, and enums as int, so types need only be passed in the same way.
template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    if constexpr (std::is_void_v<OurTarget>) {
      return true;
    } else {
      using TheirTarget = std::remove_pointer_t<Theirs>;
      return passed_alike<std::remove_cv_t<OurTarget>, std::remove_cv_t<TheirTarget>>();
    }
  } else if constexpr (std::is_function_v<Ours>) {
    return std::is_same_v<Ours, Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) &&  // NOLINT(bugprone-sizeof-expression)
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <typename Ours, typename Theirs>
constexpr bool called_alike = false;

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool called_alike<OurResult(Ours...), TheirResult (*)(Theirs...)> =
    passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RETURNS(member, symbol, result, parameters) \
  static_assert(called_alike<result parameters, decltype(+symbol)>, #symbol);
#define RETURNS_STATUS(member, symbol, parameters) RETURNS(member, symbol, int, parameters)
// NOLINTEND(bugprone-macro-parentheses)
