#include "backends/cuda_hip/hip.hpp"

#include <unistd.h>

#include "backends/cuda_hip/elf.hpp"
#include "backends/devices.hpp"

namespace navatala::rt {
namespace hip {
namespace {

namespace fs = std::filesystem;
using cuda_hip::Driver;

constexpr int newest_major = 9;
constexpr int oldest_major = 5;
constexpr int per_major = 10'000'000;

// ROCm 5 numbered its libraries from 0, and PyTorch's wheels drop the number.
std::vector<std::string> file_names(const char* stem, int lowest) {
  std::vector<std::string> names;
  for (int major = newest_major; major >= lowest; --major) {
    names.push_back(concat("lib", stem, ".so.", major));
  }
  names.push_back(concat("lib", stem, ".so"));
  return names;
}

std::optional<SharedLibrary> open_first(const std::vector<std::string>& names,
                                        const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    for (const std::string& name : names) {
      if (auto library = SharedLibrary::open(folder / name)) return library;
      // Going on would take another ROCm than the one that was meant.
      if (std::error_code ignored; !folder.empty() && fs::exists(folder / name, ignored)) {
        fail(Fault::not_found, "cannot load ", folder / name, ": ", SharedLibrary::last_problem());
      }
    }
  }
  return std::nullopt;
}

SharedLibrary open_runtime() {
  const auto names = file_names("amdhip64", oldest_major);
  // Memory can be shared only with a library that uses the same copy of the runtime.
  for (const std::string& name : names) {
    if (const auto loaded = SharedLibrary::find_loaded(name)) return *loaded;
  }
  std::vector<fs::path> folders{"", "/opt/rocm/lib"};
  if (const auto root = environment("ROCM_PATH")) folders.insert(folders.begin(), *root + "/lib");
  if (const auto library = open_first(names, folders)) return *library;
  fail(Fault::not_found, "libamdhip64.so was not found; install ROCm ", oldest_major,
       " or later, or set ROCM_PATH");
}

const SharedLibrary& runtime() {
  static const auto* library = new SharedLibrary(open_runtime());
  return *library;
}

struct {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NAVATALA_OWN_MEMBER(member, symbol, result, parameters) result(*member) parameters;
  NAVATALA_HIP_FUNCTIONS(NAVATALA_OWN_MEMBER)
#undef NAVATALA_OWN_MEMBER
} own;

// HIP's contexts are deprecated, so a device's number, plus one, stands for its context.
void adapt(Driver& driver) {
  driver.take_last_error = own.take_last_error;
  driver.context_retain = [](void** context, int device) {
    *context = reinterpret_cast<void*>(std::intptr_t{device} + 1);  // NOLINT(*-no-int-to-ptr)
    return 0;
  };
  driver.context_current = [](void** context) {
    int device = 0;
    const int status = own.get_device(&device);
    *context = reinterpret_cast<void*>(std::intptr_t{device} + 1);  // NOLINT(*-no-int-to-ptr)
    return status;
  };
  driver.context_set = [](void* context) {
    return own.set_device(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  };
  driver.copy = [](void* to, const void* from, std::size_t bytes, void* stream) {
    return own.copy(to, from, bytes, copy_by_address, stream);
  };
  driver.error_string = [](int status, const char** text) {
    *text = own.error_string(status);
    return 0;
  };
}

Driver load_driver() {
  const SharedLibrary& library = runtime();
  Driver driver{.backend = Backend::hip, .attributes = attributes};
#define NAVATALA_BIND(member, cuda, symbol, parameters) library.bind(driver.member, #symbol);
  NAVATALA_DRIVER_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
#define NAVATALA_BIND(member, symbol, ...) library.bind(own.member, #symbol);
  NAVATALA_HIP_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  adapt(driver);
  if (driver.init(0) != 0) {
    fail(Fault::not_found, "ROCm is installed but finds no AMD GPU",
         access("/dev/kfd", F_OK) == 0 ? "; is this user in the render group?" : "");
  }
  if (driver.version() < oldest_major * per_major) {
    fail(Fault::not_found, "ROCm is older than ", oldest_major, "; update it");
  }
  return driver;
}

const Driver& driver() {
  static const Driver loaded = load_driver();
  return loaded;
}

cuda_hip::Toolchain toolchain_for(int capability) {
  const int version = driver().version();
  const cuda_hip::Rtc rtc = compiler();
  // gfx90a shares its capability with older chips, so on those it is the source that refuses.
  // The kernel has not run on hardware, so it is not the default.
  const bool may_have_mfma = capability / 10 == 9;
  // hipRTC asks the device for its architecture. A cached binary for another one fails to load.
  return {.driver = concat("HIP ", version / per_major, '.', version % per_major / 100'000),
          .compiler = rtc.name(),
          .key = concat("HIP ", version, ' ', capability),
          .matrix_cores = {.take_float16 = may_have_mfma, .take_bfloat16 = may_have_mfma},
          .compile = [rtc](const Source& source) { return rtc.compile(source, ""); }};
}

}  // namespace

std::optional<SharedLibrary> open_beside_runtime(const char* stem) {
  return open_first(file_names(stem, 0), {runtime().directory_of("hipInit"), ""});
}

cuda_hip::Rtc compiler() {
  // In ROCm 5 the runtime holds hipRTC itself.
  if (runtime().find("hiprtcVersion") != nullptr) return {runtime(), Backend::hip};
  if (const auto library = open_beside_runtime("hiprtc")) return {*library, Backend::hip};
  fail(Fault::not_found, "libhiprtc.so was not found; install ROCm's hip-runtime-amd package");
}

std::string disassemble(const std::string& binary, const std::string& architecture) {
  const auto library = open_beside_runtime("amd_comgr");
  if (!library) fail(Fault::not_found, "libamd_comgr.so was not found; it comes with ROCm");
  struct {
    NAVATALA_COMGR_FUNCTIONS(NAVATALA_MEMBER)
  } comgr;
#define NAVATALA_BIND(member, symbol, parameters) library->bind(comgr.member, #symbol);
  NAVATALA_COMGR_FUNCTIONS(NAVATALA_BIND)
#undef NAVATALA_BIND
  struct Listing {
    std::string_view code;
    std::string text;
  } listing{cuda_hip::elf_code(binary), {}};
  const ReadCode read = [](std::uint64_t from, char* to, std::uint64_t size, void* state) {
    const std::string_view code = static_cast<Listing*>(state)->code;
    return std::uint64_t{code.copy(to, size, std::min<std::size_t>(from, code.size()))};
  };
  const TakeText take = [](const char* instruction, void* state) {
    static_cast<Listing*>(state)->text.append(instruction).push_back('\n');
  };
  const std::string target = "amdgcn-amd-amdhsa--" + architecture;
  std::uint64_t disassembler = 0;
  if (comgr.create(target.c_str(), read, take, [](std::uint64_t, void*) {}, &disassembler) != 0) {
    fail(Fault::gpu, "this ROCm cannot disassemble ", architecture);
  }
  std::uint64_t size = 0;
  for (std::uint64_t at = 0; at < listing.code.size(); at += size) {
    if (comgr.disassemble(disassembler, at, &listing, &size) != 0) break;
  }
  comgr.destroy(disassembler);
  return listing.text;
}

}  // namespace hip

std::vector<Device*> hip_devices() {
  return cuda_hip::find_devices(hip::driver(), hip::toolchain_for);
}

}  // namespace navatala::rt
