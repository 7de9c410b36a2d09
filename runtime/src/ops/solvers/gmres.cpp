// Restarted GMRES, preconditioned from the right. Classical Gram-Schmidt, done twice, needs three
// sums an iteration however long the cycle is. The flexible form keeps the preconditioned vectors.
#include "ops/solvers/recurrence.hpp"

namespace navatala::rt {
namespace {

class Gmres final : public Recurrence {
 public:
  Gmres(Queue& queue, const System& given, std::int64_t restart, bool is_flexible)
      : Recurrence(queue, given),
        length_(std::min(restart, system.rows.total())),
        is_flexible_(is_flexible && system.preconditioner != nullptr),
        basis_(vectors(queue, length_ + 1)),
        preconditioned_(vectors(queue, is_flexible_ ? length_ : 1)),
        triangle_(scratch(queue, {length_, length_}, system.dtype)),
        rotations_(scratch(queue, {2 * length_}, system.dtype)),
        goal_(scratch(queue, {length_ + 1}, system.dtype)),
        shares_(scratch(queue, {length_}, system.dtype)) {
    r = basis_.at(0, 0);
  }

  void start(Queue& queue, int /*setbacks*/) override { normalise(queue, r); }

  void step(Queue& queue, std::int64_t phase) override {
    const Array known = basis_.slice(0, 0, phase + 1);
    const Array next = basis_.at(0, phase + 1);
    Array direction = basis_.at(0, phase);
    if (system.preconditioner != nullptr) {
      direction = preconditioned_.at(0, is_flexible_ ? phase : 0);
      precondition(queue, basis_.at(0, phase), direction);
    }
    system.matrix.apply(queue, direction, next);
    const Array column = triangle_.at(0, phase).slice(0, 0, phase + 1);
    const Array again = shares_.slice(0, 0, phase + 1);
    for (const Array* shares : {&column, &again}) {
      find_products(queue, known, next, *shares);
      gemv(queue, known.transposed(), *shares, next, -1, 1);
    }
    whole_dot(queue, next, next, kernels::slot_squares);
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::gmres_judge(queue, in<T>(again), out<T>(column), out<T>(rotations_), out<T>(goal_),
                           out<T>(state));
    });
    normalise(queue, next);
  }

  void settle(Queue& queue, std::int64_t steps) override {
    if (steps == 0) return;
    const Array y = shares_.slice(0, 0, steps);
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::gmres_substitute(queue, triangle_.length(1), in<T>(triangle_), out<T>(goal_),
                                out<T>(y));
    });
    const bool is_direct = is_flexible_ || system.preconditioner == nullptr;
    const Array sum = is_direct ? e : preconditioned_.at(0, 0);
    const Array& directions = is_flexible_ ? preconditioned_ : basis_;
    gemv(queue, directions.slice(0, 0, steps).transposed(), y, sum, 1, 0);
    if (!is_direct) precondition(queue, sum, e);
  }

  [[nodiscard]] std::int64_t phases() const override { return length_; }
  [[nodiscard]] bool restarts() const override { return true; }

 private:
  void normalise(Queue& queue, const Array& v) const {
    with_real_type(system.dtype,
                   [&]<typename T>(T) { kernels::normalise(queue, in<T>(state), out<T>(v)); });
  }

  std::int64_t length_;
  bool is_flexible_;
  Array basis_;
  Array preconditioned_;
  // By columns.
  Array triangle_;
  Array rotations_;
  Array goal_;
  Array shares_;
};

}  // namespace

std::unique_ptr<Recurrence> gmres(Queue& queue, const System& system, std::int64_t restart,
                                  bool is_flexible) {
  return std::make_unique<Gmres>(queue, system, restart, is_flexible);
}

}  // namespace navatala::rt
