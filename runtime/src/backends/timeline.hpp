// What Vulkan and Metal share: commands are recorded into batches, and batches are submitted.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

#include "core/device.hpp"

namespace navatala::rt {

// The number of a batch, from 1.
using Ticket = std::uint64_t;

// One device's work, in one order. A batch is submitted when it is full, when someone asks after
// it, or by a thread of ours shortly after it was begun. It is never destroyed.
class Timeline : public Immovable {
 public:
  // A batch is begun only when the one this far before it is done.
  static constexpr Ticket max_batches = 32;

  // Calls `encode` while a batch is open, and returns that batch.
  template <typename Encode>
  Ticket record(Encode encode) {
    const std::scoped_lock lock(mutex_);
    const Ticket ticket = open();
    encode();
    if (++commands_ == commands_per_batch) submit();
    return ticket;
  }

  void flush(Ticket ticket);
  bool is_done(Ticket ticket);
  void wait(Ticket ticket);
  void wait_for_all() { wait(begun_); }

 private:
  static constexpr int commands_per_batch = 128;

  Ticket open();
  void submit();
  [[noreturn]] void submit_idle_batches();

  // The first two are called under the lock.
  virtual void do_begin(Ticket ticket) = 0;
  virtual void do_submit(Ticket ticket) = 0;
  virtual bool do_query(Ticket ticket) = 0;
  virtual void do_wait(Ticket ticket) = 0;

  std::mutex mutex_;
  std::condition_variable opened_;
  std::atomic<Ticket> begun_{0};
  std::atomic<Ticket> submitted_{0};
  int commands_ = 0;
  bool has_thread_ = false;
  // A batch that was lost spoils all that follow it.
  std::exception_ptr failure_;
};

class TimelineEvent;

// All queues of a device share its timeline, which is one valid order of their work.
class TimelineQueue : public Queue {
 public:
  TimelineQueue(Device& device, Timeline& timeline) : Queue(device), timeline_(timeline) {}

  void finish() override { timeline_.wait(last_); }
  [[nodiscard]] Ticket last_ticket() const { return last_; }

  template <typename Encode>
  Ticket record(Encode encode) {
    return reach(timeline_.record(encode));
  }

 private:
  Ticket reach(Ticket ticket);
  void do_wait(Event& event) override;
  bool do_query() override { return timeline_.is_done(last_); }

  Timeline& timeline_;
  std::atomic<Ticket> last_{0};
};

// A subclass keeps the time as well.
class TimelineEvent : public Event {
 public:
  TimelineEvent(Device& device, Timeline& timeline) : Event(device), timeline_(timeline) {}
  [[nodiscard]] Ticket ticket() const { return ticket_; }

 private:
  virtual Ticket stamp(TimelineQueue& queue) { return queue.last_ticket(); }

  void do_record(Queue& queue) final { ticket_ = stamp(static_cast<TimelineQueue&>(queue)); }
  bool do_query() final { return timeline_.is_done(ticket_); }
  void do_sync() final { timeline_.wait(ticket_); }
  double do_elapsed(Event& /*start*/) override {
    fail(Fault::unsupported, device().label(), " cannot time its work");
  }

  Timeline& timeline_;
  std::atomic<Ticket> ticket_{0};
};

}  // namespace navatala::rt
