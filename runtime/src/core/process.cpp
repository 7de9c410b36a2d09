#include "core/process.hpp"

#include <pthread.h>

#include <atomic>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "core/error.hpp"

#include "core/recycler.hpp"

namespace navatala::rt {
namespace {

std::atomic<int> generation{0};
std::atomic<void (*)()> interrupt_hook{nullptr};
std::mutex held_list_mutex;

std::vector<std::mutex*>& held_across_fork() {
  static auto* list = new std::vector<std::mutex*>;
  return *list;
}

void lock_all() {
  held_list_mutex.lock();
  for (std::mutex* mutex : held_across_fork()) mutex->lock();
}

void unlock_all() {
  for (std::mutex* mutex : held_across_fork()) mutex->unlock();
  held_list_mutex.unlock();
}

void start_child() {
  ++generation;
  unlock_all();
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(lock_all, unlock_all, start_child);

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::int64_t> environment_count(const char* name) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  std::int64_t value = 0;
  const char* end = text->data() + text->size();
  const auto parsed = std::from_chars(text->data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || value < 0) {
    fail(Fault::invalid_argument, name, " must be a whole number, got '", *text, "'");
  }
  return value;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

int fork_generation() noexcept { return generation.load(std::memory_order_relaxed); }

void hold_across_fork(std::mutex& mutex) {
  const std::scoped_lock lock(held_list_mutex);
  held_across_fork().push_back(&mutex);
}

void set_interrupt_hook(void (*hook)()) noexcept { interrupt_hook = hook; }

bool has_interrupt_hook() noexcept { return interrupt_hook.load() != nullptr; }

void poll_interrupt() {
  if (auto* hook = interrupt_hook.load()) {
    const Recycler suspended(nullptr);
    hook();
  }
}

}  // namespace navatala::rt
