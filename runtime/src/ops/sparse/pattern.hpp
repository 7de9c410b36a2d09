// What is known of a matrix's indices, and the steps that several sparse operations share.
// Unless it says otherwise, each function takes matrices with 32-bit indices.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "core/graph.hpp"
#include "ops/sparse.hpp"

namespace navatala::rt {

// The rows of a triangle, in levels that each depend only on those before.
struct Levels {
  Array order;
  Array starts;
  std::vector<std::int32_t> starts_on_host;

  // Calls launch(first, end, groups) for the levels in order. A group takes `height` rows, and one
  // alone runs through up to `chain` narrow levels.
  template <typename Launch>
  void for_each_run(std::int64_t height, std::int32_t chain, Launch launch) const {
    const auto groups_of = [&](std::int32_t level) {
      const auto* start = starts_on_host.data() + level;
      return static_cast<std::int32_t>(ceil_div(start[1] - start[0], height));
    };
    const auto count = static_cast<std::int32_t>(starts_on_host.size()) - 1;
    for (std::int32_t first = 0, end = 1; first < count; first = end++) {
      while (groups_of(first) == 1 && end < count && groups_of(end) == 1 && end - first < chain) {
        ++end;
      }
      launch(first, end, groups_of(first));
    }
  }
};

class Pattern {
 public:
  Pattern(const Device& device, std::int32_t longest) : longest_row(longest), device_(&device) {}

  [[nodiscard]] bool is_at_home(const Queue& queue) const { return &queue.device() == device_; }

  // What `find` returns, which is kept in `fact` if it has really run, on the matrix's own device.
  template <typename T, typename Find>
  T learn(const Queue& queue, std::optional<T>& fact, Find find) {
    const bool is_home = is_at_home(queue);
    if (const std::scoped_lock lock(mutex_); is_home && fact) return *fact;
    T found = find();
    if (is_home && captured_queue(*device_) == nullptr) {
      const std::scoped_lock lock(mutex_);
      fact = found;
    }
    return found;
  }

  const std::int32_t longest_row;
  // For how many more entries the buffers that it was made with have room, after its own.
  std::int64_t spare = 0;
  // These are read and written by learn().
  std::optional<bool> is_canonical;
  std::optional<Array> tiles;
  // With a spread, the rows that have entries in ghosts.
  std::optional<Array> border;
  // Of the upper triangle, and of the lower.
  std::array<std::optional<std::shared_ptr<const Levels>>, 2> levels;

 private:
  const Device* device_;
  std::mutex mutex_;
};

// For the rows, the columns or the entries.
void check_count(std::int64_t count, const char* name);
// Is on the queue's device. Any width of indices.
void check_matrix(const Queue& queue, const Csr& matrix, const char* name);
// The same for two matrices, of one dtype.
void check_matrices(const Queue& queue, const Csr& a, const Csr& b);
// Is an output of the matrix's dtype, apart from its arrays.
void check_result_of(const Queue& queue, const Csr& matrix, const Array& output, const char* name,
                     Shape shape, const char* reason);
// y can be the matrix times x, which has `cols` rows.
void check_product(const Queue& queue, const Csr& matrix, std::int64_t cols, const Array& x,
                   const Array& y);
// As in "(3, 4)".
std::string shape_text(const Csr& matrix);

// The same matrix with 32-bit indices, sorted rows, and no column twice in a row. Takes any width.
Csr canonical(Queue& queue, const Csr& matrix);
// The row of each entry.
Array entry_rows(Queue& queue, const Csr& matrix);
// csr_from_coo() for contiguous 32-bit indices that are known to be valid.
Csr assemble(Queue& queue, const Array& row_indices, const Array& col_indices, const Array& values,
             std::int64_t rows, std::int64_t cols);

// The same pattern with other values.
inline Csr with_values(Csr matrix, Array values) {
  matrix.values = std::move(values);
  return matrix;
}
// A canonical matrix less its entries that are zero. Waits.
Csr without_zeros(Queue& queue, const Csr& matrix);
// The product of canonical matrices, given the pattern that spgemm() found for theirs.
Csr refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern);

// The sum of each row's entries on the diagonal.
Array diagonal_of(Queue& queue, const Csr& matrix);
// For a GPU. Waits the first time.
std::shared_ptr<const Levels> levels_of(Queue& queue, const Csr& matrix, bool is_lower);
// solve_triangular() in place, for a row-major x of rank 2. Empty pivots stand for ones.
void substitute(Queue& queue, const Csr& matrix, const Array& pivots, const Array& x,
                bool is_lower);

// For the lengths of a new matrix's rows: one more than `rows`, since they will be scanned.
Array new_counts(Queue& queue, std::int64_t rows);
// Refuses a result of more entries than a matrix can have.
void check_result_size(std::int64_t nnz);

struct RowTotals {
  std::int64_t nnz;
  std::int32_t longest;
};

// Of those lengths. Waits.
RowTotals totals_of(Queue& queue, const Array& counts);
// A matrix with those lengths, whose canonical entries are still to be written.
Csr allocate_rows(Queue& queue, const Array& counts, RowTotals totals, std::int64_t cols,
                  DType dtype, std::int64_t spare_rows = 0);
inline Csr allocate_rows(Queue& queue, const Array& counts, std::int64_t cols, DType dtype,
                         std::int64_t spare_rows = 0) {
  return allocate_rows(queue, counts, totals_of(queue, counts), cols, dtype, spare_rows);
}

}  // namespace navatala::rt
