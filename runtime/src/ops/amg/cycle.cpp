// V, W and K cycles, with the vectors that they work in.
#include "core/graph.hpp"
#include "kernels/amg.hpp"
#include "ops/amg/hierarchy.hpp"
#include "ops/solvers/operators.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A level is visited twice over only while all of its visits cost no more than this much of the
// finest level's one, and they are few enough that launching them costs little.
constexpr double most_repeated_work = 1.25;
constexpr std::int64_t most_visits = 16;

class Cycle final : public Operator {
 public:
  Cycle(Queue& queue, std::shared_ptr<const Hierarchy> hierarchy, DType dtype)
      : hierarchy_(std::move(hierarchy)),
        dtype_(levels().front().matrix.values.dtype),
        converts_(dtype != dtype_) {
    std::int64_t visits = 1;
    const auto finest = static_cast<double>(levels().front().whole.nnz);
    for (const Level& level : levels()) {
      const auto vector = [&] { return scratch(queue, {level.matrix.rows}, dtype_); };
      const bool is_between = &level != &levels().front() && &level != &levels().back();
      const bool has_b = converts_ || &level != &levels().front();
      Work work{has_b ? vector() : Array{}, {vector(), vector()}, {}};
      if (hierarchy_->options.cycle != Cycling::v && is_between && visits < most_visits &&
          static_cast<double>(2 * visits * level.whole.nnz) <= most_repeated_work * finest) {
        visits *= 2;
        work.second = {vector(), vector(), vector(), scratch(queue, {5}, dtype_)};
      }
      work_.push_back(std::move(work));
    }
  }

  void apply(Queue& queue, const Array& x, const Array& y) override {
    if (converts_) assign(queue, work_.front().b, x);
    assign(queue, y, visit(queue, 0, converts_ ? work_.front().b : x));
  }

  [[nodiscard]] bool varies() const override {
    return (converts_ && dtype_ == DType::float32) || hierarchy_->options.cycle == Cycling::k;
  }

 private:
  struct SecondVisit {
    Array first;
    Array image;
    Array rest;
    Array sums;
  };
  struct Work {
    Array b;
    Iterate iterate;
    std::optional<SecondVisit> second;
  };

  [[nodiscard]] const std::vector<Level>& levels() const { return hierarchy_->levels; }

  // The result is in the level's own vectors.
  Array visit(Queue& queue, std::size_t depth, const Array& b) {
    const auto& [matrix, smoother, whole] = levels()[depth];
    Iterate iterate = work_[depth].iterate;
    const bool is_last = depth + 1 == levels().size();
    if (const auto& inverse = hierarchy_->inverse; is_last && inverse) {
      gemv(queue, *inverse, b, iterate.x, 1, 0);
      return iterate.x;
    }
    smoother.start(queue, matrix, b, iterate);
    if (!is_last) {
      const Transfer& transfer = hierarchy_->transfers[depth];
      relax(queue, matrix, iterate.x, iterate.spare, {.b = &b});
      relax(queue, transfer.restriction, iterate.spare, work_[depth + 1].b, {.gain = -1});
      relax(queue, transfer.prolongator, below(queue, depth), iterate.x, {.keep = 1, .gain = -1});
    }
    smoother.finish(queue, matrix, b, iterate);
    return iterate.x;
  }

  // The correction from the next level. From where one rank has all the rows, no message
  // interrupts it, so the others have nothing to do, and a GPU can replay it.
  Array below(Queue& queue, std::size_t depth) {
    const Level& next = levels()[depth + 1];
    if (levels()[depth].whole.holders == 1 || next.whole.holders > 1)
      return correction(queue, depth + 1);
    if (next.matrix.rows == 0) return work_[depth + 1].b;
    const auto run = [&] { pooled_result_ = correction(queue, depth + 1); };
    // The first run learns what a recording needs.
    if (!pooled_result_.buffer || queue.device().traits().is_host) {
      run();
    } else {
      if (!pooled_levels_) pooled_levels_ = Graph::record(queue, run);
      pooled_levels_->launch(queue);
    }
    return pooled_result_;
  }

  Array correction(Queue& queue, std::size_t depth) {
    const Work& work = work_[depth];
    Array once = visit(queue, depth, work.b);
    if (!work.second) return once;
    const SecondVisit& second = *work.second;
    assign(queue, second.first, once);
    if (hierarchy_->options.cycle == Cycling::k) {
      with_real_type(dtype_, [&]<typename T>(T) { krylov_steps<T>(queue, depth, second); });
    } else {
      relax(queue, levels()[depth].matrix, second.first, second.rest, {.b = &work.b});
      axpy(queue, visit(queue, depth, second.rest), second.first, 1);
    }
    return second.first;
  }

  // Two steps of flexible CG, or for a matrix that is not symmetric, of conjugate residuals.
  template <typename T>
  void krylov_steps(Queue& queue, std::size_t depth, const SecondVisit& work) {
    const Csr& matrix = levels()[depth].matrix;
    const Array& b = work_[depth].b;
    const bool is_symmetric = hierarchy_->is_symmetric;
    Communicator& ranks =
        levels()[depth].whole.holders > 1 ? ranks_of(matrix) : *Communicator::alone();
    relax(queue, matrix, work.first, work.image, {.gain = -1});
    two_products(queue, is_symmetric ? work.first : work.image, work.image, b, work.sums);
    all_reduce(queue, ranks, work.sums.slice(0, 0, 2));
    kernels::k_cycle_residual(queue, in<T>(work.sums), in<T>(b), in<T>(work.image),
                              out<T>(work.rest));
    const Array second = visit(queue, depth, work.rest);
    // b is no longer needed.
    const Array& second_image = b;
    relax(queue, matrix, second, second_image, {.gain = -1});
    const Array& test = is_symmetric ? second : second_image;
    two_products(queue, test, work.image, second_image, work.sums.slice(0, 2, 2));
    dot(queue, test, work.rest, work.sums.at(0, 4));
    all_reduce(queue, ranks, work.sums.slice(0, 2, 3));
    kernels::k_cycle_mix(queue, in<T>(work.sums), in<T>(second), out<T>(work.first));
  }

  std::shared_ptr<const Hierarchy> hierarchy_;
  DType dtype_;
  bool converts_;
  std::vector<Work> work_;
  std::shared_ptr<Graph> pooled_levels_;
  Array pooled_result_;
};

}  // namespace

std::unique_ptr<Operator> make_cycle(Queue& queue, std::shared_ptr<const Hierarchy> hierarchy,
                                     DType dtype) {
  return std::make_unique<Cycle>(queue, std::move(hierarchy), dtype);
}

}  // namespace navatala::rt
