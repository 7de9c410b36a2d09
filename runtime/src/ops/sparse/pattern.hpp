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
};

class Pattern {
 public:
  Pattern(const Device& device, std::int32_t longest) : longest_row(longest), device_(&device) {}

  // What `find` returns, which is kept in `fact` if it has really run, on the matrix's own device.
  template <typename T, typename Find>
  T learn(const Queue& queue, std::optional<T>& fact, Find find) {
    const bool is_home = &queue.device() == device_;
    if (const std::scoped_lock lock(mutex_); is_home && fact) return *fact;
    T found = find();
    if (is_home && captured_queue(*device_) == nullptr) {
      const std::scoped_lock lock(mutex_);
      fact = found;
    }
    return found;
  }

  const std::int32_t longest_row;
  // These are read and written by learn().
  std::optional<bool> is_canonical;
  std::optional<Array> tiles;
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
// As in "(3, 4)".
std::string shape_text(const Csr& matrix);

// The same matrix with 32-bit indices, sorted rows, and no column twice in a row. Takes any width.
Csr canonical(Queue& queue, const Csr& matrix);
// The row of each entry.
Array entry_rows(Queue& queue, const Csr& matrix);
// csr_from_coo() for contiguous 32-bit indices that are known to be valid.
Csr assemble(Queue& queue, const Array& row_indices, const Array& col_indices, const Array& values,
             std::int64_t rows, std::int64_t cols);

// For the lengths of a new matrix's rows: one more than `rows`, since they will be scanned.
Array new_counts(Queue& queue, std::int64_t rows);
// Refuses a result of more entries than a matrix can have.
void check_result_size(std::int64_t nnz);
// A matrix with those lengths, whose canonical entries are still to be written. Waits.
Csr allocate_rows(Queue& queue, const Array& counts, std::int64_t cols, DType dtype);

}  // namespace navatala::rt
