#include "core/registry.hpp"

#include <deque>

#include "core/error.hpp"
#include "core/source_lines.hpp"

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

std::optional<std::string> source_of(const KernelInfo& kernel, const Stage& stage,
                                     Backend backend) {
  const char* stored = stage.sources.at(static_cast<std::size_t>(backend));
  if (stored == nullptr) return {};
  if (!kernel.is_built_in) return stored;
  std::string text;
  for (std::string_view digits = stored; !digits.empty(); digits.remove_prefix(line_digits)) {
    std::size_t start = 0;
    for (const char digit : digits.substr(0, line_digits)) start = (64 * start) + (digit - '0');
    const std::string_view rest = source_lines().substr(start);
    text += rest.substr(0, rest.find('\n') + 1);
  }
  return text;
}

}  // namespace navatala::rt
