// Runs a grid on one host thread. The threads of a group are fibres that take turns at barriers.
#pragma once

#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

struct uint2 {
  unsigned x, y;
};

namespace standin {

struct Position {
  operator unsigned() const { return axes[0]; }
  operator uint2() const { return {axes[0], axes[1]}; }
  unsigned axes[3];
};

// Becomes whichever pointer or reference the parameter is.
struct Binding {
  template <typename T>
  operator T*() const {
    // Metal asks that an array in device memory be bound at a multiple of its element's alignment.
    if (reinterpret_cast<unsigned long>(address) % alignof(T) != 0) abort();
    return static_cast<T*>(address);
  }
  template <typename T>
    requires __is_class
  (T) operator const T&() const {
    return *static_cast<const T*>(address);
  }
  void* address;
};

// Has a member for each attribute that a kernel's parameter may have.
struct Thread {
  Binding buffer(int index) const { return {buffers[index]}; }
  void* const* buffers;
  Position thread_position_in_threadgroup, threadgroup_position_in_grid, threadgroups_per_grid,
      thread_position_in_grid;
};

using Size = const unsigned long*;

constexpr int most_threads = 1024;
constexpr int stack_bytes = 64 << 10;

static struct Fibre {
  jmp_buf resume;
  Thread thread;
  bool is_started, is_done;
} fibres[most_threads], *current;
static jmp_buf scheduler;
static void (*body)(const Thread&);

static void give_way() {
  if (_setjmp(current->resume) == 0) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) {
    body(current->thread);
    current->is_done = true;
    give_way();
  }
}

// Unlike swapcontext, _longjmp makes no system call, but it cannot start a fibre.
static void take_turn(Fibre& fibre) {
  current = &fibre;
  if (_setjmp(scheduler) != 0) return;
  if (fibre.is_started) _longjmp(fibre.resume, 1);
  fibre.is_started = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = malloc(stack_bytes), .ss_size = stack_bytes};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

static Position position(unsigned long number, Size size) {
  return {{unsigned(number % size[0]), unsigned(number / size[0] % size[1]),
           unsigned(number / size[0] / size[1])}};
}

static void run(void (*kernel)(const Thread&), bool has_barriers, void* const* buffers, Size groups,
                Size size) {
  body = kernel;
  const int count = size[0] * size[1] * size[2];
  const Position grid{{unsigned(groups[0]), unsigned(groups[1]), unsigned(groups[2])}};
  for (int i = 0; i < count; ++i) fibres[i].thread = {buffers, position(i, size), {}, grid, {}};
  for (unsigned long number = 0; number < groups[0] * groups[1] * groups[2]; ++number) {
    const Position group = position(number, groups);
    for (int i = 0; i < count; ++i) {
      Thread& thread = fibres[i].thread;
      thread.threadgroup_position_in_grid = group;
      for (int axis = 0; axis < 3; ++axis) {
        thread.thread_position_in_grid.axes[axis] =
            group.axes[axis] * size[axis] + thread.thread_position_in_threadgroup.axes[axis];
      }
      fibres[i].is_done = false;
      if (!has_barriers) kernel(thread);
    }
    while (has_barriers && !fibres[0].is_done) {
      for (int i = 0; i < count; ++i) take_turn(fibres[i]);
    }
  }
}

}  // namespace standin

static void standin_barrier() { standin::give_way(); }

#define STANDIN_ENTRY(name, has_barriers, ...)                                                 \
  extern "C" void run_##name(void* const* buffers, standin::Size groups, standin::Size size) { \
    standin::run([](const standin::Thread& at) { name(__VA_ARGS__); }, has_barriers, buffers,  \
                 groups, size);                                                                \
  }
