// What a backend implements: Device, Queue, Event, and a subclass of Program.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/allocator.hpp"
#include "core/backend.hpp"
#include "core/program.hpp"
#include "core/registry.hpp"

namespace navatala::rt {

class Buffer;
class Graph;

// Those that the kernels in kernels/native can use.
struct MatrixCores {
  bool take_float16 = false;
  bool take_bfloat16 = false;
  // Otherwise they are used only when asked for by name.
  bool are_default = false;
};

struct Traits {
  std::string name;
  std::string driver;
  // What compiles the kernels.
  std::string compiler;
  bool is_gpu = false;
  // The CPU backend: its memory is the process's own, and its work is done on return.
  bool is_host = false;
  bool has_f64 = false;
  bool has_addresses = false;
  bool has_managed_memory = false;
  bool overcommits = false;
  MatrixCores matrix_cores;
  int compute_units = 1;
  int max_group_size = 0;
  Dimensions max_groups{INT32_MAX, 65535, 65535};
  std::size_t shared_bytes = 0;
  std::size_t memory_bytes = 0;
  std::size_t max_allocation = 0;
  // What the user says that it is, or 0. It is only reported: no kernel assumes a width.
  int stated_subgroup_size = 0;
};

enum class Priority : std::uint8_t { low, normal, high };
enum class Access : std::uint8_t { read, write };

inline Priority priority_of(int level) {
  if (level == -1) return Priority::normal;
  return level >= 0 ? Priority::high : Priority::low;
}

// A scalar, or an array that starts `value` elements into `buffer`.
struct Argument {
  Buffer* buffer = nullptr;
  std::uint64_t value = 0;
  std::uint8_t size = 0;
  Access access = Access::read;
};

inline constexpr std::size_t max_arguments = 64;

struct Dispatch {
  Program* program;
  Dimensions groups;
  Dimensions group_size;
  std::span<const Argument> arguments;
};

// Hands work to a queue's backend, with no check and no ordering of its own.
using Command = std::function<void(Queue&)>;

// For a handle that is an address.
inline std::byte* byte_at(void* handle, std::size_t offset) {
  return static_cast<std::byte*>(handle) + offset;
}

struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
  virtual ~Immovable() = default;
};

// A backend's own form of a graph.
class Executable : public Immovable {
 public:
  virtual void launch(Queue& queue) = 0;
};

// Marks a point in a queue. One that was never recorded counts as complete.
class Event : public Immovable {
 public:
  explicit Event(Device& device) : device_(device) {}
  [[nodiscard]] Device& device() const { return device_; }

  void record(Queue& queue);
  bool is_complete();
  void sync();
  // Waits for both events.
  double milliseconds_since(Event& start);
  [[nodiscard]] bool was_recorded() const { return recorded_; }

 private:
  friend class Queue;

  virtual void do_record(Queue& queue) = 0;
  virtual bool do_query() = 0;
  virtual void do_sync() = 0;
  virtual double do_elapsed(Event& start) = 0;

  Device& device_;
  std::atomic<bool> recorded_{false};
};

// Runs its work in order. Work on one buffer is ordered across queues too.
class Queue : public Immovable, public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(Device& device) : device_(device) {}
  [[nodiscard]] Device& device() const { return device_; }

  // While this thread captures the queue, these four add to the graph instead.
  void submit(const Dispatch& dispatch);
  // For a vendor library's call, which touches the buffers of `arguments`.
  void submit(const Command& command, std::span<const Argument> arguments);
  void copy(Buffer& to, std::size_t to_offset, Buffer& from, std::size_t from_offset,
            std::size_t bytes);
  void fill(Buffer& buffer, std::uint8_t pattern);
  // Copies to and from the host are complete on return.
  void upload(Buffer& to, std::size_t offset, const void* from, std::size_t bytes);
  void download(void* to, Buffer& from, std::size_t offset, std::size_t bytes);

  void wait(Event& event);
  // These two are about the work that is really queued, so a capture does not concern them.
  void wait(Queue& other);
  std::unique_ptr<Event> mark();
  bool is_ready();
  // Waits for the queue, can be interrupted, and releases what the work kept alive.
  void sync();
  // Only waits, for the work queued so far.
  virtual void finish() = 0;

  // The stream behind this queue, for backends that other libraries can share.
  [[nodiscard]] virtual std::optional<std::uintptr_t> native_stream() const { return {}; }
  // Makes another library's stream wait for the work queued so far.
  virtual void hold_back(std::uintptr_t /*stream*/) { finish(); }

 private:
  friend class Graph;

  // Returns the graph that the work on these buffers must be added to, or null if it runs now.
  Graph* prepare(std::span<const Argument> arguments);
  void poll_pending();

  virtual void do_submit(const Dispatch& dispatch) = 0;
  virtual void do_copy(void* to, std::size_t to_offset, void* from, std::size_t from_offset,
                       std::size_t bytes) = 0;
  virtual void do_fill(void* to, std::size_t offset, std::uint8_t pattern, std::size_t bytes) = 0;
  virtual void do_upload(void* to, std::size_t offset, const void* from, std::size_t bytes) = 0;
  virtual void do_download(void* to, void* from, std::size_t offset, std::size_t bytes) = 0;
  // A download that waits only once, for itself and the work before it. False if it cannot be had.
  virtual bool do_download_along(void* /*to*/, void* /*from*/, std::size_t /*offset*/,
                                 std::size_t /*bytes*/) {
    return false;
  }
  virtual void do_wait(Event& event) = 0;
  virtual bool do_query() = 0;

  Device& device_;
  std::atomic<const Graph*> captured_by_{nullptr};
};

// Finishes all queued work, so that no driver is still busy when the process ends.
void quiesce() noexcept;

// There is one for each device, and it is never destroyed. Its context starts on first use.
class Device : public Immovable {
 public:
  Device(Backend backend, int ordinal, Traits traits);

  [[nodiscard]] Backend backend() const { return backend_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  // As in "cuda:0".
  [[nodiscard]] std::string label() const;
  [[nodiscard]] bool is_started() const { return default_queue_ != nullptr; }
  // False in a forked child and after close(), where the driver must not be touched.
  [[nodiscard]] bool is_usable() const noexcept {
    return traits_.is_host || generation_ == fork_generation();
  }
  void check_usable() const;

  Allocator& allocator() { return allocator_; }
  Queue& default_queue();
  // For a call that names no queue: the one that this thread is capturing, else the default one.
  Queue& current_queue();
  std::shared_ptr<Queue> create_queue(Priority priority);
  std::unique_ptr<Event> create_event(bool timed);
  Program& program(const Kernel& kernel, int stage);
  // Equal sources share one program.
  Program& program(const Source& source);
  // Null if the backend has no graphs of its own. `commands` must be run on a queue of its choice.
  virtual std::unique_ptr<Executable> instantiate(const Command& /*commands*/) { return nullptr; }
  // Waits for every queue, and releases what their work kept alive.
  void drain();
  // The same, but it can be interrupted.
  void sync();

  // For the end of the process, once the work is done.
  void close() noexcept;

  // Keeps `owner` alive until the work that `users` have queued so far is done.
  void retire(std::shared_ptr<void> owner, const Users& users) noexcept;
  void release_retired();

  // Null if the memory is exhausted.
  virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  // Safe while queued work still uses the memory.
  virtual void release(void* handle, MemoryKind kind) noexcept = 0;
  // Waits for other libraries' work as well, where they can share the device.
  virtual void wait_idle();
  virtual std::optional<std::size_t> free_memory() { return {}; }
  // Runs a vendor library's calls with this device current.
  virtual void run_native(const std::function<void()>& calls) { calls(); }

 private:
  struct Retired {
    std::shared_ptr<void> owner;
    std::unique_ptr<Event> done;
  };

  std::vector<std::shared_ptr<Queue>> live_queues();
  Program& compile_once(const Source& source);

  // Starts the context, and returns the default queue. Called until it succeeds once.
  virtual std::shared_ptr<Queue> do_start() = 0;
  virtual std::shared_ptr<Queue> do_create_queue(Priority priority) = 0;
  virtual std::unique_ptr<Event> do_create_event(bool timed) = 0;
  virtual std::unique_ptr<Program> do_compile(const Source& source) = 0;
  virtual void do_close() noexcept {}

  Backend backend_;
  int ordinal_;
  Traits traits_;
  static constexpr int closed = -1;
  std::atomic<int> generation_ = fork_generation();
  Allocator allocator_{*this};
  std::atomic<Queue*> default_queue_{nullptr};
  std::mutex state_mutex_;
  std::shared_ptr<Queue> default_queue_owner_;
  std::vector<std::weak_ptr<Queue>> queues_;
  std::deque<Retired> retired_;
  std::atomic<bool> has_retired_{false};
  std::mutex programs_mutex_;
  std::unordered_map<std::string, std::unique_ptr<Program>> programs_;
  std::unordered_map<std::uint64_t, Program*> kernel_stages_;
};

}  // namespace navatala::rt
