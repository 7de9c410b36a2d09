// Devices, queues, events and graphs. Methods that return void throw navatala::exception.
#pragma once

#include <memory>
#include <utility>

#include "navatala/backend.hpp"
#include "navatala/types.hpp"

namespace navatala {

namespace detail {

// Marks a handle that is another's to destroy.
struct lent {};

template <typename Handle, void (*Destroy)(Handle*)>
class owner {
 public:
  explicit owner(Handle* handle) : handle_(handle, Destroy) {}
  owner(Handle* handle, lent) : handle_(handle, [](Handle*) {}) {}
  [[nodiscard]] Handle* handle() const noexcept { return handle_.get(); }

 private:
  std::unique_ptr<Handle, void (*)(Handle*)> handle_;
};

// Owns what `factory` writes to its last argument.
template <typename Owner, typename Factory, typename... Arguments>
result<Owner> make(Factory factory, Arguments... arguments) {
  decltype(std::declval<Owner>().handle()) made = nullptr;
  const status created(factory(arguments..., &made));
  if (!created) return created;
  return Owner(made);
}

}  // namespace detail

class queue;

enum class priority : std::int8_t { high = 0, normal = -1, low = -2 };

class event : public detail::owner<NavatalaGpuEvent, navatala_gpu_destroy_event> {
 public:
  using owner::owner;

  [[nodiscard]] bool is_complete() const { return navatala_gpu_event_is_complete(handle()) != 0; }
  void sync() const { status(navatala_gpu_event_synchronize(handle())).value(); }
  // Waits for both events.
  [[nodiscard]] float elapsed_ms(const event& end) const {
    float milliseconds = 0;
    status(navatala_event_elapsed_ms(handle(), end.handle(), &milliseconds)).value();
    return milliseconds;
  }
};

// Recorded work. It keeps its buffers alive.
class graph : public detail::owner<NavatalaGpuGraph, navatala_gpu_destroy_graph> {
 public:
  using owner::owner;

  // On any queue of its device.
  void launch(const queue& on) const;
};

class queue : public detail::owner<NavatalaGpuQueue, navatala_gpu_destroy_queue> {
 public:
  using owner::owner;
  using priority = navatala::priority;

  void sync() const { status(navatala_gpu_queue_sync(handle())).value(); }
  [[nodiscard]] bool is_ready() const { return navatala_gpu_queue_is_ready(handle()) != 0; }
  void record(event& point) const {
    status(navatala_gpu_event_record(point.handle(), handle())).value();
  }
  void wait_for(const event& point) const {
    status(navatala_gpu_event_wait(handle(), point.handle())).value();
  }

  // Records, and does not run, what `work()` queues. If that throws, the capture is discarded.
  template <typename Work>
  [[nodiscard]] result<graph> capture(Work&& work) const {
    const status begun(navatala_gpu_queue_begin_capture(handle()));
    if (!begun) return begun;
    try {
      std::forward<Work>(work)();
    } catch (...) {
      navatala_gpu_queue_end_capture(handle(), nullptr);
      throw;
    }
    return detail::make<graph>(navatala_gpu_queue_end_capture, handle());
  }
};

inline void graph::launch(const queue& on) const {
  status(navatala_gpu_launch_graph(on.handle(), handle())).value();
}

// A device, with a queue on it.
class resources : public detail::owner<NavatalaGpuContext, navatala_gpu_destroy_context> {
 public:
  static result<resources> create(backend which = backend::auto_select) { return create(0, which); }

  static result<resources> create(int device_id, backend which = backend::auto_select) {
    NavatalaGpuContext* context = nullptr;
    const status opened(
        navatala_gpu_create_context(static_cast<NavatalaBackend>(which), device_id, &context));
    if (!opened) return opened;
    resources made(context);
    auto first = made.create_queue();
    if (!first) return status(first.error(), first.message());
    made.queue_ = std::move(first).value();
    return made;
  }

  queue& default_queue() noexcept { return queue_; }
  [[nodiscard]] const queue& default_queue() const noexcept { return queue_; }
  void sync() const { queue_.sync(); }
  [[nodiscard]] backend get_backend() const {
    return static_cast<backend>(navatala_gpu_context_get_backend(handle()));
  }
  [[nodiscard]] int get_device_id() const { return navatala_gpu_context_get_device_id(handle()); }

  [[nodiscard]] NavatalaBackendCapabilities capabilities() const {
    NavatalaBackendCapabilities found{};
    const NavatalaBackend which = navatala_gpu_context_get_backend(handle());
    status(navatala_get_backend_capabilities(which, get_device_id(), &found)).value();
    return found;
  }

  [[nodiscard]] result<queue> create_queue(priority level = priority::normal) const {
    return detail::make<queue>(navatala_gpu_create_queue, handle(), static_cast<int>(level));
  }

  [[nodiscard]] result<event> create_event() const {
    return detail::make<event>(navatala_gpu_create_event, handle());
  }

 private:
  explicit resources(NavatalaGpuContext* context) : owner(context) {}

  queue queue_{nullptr};
};

}  // namespace navatala
