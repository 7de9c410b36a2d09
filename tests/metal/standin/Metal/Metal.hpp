// Stands in for the part of metal-cpp that the backend uses. Command buffers run in order on a
// thread of their own, and MSL is built by the host compiler over our metal_stdlib, whose folder
// must be on CPATH.
#pragma once

#include <Foundation/Foundation.hpp>
#include <array>
#include <chrono>
#include <cstring>
#include <functional>
#include <future>
#include <regex>

#include "backends/cpu/compiler.hpp"

using dispatch_data_t = const struct DispatchData*;
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr
inline dispatch_data_t dispatch_data_create(const void*, std::size_t, void*, void*) { return {}; }
inline void dispatch_release(dispatch_data_t) {}

namespace MTL {

using NS::require;
using NS::UInteger;
using Steps = std::vector<std::function<void()>>;
enum ResourceOptions { ResourceStorageModeShared };
enum CommandBufferStatus {
  CommandBufferStatusCommitted,
  CommandBufferStatusCompleted,
  CommandBufferStatusError
};

struct Size {
  Size(UInteger x, UInteger y, UInteger z) : width(x), height(y), depth(z) {}
  UInteger width, height, depth;
};

struct Buffer : NS::Object {
  explicit Buffer(UInteger bytes) : length(bytes), memory(static_cast<char*>(std::malloc(bytes))) {}
  ~Buffer() override { std::free(memory); }
  void* contents() const { return memory; }
  char* range(UInteger offset, UInteger bytes) const {
    require((offset | bytes) % 4 == 0, "offsets and sizes are multiples of 4");
    require(offset + bytes <= length, "a range leaves its buffer");
    return memory + offset;
  }

  UInteger length;
  char* memory;
};

struct SharedEvent : NS::Object {
  std::uint64_t signaledValue() const { return value; }
  void setSignaledValue(std::uint64_t to) { value = to; }

  std::atomic<std::uint64_t> value{0};
};

struct CompileOptions : NS::Object {
  static CompileOptions* alloc() { return new CompileOptions; }
  CompileOptions* init() { return this; }
  void setFastMathEnabled(bool enabled) { fast_math = enabled; }

  bool fast_math = true;
};

// A function and its pipeline are the same here.
struct Function : NS::Object {
  UInteger maxTotalThreadsPerThreadgroup() const { return 1024; }

  void (*run)(void* const* buffers, const Size* groups, const Size* size) = nullptr;
};
using ComputePipelineState = Function;

struct Library : NS::Object {
  explicit Library(const std::string& source)
      : code(navatala::rt::load_host_code(with_entry_points(source), "-O1 -U_FORTIFY_SOURCE")) {}

  Function* newFunction(const NS::String* name) const {
    const std::string symbol = "run_" + name->text;
    if (code.find(symbol.c_str()) == nullptr) return nullptr;
    auto* function = new Function;
    code.bind(function->run, symbol.c_str());
    return function;
  }

  // C++ ignores the attributes that say what each parameter gets, so they are read here.
  static std::string with_entry_points(const std::string& source) {
    const std::regex kernel(R"(kernel void (\w+)\(([^{]*)\{)");
    const std::regex attribute(R"(\[\[(\w+)(\(\d+\))?\]\])");
    const std::regex group_array(R"(threadgroup (\w+ \w+\[))");
    std::string text = std::regex_replace(source, group_array, "static $1");
    const bool has_barriers = source.find("threadgroup_barrier") != std::string::npos;
    for (std::sregex_iterator found(source.begin(), source.end(), kernel), end; found != end;
         ++found) {
      const std::string parameters = (*found)[2];
      std::string given;
      for (std::sregex_iterator p(parameters.begin(), parameters.end(), attribute); p != end; ++p) {
        given += (given.empty() ? "at." : ", at.") + (*p)[1].str() + (*p)[2].str();
      }
      text += navatala::rt::concat("\nSTANDIN_ENTRY(", (*found)[1], ", ", has_barriers, ", ", given,
                                   ")\n");
    }
    return text;
  }

  navatala::rt::SharedLibrary code;
};

struct Encoder : NS::Object {
  Encoder(Steps& of, bool& is_encoding) : steps(of), is_open(is_encoding) {
    require(!std::exchange(is_open, true), "a command buffer has one open encoder at a time");
  }
  void endEncoding() { is_open = false; }

  Steps& steps;
  bool& is_open;
};

struct BlitCommandEncoder : Encoder {
  using Encoder::Encoder;

  void copyFromBuffer(Buffer* from, UInteger start, Buffer* to, UInteger offset, UInteger bytes) {
    steps.emplace_back([=, from = NS::RetainPtr(from), to = NS::RetainPtr(to)] {
      std::memcpy(to->range(offset, bytes), from->range(start, bytes), bytes);
    });
  }
  void fillBuffer(Buffer* buffer, NS::Range range, std::uint8_t value) {
    steps.emplace_back([=, buffer = NS::RetainPtr(buffer)] {
      std::memset(buffer->range(range.location, range.length), value, range.length);
    });
  }
};

struct ComputeCommandEncoder : Encoder {
  using Encoder::Encoder;

  void setComputePipelineState(const ComputePipelineState* state) { run = state->run; }
  void setBuffer(Buffer* buffer, UInteger offset, UInteger index) {
    buffers.at(index) = NS::RetainPtr(buffer);
    require(offset <= buffer->length, "an offset leaves its buffer");
    addresses.at(index) = buffer->memory + offset;
  }
  void setBytes(const void* bytes, UInteger length, UInteger index) {
    const auto copy = NS::TransferPtr(new Buffer(length));
    std::memcpy(copy->memory, bytes, length);
    setBuffer(copy.get(), 0, index);
  }
  void dispatchThreadgroups(Size groups, Size size) {
    require(is_open, "the encoder has ended");
    steps.emplace_back([=, run = run, kept = buffers, addresses = addresses] {
      run(addresses.data(), &groups, &size);
    });
  }

  decltype(Function::run) run = nullptr;
  std::array<NS::SharedPtr<Buffer>, 31> buffers;
  std::array<void*, 31> addresses{};
};

class CommandBuffer : public NS::Object {
 public:
  explicit CommandBuffer(std::shared_future<void>& last_of_queue) : last_(last_of_queue) {}

  ComputeCommandEncoder* computeCommandEncoder() {
    return NS::AutoreleasePool::add(new ComputeCommandEncoder(steps_, is_encoding_));
  }
  BlitCommandEncoder* blitCommandEncoder() {
    return NS::AutoreleasePool::add(new BlitCommandEncoder(steps_, is_encoding_));
  }
  void encodeWait(SharedEvent* event, std::uint64_t value) {
    add([=] { require(event->value >= value, "this wait would never end"); });
  }
  void encodeSignalEvent(SharedEvent* event, std::uint64_t value) {
    add([=] { event->value = value; });
  }

  void commit() {
    add([this] {
      const auto now = std::chrono::steady_clock::now().time_since_epoch();
      end_seconds_ = std::chrono::duration<double>(now).count();
    });
    std::promise<void> promise;
    done_ = promise.get_future().share();
    std::thread([before = std::exchange(last_, done_), self = NS::RetainPtr(this),
                 promise = std::move(promise)]() mutable {
      if (before.valid()) before.wait();
      for (const auto& step : std::exchange(self->steps_, {})) step();
      promise.set_value();
    }).detach();
  }

  void waitUntilCompleted() const { done_.wait(); }
  CommandBufferStatus status() const {
    const bool is_done = done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    return is_done ? CommandBufferStatusCompleted : CommandBufferStatusCommitted;
  }
  NS::Error* error() const { return nullptr; }
  double GPUEndTime() const { return end_seconds_; }

 private:
  void add(std::function<void()> step) {
    require(!is_encoding_, "an encoder is still open");
    steps_.push_back(std::move(step));
  }

  std::shared_future<void>& last_;
  std::shared_future<void> done_;
  Steps steps_;
  bool is_encoding_ = false;
  double end_seconds_ = 0;
};

struct CommandQueue : NS::Object {
  CommandBuffer* commandBuffer() { return NS::AutoreleasePool::add(new CommandBuffer(last)); }

  std::shared_future<void> last;
};

// With the limits of an Apple M1.
struct Device : NS::Object {
  NS::String* name() const { return NS::String::string("stand-in", NS::UTF8StringEncoding); }
  bool isLowPower() const { return false; }
  Size maxThreadsPerThreadgroup() const { return {1024, 1024, 1024}; }
  UInteger maxThreadgroupMemoryLength() const { return 32768; }
  UInteger maxBufferLength() const { return UInteger{4} << 30; }
  UInteger recommendedMaxWorkingSetSize() const { return UInteger{5} << 30; }
  UInteger currentAllocatedSize() const { return 0; }

  CommandQueue* newCommandQueue() { return new CommandQueue; }
  SharedEvent* newSharedEvent() { return new SharedEvent; }
  Buffer* newBuffer(UInteger bytes, ResourceOptions) { return new Buffer(bytes); }
  ComputePipelineState* newComputePipelineState(Function* function, NS::Error**) {
    function->retain();
    return function;
  }

  Library* newLibrary(dispatch_data_t, NS::Error** error) {
    *error = NS::AutoreleasePool::add(new NS::Error("the stand-in reads no metallib"));
    return nullptr;
  }
  Library* newLibrary(const NS::String* source, const CompileOptions* options, NS::Error** error) {
    require(!options->fast_math, "fast math must be off");
    try {
      return new Library(source->text);
    } catch (const navatala::rt::Error& failure) {
      *error = NS::AutoreleasePool::add(new NS::Error(failure.what()));
      return nullptr;
    }
  }
};

inline NS::Array* CopyAllDevices() {
  auto* all = new NS::Array;
  all->objects.emplace_back(new Device);
  return all;
}

}  // namespace MTL
