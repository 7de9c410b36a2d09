// A command buffer in which each command waits for all that came before it.
#pragma once

#include "backends/vulkan/memory.hpp"

namespace navatala::rt::vulkan {

// What a device's command buffers share.
struct Context {
  Objects& objects;
  const Description& about;
  // Holds the arguments of the one kernel that is running, if they are too many to push.
  const Slot& spill;
  // Two integers: a flag that a kernel raises if the driver cut its loops short, and the length of
  // the loop by which it finds that out.
  const Slot& alarm;
};

class Commands : public Immovable {
 public:
  // A reusable one is run from within another, any number of times.
  Commands(const Context& context, bool is_reusable);
  ~Commands() override;

  [[nodiscard]] const VkCommandBuffer& handle() const { return handle_; }
  // Its last run must have ended.
  void begin();
  void end();

  void dispatch(const Dispatch& dispatch);
  void copy(const Slot& to, std::size_t to_offset, const Slot& from, std::size_t from_offset,
            std::size_t bytes);
  void fill(const Slot& to, std::size_t offset, std::uint8_t pattern, std::size_t bytes);
  void timestamp(VkQueryPool pool);
  void run(const Commands& reusable);

 private:
  void order(bool is_dispatch);
  void launch_ptx(const Dispatch& dispatch, VkCuFunctionNVX function);
  void bind_buffers(const Dispatch& dispatch, VkPipelineLayout layout);

  const Context& context_;
  bool is_reusable_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer handle_ = nullptr;
  const Program* bound_ = nullptr;
  bool last_was_dispatch_ = false;
};

}  // namespace navatala::rt::vulkan
