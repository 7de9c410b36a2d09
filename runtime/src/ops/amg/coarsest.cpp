// Inverts the coarsest matrix. It is so small that the host does it.
#include <cmath>

#include "ops/amg/hierarchy.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// In units of epsilon times the rows: a smaller pivot is only rounding.
constexpr double pivot_rounding = 2;

// Gauss-Jordan with complete pivoting, in place. The block of the rows and the columns that have
// been pivots holds the inverse of that block, with its rows and columns exchanged.
class Elimination {
 public:
  explicit Elimination(std::size_t n) : n_(n), entries_(n * n), has_row_(n), has_column_(n) {}

  double& at(std::size_t row, std::size_t column) { return entries_[(row * n_) + column]; }

  // Returns the size of the pivot, or zero if none is above the floor.
  double step(double floor) {
    double size = floor;
    std::optional<Pivot> found;
    for (std::size_t row = 0; row < n_; ++row) {
      for (std::size_t column = 0; column < n_ && has_row_[row] == 0; ++column) {
        if (std::abs(at(row, column)) > size && has_column_[column] == 0) {
          size = std::abs(at(row, column));
          found = {row, column};
        }
      }
    }
    if (!found) return 0;
    exchange(*found);
    return size;
  }

  // Of the matrix before it was scaled on both sides. It is zero for what was never a pivot.
  std::vector<double> inverse(const std::vector<double>& scales) {
    std::vector<double> result(n_ * n_);
    for (const Pivot& down : pivots_) {
      for (const Pivot& across : pivots_) {
        result[(down.column * n_) + across.row] =
            scales[down.column] * at(down.row, across.column) * scales[across.row];
      }
    }
    return result;
  }

 private:
  struct Pivot {
    std::size_t row;
    std::size_t column;
  };

  void exchange(Pivot pivot) {
    const double scale = 1 / std::exchange(at(pivot.row, pivot.column), 1);
    double* const source = &at(pivot.row, 0);
    for (std::size_t column = 0; column < n_; ++column) source[column] *= scale;
    for (std::size_t row = 0; row < n_; ++row) {
      if (row == pivot.row) continue;
      const double factor = std::exchange(at(row, pivot.column), 0);
      double* const target = &at(row, 0);
      for (std::size_t column = 0; column < n_; ++column) target[column] -= factor * source[column];
    }
    has_row_[pivot.row] = has_column_[pivot.column] = 1;
    pivots_.push_back(pivot);
  }

  std::size_t n_;
  std::vector<double> entries_;
  std::vector<char> has_row_;
  std::vector<char> has_column_;
  std::vector<Pivot> pivots_;
};

}  // namespace

Inverse invert(Queue& queue, const Csr& matrix, const Array& magnitudes, double epsilon) {
  const auto offsets = read_back<std::uint32_t>(queue, matrix.offsets);
  const auto columns = read_back<std::uint32_t>(queue, matrix.columns);
  const auto values = read_reals(queue, matrix.values);
  std::vector<double> scales = read_reals(queue, magnitudes);
  for (double& scale : scales) scale = scale != 0 ? 1 / std::sqrt(std::abs(scale)) : 0;
  Elimination elimination(scales.size());
  for (std::size_t row = 0; row < scales.size(); ++row) {
    for (std::size_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
      elimination.at(row, columns[entry]) = scales[row] * values[entry] * scales[columns[entry]];
    }
  }
  const DType dtype = matrix.values.dtype;
  const double floor = pivot_rounding * epsilon * static_cast<double>(matrix.rows + 16);
  Inverse inverse{scratch(queue, {matrix.rows, matrix.rows}, dtype), 1};
  double pivot = elimination.step(floor);
  while (pivot > 0) {
    inverse.least_share = std::min(inverse.least_share, pivot);
    pivot = elimination.step(floor);
  }
  write_reals(queue, inverse.entries, elimination.inverse(scales));
  return inverse;
}

}  // namespace navatala::rt
