// Devices, streams, events and graphs over a Driver.
#include <shared_mutex>

#include "backends/cuda_hip/driver.hpp"
#include "backends/cuda_hip/elf.hpp"
#include "backends/staging.hpp"
#include "core/arguments.hpp"
#include "core/program_cache.hpp"

namespace navatala::rt::cuda_hip {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as integers.
void* as_stream(std::uintptr_t stream) { return reinterpret_cast<void*>(stream); }

void* stream_of(const Queue& queue) { return as_stream(queue.native_stream().value_or(0)); }

struct Function final : Program {
  using Program::Program;
  void* handle = nullptr;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(const Driver& driver, int ordinal, Traits traits, Toolchain toolchain)
      : Device(driver.backend, ordinal, std::move(traits)),
        api(driver),
        toolchain_(std::move(toolchain)) {}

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
    const int status = function(arguments...);
    if (status != 0 && api.take_last_error != nullptr) api.take_last_error();
    return status;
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
    const std::shared_lock lock(capture_mutex_);
    attempt(api.context_sync);
    attempt(kind == MemoryKind::pinned ? api.free_pinned : api.free, handle);
  }

  void wait_idle() override {
    const std::shared_lock lock(capture_mutex_);
    call("running queued work", api.context_sync);
  }

  std::unique_ptr<Executable> instantiate(const Command& commands) override;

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
  Staging staging;

 private:
  std::shared_ptr<Queue> do_start() override;
  std::shared_ptr<Queue> do_create_queue(Priority priority) override;
  std::unique_ptr<Event> do_create_event(bool timed) override;

  void* load_module(const Source& source) {
    const Current current(*this);
    const char* action = "loading a kernel";
    void* module = nullptr;
    if (source.kind != translated_kind(backend())) {
      // hipcc wraps its code objects in a bundle.
      if (source.kind != SourceKind::ptx && !source.code.starts_with("__CLANG_OFFLOAD_BUNDLE__")) {
        elf_code(source.code);
      }
      call(action, api.module_load, &module, source.code.c_str());
      return module;
    }
    const std::string key = concat(toolchain_.key, '\n', traits().name, '\n', source.code);
    const auto cached = load_cached_program(key);
    if (!cached || attempt(api.module_load, &module, cached->c_str()) != 0) {
      const std::string binary = toolchain_.compile(source);
      call(action, api.module_load, &module, binary.c_str());
      store_cached_program(key, binary);
    }
    return module;
  }

  std::size_t count_buffers(const Function& function) const {
    std::size_t count = 0;
    std::size_t offset = 0;
    std::size_t size = 0;
    for (; attempt(api.parameter_info, function.handle, count, &offset, &size) == 0; ++count) {
      if (size != sizeof(void*)) {
        fail(Fault::invalid_argument, "parameter ", count, " of ", function.name,
             " is not a pointer, and raw source takes only buffers");
      }
    }
    return count;
  }

  std::unique_ptr<Program> do_compile(const Source& source) override {
    auto function = std::make_unique<Function>(*this, source);
    const int status =
        attempt(api.module_function, &function->handle, load_module(source), source.entry.c_str());
    if (status == not_found_status) {
      fail(Fault::invalid_argument, "the source has no kernel '", source.entry,
           "'; is it declared extern \"C\"?");
    }
    api.check(status, "loading a kernel");
    if (function->is_raw && api.parameter_info != nullptr) {
      function->buffer_count = count_buffers(*function);
    }
    return function;
  }

  Toolchain toolchain_;
  // A wait for the whole device fails while any of its streams is being captured.
  std::shared_mutex capture_mutex_;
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
    gpu_.call("recording an event", gpu_.api.event_record, handle_, stream_of(queue));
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
    static_cast<GpuEvent&>(*mark()).hold_back(other);
  }

 private:
  void do_submit(const Dispatch& dispatch) override {
    const auto& [program, groups, size, arguments] = dispatch;
    ArgumentPointers pointers(arguments);
    // The driver reads as many as the kernel declares, which raw source may not have told us.
    static std::array<std::byte, 4096> zeros{};
    if (program->is_raw) std::ranges::fill(pointers.all().subspan(arguments.size()), zeros.data());
    gpu_.call(program->name.c_str(), gpu_.api.launch, static_cast<Function*>(program)->handle,
              groups[0], groups[1], groups[2], size[0], size[1], size[2], 0U, stream_,
              pointers.all().data(), nullptr);
  }
  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    gpu_.call("copying", gpu_.api.copy, byte_at(to, to_offset), byte_at(from, from_offset), bytes,
              stream_);
  }
  void do_fill(void* to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) override {
    gpu_.call("filling", gpu_.api.fill, byte_at(to, offset), pattern, bytes, stream_);
  }
  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    const auto pin = [&](std::size_t size) { return gpu_.allocate(size, MemoryKind::pinned); };
    const auto send = [&](std::size_t done, const void* part, std::size_t size) {
      void* const target = byte_at(to, offset + done);
      gpu_.call("copying to the device", gpu_.api.copy, target, part, size, stream_);
    };
    gpu_.staging.upload(*this, from, bytes, pin, send);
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

class NativeGraph final : public Executable {
 public:
  NativeGraph(GpuDevice& device, void* graph) : gpu_(device) {
    gpu_.call("building a graph", gpu_.api.instantiate, &handle_, graph, 0ULL);
  }
  ~NativeGraph() override {
    if (gpu_.is_usable()) gpu_.attempt(gpu_.api.executable_destroy, handle_);
  }

  void launch(Queue& queue) override {
    gpu_.call("launching a graph", gpu_.api.graph_launch, handle_, stream_of(queue));
  }

 private:
  GpuDevice& gpu_;
  void* handle_ = nullptr;
};

// The driver captures only here, briefly and on a stream of its own, so that the user's capture
// is free to allocate, compile and call other libraries.
std::unique_ptr<Executable> GpuDevice::instantiate(const Command& commands) {
  const char* action = "building a graph";
  const auto queue = do_create_queue(Priority::normal);
  const std::scoped_lock lock(capture_mutex_);
  const Current current(*this);
  api.check(api.begin_capture(stream_of(*queue), relaxed_capture), action);
  std::exception_ptr failure;
  try {
    commands(*queue);
  } catch (...) {
    failure = std::current_exception();
  }
  void* graph = nullptr;
  const int status = api.end_capture(stream_of(*queue), &graph);
  const std::unique_ptr<void, int (*)(void*)> owned(graph, api.graph_destroy);
  if (failure) std::rethrow_exception(failure);
  api.check(status, action);
  return std::make_unique<NativeGraph>(*this, graph);
}

std::shared_ptr<Queue> GpuDevice::do_start() {
  // The primary context is the one that CuPy, PyTorch and the runtime API use.
  int handle = 0;
  api.check(api.device_get(&handle, ordinal()), "starting the device");
  api.check(api.context_retain(&context_, handle), "starting the device");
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

Device* make_device(const Driver& driver, int ordinal, Traits traits, Toolchain toolchain) {
  return new GpuDevice(driver, ordinal, std::move(traits), std::move(toolchain));
}

}  // namespace navatala::rt::cuda_hip
