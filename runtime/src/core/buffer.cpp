#include "core/buffer.hpp"

#include <algorithm>
#include <utility>

#include "core/recycler.hpp"

namespace navatala::rt {
namespace {

std::atomic<std::uint64_t> last_stamp{0};

}  // namespace

Buffer::Buffer(Device& device, std::size_t bytes) : device_(device), size_(bytes) {}

std::shared_ptr<Buffer> Buffer::allocate(Device& device, std::size_t bytes, MemoryKind kind,
                                         const Queue* first_user) {
  const Queue& default_queue = device.default_queue();
  auto buffer = std::make_shared<Buffer>(device, bytes);
  buffer->block_ =
      Recycler::take(device, bytes, kind, first_user != nullptr ? first_user : &default_queue);
  buffer->is_allocated_ = true;
  return buffer;
}

std::shared_ptr<Buffer> Buffer::wrap(Device& device, void* address, std::size_t bytes,
                                     MemoryKind kind, std::shared_ptr<void> owner) {
  if (!device.traits().has_addresses) {
    fail(Fault::unsupported, device.label(), " has no device pointers to wrap");
  }
  device.release_retired();
  auto buffer = std::make_shared<Buffer>(device, bytes);
  buffer->block_.handle = address;
  buffer->block_.kind = kind;
  buffer->owner_ = std::move(owner);
  buffer->exposed_.store(true, std::memory_order_relaxed);
  return buffer;
}

Buffer::~Buffer() {
  if (is_allocated_) {
    block_.exposed = exposed_ && !device_.traits().is_host;
    Recycler::give_back(device_, std::move(block_));
  } else if (owner_) {
    device_.retire(std::move(owner_), block_.users);
  }
}

void Buffer::plan_use_on(const Queue& queue, Access access) {
  if (&queue.device() != &device_) {
    fail(Fault::invalid_argument, "the buffer is on ", device_.label(), ", but the queue is on ",
         queue.device().label());
  }
  if (access == Access::write) stamp_.store(0, std::memory_order_relaxed);
}

void Buffer::use_on(Queue& queue, Access access) {
  plan_use_on(queue, access);
  if (device_.traits().is_host) return;
  device_.check_usable();
  const std::scoped_lock lock(users_mutex_);
  Users& users = block_.users;
  if (access == Access::write) {
    was_written_.store(true, std::memory_order_relaxed);
    users.for_each([&](Queue& earlier) { queue.wait(earlier); });
    users.readers.clear();
    if (users.writer.get() != &queue) users.writer = queue.shared_from_this();
    return;
  }
  const auto is_this_queue = [&](const auto& user) { return user.get() == &queue; };
  if (is_this_queue(users.writer) || std::ranges::any_of(users.readers, is_this_queue)) return;
  if (users.writer) queue.wait(*users.writer);
  // Otherwise a buffer that is only ever read would keep every short-lived queue alive.
  std::erase_if(users.readers,
                [](const auto& reader) { return reader.use_count() == 1 && reader->is_ready(); });
  users.readers.push_back(queue.shared_from_this());
}

Users Buffer::users() const {
  device_.check_usable();
  const std::scoped_lock lock(users_mutex_);
  return block_.users;
}

void* Buffer::expose() {
  if (!device_.traits().has_addresses) {
    fail(Fault::unsupported, device_.label(), " has no device pointers");
  }
  // Work on the block's last tenant may still be queued, and the new holder cannot know of it.
  if (!exposed_.exchange(true) && !was_written_)
    users().for_each([](Queue& queue) { queue.finish(); });
  return byte_at(handle(), start());
}

std::uint64_t Buffer::stamp() {
  if (exposed_) return 0;
  if (stamp_ == 0) stamp_ = ++last_stamp;
  return stamp_;
}

}  // namespace navatala::rt
