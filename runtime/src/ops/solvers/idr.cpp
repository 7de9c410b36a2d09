// IDR(s), preconditioned from the right. kernels/solvers/idr.py names its parts.
#include "ops/solvers/recurrence.hpp"

namespace navatala::rt {
namespace {

class Idr final : public Recurrence {
 public:
  Idr(Queue& queue, const System& given, std::int64_t shadows)
      : Recurrence(queue, given),
        s_(std::min(shadows, system.rows.total())),
        shadows_(vectors(queue, s_)),
        images_(vectors(queue, s_ + 1)),
        directions_(vectors(queue, s_ + 1)),
        spare_(vector(queue)),
        table_(scratch(queue, {s_, s_}, system.dtype)),
        f_(scratch(queue, {s_}, system.dtype)),
        products_(scratch(queue, {s_}, system.dtype)),
        of_images_(scratch(queue, {s_ + 1}, system.dtype)),
        of_directions_(scratch(queue, {s_ + 1}, system.dtype)) {
    r = images_.at(0, s_);
    best = vector(queue);
  }

  void start(Queue& queue, int setbacks) override {
    draw(queue, shadows_, setbacks);
    clear(queue, images_.slice(0, 0, s_));
    clear(queue, directions_.slice(0, 0, s_));
  }

  void step(Queue& queue, std::int64_t phase) override {
    with_real_type(system.dtype, [&]<typename T>(T) {
      const Array image = phase < s_ ? add_direction<T>(queue, phase) : leave_space<T>(queue);
      update_residual(queue, kernels::slot_length, kernels::slot_one, image);
      total(queue, squares_and_cross());
      kernels::judge_residual(queue, out<T>(state));
    });
    take_step(queue, directions_.at(0, phase));
  }

  void settle(Queue& /*queue*/, std::int64_t /*steps*/) override {}

  [[nodiscard]] std::int64_t phases() const override { return s_ + 1; }
  [[nodiscard]] bool draws_anew() const override { return true; }

 private:
  // These two find a direction and the length of a step along it, and return its image.
  template <typename T>
  Array add_direction(Queue& queue, std::int64_t k) {
    const auto mix_from_k = [&](const Array& vectors, const Array& shares) {
      gemv(queue, vectors.slice(0, k, s_ + 1 - k).transposed(), shares.slice(0, k, s_ + 1 - k),
           spare_, 1, 0);
    };
    if (k == 0) find_products(queue, shadows_, r, f_);
    kernels::idr_mix(queue, static_cast<int>(k), in<T>(table_), in<T>(f_), in<T>(state),
                     out<T>(of_images_), out<T>(of_directions_));
    mix_from_k(images_, of_images_);
    precondition(queue, spare_, directions_.at(0, s_));
    mix_from_k(directions_, of_directions_);
    assign(queue, directions_.at(0, k), spare_);
    Array image = images_.at(0, k);
    system.matrix.apply(queue, spare_, image);
    find_products(queue, shadows_, image, products_);
    kernels::idr_orthogonalise(queue, static_cast<int>(k), out<T>(products_), out<T>(table_),
                               out<T>(f_), out<T>(state));
    for (const Array* vectors : {&images_, &directions_}) {
      gemv(queue, vectors->slice(0, 0, k).transposed(), products_.slice(0, 0, k), vectors->at(0, k),
           -1, 1);
    }
    return image;
  }

  template <typename T>
  Array leave_space(Queue& queue) {
    precondition(queue, r, directions_.at(0, s_));
    system.matrix.apply(queue, directions_.at(0, s_), spare_);
    find_first_and_second(queue, spare_, r, spare_);
    kernels::idr_omega(queue, out<T>(state));
    return spare_;
  }

  std::int64_t s_;
  Array shadows_;
  // The last image is r, and the last direction a preconditioned vector, so one product mixes them.
  Array images_;
  Array directions_;
  Array spare_;
  Array table_;
  Array f_;
  Array products_;
  Array of_images_;
  Array of_directions_;
};

}  // namespace

std::unique_ptr<Recurrence> idr(Queue& queue, const System& system, std::int64_t shadows) {
  return std::make_unique<Idr>(queue, system, shadows);
}

}  // namespace navatala::rt
