// Metal devices, queues and events. All memory is shared with the host, as suits Apple's GPUs.
#include <algorithm>
#include <cstring>
#include <deque>

#include "backends/devices.hpp"
#include "backends/metal/metal.hpp"
#include "backends/timeline.hpp"
#include "core/arguments.hpp"

namespace navatala::rt {
namespace metal {
namespace {

using Batch = NS::SharedPtr<MTL::CommandBuffer>;

// On some GPUs a blit moves only whole words.
constexpr std::size_t blit_unit = 4;

MTL::Buffer* native(void* handle) { return static_cast<MTL::Buffer*>(handle); }
std::byte* contents(void* handle, std::size_t offset) {
  return byte_at(native(handle)->contents(), offset);
}

// A started device. Each command buffer waits on a shared event for the one before it.
class Engine final : public Timeline {
 public:
  explicit Engine(MTL::Device& device)
      : queue_(NS::TransferPtr(device.newCommandQueue())),
        progress_(NS::TransferPtr(device.newSharedEvent())) {
    if (!queue_ || !progress_) fail(Fault::gpu, "Metal cannot create a command queue");
  }

  // These three are valid within record(). A run of dispatches shares one serial encoder.
  [[nodiscard]] const Batch& batch() const { return open_; }

  MTL::ComputeCommandEncoder& compute() {
    if (!compute_) compute_ = NS::RetainPtr(open_->computeCommandEncoder());
    if (!compute_) fail(Fault::gpu, "Metal cannot create a command encoder");
    return *compute_.get();
  }

  template <typename Encode>
  void blit(Encode encode) {
    end_compute();
    MTL::BlitCommandEncoder* encoder = open_->blitCommandEncoder();
    if (encoder == nullptr) fail(Fault::gpu, "Metal cannot create a command encoder");
    encode(*encoder);
    encoder->endEncoding();
  }

 private:
  void end_compute() {
    if (compute_) compute_->endEncoding();
    compute_.reset();
  }

  void do_begin(Ticket ticket) override {
    const auto scope = autorelease_scope();
    open_ = NS::RetainPtr(queue_->commandBuffer());
    if (!open_) fail(Fault::gpu, "Metal cannot create a command buffer");
    open_->encodeWait(progress_.get(), ticket - 1);
  }

  void do_submit(Ticket ticket) override {
    const auto scope = autorelease_scope();
    end_compute();
    open_->encodeSignalEvent(progress_.get(), ticket);
    open_->commit();
    const std::scoped_lock lock(running_mutex_);
    running_.emplace_back(ticket, open_);
    open_.reset();
  }

  // Forgets the batches that have ended. Returns the first of the rest, if it is not past `ticket`.
  Batch first_running(Ticket ticket) {
    const auto scope = autorelease_scope();
    const std::scoped_lock lock(running_mutex_);
    Batch first;
    while (!running_.empty()) {
      const auto [number, batch] = running_.front();
      const MTL::CommandBufferStatus status = batch->status();
      const bool failed = status == MTL::CommandBufferStatusError;
      if (!failed && status != MTL::CommandBufferStatusCompleted) {
        if (number <= ticket) first = batch;
        break;
      }
      running_.pop_front();
      if (!failed) continue;
      // Or the next batch would wait for ever.
      if (progress_->signaledValue() < number) progress_->setSignaledValue(number);
      failure_ = describe(batch->error());
    }
    if (failure_) fail(Fault::gpu, "Metal error (running queued work): ", *failure_);
    return first;
  }

  bool do_query(Ticket ticket) override { return !first_running(ticket); }

  void do_wait(Ticket ticket) override {
    while (const Batch batch = first_running(ticket)) batch->waitUntilCompleted();
  }

  NS::SharedPtr<MTL::CommandQueue> queue_;
  NS::SharedPtr<MTL::SharedEvent> progress_;
  Batch open_;
  NS::SharedPtr<MTL::ComputeCommandEncoder> compute_;
  std::mutex running_mutex_;
  std::deque<std::pair<Ticket, Batch>> running_;
  // It lasts, as on CUDA, since a batch holds the work of several queues.
  std::optional<std::string> failure_;
};

class MetalQueue final : public TimelineQueue {
 public:
  MetalQueue(Device& device, Engine& engine) : TimelineQueue(device, engine), engine_(engine) {}

 private:
  static void check_limits(const Pipeline& pipeline, const Dispatch& dispatch) {
    const auto arrays = static_cast<std::size_t>(std::ranges::count_if(
        dispatch.arguments, [](const Argument& argument) { return argument.buffer != nullptr; }));
    const std::size_t most = pipeline.is_raw ? max_bindings : max_bindings - 1;
    if (arrays > most) {
      fail(Fault::unsupported, pipeline.name, " takes ", arrays, " arrays; Metal allows ", most);
    }
    const auto& [x, y, z] = dispatch.group_size;
    const NS::UInteger threads = pipeline.state->maxTotalThreadsPerThreadgroup();
    if (NS::UInteger{x} * y * z > threads) {
      fail(Fault::unsupported, "on this GPU ", pipeline.name, " can have ", threads,
           " threads in a group, not ", x * y * z);
    }
  }

  void do_submit(const Dispatch& dispatch) override {
    const auto scope = autorelease_scope();
    const auto& pipeline = static_cast<const Pipeline&>(*dispatch.program);
    check_limits(pipeline, dispatch);
    const auto size = [](Dimensions sizes) { return MTL::Size(sizes[0], sizes[1], sizes[2]); };
    record([&] {
      MTL::ComputeCommandEncoder& encoder = engine_.compute();
      encoder.setComputePipelineState(pipeline.state.get());
      ArgumentStruct scalars;
      NS::UInteger binding = pipeline.is_raw ? 0 : 1;
      for (const Argument& argument : dispatch.arguments) {
        if (argument.buffer == nullptr) {
          scalars.add(argument.value, argument.size);
        } else {
          encoder.setBuffer(native(argument.buffer->handle()), byte_offset(argument), binding++);
        }
      }
      if (scalars.size() != 0) encoder.setBytes(scalars.data(), scalars.size(), 0);
      encoder.dispatchThreadgroups(size(dispatch.groups), size(dispatch.group_size));
    });
  }

  template <typename Encode>
  void blit(Encode encode) {
    const auto scope = autorelease_scope();
    record([&] { engine_.blit(encode); });
  }

  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    if ((to_offset | from_offset | bytes) % blit_unit != 0) {
      do_upload(to, to_offset, contents(from, from_offset), bytes);
      return;
    }
    blit([&](MTL::BlitCommandEncoder& encoder) {
      encoder.copyFromBuffer(native(from), from_offset, native(to), to_offset, bytes);
    });
  }
  void do_fill(void* to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) override {
    // Every block has room for its last word.
    const NS::Range range(offset, (bytes + blit_unit - 1) / blit_unit * blit_unit);
    blit([&](MTL::BlitCommandEncoder& encoder) { encoder.fillBuffer(native(to), range, pattern); });
  }
  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    finish();
    std::memcpy(contents(to, offset), from, bytes);
  }
  void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    finish();
    std::memcpy(to, contents(from, offset), bytes);
  }

  Engine& engine_;
};

// Metal times whole command buffers, so recording one ends the open batch.
class TimedEvent final : public TimelineEvent {
 public:
  TimedEvent(Device& device, Engine& engine) : TimelineEvent(device, engine), engine_(engine) {}
  ~TimedEvent() override {
    if (!device().is_usable()) batch_.detach();
  }

 private:
  Ticket stamp(TimelineQueue& queue) override {
    const std::scoped_lock lock(mutex_);
    const Ticket ticket = queue.record([&] { batch_ = engine_.batch(); });
    engine_.flush(ticket);
    return ticket;
  }

  double end_seconds() {
    const std::scoped_lock lock(mutex_);
    return batch_->GPUEndTime();
  }

  double do_elapsed(Event& start) override {
    return 1e3 * (end_seconds() - static_cast<TimedEvent&>(start).end_seconds());
  }

  Engine& engine_;
  std::mutex mutex_;
  Batch batch_;
};

Traits traits_of(MTL::Device& device) {
  // Metal does not tell. Apple's GPUs have from 7 to 80 cores, and it steers only tile choices.
  constexpr int usual_cores = 16;
  return {.name = device.name()->utf8String(),
          .driver = "Metal",
          .compiler = "the driver's",
          .is_gpu = true,
          .overcommits = true,
          .compute_units = usual_cores,
          .max_group_size = static_cast<int>(device.maxThreadsPerThreadgroup().width),
          .shared_bytes = device.maxThreadgroupMemoryLength(),
          .memory_bytes = device.recommendedMaxWorkingSetSize(),
          .max_allocation = device.maxBufferLength()};
}

class MetalDevice final : public Device {
 public:
  MetalDevice(int ordinal, MTL::Device* device)
      : Device(Backend::metal, ordinal, traits_of(*device)), device_(NS::RetainPtr(device)) {}

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    const auto scope = autorelease_scope();
    return device_->newBuffer(bytes, MTL::ResourceStorageModeShared);
  }

  // A command buffer holds on to what it uses.
  void release(void* handle, MemoryKind /*kind*/) noexcept override { native(handle)->release(); }

  void wait_idle() override { engine_->wait_for_all(); }

  std::optional<std::size_t> free_memory() override {
    const std::size_t total = traits().memory_bytes;
    return total - std::min<std::size_t>(total, device_->currentAllocatedSize());
  }

 private:
  std::shared_ptr<Queue> do_start() override {
    const auto scope = autorelease_scope();
    engine_ = new Engine(*device_.get());
    return do_create_queue(Priority::normal);
  }

  std::shared_ptr<Queue> do_create_queue(Priority /*priority*/) override {
    return std::make_shared<MetalQueue>(*this, *engine_);
  }

  std::unique_ptr<Event> do_create_event(bool timed) override {
    if (timed) return std::make_unique<TimedEvent>(*this, *engine_);
    return std::make_unique<TimelineEvent>(*this, *engine_);
  }

  std::unique_ptr<Program> do_compile(const Source& source) override {
    return std::make_unique<Pipeline>(*this, source, *device_.get());
  }

  NS::SharedPtr<MTL::Device> device_;
  Engine* engine_ = nullptr;
};

}  // namespace
}  // namespace metal

std::vector<Device*> metal_devices() {
  const auto scope = metal::autorelease_scope();
  // Unlike the default device, the list needs no window server.
  const auto all = NS::TransferPtr(MTL::CopyAllDevices());
  std::vector<Device*> devices;
  for (const bool low_power : {false, true}) {
    for (NS::UInteger index = 0; all && index < all->count(); ++index) {
      auto* device = all->object<MTL::Device>(index);
      if (device->isLowPower() != low_power) continue;
      devices.push_back(new metal::MetalDevice(static_cast<int>(devices.size()), device));
    }
  }
  if (devices.empty()) fail(Fault::not_found, "Metal reports no GPU");
  return devices;
}

}  // namespace navatala::rt
