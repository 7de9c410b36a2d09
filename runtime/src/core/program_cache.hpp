// Compiled programs on disk. The cache only saves time, so no failure of it is an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace navatala::rt {

// Empty if there is no place for it.
std::filesystem::path program_cache_directory();

// `key` holds all that the binary depends on: source, options, compiler and device.
std::optional<std::string> load_cached_program(const std::string& key);
void store_cached_program(const std::string& key, const std::string& binary);
// How many entries this process has tried to store. While it is 0, nothing has been compiled.
std::int64_t programs_stored();

}  // namespace navatala::rt
