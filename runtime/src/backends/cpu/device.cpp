// The CPU backend. A queue runs its work before it returns, which is one valid order.
#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "backends/cpu/host.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/devices.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): each ends in an empty entry.
extern const navatala::rt::HostKernel navatala_host_kernels_baseline[];
extern const navatala::rt::HostKernel navatala_host_kernels_avx2[];
// NOLINTEND(*-avoid-c-arrays)

namespace navatala::rt {
namespace {

struct InstructionSet {
  const char* name;
  const HostKernel* kernels;
};

InstructionSet choose_instruction_set() {
  const char* variable = "NAVATALA_GPU_CPU_ISA";
  const std::string wanted = environment(variable).value_or("auto");
  if (wanted != "auto" && wanted != "baseline") {
    fail(Fault::invalid_argument, variable, " must be auto or baseline, got '", wanted, "'");
  }
#ifdef NAVATALA_HAS_AVX2_KERNELS
  if (wanted == "auto" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {"AVX2", navatala_host_kernels_avx2};
  }
#endif
  return {"baseline", navatala_host_kernels_baseline};
}

class CpuEvent final : public Event {
 public:
  using Event::Event;

 private:
  using Clock = std::chrono::steady_clock;

  void do_record(Queue& /*queue*/) override { time_ = Clock::now(); }
  bool do_query() override { return true; }
  void do_sync() override {}
  double do_elapsed(Event& start) override {
    const auto elapsed = time_.load() - static_cast<CpuEvent&>(start).time_.load();
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }

  std::atomic<Clock::time_point> time_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(Traits traits, const HostKernel* kernels)
      : Device(Backend::cpu, 0, std::move(traits)), kernels_(kernels) {
    hold_across_fork(pool_mutex_);
  }

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool is_large = bytes >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? 4096 : 64, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void release(void* handle, MemoryKind /*kind*/) noexcept override { std::free(handle); }

  HostEntry entry(const Kernel& kernel, int stage) const {
    auto& known = kernel.host_entries.at(static_cast<std::size_t>(stage));
    if (const HostEntry run = known.load(std::memory_order_relaxed)) return run;
    const std::string_view name = kernel.info.stages.at(static_cast<std::size_t>(stage)).entry;
    for (const HostKernel* candidate = kernels_; candidate->entry != nullptr; ++candidate) {
      if (name == candidate->entry) return known = candidate->run;
    }
    fail(Fault::unsupported, kernel.info.name, " is not built for the cpu backend");
  }

  // A forked child has none of its parent's threads, so it starts a pool of its own.
  ThreadPool& pool() {
    const std::scoped_lock lock(pool_mutex_);
    if (pool_ == nullptr || pool_generation_ != fork_generation()) {
      pool_ = new ThreadPool(traits().compute_units);
      pool_generation_ = fork_generation();
    }
    return *pool_;
  }

 private:
  std::shared_ptr<Queue> do_start() override { return do_create_queue(Priority::normal); }
  std::shared_ptr<Queue> do_create_queue(Priority priority) override;
  std::unique_ptr<Event> do_create_event(bool /*timed*/) override {
    return std::make_unique<CpuEvent>(*this);
  }

  const HostKernel* kernels_;
  std::mutex pool_mutex_;
  ThreadPool* pool_ = nullptr;
  int pool_generation_ = 0;
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(CpuDevice& device) : Queue(device), cpu_(device) {}
  void finish() override {}

 private:
  void do_submit(const Kernel& kernel, int stage, int groups,
                 std::span<const Argument> arguments) override {
    const HostEntry entry = cpu_.entry(kernel, stage);
    ArgumentPointers pointers(arguments);
    if (groups == 1) {
      entry(pointers.data(), 0, 1);
    } else {
      cpu_.pool().run(entry, pointers.data(), groups);
    }
  }
  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    std::memcpy(byte_at(to, to_offset), byte_at(from, from_offset), bytes);
  }
  void do_fill(void* to, std::uint8_t pattern, std::size_t bytes) override {
    std::memset(to, pattern, bytes);
  }
  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    std::memmove(byte_at(to, offset), from, bytes);
  }
  void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    std::memmove(to, byte_at(from, offset), bytes);
  }
  void do_wait(Event& /*event*/) override {}
  bool do_query() override { return true; }

  CpuDevice& cpu_;
};

std::shared_ptr<Queue> CpuDevice::do_create_queue(Priority /*priority*/) {
  return std::make_shared<CpuQueue>(*this);
}

}  // namespace

std::vector<Device*> cpu_devices() {
  const InstructionSet isa = choose_instruction_set();
  const int threads = host_thread_count();
  Traits traits{.name = processor_name(),
                .driver = concat(isa.name, ", ", threads, threads == 1 ? " thread" : " threads"),
                .is_host = true,
                .has_f64 = true,
                .has_addresses = true,
                .has_managed_memory = true,
                .compute_units = threads,
                .max_group_size = 1024,
                .shared_bytes = std::size_t{64} << 10,
                .memory_bytes = physical_memory(),
                .max_allocation = std::size_t{1} << 46};
  return {new CpuDevice(std::move(traits), isa.kernels)};
}

}  // namespace navatala::rt
