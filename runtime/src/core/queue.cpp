#include <chrono>
#include <thread>

#include "core/buffer.hpp"
#include "core/device.hpp"
#include "core/graph.hpp"

namespace navatala::rt {
namespace {

// A driver's own wait cannot be interrupted, so where interrupts are wanted we poll first.
template <typename Done>
void poll_until(Done done) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  if (!has_interrupt_hook()) return;
  const auto start = Clock::now();
  auto next_poll = start + 50ms;
  while (!done()) {
    const auto now = Clock::now();
    if (now >= next_poll) {
      poll_interrupt();
      next_poll = now + 50ms;
    }
    if (now - start < 20ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }
}

void check_same_device(const Device& queue, const Device& event) {
  queue.check_usable();
  if (&queue != &event) {
    fail(Fault::invalid_argument, "the event is on ", event.label(), ", not on ", queue.label());
  }
}

void check_range(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (offset > buffer.size() || bytes > buffer.size() - offset) {
    fail(Fault::invalid_argument, "cannot copy ", bytes, " bytes at offset ", offset,
         " of a buffer of ", buffer.size());
  }
}

template <typename Work>
void run_or_add(Graph* graph, Queue& queue, const Work& work) {
  if (graph != nullptr) {
    graph->add(work);
  } else {
    work(queue);
  }
}

}  // namespace

void Event::record(Queue& queue) {
  check_same_device(queue.device(), device_);
  refuse_during_capture(device_, "record an event");
  do_record(queue);
  recorded_ = true;
}

bool Event::is_complete() {
  device_.check_usable();
  return !recorded_ || do_query();
}

void Event::sync() {
  device_.check_usable();
  refuse_during_capture(device_, "wait for an event");
  if (!recorded_) return;
  poll_until([this] { return do_query(); });
  do_sync();
}

double Event::milliseconds_since(Event& start) {
  check_same_device(device_, start.device_);
  if (!recorded_ || !start.recorded_) {
    fail(Fault::invalid_argument, "both events must be recorded before they are timed");
  }
  start.sync();
  sync();
  return do_elapsed(start);
}

Graph* Queue::prepare(std::span<const Argument> arguments) {
  device_.check_usable();
  Graph* const graph = Graph::recording(*this);
  for (const Argument& argument : arguments) {
    if (argument.buffer == nullptr) continue;
    if (graph != nullptr) {
      graph->keep(*argument.buffer, argument.access);
    } else {
      argument.buffer->use_on(*this, argument.access);
    }
  }
  return graph;
}

void Queue::submit(const Dispatch& dispatch) {
  const std::span<const Argument> given = dispatch.arguments;
  if (Graph* const graph = prepare(given)) {
    graph->add([dispatch, kept = std::vector(given.begin(), given.end())](Queue& queue) {
      queue.do_submit({dispatch.program, dispatch.groups, dispatch.group_size, kept});
    });
  } else {
    do_submit(dispatch);
  }
}

void Queue::submit(const Command& command, std::span<const Argument> arguments) {
  run_or_add(prepare(arguments), *this, command);
}

void Queue::copy(Buffer& to, std::size_t to_offset, Buffer& from, std::size_t from_offset,
                 std::size_t bytes) {
  check_range(to, to_offset, bytes);
  check_range(from, from_offset, bytes);
  Graph* const graph = prepare({{{.buffer = &from}, {.buffer = &to, .access = Access::write}}});
  if (bytes == 0) return;
  const std::uintptr_t target = to.address() + to_offset;
  const std::uintptr_t source = from.address() + from_offset;
  if (to.shares_addresses_with(from) && target < source + bytes && source < target + bytes) {
    if (target == source) return;
    fail(Fault::invalid_argument, "the source and the target of a copy overlap");
  }
  run_or_add(graph, *this, [=, &to, &from](Queue& queue) {
    queue.do_copy(to.handle(), to.start() + to_offset, from.handle(), from.start() + from_offset,
                  bytes);
  });
}

void Queue::fill(Buffer& buffer, std::uint8_t pattern) {
  Graph* const graph = prepare({{{.buffer = &buffer, .access = Access::write}}});
  if (buffer.size() == 0) return;
  run_or_add(graph, *this, [pattern, &buffer](Queue& queue) {
    queue.do_fill(buffer.handle(), buffer.start(), pattern, buffer.size());
  });
}

void Queue::upload(Buffer& to, std::size_t offset, const void* from, std::size_t bytes) {
  check_range(to, offset, bytes);
  refuse_during_capture(device_, "copy from the host");
  to.use_on(*this, Access::write);
  if (bytes == 0) return;
  poll_pending();
  do_upload(to.handle(), to.start() + offset, from, bytes);
}

void Queue::download(void* to, Buffer& from, std::size_t offset, std::size_t bytes) {
  check_range(from, offset, bytes);
  refuse_during_capture(device_, "read a result back");
  from.use_on(*this, Access::read);
  if (bytes == 0 || do_download_along(to, from.handle(), from.start() + offset, bytes)) return;
  poll_pending();
  do_download(to, from.handle(), from.start() + offset, bytes);
  device_.release_retired();
}

void Queue::wait(Event& event) {
  check_same_device(device_, event.device());
  refuse_during_capture(device_, "wait for an event");
  if (event.was_recorded()) do_wait(event);
}

void Queue::wait(Queue& other) {
  if (&other != this) do_wait(*other.mark());
}

std::unique_ptr<Event> Queue::mark() {
  auto event = device_.create_event(false);
  event->do_record(*this);
  event->recorded_ = true;
  return event;
}

bool Queue::is_ready() {
  device_.check_usable();
  return do_query();
}

// Polls an event, not the queue, which other threads may keep busy for ever.
void Queue::poll_pending() {
  if (has_interrupt_hook() && !do_query()) mark()->sync();
}

void Queue::sync() {
  device_.check_usable();
  refuse_during_capture(device_, "wait for a queue");
  if (device_.traits().is_host) return;
  poll_pending();
  finish();
  device_.release_retired();
}

}  // namespace navatala::rt
