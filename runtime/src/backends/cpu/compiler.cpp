#include "backends/cpu/compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>

#include "core/process.hpp"
#include "core/program_cache.hpp"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace navatala::rt {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  return concat(file.rdbuf());
}

// A folder of our own, which is removed with all that it holds.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent) {
    std::error_code ignored;
    fs::create_directories(parent, ignored);
    std::string pattern = parent / "navatala-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      fail(Fault::runtime, "cannot make a folder in ", parent, ": ", std::strerror(errno));
    }
    path_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path file(const char* name) const { return path_ / name; }
  [[nodiscard]] fs::path write(const char* name, const std::string& bytes) const {
    std::ofstream stream(file(name), std::ios::binary);
    stream << bytes << std::flush;
    if (!stream) fail(Fault::runtime, "cannot write ", file(name));
    return file(name);
  }

 private:
  fs::path path_;
};

fs::path temporary_directory() { return environment("TMPDIR").value_or("/tmp"); }

std::optional<fs::path> find_program(const std::string& name) {
  std::istringstream folders(environment("PATH").value_or(""));
  const auto runs = [](const fs::path& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(name) : std::nullopt;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (runs(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return std::nullopt;
}

// Its command, which starts with a path. Empty if there is none.
Words find_compiler() {
  const auto chosen = environment("CXX");
  for (const std::string& candidate : chosen ? Words{*chosen} : Words{"c++", "g++", "clang++"}) {
    Words command = split(candidate);
    if (const auto path = command.empty() ? std::nullopt : find_program(command[0])) {
      command[0] = *path;
      return command;
    }
  }
  return {};
}

// Tells one compiler from another without running it.
std::string identity(const Words& command) {
  std::error_code ignored;
  const auto changed = fs::last_write_time(command[0], ignored).time_since_epoch();
  std::string text = concat(fs::file_size(command[0], ignored), ' ',
                            std::chrono::duration_cast<std::chrono::seconds>(changed).count());
  for (const std::string& word : command) text += ' ' + word;
  return text;
}

void run(Words command, const fs::path& log) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(Fault::runtime, "cannot run ", command[0], ": ", std::strerror(error));
  int status = 0;
  while (waitpid(child, &status, 0) == -1 && errno == EINTR) {
  }
  if (status != 0) fail(Fault::gpu, command[0], " cannot compile the kernel:\n", read_file(log));
}

std::string compile(Words command, const std::string& source, const std::string& options) {
  if (command.empty()) {
    const auto chosen = environment("CXX");
    fail(Fault::not_found, "the cpu backend needs a C++ compiler for this kernel, and ",
         chosen ? "CXX names '" + *chosen + "', which was not found" : "there is none on PATH",
         "; install g++ or clang++, or set CXX");
  }
  const Scratch scratch(temporary_directory());
  for (const std::string& word : split(options)) command.push_back(word);
  command.insert(command.end(), {scratch.write("kernel.cpp", source), "-o", scratch.file("out")});
  run(command, scratch.file("log"));
  std::string output = read_file(scratch.file("out"));
  if (output.empty()) fail(Fault::gpu, command[0], " wrote nothing; is it a C++ compiler?");
  return output;
}

// Either folder may be read-only, or forbid running code.
std::optional<SharedLibrary> load(const std::string& binary) {
  for (const fs::path& parent : {temporary_directory(), program_cache_directory()}) {
    try {
      if (parent.empty()) continue;
      const Scratch scratch(fs::absolute(parent));
      if (auto library = SharedLibrary::open(scratch.write("kernel.so", binary))) return library;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the other may do
    }
  }
  return std::nullopt;
}

}  // namespace

SharedLibrary load_host_code(const std::string& source, const std::string& options) {
  const std::string all_options = NAVATALA_HOST_OPTIONS " -std=c++20 -shared -fPIC " + options;
  const Words compiler = find_compiler();
  // A host with no compiler, such as a cluster's node, takes whichever build came last.
  const std::string any_key = concat(all_options, '\n', source);
  const std::string key = compiler.empty() ? any_key : concat(identity(compiler), '\n', any_key);
  if (const auto cached = load_cached_program(key)) {
    if (const auto library = load(*cached)) return *library;
  }
  const std::string binary = compile(compiler, source, all_options);
  const auto library = load(binary);
  if (!library) {
    fail(Fault::runtime, "cannot load the kernel that ", compiler[0], " built; set TMPDIR to a ",
         "folder that may hold programs");
  }
  store_cached_program(key, binary);
  store_cached_program(any_key, binary);
  return *library;
}

std::string host_assembly(const std::string& source) {
  return compile(find_compiler(), source, NAVATALA_HOST_OPTIONS " -std=c++20 -S");
}

}  // namespace navatala::rt
