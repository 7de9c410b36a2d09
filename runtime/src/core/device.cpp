#include "core/device.hpp"

#include <cstdlib>
#include <utility>

#include "core/graph.hpp"
#include "core/recycler.hpp"

namespace navatala::rt {
namespace {

struct Started {
  Device* device;
  const Started* next;
};

std::atomic<const Started*> started_devices{nullptr};

void close_all() {
  quiesce();
  for (const Started* entry = started_devices; entry != nullptr; entry = entry->next) {
    entry->device->close();
  }
}

void note_started(Device& device) {
  auto* entry = new Started{&device, started_devices};
  while (!started_devices.compare_exchange_weak(entry->next, entry)) {
  }
  // Registered after the driver's own handlers, so it runs before them. The last to be registered
  // closes every device, so that the others touch no driver that has shut down.
  (void)std::atexit(close_all);
}

}  // namespace

void quiesce() noexcept {
  for (const Started* entry = started_devices; entry != nullptr; entry = entry->next) {
    try {
      if (entry->device->is_usable()) entry->device->drain();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no one is left to tell
    }
  }
}

void Device::close() noexcept {
  if (generation_.exchange(closed) == fork_generation()) do_close();
}

Device::Device(Backend backend, int ordinal, Traits traits)
    : backend_(backend), ordinal_(ordinal), traits_(std::move(traits)) {
  if (traits_.is_host) {
    hold_across_fork(state_mutex_);
    hold_across_fork(allocator_.mutex());
    hold_across_fork(programs_mutex_);
  }
}

std::string Device::label() const {
  return traits_.is_host ? name_of(backend_) : concat(name_of(backend_), ':', ordinal_);
}

void Device::check_usable() const {
  if (!is_usable()) {
    if (generation_ == closed) fail(Fault::runtime, label(), " is closed: the process is ending");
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
    if (!traits_.is_host) note_started(*this);
  }
  return *default_queue_owner_;
}

Queue& Device::current_queue() {
  Queue* captured = captured_queue(*this);
  return captured != nullptr ? *captured : default_queue();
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
  const auto position = static_cast<std::size_t>(stage);
  Program* const recent = kernel.recent.at(position).load(std::memory_order_acquire);
  if (recent != nullptr && &recent->device == this) return *recent;
  check_usable();
  const std::scoped_lock lock(programs_mutex_);
  Program*& program = kernel_stages_[(2 * kernel.id) + position];
  if (program == nullptr) {
    const KernelInfo& info = kernel.info;
    if (info.group_size > traits_.max_group_size || info.shared_bytes > traits_.shared_bytes) {
      fail(Fault::unsupported, info.name, " needs groups of ", info.group_size, " threads with ",
           info.shared_bytes, " bytes of shared memory, but ", label(), " allows ",
           traits_.max_group_size, " and ", traits_.shared_bytes);
    }
    const Stage& part = info.stages.at(position);
    const auto code = source_of(info, part, backend_);
    if (!code) fail(Fault::unsupported, info.name, " is not written for ", label());
    program = &compile_once({kind_of_kernel(backend_, *code), *code, part.entry, &info});
  }
  kernel.recent.at(position).store(program, std::memory_order_release);
  return *program;
}

Program& Device::program(const Source& source) {
  const SourceKindInfo& kind = source_kinds.at(static_cast<std::size_t>(source.kind));
  if (traits_.is_host) {
    fail(Fault::unsupported, "the cpu backend runs no raw source; write it with lang.kernel");
  }
  if (kind.backend != backend_) {
    fail(Fault::invalid_argument, kind.name, " source runs on ", name_of(kind.backend), ", not on ",
         label());
  }
  if (source.code.empty()) fail(Fault::invalid_argument, "the source is empty");
  default_queue();
  const std::scoped_lock lock(programs_mutex_);
  return compile_once(source);
}

Program& Device::compile_once(const Source& source) {
  const int resident = source.kernel != nullptr ? source.kernel->resident_groups : -1;
  std::string key =
      concat(static_cast<int>(source.kind), ' ', resident, ' ', source.entry, '\n', source.code);
  if (const auto found = programs_.find(key); found != programs_.end()) return *found->second;
  return *programs_.emplace(std::move(key), do_compile(source)).first->second;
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
  refuse_during_capture(*this, "wait for the device");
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
      auto done = queue.mark();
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
  const Recycler suspended(nullptr);
  std::vector<Retired> finished;
  const std::scoped_lock lock(state_mutex_);
  while (!retired_.empty() && retired_.front().done->is_complete()) {
    finished.push_back(std::move(retired_.front()));
    retired_.pop_front();
  }
  has_retired_ = !retired_.empty();
}

}  // namespace navatala::rt
