#include "core/launch.hpp"

namespace navatala::rt {
namespace {

// Less work than this is not worth handing to another CPU thread.
constexpr std::int64_t host_cost_per_group = 32768;
constexpr std::int64_t max_host_groups = 4096;
constexpr std::int64_t reducing_groups_per_unit = 32;
constexpr std::size_t partial_bytes = 8;

// Depends on the device and the extent alone, so that a reduction always sums in the same order.
std::int64_t map_groups(const Traits& traits, const KernelInfo& kernel, Extent extent) {
  if (traits.is_host) {
    const auto wanted = std::max<std::int64_t>(extent.cost / host_cost_per_group, 1);
    return std::min({wanted, extent.count, max_host_groups});
  }
  const std::int64_t tiles = ceil_div(extent.count, kernel.items_per_group);
  if (kernel.reductions == 0) return tiles;
  return std::min(tiles,
                  std::max<std::int64_t>(reducing_groups_per_unit * traits.compute_units, 256));
}

void launch_map(Queue& queue, const Kernel& kernel, Extent extent,
                std::span<const Argument> given) {
  const KernelInfo& info = kernel.info;
  const auto groups = static_cast<int>(map_groups(queue.device().traits(), info, extent));
  const auto reductions = static_cast<std::size_t>(info.reductions);
  std::vector<Argument> arguments;
  arguments.reserve(given.size() + 1 + reductions);
  arguments.assign(given.begin(), given.end());
  arguments.push_back(argument(static_cast<std::int32_t>(extent.count)));
  std::vector<std::shared_ptr<Buffer>> partials(reductions);
  for (auto& partial : partials) {
    partial = Buffer::allocate(queue.device(), static_cast<std::size_t>(groups) * partial_bytes,
                               MemoryKind::device, &queue);
    arguments.push_back({partial.get(), 0, partial_bytes, Access::write});
  }
  if (groups > 0) queue.submit(kernel, 0, groups, arguments);
  if (info.stages[1].entry != nullptr) {
    arguments[given.size()] = argument(groups);
    queue.submit(kernel, 1, 1, arguments);
  }
}

}  // namespace

void launch(Queue& queue, const Kernel& kernel, Extent extent,
            std::span<const Argument> arguments) {
  const KernelInfo& info = kernel.info;
  if (info.needs_f64 && !queue.device().traits().has_f64) {
    fail(Fault::unsupported, queue.device().label(), " has no float64, which ", info.name,
         " needs; use float32 or another device");
  }
  if (extent.count > max_elements) {
    fail(Fault::too_large, info.name, " would run ", extent.count, " iterations; the limit is ",
         max_elements);
  }
  if (arguments.size() + 1 + static_cast<std::size_t>(info.reductions) > max_arguments) {
    fail(Fault::invalid_argument, info.name, " has more than ", max_arguments, " arguments");
  }
  extent.count = std::max<std::int64_t>(extent.count, 0);
  if (info.is_map) {
    launch_map(queue, kernel, extent, arguments);
  } else if (extent.count > 0) {
    queue.submit(kernel, 0, static_cast<int>(extent.count), arguments);
  }
}

}  // namespace navatala::rt
