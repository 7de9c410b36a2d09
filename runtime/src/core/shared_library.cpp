#include "core/shared_library.hpp"

#include <dlfcn.h>

#include <mutex>

namespace navatala::rt {
namespace {

namespace fs = std::filesystem;

constexpr int flags = RTLD_NOW | RTLD_LOCAL;

std::mutex directories_mutex;

std::vector<fs::path>& added_directories() {
  static auto* directories = new std::vector<fs::path>;
  return *directories;
}

}  // namespace

void SharedLibrary::add_directory(const fs::path& directory) {
  const std::scoped_lock lock(directories_mutex);
  added_directories().push_back(directory);
}

std::optional<SharedLibrary> SharedLibrary::find_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), flags | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(SharedLibrary(handle, name)) : std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name,
                                                 const std::vector<fs::path>& elsewhere) {
  if (auto loaded = find_loaded(name)) return loaded;
  std::vector<fs::path> directories;
  {
    const std::scoped_lock lock(directories_mutex);
    directories = added_directories();
  }
  directories.emplace_back();
  directories.insert(directories.end(), elsewhere.begin(), elsewhere.end());
  for (const fs::path& directory : directories) {
    if (void* handle = dlopen((directory / name).c_str(), flags))
      return SharedLibrary(handle, name);
  }
  return std::nullopt;
}

std::string SharedLibrary::last_problem() {
  const char* text = dlerror();  // NOLINT(concurrency-mt-unsafe): it is kept for each thread
  return text != nullptr ? text : "no reason was given";
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

fs::path SharedLibrary::directory_of(const char* symbol) const {
  Dl_info info{};
  if (dladdr(find(symbol), &info) == 0 || info.dli_fname == nullptr) return {};
  return fs::path(info.dli_fname).parent_path();
}

}  // namespace navatala::rt
