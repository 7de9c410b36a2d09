// OpenCL devices, queues and events.
#include "backends/opencl/api.hpp"
#include "backends/staging.hpp"
#include "core/arguments.hpp"
#include "core/program_cache.hpp"

namespace navatala::rt::opencl {
namespace {

using Owned = std::unique_ptr<void, int (*)(void*)>;
using Marker = std::shared_ptr<void>;

bool is_complete(const Marker& marker) {
  const int status = info<int>(api().event_info, marker.get(), execution_status);
  if (status < 0) check(status, "running queued work");
  return status == 0;
}

void wait_for(const Marker& marker) {
  void* event = marker.get();
  check(api().wait(1, &event), "running queued work");
}

struct ClKernel final : Program {
  using Program::Program;
  void* handle = nullptr;
  // A kernel object holds its arguments, so one thread at a time may set them and launch.
  std::mutex mutex;
};

// NVIDIA's driver faults on a fill that reaches further into a buffer, so those are made of copies.
constexpr size_t farthest_fill = INT32_MAX;
constexpr size_t filler_bytes = size_t{16} << 20;

class ClQueue final : public Queue {
 public:
  ClQueue(Device& device, void* queue, Staging& staging)
      : Queue(device), queue_(queue), staging_(staging) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): the driver was loaded before this was made
  ~ClQueue() override {
    if (!device().is_usable()) return;
    // Once released, its work could no longer be waited for at exit.
    api().finish(queue_);
    api().release_queue(queue_);
    if (filler_ != nullptr) device().release(filler_, MemoryKind::device);
  }

  // Not clFinish, which on some drivers also waits for what other threads go on adding.
  void finish() override {
    const Marker last = tail();
    if (!last) return;
    wait_for(last);
    // Then an idle queue needs no driver at exit, when Oclgrind has already freed its thread's
    // data.
    const std::scoped_lock lock(tail_mutex_);
    if (tail_ == last) tail_.reset();
  }

  Marker add_marker() {
    void* event = nullptr;
    check(api().marker(queue_, 0, nullptr, &event), "recording an event");
    Marker marker(event, [&owner = device()](void* released) {
      if (owner.is_usable()) api().release_event(released);
    });
    check(api().flush(queue_), "recording an event");
    return marker;
  }

 private:
  void queued(int status, const char* action) {
    check(status, action);
    ++commands_;
    check(api().flush(queue_), action);
  }

  // OpenCL gives pinned memory only as a buffer that stays mapped.
  void* pin(size_t bytes) {
    void* const buffer = device().allocate(bytes, MemoryKind::pinned);
    if (buffer == nullptr) return nullptr;
    int status = 0;
    void* const mapped =
        api().map(queue_, buffer, 1, map_for_writing, 0, bytes, 0, nullptr, nullptr, &status);
    if (status == 0) return mapped;
    device().release(buffer, MemoryKind::pinned);
    return nullptr;
  }

  void do_submit(const Dispatch& dispatch) override {
    auto& program = static_cast<ClKernel&>(*dispatch.program);
    const char* name = program.name.c_str();
    const std::scoped_lock lock(program.mutex);
    unsigned position = 0;
    const auto pass = [&](size_t size, const void* value) {
      check(api().set_argument(program.handle, position++, size, value), name);
    };
    for (const Argument& argument : dispatch.arguments) {
      if (argument.buffer == nullptr) {
        pass(argument.size, &argument.value);
      } else {
        void* memory = argument.buffer->handle();
        pass(sizeof memory, static_cast<const void*>(&memory));
        if (program.is_raw) continue;
        const std::uint64_t elements = byte_offset(argument) / argument.size;
        pass(sizeof elements, &elements);
      }
    }
    std::array<size_t, 3> local{};
    std::array<size_t, 3> global{};
    unsigned axes = 1;
    for (unsigned axis = 0; axis < local.size(); ++axis) {
      local[axis] = dispatch.group_size[axis];
      global[axis] = local[axis] * dispatch.groups[axis];
      if (global[axis] > 1) axes = axis + 1;
    }
    queued(api().launch(queue_, program.handle, axes, nullptr, global.data(), local.data(), 0,
                        nullptr, nullptr),
           name);
  }
  void do_copy(void* to, size_t to_offset, void* from, size_t from_offset, size_t bytes) override {
    queued(api().copy(queue_, from, to, from_offset, to_offset, bytes, 0, nullptr, nullptr),
           "copying");
  }
  void do_fill(void* to, size_t offset, std::uint8_t pattern, size_t bytes) override {
    const auto fill = [&](void* memory, size_t start, size_t size) {
      queued(api().fill(queue_, memory, &pattern, 1, start, size, 0, nullptr, nullptr), "filling");
    };
    if (offset + bytes <= farthest_fill) return fill(to, offset, bytes);
    const std::scoped_lock lock(filler_mutex_);
    if (filler_ == nullptr) filler_ = device().allocate(filler_bytes, MemoryKind::device);
    if (filler_ == nullptr) fail(Fault::out_of_memory, "out of memory on ", device().label());
    fill(filler_, 0, std::min(bytes, filler_bytes));
    for (size_t done = 0; done < bytes; done += filler_bytes) {
      do_copy(to, offset + done, filler_, 0, std::min(bytes - done, filler_bytes));
    }
  }
  void do_upload(void* to, size_t offset, const void* from, size_t bytes) override {
    const auto send = [&](size_t done, const void* part, size_t size) {
      queued(api().write(queue_, to, 0, offset + done, size, part, 0, nullptr, nullptr),
             "uploading");
    };
    staging_.upload(*this, from, bytes, [this](size_t size) { return pin(size); }, send);
  }
  void do_download(void* to, void* from, size_t offset, size_t bytes) override {
    if (device().traits().is_gpu) {
      return check(api().read(queue_, from, 1, offset, bytes, to, 0, nullptr, nullptr),
                   "downloading");
    }
    // PoCL's blocking read is a clFinish. On NVIDIA's driver this way would cost 10 us or more.
    void* event = nullptr;
    check(api().read(queue_, from, 0, offset, bytes, to, 0, nullptr, &event), "downloading");
    const int status = api().wait(1, &event);
    api().release_event(event);
    check(status, "downloading");
  }
  void do_wait(Event& event) override;

  bool do_query() override {
    const Marker last = tail();
    return !last || is_complete(last);
  }

  // OpenCL cannot be asked about a queue, only about a marker after its last command.
  Marker tail() {
    const std::scoped_lock lock(tail_mutex_);
    if (const uint64_t commands = commands_; commands != commands_before_tail_) {
      tail_ = add_marker();
      commands_before_tail_ = commands;
    }
    return tail_;
  }

  void* queue_;
  Staging& staging_;
  std::atomic<uint64_t> commands_{0};
  std::mutex tail_mutex_;
  Marker tail_;
  uint64_t commands_before_tail_ = 0;
  std::mutex filler_mutex_;
  void* filler_ = nullptr;
};

class ClEvent final : public Event {
 public:
  using Event::Event;

  Marker marker() {
    const std::scoped_lock lock(mutex_);
    return marker_;
  }

 private:
  void do_record(Queue& queue) override {
    Marker latest = static_cast<ClQueue&>(queue).add_marker();
    const std::scoped_lock lock(mutex_);
    marker_.swap(latest);
  }
  bool do_query() override { return opencl::is_complete(marker()); }
  void do_sync() override { wait_for(marker()); }
  double do_elapsed(Event& start) override {
    const auto nanoseconds = [](const Marker& held) {
      return info<std::int64_t>(api().event_time, held.get(), command_end);
    };
    const auto elapsed = nanoseconds(marker()) - nanoseconds(static_cast<ClEvent&>(start).marker());
    return static_cast<double>(elapsed) * 1e-6;
  }

  std::mutex mutex_;
  Marker marker_;
};

void ClQueue::do_wait(Event& event) {
  const Marker held = static_cast<ClEvent&>(event).marker();
  void* handle = held.get();
  queued(api().barrier(queue_, 1, &handle, nullptr), "ordering two queues");
}

class ClDevice final : public Device {
 public:
  ClDevice(int ordinal, Description description)
      : Device(Backend::opencl, ordinal, description.traits), about_(std::move(description)) {}

  void* allocate(size_t bytes, MemoryKind kind) override {
    const uint64_t flags = read_write_memory | (kind == MemoryKind::pinned ? host_memory : 0U);
    int status = 0;
    void* memory = api().create_buffer(context_, flags, bytes, nullptr, &status);
    if (status == allocation_failure || status == out_of_resources ||
        status == out_of_host_memory) {
      return nullptr;
    }
    check(status, "allocating memory");
    return memory;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): the driver was loaded before this was made
  void release(void* handle, MemoryKind /*kind*/) noexcept override {
    api().release_buffer(handle);
  }

 private:
  std::shared_ptr<Queue> do_start() override {
    const std::array<intptr_t, 3> properties{context_platform,
                                             reinterpret_cast<intptr_t>(about_.platform), 0};
    int status = 0;
    context_ =
        api().create_context(properties.data(), 1, &about_.handle, nullptr, nullptr, &status);
    check(status, "starting the device");
    return do_create_queue(Priority::normal);
  }

  std::shared_ptr<Queue> do_create_queue(Priority /*priority*/) override {
    int status = 0;
    void* queue = api().create_queue(context_, about_.handle, profiling_queue, &status);
    check(status, "creating a queue");
    return std::make_shared<ClQueue>(*this, queue, staging_);
  }

  std::unique_ptr<Event> do_create_event(bool /*timed*/) override {
    return std::make_unique<ClEvent>(*this);
  }

  [[nodiscard]] std::string options_for(const KernelInfo* kernel) const {
    if (!about_.takes_register_limit || kernel == nullptr || kernel->resident_groups == 0) {
      return about_.options;
    }
    constexpr int registers_per_unit = 65536;
    const int share = registers_per_unit / (kernel->group_size * kernel->resident_groups);
    // Registers are handed out in eights.
    const int limit = std::clamp(share / 8 * 8, 24, 255);
    return concat(about_.options, " -DREGISTER_LIMIT -cl-nv-maxrregcount=", limit);
  }

  [[nodiscard]] int build(const Owned& program, const std::string& options) const {
    return api().build(program.get(), 1, &about_.handle, options.c_str(), nullptr, nullptr);
  }

  // Null if the driver no longer accepts the binary.
  [[nodiscard]] Owned from_binary(const std::string& binary, const std::string& options) const {
    const char* bytes = binary.data();
    const size_t size = binary.size();
    int status = 0;
    Owned program(
        api().program_from_binary(context_, 1, &about_.handle, &size, &bytes, nullptr, &status),
        api().release_program);
    if (status != 0 || build(program, options) != 0) program.reset();
    return program;
  }

  [[nodiscard]] Owned from_source(const Source& source, const std::string& options) const {
    const char* code = source.code.c_str();
    int status = 0;
    Owned program(api().program_from_source(context_, 1, &code, nullptr, &status),
                  api().release_program);
    check(status, source.entry.c_str());
    if (build(program, options) != 0) {
      fail(Fault::gpu, "OpenCL cannot compile ", source.entry, ":\n",
           info<std::string>(api().build_info, program.get(), about_.handle, build_log));
    }
    return program;
  }

  // Empty if the driver gives none.
  static std::string binary_of(const Owned& program) {
    size_t size = 0;
    api().program_info(program.get(), binary_sizes, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* bytes = binary.data();
    const int status = api().program_info(program.get(), binaries, sizeof bytes,
                                          static_cast<void*>(&bytes), nullptr);
    return status == 0 ? binary : std::string();
  }

  [[nodiscard]] bool validates(const Source& source) const {
    return about_.validates_arguments && source.kernel == nullptr &&
           source.kind == SourceKind::opencl_c;
  }

  [[nodiscard]] Owned load(const Source& source) const {
    const std::string options = options_for(source.kernel);
    // A cached binary would not describe its arguments.
    if (validates(source)) return from_source(source, options + " -cl-kernel-arg-info");
    if (source.kind == SourceKind::opencl_binary) {
      Owned program = from_binary(source.code, options);
      if (!program) fail(Fault::invalid_argument, "the source is not a binary for ", label());
      return program;
    }
    const std::string key =
        concat(about_.toolchain, '\n', traits().name, '\n', options, '\n', source.code);
    if (const auto cached = load_cached_program(key)) {
      if (Owned program = from_binary(*cached, options)) return program;
    }
    Owned program = from_source(source, options);
    store_cached_program(key, binary_of(program));
    return program;
  }

  std::unique_ptr<Program> do_compile(const Source& source) override {
    auto compiled = std::make_unique<ClKernel>(*this, source);
    int status = 0;
    compiled->handle = api().create_kernel(load(source).get(), source.entry.c_str(), &status);
    if (status == invalid_kernel_name) {
      fail(Fault::invalid_argument, "the source has no kernel '", source.entry, "'");
    }
    check(status, source.entry.c_str());
    if (validates(source)) check_takes_buffers(compiled->handle, source.entry);
    compiled->buffer_count = info<unsigned>(api().kernel_info, compiled->handle, argument_count);
    return compiled;
  }

  Description about_;
  Staging staging_;
  void* context_ = nullptr;
};

}  // namespace

Device* make_device(int ordinal, Description description) {
  return new ClDevice(ordinal, std::move(description));
}

}  // namespace navatala::rt::opencl
