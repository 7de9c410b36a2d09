// Just enough of 64-bit ELF for cubins and AMD code objects.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/error.hpp"

namespace navatala::rt::cuda_hip {

// The first section of instructions. A driver is not told a binary's size and would read past the
// end of a cut one, so this also checks that every table and section lies within it.
inline std::string_view elf_code(std::string_view file) {
  const auto part = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset > file.size() || size > file.size() - offset) {
      fail(Fault::invalid_argument, "the binary is cut short: it has only ", file.size(), " bytes");
    }
    return file.substr(offset, size);
  };
  const auto field = [&](std::uint64_t offset, std::size_t size) {
    std::uint64_t value = 0;
    part(offset, size).copy(reinterpret_cast<char*>(&value), size);
    return value;
  };
  constexpr std::uint64_t executable_flag = 4;
  constexpr std::uint64_t holds_no_bytes = 8;
  constexpr std::uint64_t vendor_types = 0x70000000;
  if (!file.starts_with("\177ELF")) fail(Fault::invalid_argument, "the binary is not an ELF file");
  part(field(0x20, 8), field(0x36, 2) * field(0x38, 2));
  std::string_view code;
  for (std::uint64_t section = 0; section < field(0x3C, 2); ++section) {
    const std::uint64_t header = field(0x28, 8) + (section * field(0x3A, 2));
    part(header, field(0x3A, 2));
    const std::uint64_t type = field(header + 4, 4);
    if (type == holds_no_bytes || type >= vendor_types) continue;
    const std::string_view bytes = part(field(header + 0x18, 8), field(header + 0x20, 8));
    if (code.empty() && (field(header + 8, 8) & executable_flag) != 0) code = bytes;
  }
  return code;
}

}  // namespace navatala::rt::cuda_hip
