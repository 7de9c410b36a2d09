#include "backends/timeline.hpp"

#include <chrono>
#include <thread>

namespace navatala::rt {
namespace {

// Long enough for a run of small calls to share one submission, which costs several of them.
constexpr std::chrono::microseconds batch_window{200};

}  // namespace

Ticket Timeline::open() {
  if (failure_) std::rethrow_exception(failure_);
  if (begun_ > submitted_) return begun_;
  if (!has_thread_) {
    std::thread([this] { submit_idle_batches(); }).detach();
    has_thread_ = true;
  }
  const Ticket next = begun_ + 1;
  if (next > max_batches) do_wait(next - max_batches);
  do_begin(next);
  begun_ = next;
  commands_ = 0;
  opened_.notify_one();
  return next;
}

void Timeline::submit() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    do_submit(begun_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  submitted_ = begun_.load();
}

void Timeline::submit_idle_batches() {
  for (;;) {
    std::unique_lock lock(mutex_);
    opened_.wait(lock, [this] { return begun_ > submitted_ && !failure_; });
    const Ticket waiting = begun_;
    lock.unlock();
    std::this_thread::sleep_for(batch_window);
    try {
      flush(waiting);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call raises it
    }
  }
}

void Timeline::flush(Ticket ticket) {
  if (ticket <= submitted_) return;
  const std::scoped_lock lock(mutex_);
  if (ticket > submitted_) submit();
}

bool Timeline::is_done(Ticket ticket) {
  flush(ticket);
  return ticket == 0 || do_query(ticket);
}

void Timeline::wait(Ticket ticket) {
  flush(ticket);
  if (ticket != 0) do_wait(ticket);
}

Ticket TimelineQueue::reach(Ticket ticket) {
  Ticket known = last_;
  while (known < ticket && !last_.compare_exchange_weak(known, ticket)) {
  }
  return ticket;
}

void TimelineQueue::do_wait(Event& event) { reach(static_cast<TimelineEvent&>(event).ticket()); }

}  // namespace navatala::rt
