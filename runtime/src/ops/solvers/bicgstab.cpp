// BiCGSTAB, preconditioned from the right.
#include "ops/solvers/recurrence.hpp"

namespace navatala::rt {
namespace {

class Bicgstab final : public Recurrence {
 public:
  Bicgstab(Queue& queue, const System& given)
      : Recurrence(queue, given),
        shadow_(vector(queue)),
        p_(vector(queue)),
        v_(vector(queue)),
        t_(vector(queue)),
        along_p_(vector(queue)),
        along_s_(vector(queue)) {
    r = vector(queue);
    best = vector(queue);
  }

  // The residual as the shadow can break down on a matrix's structure, but a random one cannot.
  void start(Queue& queue, int setbacks) override {
    if (setbacks == 0) {
      assign(queue, shadow_, r);
    } else {
      draw(queue, shadow_, setbacks);
    }
    whole_dot(queue, shadow_, r, kernels::slot_rho);
  }

  void step(Queue& queue, std::int64_t /*phase*/) override {
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::bicgstab_turn(queue, in<T>(r), in<T>(v_), in<T>(along_p_), in<T>(along_s_),
                             out<T>(p_), out<T>(e), out<T>(best), in<T>(state));
      precondition(queue, p_, along_p_);
      system.matrix.apply(queue, along_p_, v_);
      whole_dot(queue, shadow_, v_, kernels::slot_pivot);
      update_residual(queue, kernels::slot_rho, kernels::slot_pivot, v_);
      precondition(queue, r, along_s_);
      system.matrix.apply(queue, along_s_, t_);
      find_first_and_second(queue, t_, r, t_);
      update_residual(queue, kernels::slot_first, kernels::slot_second, t_,
                      kernels::UpdateResidualCross::product, &shadow_);
      total(queue, squares_and_cross());
      kernels::bicgstab_judge(queue, out<T>(state));
    });
  }

  void settle(Queue& queue, std::int64_t /*steps*/) override {
    take_step(queue, along_p_, &along_s_);
  }

  [[nodiscard]] bool draws_anew() const override { return true; }

 private:
  Array shadow_;
  Array p_;
  Array v_;
  Array t_;
  // The preconditioned directions of a step's two halves.
  Array along_p_;
  Array along_s_;
};

}  // namespace

std::unique_ptr<Recurrence> bicgstab(Queue& queue, const System& system) {
  return std::make_unique<Bicgstab>(queue, system);
}

}  // namespace navatala::rt
