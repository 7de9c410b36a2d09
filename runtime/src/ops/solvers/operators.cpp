#include "ops/solvers/operators.hpp"

#include "kernels/amg.hpp"
#include "kernels/solvers.hpp"
#include "ops/amg/smoother.hpp"
#include "ops/distributed/products.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr int chebyshev_degree = 4;

class Product final : public Operator {
 public:
  explicit Product(Csr matrix) : matrix_(std::move(matrix)) {}

  void apply(Queue& queue, const Array& x, const Array& y) override {
    if (matrix_.spread) return relax(queue, matrix_, x, y, {.gain = -1});
    multiply(queue, matrix_, x, y, 1, 0);
  }
  void residual(Queue& queue, const Array& b, const Array& x, const Array& r) override {
    const Array wide = with_ghosts(queue, matrix_, x);
    with_real_type(r.dtype, [&]<typename T>(T) {
      kernels::accurate_residual(queue, in(matrix_.offsets), in(matrix_.columns),
                                 in<T>(matrix_.values), in<T>(wide), in<T>(b), out<T>(r));
    });
  }
  [[nodiscard]] bool can_be_recorded() const override { return !matrix_.spread; }

 private:
  Csr matrix_;
};

class Diagonal final : public Operator {
 public:
  explicit Diagonal(Array entries) : entries_(std::move(entries)) {}

  void apply(Queue& queue, const Array& x, const Array& y) override {
    weigh(queue, 1, entries_, x, y);
  }
  [[nodiscard]] const Array* diagonal() const override { return &entries_; }

 private:
  Array entries_;
};

class Polynomial final : public Operator {
 public:
  Polynomial(Queue& queue, Survey& survey)
      : matrix_(survey.matrix),
        smoother_(queue, matrix_, Smoothing::chebyshev, chebyshev_degree),
        spare_(scratch(queue, {matrix_.rows}, matrix_.values.dtype)) {
    smoother_.fit(queue, matrix_, survey.is_symmetric(queue), scales_of(queue, survey.diagonal));
  }

  void apply(Queue& queue, const Array& x, const Array& y) override {
    Iterate iterate{y, spare_};
    // Each sweep but the first moves to the other array, and the last should end in y.
    if (chebyshev_degree % 2 == 0) std::swap(iterate.x, iterate.spare);
    smoother_.start(queue, matrix_, x, iterate);
  }

 private:
  Csr matrix_;
  Smoother smoother_;
  Array spare_;
};

// One cycle on a vector whose rows are scaled first.
class ScaledCycle final : public Operator {
 public:
  ScaledCycle(Queue& queue, Array scales, const Csr& matrix)
      : scales_(std::move(scales)),
        cycle_(Amg(queue, matrix, {.coarsening = Coarsening::classical}, nullptr)
                   .cycle(queue, scales_.dtype)),
        scaled_(scratch(queue, scales_.extents(), scales_.dtype)) {}

  void apply(Queue& queue, const Array& x, const Array& y) override {
    weigh(queue, 1, scales_, x, scaled_);
    cycle_->apply(queue, scaled_, y);
  }
  [[nodiscard]] bool varies() const override { return cycle_->varies(); }

 private:
  Array scales_;
  std::unique_ptr<Operator> cycle_;
  Array scaled_;
};

Array inverse_diagonal(Queue& queue, const Survey& survey, const char* user) {
  survey.require_diagonal(user);
  Array inverse = scratch(queue, survey.diagonal.extents(), survey.diagonal.dtype);
  with_real_type(inverse.dtype, [&]<typename T>(T) {
    kernels::reciprocals(queue, in<T>(survey.diagonal), out<T>(inverse));
  });
  return inverse;
}

}  // namespace

void Operator::residual(Queue& queue, const Array& b, const Array& x, const Array& r) {
  apply(queue, x, r);
  scal(queue, r, -1);
  axpy(queue, b, r, 1);
}

std::unique_ptr<Operator> product_with(const Survey& survey) {
  return std::make_unique<Product>(survey.matrix);
}

std::unique_ptr<Operator> jacobi(Queue& queue, const Survey& survey) {
  return std::make_unique<Diagonal>(inverse_diagonal(queue, survey, "Jacobi"));
}

std::unique_ptr<Operator> upwind_amg(Queue& queue, const Survey& survey) {
  const Array scales = inverse_diagonal(queue, survey, "AMG");
  const Csr& given = survey.matrix;
  const Array values = scratch(queue, {given.nnz}, scales.dtype);
  with_real_type(scales.dtype, [&]<typename T>(T) {
    const Csr ghosts = ghost_rows(queue, given);
    kernels::upwind(queue, in(given.offsets), in(given.columns), in<T>(given.values),
                    in(ghosts.offsets), in(ghosts.columns), in<T>(ghosts.values),
                    in<T>(with_ghosts(queue, given, scales)), out<T>(values));
  });
  return std::make_unique<ScaledCycle>(queue, scales, with_values(given, values));
}

std::unique_ptr<Operator> chebyshev(Queue& queue, Survey& survey) {
  survey.require_diagonal("Chebyshev");
  return std::make_unique<Polynomial>(queue, survey);
}

void weigh(Queue& queue, double gain, const Array& weights, const Array& x, const Array& y) {
  with_real_type(y.dtype, [&]<typename T>(T) {
    kernels::weigh(queue, static_cast<T>(gain), in<T>(weights), in<T>(x), out<T>(y));
  });
}

void two_products(Queue& queue, const Array& x, const Array& y, const Array& z, const Array& sums) {
  with_real_type(x.dtype, [&]<typename T>(T) {
    kernels::two_products(queue, in<T>(x), in<T>(y), in<T>(z), out<T>(sums));
  });
}

}  // namespace navatala::rt
