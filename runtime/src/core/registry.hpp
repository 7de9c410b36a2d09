#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "core/manifest.hpp"

namespace navatala::rt {

// An entry of the manifest, ready to launch. Each device compiles it on first use.
struct Kernel {
  explicit Kernel(const KernelInfo& described);

  KernelInfo info;
  std::uint64_t id;
  // Found by the CPU backend on first use, without a lock.
  mutable std::array<std::atomic<HostEntry>, 2> host_entries{};
};

const Kernel& find_kernel(std::string_view name);

}  // namespace navatala::rt
