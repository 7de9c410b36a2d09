// The kernel manifest, as the build embeds it.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace navatala::rt {

// One launch of a kernel, with its source for each backend that compiles at run time.
struct Stage {
  const char* entry = nullptr;
  const char* cuda = nullptr;
  const char* opencl = nullptr;
};

struct KernelInfo {
  const char* name = nullptr;
  bool is_map = false;
  bool needs_f64 = false;
  int group_size = 0;
  int items_per_group = 0;
  int resident_groups = 0;
  std::size_t shared_bytes = 0;
  int reductions = 0;
  // The second stage, if there is one, combines partial results and runs the epilogue.
  std::array<Stage, 2> stages{};
};

using HostEntry = void (*)(const void* const* args, int group, int groups);

struct HostKernel {
  const char* entry = nullptr;
  HostEntry run = nullptr;
};

const char* manifest_json();
std::span<const KernelInfo> manifest_kernels();

}  // namespace navatala::rt
