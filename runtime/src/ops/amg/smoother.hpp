// Smoothers, and the product that all steps of a cycle share. Matrices are canonical.
#pragma once

#include "ops/amg.hpp"

namespace navatala::rt {

// With a spread, the vectors are this rank's parts, here and below.
// out = keep out + own x + gain weights (b - A x). A null b is zeros, and null weights are ones.
struct Relaxation {
  double keep = 0;
  double own = 0;
  double gain = 1;
  const Array* weights = nullptr;
  const Array* b = nullptr;
};

void relax(Queue& queue, const Csr& matrix, const Array& x, const Array& result,
           const Relaxation& terms);

// See find_scales in kernels/amg/weights.py, which also fills the two elements of `found`.
Array scales_of(Queue& queue, const Array& diagonal, const Array& magnitudes, double epsilon,
                const Array& found);
// The same for a finest level.
Array scales_of(Queue& queue, const Array& diagonal);
// Weights under which the matrix has no eigenvalue above one.
Array l1_weights(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& scales);
// An estimate of the largest eigenvalue of the weighted matrix, from below. Waits.
double largest_eigenvalue(Queue& queue, const Csr& matrix, const Array& weights);

// A sweep may move x to the other array.
struct Iterate {
  Array x;
  Array spare;
};

class Smoother {
 public:
  // Does the part of the set-up that needs only the pattern.
  Smoother(Queue& queue, const Csr& matrix, Smoothing kind, std::int64_t sweeps);
  // Does the rest.
  void fit(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& scales);
  void convert(Queue& queue, DType dtype);

  // From zero.
  void start(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate) const;
  // From x. For a symmetric matrix it is the adjoint of that.
  void finish(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate) const;

 private:
  // Of the rank's own block. A sweep sees other ranks' rows as they were before it.
  void colour(Queue& queue, const Csr& matrix);
  void sweep_at_once(Queue& queue, const Csr& matrix, const Array& b, Iterate& iterate,
                     bool is_from_zero) const;
  void sweep_colours(Queue& queue, const Csr& matrix, const Array& b, const Array& x,
                     bool is_forward) const;

  Smoothing kind_;
  std::int64_t sweeps_;
  Array weights_;
  // The largest eigenvalue of the weighted matrix that the sweeps allow for.
  double bound_ = 1;
  // The rows of each colour.
  std::vector<Array> colours_;
};

}  // namespace navatala::rt
