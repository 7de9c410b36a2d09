// The forms in which backends take a kernel's arguments.
#pragma once

#include <array>
#include <cstring>

#include "core/buffer.hpp"

namespace navatala::rt {

// From the start of the handle's memory.
inline std::size_t byte_offset(const Argument& array) {
  return array.buffer->start() + (array.value * array.size);
}

// A pointer to each value, as the CPU, CUDA and HIP take them.
class ArgumentPointers {
 public:
  // NOLINTNEXTLINE(*-member-init): only as many entries as there are arguments are read.
  explicit ArgumentPointers(std::span<const Argument> arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      values_[i] = argument.buffer == nullptr
                       ? argument.value
                       : argument.buffer->address() + (argument.value * argument.size);
      pointers_[i] = &values_[i];
    }
  }
  std::span<void*> all() { return pointers_; }

 private:
  std::array<std::uint64_t, max_arguments> values_;
  std::array<void*, max_arguments> pointers_;
};

// The members of a struct, each at a multiple of its size, as Vulkan and Metal take them.
class ArgumentStruct {
 public:
  void add(std::uint64_t value, std::size_t bytes) {
    const std::size_t offset = (end_ + bytes - 1) / bytes * bytes;
    std::memcpy(byte_at(words_.data(), offset), &value, bytes);
    end_ = offset + bytes;
  }
  [[nodiscard]] const void* data() const { return words_.data(); }
  // With the padding that a struct may have at its end.
  [[nodiscard]] std::uint32_t size() const {
    return static_cast<std::uint32_t>((end_ + 7) / 8 * 8);
  }

 private:
  std::array<std::uint64_t, max_arguments + 2> words_{};
  std::size_t end_ = 0;
};

}  // namespace navatala::rt
