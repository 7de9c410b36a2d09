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

void submit(Queue& queue, const Kernel& kernel, int stage, std::int64_t groups,
            std::span<const Argument> arguments) {
  queue.submit({&queue.device().program(kernel, stage),
                {static_cast<std::uint32_t>(groups), 1, 1},
                {static_cast<std::uint32_t>(kernel.info.group_size), 1, 1},
                arguments});
}

std::string text_of(Dimensions sizes) {
  return concat('(', sizes[0], ", ", sizes[1], ", ", sizes[2], ')');
}

Dimensions checked_group_size(const Program& program, Dimensions asked) {
  if (const auto fixed = program.fixed_group_size) {
    if (asked != *fixed && asked != Dimensions{1, 1, 1}) {
      fail(Fault::invalid_argument, "block is ", text_of(asked), ", but ", program.name,
           " declares ", text_of(*fixed));
    }
    asked = *fixed;
  }
  const int most = program.device.traits().max_group_size;
  const double threads = 1.0 * asked[0] * asked[1] * asked[2];
  if (threads < 1 || threads > most) {
    fail(Fault::invalid_argument, "block must have from 1 to ", most, " threads on ",
         program.device.label(), ", got ", text_of(asked));
  }
  return asked;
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
  if (groups > 0) submit(queue, kernel, 0, groups, arguments);
  if (info.stages[1].entry != nullptr) {
    arguments[given.size()] = argument(groups);
    submit(queue, kernel, 1, 1, arguments);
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
    submit(queue, kernel, 0, extent.count, arguments);
  }
}

void launch_raw(Queue& queue, Dispatch dispatch) {
  const Program& program = *dispatch.program;
  const Device& device = queue.device();
  if (&program.device != &device) {
    fail(Fault::invalid_argument, "the program is on ", program.device.label(),
         ", but the queue is on ", device.label());
  }
  const std::size_t count = dispatch.arguments.size();
  if (count > max_arguments || count != program.buffer_count.value_or(count)) {
    fail(Fault::invalid_argument, program.name, " takes ", program.buffer_count ? "" : "at most ",
         program.buffer_count.value_or(max_arguments), " buffers, got ", count);
  }
  dispatch.group_size = checked_group_size(program, dispatch.group_size);
  for (std::size_t axis = 0; axis < dispatch.groups.size(); ++axis) {
    if (dispatch.groups[axis] == 0 || dispatch.groups[axis] > device.traits().max_groups[axis]) {
      fail(Fault::invalid_argument, "grid must be from (1, 1, 1) to ",
           text_of(device.traits().max_groups), " on ", device.label(), ", got ",
           text_of(dispatch.groups));
    }
  }
  queue.submit(dispatch);
}

}  // namespace navatala::rt
