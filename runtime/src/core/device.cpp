#include "core/device.hpp"

#include <utility>

namespace navatala::rt {

Device::Device(Backend backend, int ordinal, Traits traits)
    : backend_(backend), ordinal_(ordinal), traits_(std::move(traits)) {
  if (traits_.is_host) {
    hold_across_fork(state_mutex_);
    hold_across_fork(allocator_.mutex());
  }
}

std::string Device::label() const {
  return traits_.is_host ? name_of(backend_) : concat(name_of(backend_), ':', ordinal_);
}

void Device::check_usable() const {
  if (!is_usable()) {
    fail(Fault::runtime, label(), " was started before this process forked, and its driver does ",
         "not survive a fork; use the 'spawn' start method, or the cpu backend");
  }
}

Queue& Device::default_queue() {
  check_usable();
  if (Queue* queue = default_queue_.load(std::memory_order_acquire)) return *queue;
  const std::scoped_lock lock(state_mutex_);
  if (!default_queue_owner_) {
    default_queue_owner_ = do_start();
    queues_.push_back(default_queue_owner_);
    default_queue_.store(default_queue_owner_.get(), std::memory_order_release);
  }
  return *default_queue_owner_;
}

std::shared_ptr<Queue> Device::create_queue(Priority priority) {
  default_queue();
  auto queue = do_create_queue(priority);
  const std::scoped_lock lock(state_mutex_);
  std::erase_if(queues_, [](const auto& known) { return known.expired(); });
  queues_.push_back(queue);
  return queue;
}

std::unique_ptr<Event> Device::create_event(bool timed) {
  default_queue();
  return do_create_event(timed);
}

Program& Device::program(const Kernel& kernel, int stage) {
  const std::scoped_lock lock(programs_mutex_);
  auto& program = programs_[(2 * kernel.id) + static_cast<std::uint64_t>(stage)];
  if (program) return *program;
  const KernelInfo& info = kernel.info;
  if (info.group_size > traits_.max_group_size || info.shared_bytes > traits_.shared_bytes) {
    fail(Fault::unsupported, info.name, " needs groups of ", info.group_size, " threads with ",
         info.shared_bytes, " bytes of shared memory, but ", label(), " allows ",
         traits_.max_group_size, " and ", traits_.shared_bytes);
  }
  program = do_compile(info, info.stages.at(static_cast<std::size_t>(stage)));
  return *program;
}

std::unique_ptr<Program> Device::do_compile(const KernelInfo& kernel, const Stage& /*stage*/) {
  fail(Fault::unsupported, label(), " cannot compile ", kernel.name);
}

std::vector<std::shared_ptr<Queue>> Device::live_queues() {
  std::vector<std::shared_ptr<Queue>> live;
  const std::scoped_lock lock(state_mutex_);
  for (const auto& known : queues_) {
    if (auto queue = known.lock()) live.push_back(std::move(queue));
  }
  return live;
}

void Device::wait_idle() {
  for (const auto& queue : live_queues()) queue->finish();
}

void Device::sync() {
  check_usable();
  for (const auto& queue : live_queues()) queue->sync();
  drain();
}

void Device::drain() {
  check_usable();
  if (!is_started()) return;
  wait_idle();
  release_retired();
}

void Device::retire(std::shared_ptr<void> owner, const Users& users) noexcept {
  if (!is_usable()) return;
  try {
    users.for_each([&](Queue& queue) {
      if (queue.is_ready()) return;
      auto done = create_event(false);
      done->record(queue);
      const std::scoped_lock lock(state_mutex_);
      retired_.push_back({owner, std::move(done)});
      has_retired_ = true;
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device runs no more
  }
}

void Device::release_retired() {
  check_usable();
  if (!has_retired_) return;
  // Destroyed after the lock is gone, since an owner may run any code.
  std::vector<Retired> finished;
  const std::scoped_lock lock(state_mutex_);
  while (!retired_.empty() && retired_.front().done->is_complete()) {
    finished.push_back(std::move(retired_.front()));
    retired_.pop_front();
  }
  has_retired_ = !retired_.empty();
}

}  // namespace navatala::rt
