#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/backend.hpp"
#include "core/manifest.hpp"

namespace navatala::rt {

class Program;

// An entry of the manifest, or a user's kernel, ready to launch. Each device compiles it on first
// use.
struct Kernel {
  explicit Kernel(const KernelInfo& described);

  KernelInfo info;
  std::uint64_t id;
  // Each stage's program on the device that ran it last, which most launches find without a lock.
  mutable std::array<std::atomic<Program*>, 2> recent{};
};

const Kernel& find_kernel(std::string_view name);
// Nothing if the kernel is not written for the backend.
std::optional<std::string> source_of(const KernelInfo& kernel, const Stage& stage, Backend backend);

}  // namespace navatala::rt
