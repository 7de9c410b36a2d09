#include "core/program_cache.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <fstream>
#include <iomanip>
#include <random>
#include <string_view>

#include "core/error.hpp"
#include "core/process.hpp"

namespace navatala::rt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_line = "navatala program 1\n";
constexpr std::size_t digest_length = 16;
// Far more than any program needs.
constexpr std::uintmax_t most_entry_bytes = std::uintmax_t{1} << 27;

std::atomic<std::int64_t> stored{0};

// FNV-1a. It names an entry and detects damage; the key itself is compared in full.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return concat(std::hex, std::setfill('0'), std::setw(digest_length), hash);
}

// An entry is this header, the digest of the binary, and the binary.
std::string header(const std::string& key) { return concat(format_line, key.size(), '\n', key); }

}  // namespace

fs::path program_cache_directory() {
  if (const auto chosen = environment("NAVATALA_GPU_CACHE_DIR")) return *chosen;
  if (const auto cache = environment("XDG_CACHE_HOME")) return fs::path(*cache) / "navatala_gpu";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "navatala_gpu";
  return {};
}

std::optional<std::string> load_cached_program(const std::string& key) {
  const fs::path directory = program_cache_directory();
  if (directory.empty()) return std::nullopt;
  const fs::path path = directory / (digest(key) + ".bin");
  // Only a regular file has a size. Opening a pipe would wait for good.
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error || size > most_entry_bytes) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(entry.data(), std::ssize(entry))) return std::nullopt;
  const std::string expected = header(key);
  if (!entry.starts_with(expected) || entry.size() <= expected.size() + digest_length) {
    return std::nullopt;
  }
  std::string binary = entry.substr(expected.size() + digest_length);
  if (entry.compare(expected.size(), digest_length, digest(binary)) != 0) return std::nullopt;
  return binary;
}

void store_cached_program(const std::string& key, const std::string& binary) {
  ++stored;
  const fs::path directory = program_cache_directory();
  if (directory.empty() || binary.empty()) return;
  std::error_code error;
  fs::create_directories(directory, error);
  const std::string name = digest(key);
  const fs::path draft = directory / concat(name, '.', getpid(), '.', std::random_device{}());
  std::ofstream file(draft, std::ios::binary);
  file << header(key) << digest(binary) << binary;
  file.close();
  if (file) fs::rename(draft, directory / (name + ".bin"), error);
  if (!file || error) fs::remove(draft, error);
}

std::int64_t programs_stored() { return stored; }

}  // namespace navatala::rt
