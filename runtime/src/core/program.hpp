// Code for a device, before and after it is compiled.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/backend.hpp"
#include "core/manifest.hpp"

namespace navatala::rt {

class Device;

// Numbered as in the C ABI, which lacks the last.
enum class SourceKind : std::uint8_t {
  cuda_cpp,
  hip_cpp,
  opencl_c,
  opencl_binary,
  glsl,
  spirv,
  msl,
  ptx,
  cubin,
  hsaco,
  metallib,
  host_cpp,
};

struct SourceKindInfo {
  const char* name;
  const char* short_name;
  Backend backend;
};

inline constexpr std::array<SourceKindInfo, 12> source_kinds{{
    {"cuda_cpp", "cuda", Backend::cuda},
    {"hip_cpp", "hip", Backend::hip},
    {"opencl_c", "opencl", Backend::opencl},
    {"opencl_binary", "opencl_binary", Backend::opencl},
    {"glsl", "glsl", Backend::vulkan},
    {"spirv", "spv", Backend::vulkan},
    {"msl", "metal", Backend::metal},
    {"ptx", "ptx", Backend::cuda},
    {"cubin", "cubin", Backend::cuda},
    {"hsaco", "hsaco", Backend::hip},
    {"metallib", "metallib", Backend::metal},
    {"host_cpp", "host_cpp", Backend::cpu},
}};

// What the translator writes for a backend: the first kind that it takes.
constexpr SourceKind translated_kind(Backend backend) {
  std::size_t kind = 0;
  while (source_kinds.at(kind).backend != backend) ++kind;
  return static_cast<SourceKind>(kind);
}

// Of a kernel's source. Those for Hopper are in PTX on every backend.
constexpr SourceKind kind_of_kernel(Backend backend, std::string_view code) {
  return code.find("\n.target sm_") == std::string_view::npos ? translated_kind(backend)
                                                              : SourceKind::ptx;
}

struct Source {
  SourceKind kind;
  std::string code;
  std::string entry;
  // Null for raw source, which takes only buffers, in its backend's own way.
  const KernelInfo* kernel = nullptr;
};

using Dimensions = std::array<std::uint32_t, 3>;

// One compiled entry point. It is never unloaded, so queued work and graphs need not hold it.
class Program {
 public:
  Program(Device& owner, const Source& source)
      : device(owner),
        name(source.kernel != nullptr ? source.kernel->name : source.entry),
        is_raw(source.kernel == nullptr) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  Device& device;
  const std::string name;
  const bool is_raw;
  // What raw source says of itself, where the backend can tell.
  std::optional<std::size_t> buffer_count;
  std::optional<Dimensions> fixed_group_size;
};

}  // namespace navatala::rt
