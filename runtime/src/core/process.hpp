// What the runtime needs to know of the process around it.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

namespace navatala::rt {

// An empty variable counts as unset.
std::optional<std::string> environment(const char* name);
std::optional<std::int64_t> environment_count(const char* name);
std::string lower_case(std::string text);

// Differs between a parent and its forked child. Threads and drivers do not survive a fork.
int fork_generation() noexcept;
// Holds `mutex` across every fork, so that a child never inherits it locked. It must live for good.
void hold_across_fork(std::mutex& mutex);

// Long calls poll this hook between steps. It stops them by throwing.
void set_interrupt_hook(void (*hook)()) noexcept;
bool has_interrupt_hook() noexcept;
void poll_interrupt();

}  // namespace navatala::rt
