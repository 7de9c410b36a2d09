#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/error.hpp"

namespace navatala::rt {

// A library loaded at run time. It is never unloaded, since drivers leave threads behind.
class SharedLibrary {
 public:
  // Tries what is already loaded, the added directories, the system's path, then `elsewhere`.
  static std::optional<SharedLibrary> open(
      const std::string& name, const std::vector<std::filesystem::path>& elsewhere = {});
  // Why this thread's last attempt to open one failed.
  static std::string last_problem();
  static std::optional<SharedLibrary> find_loaded(const std::string& name);
  // For libraries that came in Python wheels.
  static void add_directory(const std::filesystem::path& directory);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] void* find(const char* symbol) const;
  [[nodiscard]] std::filesystem::path directory_of(const char* symbol) const;

  template <typename Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
    if (function == nullptr) fail(Fault::not_found, name_, " is too old: it lacks ", symbol);
  }

 private:
  SharedLibrary(void* handle, std::string name) : handle_(handle), name_(std::move(name)) {}

  void* handle_;
  std::string name_;
};

}  // namespace navatala::rt
