#include "backends/vulkan/commands.hpp"

#include "backends/vulkan/pipeline.hpp"
#include "core/arguments.hpp"

namespace navatala::rt::vulkan {
namespace {

constexpr const char* action = "recording commands";
constexpr VkPipelineStageFlags compute_stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags both_stages = compute_stage | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags any_write = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr std::uint32_t first_group_offset = sizeof(VkDeviceAddress);

void barrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkAccessFlags written,
             VkPipelineStageFlags after, VkAccessFlags used) {
  const VkMemoryBarrier memory{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = written, .dstAccessMask = used};
  vk()->CmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

std::uint64_t value_of(const Argument& argument) {
  if (argument.buffer == nullptr) return argument.value;
  return Slot::of(argument.buffer->handle()).address() + byte_offset(argument);
}

void add_arguments(ArgumentStruct& to, std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    to.add(value_of(argument),
           argument.buffer == nullptr ? argument.size : sizeof(VkDeviceAddress));
  }
}

}  // namespace

Commands::Commands(const Context& context, bool is_reusable)
    : context_(context), is_reusable_(is_reusable) {
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context.about.queue_family};
  pool_ = context.objects.create(vk()->CreateCommandPool, pool, vk()->DestroyCommandPool, action);
  const VkCommandBufferAllocateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool_,
      .level = is_reusable ? VK_COMMAND_BUFFER_LEVEL_SECONDARY : VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  check(vk()->AllocateCommandBuffers(context.objects.device(), &buffer, &handle_), action);
}

Commands::~Commands() { context_.objects.destroy(pool_); }

void Commands::begin() {
  check(vk()->ResetCommandPool(context_.objects.device(), pool_, 0), action);
  const VkCommandBufferInheritanceInfo nothing{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferUsageFlags usage = is_reusable_
                                              ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                              : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage,
                                      .pInheritanceInfo = is_reusable_ ? &nothing : nullptr};
  check(vk()->BeginCommandBuffer(handle_, &info), action);
  bound_ = nullptr;
  last_was_dispatch_ = false;
}

void Commands::end() {
  if (!is_reusable_) {
    barrier(handle_, both_stages, any_write, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  }
  check(vk()->EndCommandBuffer(handle_), action);
}

// Between two dispatches the narrow barrier is enough: the first one's covered all that was before.
void Commands::order(bool is_dispatch) {
  if (is_dispatch && last_was_dispatch_) {
    barrier(handle_, compute_stage, VK_ACCESS_SHADER_WRITE_BIT, compute_stage,
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
  } else {
    barrier(handle_, both_stages, any_write, both_stages,
            any_write | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT);
  }
  last_was_dispatch_ = is_dispatch;
}

void Commands::bind_buffers(const Dispatch& dispatch, VkPipelineLayout layout) {
  const auto count = static_cast<std::uint32_t>(dispatch.arguments.size());
  std::vector<VkDescriptorBufferInfo> ranges(count);
  std::vector<VkWriteDescriptorSet> writes(count);
  for (std::uint32_t binding = 0; binding < count; ++binding) {
    const Buffer& buffer = *dispatch.arguments[binding].buffer;
    const Slot& slot = Slot::of(buffer.handle());
    ranges[binding] = {slot.buffer(), slot.offset, std::max<VkDeviceSize>(buffer.size(), 1)};
    writes[binding] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstBinding = binding,
                       .descriptorCount = 1,
                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                       .pBufferInfo = &ranges[binding]};
    const std::uint32_t most = context_.about.properties.limits.maxStorageBufferRange;
    if (buffer.size() > most) {
      fail(Fault::too_large, "raw source can be given at most ", most, " bytes in one buffer");
    }
  }
  if (count == 0) return;
  vk()->CmdPushDescriptorSetKHR(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, count,
                                writes.data());
}

void Commands::launch_ptx(const Dispatch& dispatch, VkCuFunctionNVX function) {
  std::array<std::uint64_t, max_arguments> values{};
  std::array<const void*, max_arguments> pointers{};
  for (std::size_t i = 0; i < dispatch.arguments.size(); ++i) {
    values[i] = value_of(dispatch.arguments[i]);
    pointers[i] = &values[i];
  }
  const VkCuLaunchInfoNVX launch{.sType = VK_STRUCTURE_TYPE_CU_LAUNCH_INFO_NVX,
                                 .function = function,
                                 .gridDimX = dispatch.groups[0],
                                 .gridDimY = 1,
                                 .gridDimZ = 1,
                                 .blockDimX = dispatch.group_size[0],
                                 .blockDimY = 1,
                                 .blockDimZ = 1,
                                 .paramCount = dispatch.arguments.size(),
                                 .pParams = pointers.data()};
  // The extension does not say in which stage it runs, nor what state it leaves.
  const auto order_all = [&] {
    barrier(handle_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  };
  order_all();
  vk()->CmdCuLaunchKernelNVX(handle_, &launch);
  order_all();
  bound_ = nullptr;
}

void Commands::dispatch(const Dispatch& dispatch) {
  const auto& pipeline = static_cast<const Pipeline&>(*dispatch.program);
  if (pipeline.function != VK_NULL_HANDLE) return launch_ptx(dispatch, pipeline.function);
  if (bound_ != &pipeline) {
    vk()->CmdBindPipeline(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
    bound_ = &pipeline;
  }
  if (pipeline.is_raw) {
    bind_buffers(dispatch, pipeline.layout);
    order(true);
    vk()->CmdDispatch(handle_, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
    return;
  }
  const auto push = [&](std::uint32_t offset, std::uint32_t bytes, const void* values) {
    vk()->CmdPushConstants(handle_, pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, offset, bytes,
                           values);
  };
  ArgumentStruct head;
  head.add(context_.alarm.address(), sizeof(VkDeviceAddress));
  head.add(0, sizeof(std::uint32_t));
  ArgumentStruct pushed = head;
  add_arguments(pushed, dispatch.arguments);
  if (pushed.size() > push_constant_bytes) {
    ArgumentStruct spilled;
    add_arguments(spilled, dispatch.arguments);
    order(false);
    const Slot& spill = context_.spill;
    vk()->CmdUpdateBuffer(handle_, spill.buffer(), spill.offset, spilled.size(), spilled.data());
    pushed = head;
    pushed.add(spill.address(), sizeof(VkDeviceAddress));
  }
  order(true);
  push(0, pushed.size(), pushed.data());
  const std::uint32_t most = context_.about.traits.max_groups[0];
  for (std::uint32_t first = 0; first < dispatch.groups[0]; first += most) {
    if (first != 0) push(first_group_offset, sizeof first, &first);
    vk()->CmdDispatch(handle_, std::min(most, dispatch.groups[0] - first), 1, 1);
  }
}

void Commands::copy(const Slot& to, std::size_t to_offset, const Slot& from,
                    std::size_t from_offset, std::size_t bytes) {
  order(false);
  const VkBufferCopy region{from.offset + from_offset, to.offset + to_offset, bytes};
  vk()->CmdCopyBuffer(handle_, from.buffer(), to.buffer(), 1, &region);
}

void Commands::fill(const Slot& to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) {
  order(false);
  // Vulkan fills whole words, and every slot has room for its last one.
  vk()->CmdFillBuffer(handle_, to.buffer(), to.offset + offset, (bytes + 3) / 4 * 4,
                      pattern * 0x01010101U);
}

void Commands::timestamp(VkQueryPool pool) {
  vk()->CmdResetQueryPool(handle_, pool, 0, 1);
  order(false);
  vk()->CmdWriteTimestamp(handle_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
}

void Commands::run(const Commands& reusable) {
  // It begins with this barrier too, but the validation layer looks for one here.
  order(false);
  vk()->CmdExecuteCommands(handle_, 1, &reusable.handle_);
  bound_ = nullptr;
  last_was_dispatch_ = false;
}

}  // namespace navatala::rt::vulkan
