#include "core/graph.hpp"

#include <chrono>
#include <utility>

namespace navatala::rt {
namespace {

thread_local std::shared_ptr<Graph> thread_capture;
// Spares every launch the cost of that variable, in a process that has never captured.
std::atomic<bool> ever_captured{false};

Graph* open_graph() {
  if (!ever_captured.load(std::memory_order_relaxed) || !thread_capture) return nullptr;
  if (!thread_capture->is_open()) thread_capture.reset();
  return thread_capture.get();
}

}  // namespace

CapturePause::CapturePause() : paused_(std::move(thread_capture)) {}

CapturePause::~CapturePause() { thread_capture = std::move(paused_); }

Queue* captured_queue(const Device& device) {
  const Graph* graph = open_graph();
  return graph != nullptr && &graph->device() == &device ? &graph->captured_queue() : nullptr;
}

void refuse_during_capture(const Device& device, const char* action) {
  if (captured_queue(device) != nullptr) {
    fail(Fault::runtime, "cannot ", action, " during a capture on ", device.label(),
         ": nothing runs until the graph is launched; do it before or after the capture");
  }
}

Graph::Graph(Queue& captured) : captured_(captured.shared_from_this()) {}

Graph::~Graph() {
  // Still open if its thread has ended.
  const Graph* self = this;
  captured_->captured_by_.compare_exchange_strong(self, nullptr);
  if (executable_) device().retire(std::move(executable_), {.writer = last_queue_, .readers = {}});
}

void Graph::begin_capture(Queue& queue) {
  queue.device().check_usable();
  if (open_graph() != nullptr) fail(Fault::runtime, "this thread is already capturing a graph");
  auto graph = std::make_shared<Graph>(queue);
  const Graph* none = nullptr;
  if (!queue.captured_by_.compare_exchange_strong(none, graph.get())) {
    fail(Fault::runtime, "another thread is capturing this queue");
  }
  ever_captured = true;
  thread_capture = std::move(graph);
}

std::shared_ptr<Graph> Graph::end_capture(Queue& queue) {
  queue.device().check_usable();
  if (rt::captured_queue(queue.device()) != &queue) {
    fail(Fault::runtime, "this thread is not capturing this queue");
  }
  std::shared_ptr<Graph> graph = thread_capture;
  abandon_capture(queue);
  graph->instantiate();
  return graph;
}

std::shared_ptr<Graph> Graph::record(Queue& queue, const std::function<void()>& work) {
  auto graph = std::make_shared<Graph>(queue);
  graph->is_private_ = true;
  ever_captured = true;
  // The thread may be capturing another device.
  std::shared_ptr<Graph> outer = std::exchange(thread_capture, graph);
  try {
    work();
  } catch (...) {
    thread_capture = std::move(outer);
    throw;
  }
  thread_capture = std::move(outer);
  graph->instantiate();
  return graph;
}

void Graph::instantiate() {
  if (!commands_.empty()) executable_ = device().instantiate([&](Queue& on) { replay(on); });
}

void Graph::abandon_capture(Queue& queue) noexcept {
  queue.captured_by_ = nullptr;
  open_graph();
}

Graph* Graph::recording(Queue& queue) {
  const Queue* mine = rt::captured_queue(queue.device());
  if (mine == &queue) return thread_capture.get();
  if (mine != nullptr) {
    fail(Fault::runtime, "cannot use another queue of ", queue.device().label(),
         " during a capture: its work would run now, ahead of the graph's");
  }
  if (queue.captured_by_ != nullptr) fail(Fault::runtime, "another thread is capturing this queue");
  return nullptr;
}

void Graph::keep(Buffer& buffer, Access access) {
  buffer.plan_use_on(*captured_, access);
  Access& strongest = buffers_[buffer.shared_from_this()];
  strongest = std::max(strongest, access);
}

void Graph::rely_on(Buffer& buffer, const char* name) {
  premises_.push_back({buffer.shared_from_this(), buffer.stamp(), name});
}

void Graph::replay(Queue& queue) const {
  using Clock = std::chrono::steady_clock;
  // Only the CPU spends the time of the work here.
  const bool polls = device().traits().is_host && has_interrupt_hook();
  auto last_poll = Clock::now();
  for (const Command& command : commands_) {
    command(queue);
    if (polls && Clock::now() - last_poll > std::chrono::milliseconds(50)) {
      poll_interrupt();
      last_poll = Clock::now();
    }
  }
}

void Graph::launch(Queue& queue) {
  device().check_usable();
  if (&queue.device() != &device()) {
    fail(Fault::invalid_argument, "the graph is on ", device().label(), ", but the queue is on ",
         queue.device().label());
  }
  for (const Premise& premise : premises_) {
    if (premise.buffer->stamp() != premise.stamp) {
      fail(Fault::runtime, premise.name, " may have changed since the capture checked it; ",
           "capture the graph again");
    }
  }
  if (Graph* const outer = recording(queue)) {
    for (const auto& [buffer, access] : buffers_) outer->keep(*buffer, access);
    outer->commands_.insert(outer->commands_.end(), commands_.begin(), commands_.end());
    outer->premises_.insert(outer->premises_.end(), premises_.begin(), premises_.end());
    return;
  }
  // The launches of one graph share its temporaries, so they take turns.
  // A forked child may have inherited the lock from a thread that it does not have.
  if (generation_.exchange(fork_generation()) != fork_generation())
    std::construct_at(&launch_mutex_);
  const std::scoped_lock lock(launch_mutex_);
  if (last_queue_) queue.wait(*last_queue_);
  last_queue_ = queue.shared_from_this();
  for (const auto& [buffer, access] : buffers_) buffer->use_on(queue, access);
  if (executable_) {
    executable_->launch(queue);
  } else {
    replay(queue);
  }
}

}  // namespace navatala::rt
