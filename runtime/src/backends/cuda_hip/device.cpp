// Devices, streams and events over a Driver.
#include "backends/cuda_hip/driver.hpp"
#include "core/program_cache.hpp"

namespace navatala::rt::cuda_hip {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as integers.
void* as_stream(std::uintptr_t stream) { return reinterpret_cast<void*>(stream); }

struct Function final : Program {
  void* handle = nullptr;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(const Driver& driver, int ordinal, Description description)
      : Device(driver.backend, ordinal, description.traits),
        api(driver),
        description_(std::move(description)) {}

  // Makes the device's context current, and puts back the one that another library had chosen.
  class Current {
   public:
    explicit Current(const GpuDevice& device) noexcept : api_(device.api) {
      api_.context_current(&previous_);
      // With none current, the runtime API would pick device 0, so that one can stay.
      restore_ = previous_ != device.context_ && (previous_ != nullptr || device.ordinal() != 0);
      if (previous_ != device.context_) api_.context_set(device.context_);
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      if (restore_) api_.context_set(previous_);
    }

   private:
    const Driver& api_;
    void* previous_ = nullptr;
    bool restore_ = false;
  };

  template <typename... Parameters, typename... Arguments>
  int attempt(int (*function)(Parameters...), Arguments... arguments) const noexcept {
    const Current current(*this);
    return function(arguments...);
  }

  template <typename... Parameters, typename... Arguments>
  void call(const char* action, int (*function)(Parameters...), Arguments... arguments) const {
    api.check(attempt(function, arguments...), action);
  }

  bool is_done(int (*query)(void*), void* handle) const {
    const int status = attempt(query, handle);
    if (status != not_ready_status) api.check(status, "running queued work");
    return status == 0;
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    void* memory = nullptr;
    int status = 0;
    if (kind == MemoryKind::pinned) {
      status = attempt(api.allocate_pinned, &memory, bytes, portable_mapped_memory);
    } else if (kind == MemoryKind::managed) {
      status = attempt(api.allocate_managed, &memory, bytes, globally_attached_memory);
    } else {
      status = attempt(api.allocate, &memory, bytes);
    }
    if (status == out_of_memory_status) return nullptr;
    api.check(status, "allocating memory");
    return memory;
  }

  void release(void* handle, MemoryKind kind) noexcept override {
    attempt(api.context_sync);
    attempt(kind == MemoryKind::pinned ? api.free_pinned : api.free, handle);
  }

  void wait_idle() override { call("running queued work", api.context_sync); }

  std::optional<std::size_t> free_memory() override {
    default_queue();
    std::size_t free = 0;
    std::size_t total = 0;
    call("asking for the free memory", api.memory_info, &free, &total);
    return free;
  }

  void run_native(const std::function<void()>& calls) override {
    const Current current(*this);
    calls();
  }

  const Driver& api;

 private:
  std::shared_ptr<Queue> do_start() override;
  std::shared_ptr<Queue> do_create_queue(Priority priority) override;
  std::unique_ptr<Event> do_create_event(bool timed) override;

  std::unique_ptr<Program> do_compile(const KernelInfo& kernel, const Stage& stage) override {
    const char* source = stage.*api.source;
    if (source == nullptr) fail(Fault::unsupported, kernel.name, " is not built for ", label());
    const std::string key = concat(description_.toolchain, '\n', traits().name, '\n', source);
    void* module = nullptr;
    const auto cached = load_cached_program(key);
    if (!cached || attempt(api.module_load, &module, cached->c_str()) != 0) {
      const std::string binary = description_.compile(source, stage.entry);
      call("loading a kernel", api.module_load, &module, binary.c_str());
      store_cached_program(key, binary);
    }
    auto function = std::make_unique<Function>();
    call("loading a kernel", api.module_function, &function->handle, module, stage.entry);
    return function;
  }

  Description description_;
  void* context_ = nullptr;
};

class GpuEvent final : public Event {
 public:
  GpuEvent(GpuDevice& device, bool timed) : Event(device), gpu_(device) {
    gpu_.call("creating an event", gpu_.api.event_create, &handle_, timed ? 0U : untimed_event);
  }
  ~GpuEvent() override {
    if (gpu_.is_usable()) gpu_.attempt(gpu_.api.event_destroy, handle_);
  }

  void hold_back(void* stream) {
    gpu_.call("ordering two streams", gpu_.api.stream_wait, stream, handle_, 0U);
  }

 private:
  void do_record(Queue& queue) override {
    void* stream = as_stream(queue.native_stream().value_or(0));
    gpu_.call("recording an event", gpu_.api.event_record, handle_, stream);
  }
  bool do_query() override { return gpu_.is_done(gpu_.api.event_query, handle_); }
  void do_sync() override { gpu_.call("running queued work", gpu_.api.event_sync, handle_); }
  double do_elapsed(Event& start) override {
    float milliseconds = 0;
    gpu_.call("timing two events", gpu_.api.event_elapsed, &milliseconds,
              static_cast<GpuEvent&>(start).handle_, handle_);
    return milliseconds;
  }

  GpuDevice& gpu_;
  void* handle_ = nullptr;
};

class Stream final : public Queue {
 public:
  Stream(GpuDevice& device, void* stream) : Queue(device), gpu_(device), stream_(stream) {}
  // The default stream belongs to the device, so it never gets here.
  ~Stream() override {
    if (gpu_.is_usable()) gpu_.attempt(gpu_.api.stream_destroy, stream_);
  }

  void finish() override { gpu_.call("running queued work", gpu_.api.stream_sync, stream_); }

  [[nodiscard]] std::optional<std::uintptr_t> native_stream() const override {
    return reinterpret_cast<std::uintptr_t>(stream_);
  }

  void hold_back(std::uintptr_t stream) override {
    void* other = as_stream(stream == 0 ? gpu_.api.default_stream : stream);
    if (other == stream_) return;
    GpuEvent event(gpu_, false);
    event.record(*this);
    event.hold_back(other);
  }

 private:
  void do_submit(const Kernel& kernel, int stage, int groups,
                 std::span<const Argument> arguments) override {
    void* function = static_cast<Function&>(gpu_.program(kernel, stage)).handle;
    ArgumentPointers pointers(arguments);
    gpu_.call(kernel.info.name, gpu_.api.launch, function, static_cast<unsigned>(groups), 1U, 1U,
              static_cast<unsigned>(kernel.info.group_size), 1U, 1U, 0U, stream_, pointers.data(),
              nullptr);
  }
  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    gpu_.call("copying", gpu_.api.copy, byte_at(to, to_offset), byte_at(from, from_offset), bytes,
              stream_);
  }
  void do_fill(void* to, std::uint8_t pattern, std::size_t bytes) override {
    gpu_.call("filling", gpu_.api.fill, to, pattern, bytes, stream_);
  }
  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    gpu_.call("copying to the device", gpu_.api.copy, byte_at(to, offset), from, bytes, stream_);
    finish();
  }
  void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    gpu_.call("copying to the host", gpu_.api.copy, to, byte_at(from, offset), bytes, stream_);
    finish();
  }
  void do_wait(Event& event) override { static_cast<GpuEvent&>(event).hold_back(stream_); }
  bool do_query() override { return gpu_.is_done(gpu_.api.stream_query, stream_); }

  GpuDevice& gpu_;
  void* stream_;
};

std::shared_ptr<Queue> GpuDevice::do_start() {
  // The primary context is the one that CuPy, PyTorch and the runtime API use.
  api.check(api.context_retain(&context_, description_.handle), "starting the device");
  return std::make_shared<Stream>(*this, as_stream(api.default_stream));
}

std::shared_ptr<Queue> GpuDevice::do_create_queue(Priority priority) {
  int least = 0;
  int greatest = 0;
  call("creating a stream", api.priority_range, &least, &greatest);
  int level = 0;
  if (priority != Priority::normal) level = priority == Priority::high ? greatest : least;
  void* stream = nullptr;
  call("creating a stream", api.stream_create, &stream, non_blocking_stream, level);
  return std::make_shared<Stream>(*this, stream);
}

std::unique_ptr<Event> GpuDevice::do_create_event(bool timed) {
  return std::make_unique<GpuEvent>(*this, timed);
}

}  // namespace

void Driver::check(int status, const char* action) const {
  if (status == 0) return;
  const char* text = nullptr;
  error_string(status, &text);
  fail(status == out_of_memory_status ? Fault::out_of_memory : Fault::gpu, name_of(backend),
       " error ", status, " (", action, "): ", text != nullptr ? text : "unknown");
}

Device* make_device(const Driver& driver, int ordinal, Description description) {
  return new GpuDevice(driver, ordinal, std::move(description));
}

}  // namespace navatala::rt::cuda_hip
