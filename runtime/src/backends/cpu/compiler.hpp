// The host's C++ compiler, for kernels that are not part of the corpus.
#pragma once

#include <string>

#include "core/shared_library.hpp"

namespace navatala::rt {

// Compiles, or takes from the program cache. `options` are words with spaces between them.
SharedLibrary load_host_code(const std::string& source, const std::string& options);
std::string host_assembly(const std::string& source);

}  // namespace navatala::rt
