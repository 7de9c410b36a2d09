// What a Krylov method must supply. kernels/krylov_state.py describes a pass and its state.
#pragma once

#include "kernels/solvers.hpp"
#include "ops/distributed/partition.hpp"
#include "ops/solvers.hpp"
#include "ops/solvers/operators.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

// As the kernels number them.
enum class Stop : std::uint8_t { running, met, at_limit, broken, diverged };

struct System {
  Operator& matrix;
  // Null for none.
  Operator* preconditioner;
  Partition rows;
  DType dtype;

  [[nodiscard]] bool can_be_recorded() const {
    return matrix.can_be_recorded() &&
           (preconditioner == nullptr || preconditioner->can_be_recorded());
  }
};

class Recurrence : public Immovable {
 public:
  Recurrence(Queue& queue, const System& given)
      : system(given),
        state(scratch(queue, {kernels::slot_history + kernels::history_length}, system.dtype)),
        e(vector(queue)) {}

  // Begins a pass, for which r, e and the state are set. `setbacks` have ended earlier ones.
  virtual void start(Queue& queue, int setbacks) = 0;
  // Queues an iteration. What it queues may depend on the phase alone.
  virtual void step(Queue& queue, std::int64_t phase) = 0;
  // Brings e up to date.
  virtual void settle(Queue& queue, std::int64_t steps) = 0;

  // The iterations go through this many phases in turn.
  [[nodiscard]] virtual std::int64_t phases() const { return 1; }
  // Whether a pass ends with its last phase, and has no iterate before.
  [[nodiscard]] virtual bool restarts() const { return false; }
  // Whether a pass after a setback differs from the one before.
  [[nodiscard]] virtual bool draws_anew() const { return false; }

  const System system;
  const Array state;
  const Array e;
  // Each method provides the residual, and unless it restarts, a place for the best e.
  Array r;
  Array best;

 protected:
  [[nodiscard]] Array vector(Queue& queue) const {
    return scratch(queue, {system.rows.own()}, system.dtype);
  }
  // Each starts as aligned as the first.
  [[nodiscard]] Array vectors(Queue& queue, std::int64_t count) const {
    constexpr std::int64_t line = 32;
    return scratch(queue, {count, rounded_up(system.rows.own(), line)}, system.dtype)
        .slice(1, 0, system.rows.own());
  }
  [[nodiscard]] Array slot(std::int64_t place) const { return state.at(0, place); }
  [[nodiscard]] Array squares_and_cross() const { return state.slice(0, kernels::slot_squares, 2); }
  // Makes sums over this rank's rows into sums over all, with one message however many they are.
  void total(Queue& queue, const Array& sums) const { all_reduce(queue, *system.rows.ranks, sums); }
  void whole_dot(Queue& queue, const Array& x, const Array& y, std::int64_t place) const {
    dot(queue, x, y, slot(place));
    total(queue, slot(place));
  }
  // The products of x with y and with z, in those two slots.
  void find_first_and_second(Queue& queue, const Array& x, const Array& y, const Array& z) const {
    const Array sums = state.slice(0, kernels::slot_first, 2);
    two_products(queue, x, y, z, sums);
    total(queue, sums);
  }
  // Of each of `vectors` with x.
  void find_products(Queue& queue, const Array& vectors, const Array& x, const Array& sums) const {
    gemv(queue, vectors, x, sums, 1, 0);
    total(queue, sums);
  }
  // So that no two ranks draw the same numbers.
  void draw(Queue& queue, const Array& numbers, int setbacks) const {
    fill_random(queue, numbers, Distribution::normal, static_cast<std::uint64_t>(setbacks),
                static_cast<std::uint64_t>(system.rows.ranks->rank()));
  }
  void precondition(Queue& queue, const Array& x, const Array& y) const {
    if (system.preconditioner == nullptr) return assign(queue, y, x);
    system.preconditioner->apply(queue, x, y);
  }
  // r -= q times the ratio of two slots. Its sums are of this rank's rows.
  void update_residual(Queue& queue, std::int64_t above, std::int64_t below, const Array& q,
                       kernels::UpdateResidualCross cross = kernels::UpdateResidualCross::none,
                       const Array* other = nullptr) const {
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::update_residual(queue, static_cast<int>(above), static_cast<int>(below), in<T>(q),
                               in<T>(other != nullptr ? *other : q), out<T>(r), out<T>(state),
                               cross);
    });
  }
  void take_step(Queue& queue, const Array& u, const Array* v = nullptr) const {
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::take_step(queue, in<T>(u), v != nullptr ? in<T>(*v) : absent<const T>(u), out<T>(e),
                         out<T>(best), out<T>(state));
    });
  }
};

std::unique_ptr<Recurrence> cg(Queue& queue, const System& system);
std::unique_ptr<Recurrence> bicgstab(Queue& queue, const System& system);
std::unique_ptr<Recurrence> gmres(Queue& queue, const System& system, std::int64_t restart,
                                  bool is_flexible);
std::unique_ptr<Recurrence> idr(Queue& queue, const System& system, std::int64_t shadows);

}  // namespace navatala::rt
