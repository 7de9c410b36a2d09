// Work that is recorded once and launched many times.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/buffer.hpp"

namespace navatala::rt {

// A capture belongs to one thread. Until it ends, all that the thread does on the queue's device is
// either recorded or refused.
class Graph : public Immovable {
 public:
  static void begin_capture(Queue& queue);
  static std::shared_ptr<Graph> end_capture(Queue& queue);
  // A capture of `work` that, unlike those, leaves other threads free to use the queue.
  static std::shared_ptr<Graph> record(Queue& queue, const std::function<void()>& work);
  // From any thread. Does nothing if there is no capture.
  static void abandon_capture(Queue& queue) noexcept;
  // Where this thread's work for `queue` goes. Null if it runs now.
  static Graph* recording(Queue& queue);

  explicit Graph(Queue& captured);
  ~Graph() override;

  [[nodiscard]] Device& device() const { return captured_->device(); }
  [[nodiscard]] Queue& captured_queue() const { return *captured_; }
  [[nodiscard]] bool is_open() const { return is_private_ || captured_->captured_by_ == this; }

  // The buffers that a command touches must have been kept.
  void add(Command command) { commands_.push_back(std::move(command)); }
  void keep(Buffer& buffer, Access access);
  // The work is safe only for the buffer's present contents. `name` must live for good.
  void rely_on(Buffer& buffer, const char* name);

  void launch(Queue& queue);

 private:
  struct Premise {
    std::shared_ptr<Buffer> buffer;
    std::uint64_t stamp;
    const char* name;
  };

  void replay(Queue& queue) const;
  void instantiate();

  std::shared_ptr<Queue> captured_;
  bool is_private_ = false;
  std::vector<Command> commands_;
  std::map<std::shared_ptr<Buffer>, Access> buffers_;
  std::vector<Premise> premises_;
  std::shared_ptr<Executable> executable_;
  std::mutex launch_mutex_;
  std::atomic<int> generation_ = fork_generation();
  std::shared_ptr<Queue> last_queue_;
};

// While one lives, this thread's work runs at once. It is for constants that a graph will need.
class CapturePause : public Immovable {
 public:
  CapturePause();
  ~CapturePause() override;

 private:
  std::shared_ptr<Graph> paused_;
};

// The queue of `device` that this thread is capturing, or null.
Queue* captured_queue(const Device& device);
// `action` completes "cannot ...".
void refuse_during_capture(const Device& device, const char* action);

}  // namespace navatala::rt
