// From GLSL to SPIR-V, and what we need to know of SPIR-V. None of it needs a device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/program.hpp"

namespace navatala::rt::vulkan {

// The float widths, as a sum of 16, 32 and 64, for which a device can be asked for each guarantee.
struct FloatControls {
  unsigned keeps_infinities = 32 + 64;
  unsigned keeps_subnormals = 0;
};

std::string compiler_name();
bool compiles_khr_matrices();
// Names all that the result of compile_glsl() depends on but the source and the preamble.
std::string compiler_key(FloatControls controls);
// A translated kernel gets strict arithmetic, and raw source stays as its author wrote it.
std::string compile_glsl(const Source& source, FloatControls controls, const char* preamble = "");
std::string disassemble(const std::string& spirv);

// What raw SPIR-V asks of its caller and its device.
struct Interface {
  std::size_t buffers = 0;
  std::optional<Dimensions> group_size;
  // Without padding.
  double shared_bytes = 0;
};

// The module must be well formed.
std::vector<std::uint32_t> capabilities_of(const std::string& spirv);
// Validates it too, since a driver may crash on an invalid module.
Interface inspect(const std::string& spirv, const std::string& entry);
std::vector<std::uint32_t> words_of(const std::string& spirv);

}  // namespace navatala::rt::vulkan
