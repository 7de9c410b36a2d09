// The CPU backend. A queue runs its work before it returns, which is one valid order.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <functional>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/host.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/devices.hpp"
#include "core/arguments.hpp"
#include "core/process.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): a table for each domain, which ends in an empty entry.
namespace navatala_baseline {
extern const navatala::rt::HostKernel* const tables[];
}
namespace navatala_avx2 {
extern const navatala::rt::HostKernel* const tables[];
}
// NOLINTEND(*-avoid-c-arrays)

namespace navatala::rt {
namespace {

struct InstructionSet {
  const char* name;
  const HostKernel* const* tables;
  // What the host compiler needs to match them.
  const char* options;
};

InstructionSet choose_instruction_set() {
  const char* variable = "NAVATALA_GPU_CPU_ISA";
  const std::string wanted = environment(variable).value_or("auto");
  if (wanted != "auto" && wanted != "baseline") {
    fail(Fault::invalid_argument, variable, " must be auto or baseline, got '", wanted, "'");
  }
#ifdef NAVATALA_HAS_AVX2_KERNELS
  if (wanted == "auto" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {"AVX2", navatala_avx2::tables, "-mavx2 -mfma"};
  }
#endif
  return {"baseline", navatala_baseline::tables, ""};
}

struct HostProgram final : Program {
  using Program::Program;
  HostEntry run = nullptr;
};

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
  CpuDevice(Traits traits, InstructionSet isa)
      : Device(Backend::cpu, 0, std::move(traits)), isa_(isa) {
    hold_across_fork(pool_mutex_);
  }

  void* allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool is_large = bytes >= 2 * huge_page;
    void* memory = nullptr;
    // At least as on a GPU, which the pools count on.
    if (posix_memalign(&memory, is_large ? 4096 : 256, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void release(void* handle, MemoryKind /*kind*/) noexcept override { std::free(handle); }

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

  std::unique_ptr<Program> do_compile(const Source& source) override {
    auto program = std::make_unique<HostProgram>(*this, source);
    if (source.kernel->is_built_in) {
      for (const auto* table = isa_.tables; program->run == nullptr; ++table) {
        for (const HostKernel* kernel = *table; kernel->entry != nullptr; ++kernel) {
          if (source.entry == kernel->entry) program->run = kernel->run;
        }
      }
    } else {
      load_host_code(source.code, isa_.options).bind(program->run, source.entry.c_str());
    }
    return program;
  }

  InstructionSet isa_;
  std::mutex pool_mutex_;
  ThreadPool* pool_ = nullptr;
  int pool_generation_ = 0;
};

// Writing memory for the first time is slow, so a long write polls for an interrupt between parts.
template <typename Write>
void in_parts(std::size_t bytes, Write write) {
  constexpr std::size_t part = std::size_t{1} << 25;
  for (std::size_t done = 0; done < bytes; done += part) {
    if (done != 0) poll_interrupt();
    write(done, std::min(part, bytes - done));
  }
}

// The two may overlap.
void move_bytes(void* to, const void* from, std::size_t bytes) {
  const bool is_backwards = std::less<const void*>{}(from, to);
  in_parts(bytes, [&](std::size_t done, std::size_t count) {
    const std::size_t at = is_backwards ? bytes - done - count : done;
    std::memmove(byte_at(to, at), static_cast<const std::byte*>(from) + at, count);
  });
}

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(CpuDevice& device) : Queue(device), cpu_(device) {}
  void finish() override {}

 private:
  void do_submit(const Dispatch& dispatch) override {
    const HostEntry entry = static_cast<HostProgram*>(dispatch.program)->run;
    ArgumentPointers pointers(dispatch.arguments);
    if (dispatch.groups[0] == 1) {
      entry(pointers.all().data(), 0, 1);
    } else {
      cpu_.pool().run(entry, pointers.all().data(), static_cast<int>(dispatch.groups[0]));
    }
  }
  void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
               std::size_t bytes) override {
    move_bytes(byte_at(to, to_offset), byte_at(from, from_offset), bytes);
  }
  void do_fill(void* to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) override {
    in_parts(bytes, [&](std::size_t done, std::size_t count) {
      std::memset(byte_at(to, offset + done), pattern, count);
    });
  }
  void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) override {
    move_bytes(byte_at(to, offset), from, bytes);
  }
  void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) override {
    move_bytes(to, byte_at(from, offset), bytes);
  }
  void do_wait(Event& /*event*/) override {}
  bool do_query() override { return true; }

  CpuDevice& cpu_;
};

std::shared_ptr<Queue> CpuDevice::do_create_queue(Priority /*priority*/) {
  return std::make_shared<CpuQueue>(*this);
}

}  // namespace

ThreadPool& host_pool() { return static_cast<CpuDevice&>(host_device()).pool(); }

std::vector<Device*> cpu_devices() {
  const InstructionSet isa = choose_instruction_set();
  const int threads = host_thread_count();
  Traits traits{.name = processor_name(),
                .driver = concat(isa.name, ", ", threads, threads == 1 ? " thread" : " threads"),
                .compiler = NAVATALA_GPU_COMPILER,
                .is_host = true,
                .has_f64 = true,
                .has_addresses = true,
                .has_managed_memory = true,
                .compute_units = threads,
                .max_group_size = 1024,
                .shared_bytes = std::size_t{64} << 10,
                .memory_bytes = physical_memory(),
                .max_allocation = std::size_t{1} << 46};
  return {new CpuDevice(std::move(traits), isa)};
}

}  // namespace navatala::rt
