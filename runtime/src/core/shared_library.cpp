#include "core/shared_library.hpp"

#include <dlfcn.h>

#include <mutex>

namespace navatala::rt {
namespace {

namespace fs = std::filesystem;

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

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name,
                                                 const std::vector<fs::path>& elsewhere) {
  constexpr int flags = RTLD_NOW | RTLD_LOCAL;
  if (void* loaded = dlopen(name.c_str(), flags | RTLD_NOLOAD)) return SharedLibrary(loaded, name);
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

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

fs::path SharedLibrary::directory_of(const char* symbol) const {
  Dl_info info{};
  if (dladdr(find(symbol), &info) == 0 || info.dli_fname == nullptr) return {};
  return fs::path(info.dli_fname).parent_path();
}

}  // namespace navatala::rt
