#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "core/manifest.hpp"

namespace navatala::rt {

// Runs the groups of one kernel. Its threads are never joined, so a pool is never destroyed.
class ThreadPool {
 public:
  // `threads` counts the caller, who takes part in every run.
  explicit ThreadPool(int threads);

  // A long run polls for an interrupt between groups, which leaves the rest of them undone.
  void run(HostEntry entry, const void* const* arguments, int groups);

 private:
  // A thread starts on its own contiguous share, and then helps with the others'.
  struct alignas(64) Share {
    std::atomic<std::int64_t> next{0};
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  void work(std::size_t thread);
  void close_job() noexcept;
  [[noreturn]] void serve(std::size_t thread);
  void await_job(std::uint64_t seen);

  std::vector<Share> shares_;
  HostEntry entry_ = nullptr;
  const void* const* arguments_ = nullptr;
  int groups_ = 0;
  // Runs alternate in direction, so that each starts on the data that the last one left in cache.
  bool backwards_ = true;

  std::atomic<bool> has_caller_{false};
  // Odd while a job is open to helpers.
  std::atomic<std::uint64_t> epoch_{0};
  std::atomic<int> helpers_{0};
  std::atomic<int> sleepers_{0};
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
};

// The CPU backend's.
ThreadPool& host_pool();

}  // namespace navatala::rt
