// Vulkan devices, queues, events and graphs.
#include <cstring>
#include <utility>

#include "backends/staging.hpp"
#include "backends/timeline.hpp"
#include "backends/vulkan/commands.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "core/arguments.hpp"

namespace navatala::rt::vulkan {
namespace {

// The host fills or empties one staging buffer while the device copies the other.
constexpr std::size_t staging_bytes = std::size_t{8} << 20;
constexpr std::size_t mailbox_bytes = 4096;

// A started device: its memory, and its one queue, whose semaphore counts the finished batches.
class Engine final : public Timeline {
 public:
  explicit Engine(const Description& about)
      : objects(about),
        device(objects.device()),
        memory(objects, about),
        context{objects, about, *memory.allocate(sizeof(ArgumentStruct), MemoryKind::device),
                *memory.allocate(2 * sizeof(int), MemoryKind::pinned)},
        mailbox(*memory.allocate(mailbox_bytes, MemoryKind::pinned)),
        alarm_(new (context.alarm.mapped()) std::array<std::atomic<int>, 2>{0, 4}) {
    vk()->GetDeviceQueue(device, about.queue_family, 0, &queue_);
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    semaphore_ =
        objects.create(vk()->CreateSemaphore, info, vk()->DestroySemaphore, "starting the device");
  }

  // Not vkDeviceWaitIdle, in which the validation layer can spin at exit.
  void close() {
    const Api& api = shut_out_other_threads();
    const Ticket last = last_submitted_;
    const VkSemaphoreWaitInfo info = wait_info(last);
    api.WaitSemaphores(device, &info, UINT64_MAX);
    objects.destroy_all(api);
  }

  // Valid within record().
  Commands& batch() { return *open_; }

  // Call once work has been waited for. The fault lasts, since we cannot tell whose results it
  // spoilt.
  void check_alarm() {
    if (!context.about.may_cut_loops || alarm_->front() == 0) return;
    fail(Fault::gpu, "this release of lavapipe ends a thread's loops after 65,535 iterations, and ",
         "a kernel needed more, so results on this device are no longer to be trusted; update "
         "Mesa, ",
         "or use the cpu backend");
  }

  // Pools of one timestamp are reused, since a batch that is still running may name one.
  VkQueryPool take_clock() {
    const std::scoped_lock lock(clocks_mutex_);
    VkQueryPool pool = VK_NULL_HANDLE;
    if (spare_clocks_.empty()) {
      const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                       .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                       .queryCount = 1};
      pool =
          objects.create(vk()->CreateQueryPool, info, vk()->DestroyQueryPool, "creating an event");
    } else {
      pool = spare_clocks_.back();
      spare_clocks_.pop_back();
    }
    return pool;
  }

  void give_back_clock(VkQueryPool pool) {
    const std::scoped_lock lock(clocks_mutex_);
    spare_clocks_.push_back(pool);
  }

  // Call with `staging_mutex` held.
  const Slot& staging(std::size_t chunk) {
    const Slot*& slot = staging_.at(chunk % 2);
    if (slot == nullptr) slot = memory.allocate(staging_bytes, MemoryKind::pinned);
    return *slot;
  }

  Objects objects;
  VkDevice device;
  Memory memory;
  const Context context;
  std::mutex staging_mutex;
  // For small downloads. The host never writes it, so one that is interrupted spoils nothing.
  const Slot& mailbox;
  std::atomic<bool> is_mailbox_taken{false};

 private:
  void do_begin(Ticket ticket) override {
    auto& commands = batches_.at(ticket % max_batches);
    if (!commands) commands = std::make_unique<Commands>(context, false);
    open_ = commands.get();
    open_->begin();
  }

  void do_submit(Ticket ticket) override {
    open_->end();
    const VkTimelineSemaphoreSubmitInfo value{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &ticket};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &value,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &open_->handle(),
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &semaphore_};
    const Entered api = vk();
    check(api->QueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "submitting work");
    last_submitted_ = ticket;
  }

  bool do_query(Ticket ticket) override {
    Ticket reached = 0;
    check(vk()->GetSemaphoreCounterValue(device, semaphore_, &reached), "running queued work");
    return reached >= ticket;
  }

  [[nodiscard]] VkSemaphoreWaitInfo wait_info(const Ticket& ticket) const {
    return {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
            .semaphoreCount = 1,
            .pSemaphores = &semaphore_,
            .pValues = &ticket};
  }

  void do_wait(Ticket ticket) override {
    const VkSemaphoreWaitInfo info = wait_info(ticket);
    check(vk()->WaitSemaphores(device, &info, UINT64_MAX), "running queued work");
  }

  std::array<std::atomic<int>, 2>* alarm_;
  VkQueue queue_ = nullptr;
  std::atomic<Ticket> last_submitted_{0};
  VkSemaphore semaphore_ = VK_NULL_HANDLE;
  std::array<std::unique_ptr<Commands>, max_batches> batches_;
  Commands* open_ = nullptr;
  std::array<const Slot*, 2> staging_{};
  std::mutex clocks_mutex_;
  std::vector<VkQueryPool> spare_clocks_;
};

class VulkanQueue final : public TimelineQueue {
 public:
  // With `graph`, the work goes there and not to the device.
  VulkanQueue(Device& device, Engine& engine, Commands* graph = nullptr)
      : TimelineQueue(device, engine), engine_(engine), graph_(graph) {}

  void finish() override {
    TimelineQueue::finish();
    engine_.check_alarm();
  }

 private:
  template <typename Encode>
  Ticket encode(Encode work) {
    if (graph_ == nullptr) return record([&] { work(engine_.batch()); });
    work(*graph_);
    return 0;
  }

  void do_submit(const Dispatch& dispatch) override {
    encode([&](Commands& commands) { commands.dispatch(dispatch); });
  }
  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    start_copy(Slot::of(to), to_offset, Slot::of(from), from_offset, bytes);
  }
  void do_fill(void* to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) override {
    encode([&](Commands& commands) { commands.fill(Slot::of(to), offset, pattern, bytes); });
  }

  Ticket start_copy(const Slot& to, std::size_t to_offset, const Slot& from,
                    std::size_t from_offset, std::size_t bytes) {
    return encode(
        [&](Commands& commands) { commands.copy(to, to_offset, from, from_offset, bytes); });
  }

  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    const std::scoped_lock lock(engine_.staging_mutex);
    Ticket previous = 0;
    for (std::size_t done = 0; done < bytes; done += staging_bytes) {
      const Slot& staging = engine_.staging(done / staging_bytes);
      const std::size_t size = std::min(staging_bytes, bytes - done);
      copy_with_threads(staging.mapped(), static_cast<const std::byte*>(from) + done, size);
      const Ticket ticket = start_copy(Slot::of(to), offset + done, staging, 0, size);
      engine_.flush(ticket);
      engine_.wait(std::exchange(previous, ticket));
    }
    finish();
  }

  void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    const std::scoped_lock lock(engine_.staging_mutex);
    const auto size_at = [&](std::size_t done) { return std::min(staging_bytes, bytes - done); };
    const auto fetch = [&](std::size_t done) {
      const Slot& staging = engine_.staging(done / staging_bytes);
      const Ticket ticket = start_copy(staging, 0, Slot::of(from), offset + done, size_at(done));
      engine_.flush(ticket);
      return ticket;
    };
    Ticket fetching = fetch(0);
    for (std::size_t done = 0; done < bytes; done += staging_bytes) {
      engine_.wait(fetching);
      engine_.check_alarm();
      if (done + staging_bytes < bytes) fetching = fetch(done + staging_bytes);
      std::memcpy(byte_at(to, done), engine_.staging(done / staging_bytes).mapped(), size_at(done));
    }
  }

  bool do_download_along(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    if (bytes > mailbox_bytes || engine_.is_mailbox_taken.exchange(true)) return false;
    const auto vacate = [](Engine* engine) { engine->is_mailbox_taken = false; };
    const std::unique_ptr<Engine, decltype(vacate)> tenancy(&engine_, vacate);
    start_copy(engine_.mailbox, 0, Slot::of(from), offset, bytes);
    sync();
    std::memcpy(to, engine_.mailbox.mapped(), bytes);
    return true;
  }

  Engine& engine_;
  Commands* graph_;
};

class TimedEvent final : public TimelineEvent {
 public:
  TimedEvent(Device& device, Engine& engine)
      : TimelineEvent(device, engine), engine_(engine), clock_(engine.take_clock()) {}
  ~TimedEvent() override {
    if (device().is_usable()) engine_.give_back_clock(clock_);
  }

 private:
  Ticket stamp(TimelineQueue& queue) override {
    return queue.record([&] { engine_.batch().timestamp(clock_); });
  }

  [[nodiscard]] std::uint64_t ticks() const {
    std::uint64_t value = 0;
    check(
        vk()->GetQueryPoolResults(engine_.device, clock_, 0, 1, sizeof value, &value, sizeof value,
                                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "timing two events");
    return value;
  }

  double do_elapsed(Event& start) override {
    const Description& about = engine_.context.about;
    const std::uint32_t unused_bits = 64 - about.timestamp_bits;
    const std::uint64_t difference = ticks() - static_cast<TimedEvent&>(start).ticks();
    const auto elapsed = static_cast<std::int64_t>(difference << unused_bits) >> unused_bits;
    return 1e-6 * static_cast<double>(elapsed) * about.properties.limits.timestampPeriod;
  }

  Engine& engine_;
  VkQueryPool clock_;
};

class RecordedGraph final : public Executable {
 public:
  RecordedGraph(Device& device, Engine& engine, const Command& work)
      : device_(device),
        engine_(engine),
        commands_(std::make_unique<Commands>(engine.context, true)) {
    VulkanQueue recorder(device, engine, commands_.get());
    commands_->begin();
    work(recorder);
    commands_->end();
  }
  ~RecordedGraph() override {
    // NOLINTNEXTLINE(bugprone-unused-return-value): a forked child must leave the driver alone
    if (!device_.is_usable()) (void)commands_.release();
  }

  void launch(Queue& queue) override {
    auto& target = static_cast<TimelineQueue&>(queue);
    engine_.flush(target.record([&] { engine_.batch().run(*commands_); }));
  }

 private:
  Device& device_;
  Engine& engine_;
  std::unique_ptr<Commands> commands_;
};

class VulkanDevice final : public Device {
 public:
  VulkanDevice(int ordinal, Description description)
      : Device(Backend::vulkan, ordinal, description.traits), about_(std::move(description)) {}

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    try {
      return engine_->memory.allocate(bytes, kind);
    } catch (const Error& error) {
      if (error.fault() != Fault::out_of_memory) throw;
      return nullptr;
    }
  }

  // A slot's next tenant comes later in the one timeline, so only a whole slab needs a wait.
  void release(void* handle, MemoryKind /*kind*/) noexcept override {
    try {
      if (Slab* unused = engine_->memory.release(static_cast<Slot*>(handle))) {
        engine_->wait_for_all();
        engine_->memory.destroy(unused);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device is lost
    }
  }

  // A queue that was destroyed may have left work behind.
  void wait_idle() override {
    engine_->wait_for_all();
    engine_->check_alarm();
  }

  std::optional<std::size_t> free_memory() override {
    if (!about_.has_memory_budget) return {};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 all{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
    vk()->GetPhysicalDeviceMemoryProperties2(about_.handle, &all);
    const VkDeviceSize allowed = budget.heapBudget[about_.largest_heap];
    return allowed - std::min(allowed, budget.heapUsage[about_.largest_heap]);
  }

  std::unique_ptr<Executable> instantiate(const Command& commands) override {
    return std::make_unique<RecordedGraph>(*this, *engine_, commands);
  }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): the driver was loaded before this was made
  void do_close() noexcept override { engine_->close(); }

  std::shared_ptr<Queue> do_start() override {
    engine_ = new Engine(about_);
    return do_create_queue(Priority::normal);
  }

  std::shared_ptr<Queue> do_create_queue(Priority /*priority*/) override {
    return std::make_shared<VulkanQueue>(*this, *engine_);
  }

  std::unique_ptr<Event> do_create_event(bool timed) override {
    if (timed && about_.timestamp_bits != 0) return std::make_unique<TimedEvent>(*this, *engine_);
    return std::make_unique<TimelineEvent>(*this, *engine_);
  }

  std::unique_ptr<Program> do_compile(const Source& source) override {
    return std::make_unique<Pipeline>(*this, source, engine_->objects, about_);
  }

  Description about_;
  Engine* engine_ = nullptr;
};

}  // namespace

Device* make_device(int ordinal, Description description) {
  return new VulkanDevice(ordinal, std::move(description));
}

}  // namespace navatala::rt::vulkan
