// A logical device, and every object that was made from it.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "backends/vulkan/api.hpp"

namespace navatala::rt::vulkan {

// NVIDIA's driver can crash an exiting process whose device is still alive, and a device may be
// destroyed only after its objects. So they are listed here, whoever else holds them.
class Objects : public Immovable {
 public:
  explicit Objects(const Description& about);

  [[nodiscard]] VkDevice device() const { return device_; }

  template <typename Handle>
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);
  template <typename Info, typename Handle>
  using Create = VkResult(VKAPI_PTR*)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*);

  template <typename Info, typename Handle>
  Handle create(Create<Info, Handle> make, const Info& info, Destroy<Handle> destroy,
                const char* action) {
    Handle handle = VK_NULL_HANDLE;
    check(make(device_, &info, nullptr, &handle), action);
    return adopt(handle, destroy);
  }

  template <typename Handle>
  Handle adopt(Handle handle, Destroy<Handle> destroy) {
    const std::scoped_lock lock(mutex_);
    listed_.emplace(key(handle), Listed{made_++, [=, this] { destroy(device_, handle, nullptr); }});
    return handle;
  }

  // Does nothing for a null handle.
  template <typename Handle>
  void destroy(Handle handle) {
    const Entered entered = vk();
    const std::scoped_lock lock(mutex_);
    if (const auto entry = listed_.extract(key(handle))) entry.mapped().destroy();
  }

  // Only once the work is done, and no other thread can call Vulkan.
  void destroy_all(const Api& api);

 private:
  // Objects of different types may have the same handle.
  using Key = std::pair<const void*, const void*>;

  template <typename Handle>
  static Key key(Handle handle) {
    static const char type = 0;
    return {&type, handle};
  }

  struct Listed {
    std::uint64_t number;
    std::function<void()> destroy;
  };

  VkDevice device_ = nullptr;
  std::uint64_t made_ = 0;
  std::mutex mutex_;
  std::multimap<Key, Listed> listed_;
};

}  // namespace navatala::rt::vulkan
