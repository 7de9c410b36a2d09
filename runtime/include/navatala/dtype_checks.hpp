// The C ABI sees only bytes, so the facade checks the types of its buffers.
#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>

#include "navatala/buffer.hpp"

namespace navatala::detail {

inline NavatalaDataType c_dtype(const buffer& operand) {
  return static_cast<NavatalaDataType>(operand.dtype());
}

struct typed {
  // Null for an output that was left out.
  const buffer* operand;
  data_type expected;
  const char* complaint;
};

// Calls `function` if each buffer has the type expected of it.
template <typename Function, typename... Arguments>
status call_if(std::initializer_list<typed> checks, Function function, Arguments... arguments) {
  for (const typed& check : checks) {
    if (check.operand != nullptr && check.operand->dtype() != check.expected) {
      return {error_code::invalid_param, check.complaint};
    }
  }
  return status(function(arguments...));
}

struct named {
  const buffer& operand;
  const char* name;
};

// Calls `single` or `twice`, as the buffers' common type asks.
template <typename Single, typename Double, typename... Arguments>
status by_precision(std::initializer_list<named> buffers, Single single, Double twice,
                    Arguments... arguments) {
  const named& first = *buffers.begin();
  const data_type type = first.operand.dtype();
  if (type != data_type::float32 && type != data_type::float64) {
    return {error_code::invalid_param, std::string(first.name) + " must be float32 or float64"};
  }
  for (const named& other : buffers) {
    if (other.operand.dtype() != type) {
      return {error_code::invalid_param,
              std::string(other.name) + " must have the type of " + first.name};
    }
  }
  const auto narrow = []<typename T>(T argument) {
    return static_cast<std::conditional_t<std::is_same_v<T, double>, float, T>>(argument);
  };
  return status(type == data_type::float32 ? single(narrow(arguments)...) : twice(arguments...));
}

inline bool has_32_bit_integers(const buffer& operand) {
  return operand.dtype() == data_type::int32 || operand.dtype() == data_type::uint32;
}

}  // namespace navatala::detail
