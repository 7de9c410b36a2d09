// Conjugate gradients. A diagonal preconditioner is fused with the updates. With any other, each
// direction is made conjugate to the last outright, which lets the preconditioner vary.
#include "ops/solvers/recurrence.hpp"

namespace navatala::rt {
namespace {

class Cg final : public Recurrence {
 public:
  Cg(Queue& queue, const System& given)
      : Recurrence(queue, given),
        weights_(system.preconditioner != nullptr ? system.preconditioner->diagonal() : nullptr),
        is_flexible_(system.preconditioner != nullptr && weights_ == nullptr),
        p_(vector(queue)),
        q_(vector(queue)) {
    r = vector(queue);
    best = vector(queue);
    z_ = is_flexible_ ? vector(queue) : r;
  }

  void start(Queue& queue, int /*setbacks*/) override {
    if (is_flexible_) return;
    if (weights_ != nullptr) precondition(queue, r, q_);
    whole_dot(queue, r, weights_ != nullptr ? q_ : r, kernels::slot_first);
  }

  void step(Queue& queue, std::int64_t /*phase*/) override {
    using Cross = kernels::UpdateResidualCross;
    const bool is_weighted = weights_ != nullptr;
    if (is_flexible_) {
      precondition(queue, r, z_);
      find_first_and_second(queue, z_, r, q_);
    }
    with_real_type(system.dtype, [&]<typename T>(T) {
      kernels::cg_turn(queue, is_flexible_, in<T>(z_), in<T>(is_weighted ? *weights_ : z_),
                       out<T>(p_), out<T>(e), out<T>(best), in<T>(state), is_weighted);
      system.matrix.apply(queue, p_, q_);
      whole_dot(queue, p_, q_, kernels::slot_pivot);
      update_residual(queue, kernels::slot_first, kernels::slot_pivot, q_,
                      is_weighted ? Cross::weighted : Cross::none, weights_);
      total(queue, squares_and_cross());
      kernels::cg_judge(queue, is_weighted, out<T>(state));
    });
  }

  void settle(Queue& queue, std::int64_t /*steps*/) override { take_step(queue, p_); }

 private:
  const Array* weights_;
  bool is_flexible_;
  Array p_;
  Array q_;
  Array z_;
};

}  // namespace

std::unique_ptr<Recurrence> cg(Queue& queue, const System& system) {
  return std::make_unique<Cg>(queue, system);
}

}  // namespace navatala::rt
