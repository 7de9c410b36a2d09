#include "backends/cpu/thread_pool.hpp"

#include <chrono>
#include <memory>
#include <system_error>
#include <thread>

#include "core/process.hpp"

namespace navatala::rt {
namespace {

// Long enough to span the gap between two calls in a loop, since a wake-up costs far more.
constexpr std::chrono::microseconds spin_time{200};

// A short run is never cut short. The first poll comes early, or a series of runs that each ended
// within the period would have none.
class InterruptPoller {
 public:
  void poll() {
    if (Clock::now() < next_) return;
    poll_interrupt();
    next_ = Clock::now() + period;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds period{250};
  static constexpr std::chrono::milliseconds short_run{20};
  Clock::time_point next_ = Clock::now() + short_run;
};

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(static_cast<std::size_t>(threads)) {
  try {
    for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
      std::thread([this, thread] { serve(thread); }).detach();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the rest take their shares
  }
}

void ThreadPool::run(HostEntry entry, const void* const* arguments, int groups) {
  if (has_caller_.exchange(true)) {
    // The pool is busy for another caller, so there are no idle cores to wait for.
    InterruptPoller poller;
    for (int group = 0; group < groups; ++group) {
      poller.poll();
      entry(arguments, group, groups);
    }
    return;
  }
  entry_ = entry;
  arguments_ = arguments;
  groups_ = groups;
  const auto threads = static_cast<std::int64_t>(shares_.size());
  std::int64_t thread = 0;
  for (Share& share : shares_) {
    share.begin = ((thread * groups) + threads - 1) / threads;
    share.end = ((++thread * groups) + threads - 1) / threads;
    share.next.store(share.begin, std::memory_order_relaxed);
  }
  backwards_ = !backwards_;
  ++epoch_;
  if (sleepers_ != 0) {
    const std::scoped_lock lock(sleep_mutex_);
    wake_.notify_all();
  }
  const auto close = [](ThreadPool* pool) { pool->close_job(); };
  const std::unique_ptr<ThreadPool, decltype(close)> open_job(this, close);
  work(0);
}

void ThreadPool::close_job() noexcept {
  for (Share& share : shares_) share.next.store(share.end, std::memory_order_relaxed);
  ++epoch_;
  while (helpers_ != 0) std::this_thread::yield();
  has_caller_ = false;
}

void ThreadPool::work(std::size_t thread) {
  InterruptPoller poller;
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    Share& share = shares_[(thread + i) % shares_.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      if (thread == 0) poller.poll();
      const std::int64_t turn = share.next.fetch_add(1, std::memory_order_relaxed);
      const std::int64_t group = backwards_ ? share.begin + share.end - 1 - turn : turn;
      if (turn < share.end) entry_(arguments_, static_cast<int>(group), groups_);
    }
  }
}

void ThreadPool::await_job(std::uint64_t seen) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (epoch_ == seen) {
    if (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
      continue;
    }
    std::unique_lock lock(sleep_mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return epoch_ != seen; });
    --sleepers_;
  }
}

void ThreadPool::serve(std::size_t thread) {
  for (std::uint64_t seen = 0;;) {
    await_job(seen);
    seen = epoch_;
    if (seen % 2 == 0) continue;
    // Announce first and check again: the caller closes the job before it counts its helpers.
    ++helpers_;
    if (epoch_ == seen) work(thread);
    --helpers_;
  }
}

}  // namespace navatala::rt
