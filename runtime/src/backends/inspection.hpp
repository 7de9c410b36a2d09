// Compiles a translated kernel with no device, for people who want to read the result.
#pragma once

#include <string>

#include "core/backend.hpp"

namespace navatala::rt {

// PTX, AMD's instructions, SPIR-V as text, or the host's assembly.
std::string assembly_of(Backend backend, const std::string& code, const std::string& entry);
std::string spirv_of(const std::string& glsl, const std::string& entry);

}  // namespace navatala::rt
