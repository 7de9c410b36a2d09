// The kernel manifest, as the build embeds it.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace navatala::rt {

// One launch of a kernel.
struct Stage {
  const char* entry = nullptr;
  // By the number of the backend. Null for one that the kernel is not written for.
  std::array<const char*, 6> sources{};
};

struct KernelInfo {
  const char* name = nullptr;
  // Part of the corpus, so already compiled for the CPU.
  bool is_built_in = false;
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
