#include <chrono>
#include <thread>

#include "core/buffer.hpp"
#include "core/device.hpp"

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

}  // namespace

void Event::record(Queue& queue) {
  check_same_device(queue.device(), device_);
  do_record(queue);
  recorded_ = true;
}

bool Event::is_complete() {
  device_.check_usable();
  return !recorded_ || do_query();
}

void Event::sync() {
  device_.check_usable();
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

void Queue::submit(const Kernel& kernel, int stage, int groups,
                   std::span<const Argument> arguments) {
  device_.check_usable();
  for (const Argument& argument : arguments) {
    if (argument.buffer != nullptr) argument.buffer->use_on(*this, argument.access);
  }
  do_submit(kernel, stage, groups, arguments);
}

void Queue::copy(Buffer& to, std::size_t to_offset, Buffer& from, std::size_t from_offset,
                 std::size_t bytes) {
  check_range(to, to_offset, bytes);
  check_range(from, from_offset, bytes);
  from.use_on(*this, Access::read);
  to.use_on(*this, Access::write);
  if (bytes == 0) return;
  const std::uintptr_t target = to.address() + to_offset;
  const std::uintptr_t source = from.address() + from_offset;
  if (to.shares_addresses_with(from) && target < source + bytes && source < target + bytes) {
    if (target == source) return;
    fail(Fault::invalid_argument, "the source and the target of a copy overlap");
  }
  do_copy(to.handle(), to_offset, from.handle(), from_offset, bytes);
}

void Queue::fill(Buffer& buffer, std::uint8_t pattern) {
  buffer.use_on(*this, Access::write);
  if (buffer.size() != 0) do_fill(buffer.handle(), pattern, buffer.size());
}

void Queue::upload(Buffer& to, std::size_t offset, const void* from, std::size_t bytes) {
  check_range(to, offset, bytes);
  to.use_on(*this, Access::write);
  if (bytes == 0) return;
  poll_pending();
  do_upload(to.handle(), offset, from, bytes);
}

void Queue::download(void* to, Buffer& from, std::size_t offset, std::size_t bytes) {
  check_range(from, offset, bytes);
  from.use_on(*this, Access::read);
  if (bytes == 0) return;
  poll_pending();
  do_download(to, from.handle(), offset, bytes);
  device_.release_retired();
}

void Queue::wait(Event& event) {
  check_same_device(device_, event.device());
  if (event.was_recorded()) do_wait(event);
}

void Queue::wait(Queue& other) {
  if (&other == this) return;
  const auto event = other.device().create_event(false);
  event->record(other);
  wait(*event);
}

bool Queue::is_ready() {
  device_.check_usable();
  return do_query();
}

// Polls an event, not the queue, which other threads may keep busy for ever.
void Queue::poll_pending() {
  if (!has_interrupt_hook() || do_query()) return;
  const auto done = device_.create_event(false);
  done->record(*this);
  done->sync();
}

void Queue::sync() {
  device_.check_usable();
  if (device_.traits().is_host) return;
  poll_pending();
  finish();
  device_.release_retired();
}

// NOLINTNEXTLINE(*-member-init): only as many entries as there are arguments are read.
ArgumentPointers::ArgumentPointers(std::span<const Argument> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    values_[i] = argument.buffer == nullptr
                     ? argument.value
                     : argument.buffer->address() + (argument.value * argument.size);
    pointers_[i] = &values_[i];
  }
}

}  // namespace navatala::rt
