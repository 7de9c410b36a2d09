#include "core/registry.hpp"

#include <deque>

#include "core/error.hpp"

namespace navatala::rt {
namespace {

std::atomic<std::uint64_t> next_kernel_id{0};

const std::deque<Kernel>& registered_kernels() {
  static const auto* kernels =
      new std::deque<Kernel>(manifest_kernels().begin(), manifest_kernels().end());
  return *kernels;
}

}  // namespace

Kernel::Kernel(const KernelInfo& described) : info(described), id(next_kernel_id++) {}

const Kernel& find_kernel(std::string_view name) {
  for (const Kernel& kernel : registered_kernels()) {
    if (name == kernel.info.name) return kernel;
  }
  fail(Fault::not_found, "the manifest has no kernel ", name);
}

}  // namespace navatala::rt
