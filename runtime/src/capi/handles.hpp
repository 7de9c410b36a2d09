// What the C handles hold, and the boundary that no exception crosses.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "core/graph.hpp"
#include "navatala/navatala_ffi.h"

struct NavatalaGpuContext {
  navatala::rt::Device& device;
  std::mutex mutex{};
  std::map<void*, std::shared_ptr<navatala::rt::Buffer>> raw_allocations{};
};

struct NavatalaGpuQueue {
  std::shared_ptr<navatala::rt::Queue> queue;
};

struct NavatalaGpuEvent {
  std::unique_ptr<navatala::rt::Event> event;
};

struct NavatalaGpuBuffer {
  std::shared_ptr<navatala::rt::Buffer> buffer;
};

struct NavatalaGpuProgram {
  navatala::rt::Program& program;
};

struct NavatalaGpuGraph {
  std::shared_ptr<navatala::rt::Graph> graph;
};

namespace navatala::capi {

// Keeps the message of the exception being handled, and returns its code.
NavatalaErrorCode record_current_error() noexcept;
// How many calls have failed on this thread.
std::uint64_t failure_count() noexcept;

// A callback asked to stop. Not an rt::Error, which an operation might recover from.
struct Cancelled : std::runtime_error {
  using runtime_error::runtime_error;
};

template <typename Body>
NavatalaErrorCode guarded(Body body) noexcept {
  try {
    body();
    return NAVATALA_SUCCESS;
  } catch (...) {
    return record_current_error();
  }
}

// For the functions that return an answer instead of a code.
template <typename Answer, typename Body>
Answer answer_or(Answer on_error, Body body) noexcept {
  Answer answer = on_error;
  guarded([&] { answer = static_cast<Answer>(body()); });
  return answer;
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) rt::fail(rt::Fault::invalid_argument, name, " is NULL");
  return *pointer;
}

// Sets `*out` to what `make` returns, or to NULL if that fails.
template <typename Handle, typename Make>
NavatalaErrorCode create(Handle** out, Make make) noexcept {
  return guarded([&] {
    required(out, "the pointer for the result") = nullptr;
    *out = make();
  });
}

NavatalaGpuContext* open_context(rt::Device& device);

inline rt::Queue& queue_for(NavatalaGpuQueue* queue, rt::Device& device) {
  return queue != nullptr ? *queue->queue : device.current_queue();
}

}  // namespace navatala::capi
