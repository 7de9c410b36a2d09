// The product of two sparse matrices: the length of each row is found first, and then its entries.
#include <numeric>

#include "kernels/sparse.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// The products that are listed and sorted at a time, unless one row has more.
constexpr std::int64_t smallest_batch = std::int64_t{1} << 21;
constexpr std::int64_t largest_batch = std::int64_t{1} << 25;
// What the CPU's workers may have for their dense rows, if the inputs are smaller than that.
constexpr std::int64_t host_workspace_columns = std::int64_t{1} << 24;
constexpr std::int64_t host_slab_products = std::int64_t{1} << 24;

// Some rows of the product, complete.
struct Batch {
  Array rows;
  Csr entries;
};

Array row_lengths(Queue& queue, const Csr& matrix, const Array& rows) {
  Array lengths = new_counts(queue, rows.size());
  kernels::measure_rows(queue, in(matrix.offsets), in(rows), out(lengths));
  return lengths;
}

// Rows of any length, by listing their products.
class Expansion {
 public:
  Expansion(Queue& queue, const Csr& a, const Csr& b, Array rows)
      : queue_(queue),
        a_(a),
        b_(b),
        rows_(std::move(rows)),
        picked_(blocks::exclusive_sums(queue, row_lengths(queue, a, rows_))),
        picked_on_host_(read_back<std::int32_t>(queue, picked_)),
        entries_(scratch(queue, {picked_on_host_.back()}, DType::int32)) {
    kernels::pick_entries(queue, in(a.offsets), in(rows_), in(picked_), out(entries_));
    lengths_ = row_lengths(queue, b, blocks::gathered(queue, a.columns, entries_));
  }

  [[nodiscard]] std::vector<Batch> batches() const {
    // A row is no shorter than any row of B that it takes in, so most overflows are seen at once.
    const auto shortest = of_each_row(Reduction::max);
    std::int64_t nnz = 0;
    for (const std::int32_t length : shortest) nnz += std::max(length, 0);
    check_result_size(nnz);

    const auto products = of_each_row(Reduction::sum);
    // Where the count could still overflow, that is found out before anything is kept.
    if (std::accumulate(products.begin(), products.end(), std::int64_t{0}) >= max_elements) {
      for_each_batch(products, [](const Batch&) {});
    }
    std::vector<Batch> made;
    for_each_batch(products, [&](const Batch& next) { made.push_back(next); });
    return made;
  }

 private:
  template <typename Take>
  void for_each_batch(const std::vector<std::int32_t>& products, Take take) const {
    const std::int64_t room = std::clamp(a_.nnz + b_.nnz, smallest_batch, largest_batch);
    std::int64_t nnz = 0;
    for (std::size_t first = 0, end = 0; first < products.size(); first = end) {
      std::int64_t count = products[end++];
      while (end < products.size() && count + products[end] <= room) count += products[end++];
      const Batch next = batch(first, end, count);
      nnz += next.entries.nnz;
      check_result_size(nnz);
      take(next);
      poll_interrupt();
    }
  }

  // Reduces the lengths of the rows of B that each row takes in.
  [[nodiscard]] std::vector<std::int32_t> of_each_row(Reduction reduction) const {
    const Array results = scratch(queue_, rows_.extents(), DType::int32);
    blocks::reduce_segments(queue_, lengths_.slice(0, 0, entries_.size()), picked_, results,
                            reduction);
    return read_back<std::int32_t>(queue_, results);
  }

  [[nodiscard]] Batch batch(std::size_t first, std::size_t end, std::int64_t products) const {
    const auto part = [](const Array& whole, std::int64_t begin, std::int64_t stop) {
      return whole.slice(0, begin, stop - begin);
    };
    const auto first_row = static_cast<std::int64_t>(first);
    const auto end_row = static_cast<std::int64_t>(end);
    const std::int32_t first_entry = picked_on_host_[first];
    const Array starts =
        blocks::exclusive_sums(queue_, part(lengths_, first_entry, picked_on_host_[end] + 1));
    const Array rows = scratch(queue_, {products}, DType::int32);
    const Array columns = scratch(queue_, {products}, DType::int32);
    const Array values = scratch(queue_, {products}, a_.values.dtype);
    with_real_type(values.dtype, [&]<typename T>(T) {
      kernels::list_products(queue_, first_entry, in(part(picked_, first_row, end_row + 1)),
                             in(entries_), in(starts), in(a_.columns), in<T>(a_.values),
                             in(b_.offsets), in(b_.columns), in<T>(b_.values), out(rows),
                             out(columns), out<T>(values));
    });
    return {part(rows_, first_row, end_row),
            assemble(queue_, rows, columns, values, end_row - first_row, b_.cols)};
  }

  Queue& queue_;
  const Csr& a_;
  const Csr& b_;
  Array rows_;
  Array picked_;
  std::vector<std::int32_t> picked_on_host_;
  Array entries_;
  // Of the row of B that each of those entries takes in, and one more.
  Array lengths_;
};

// The product with the rest of its `rows` written. `counts` has the lengths of the others.
Csr with_expanded_rows(Queue& queue, const Csr& a, const Csr& b, const Array& counts,
                       const Array& rows, std::int64_t spare_rows) {
  const auto batches =
      rows.size() > 0 ? Expansion(queue, a, b, rows).batches() : std::vector<Batch>{};
  for (const Batch& batch : batches) {
    kernels::place_counts(queue, in(batch.rows), in(batch.entries.offsets), out(counts));
  }
  Csr c = allocate_rows(queue, counts, b.cols, a.values.dtype, spare_rows);
  for (const Batch& batch : batches) {
    const Csr& part = batch.entries;
    with_real_type(a.values.dtype, [&]<typename T>(T) {
      kernels::place_entries(queue, in(batch.rows), in(part.offsets), in(part.columns),
                             in<T>(part.values), in(c.offsets), out(c.columns), out<T>(c.values));
    });
  }
  return c;
}

// Runs `count(left_over)`, which has at most `most` rows to leave over, and returns those.
template <typename Count>
Array left_over_by(Queue& queue, std::int64_t most, Count count) {
  const Array list = filled(queue, most + 1, DType::int32);
  count(out(list));
  return list.slice(0, 1, most == 0 ? 0 : read_back<std::int32_t>(queue, list.at(0, 0))[0]);
}

template <typename T>
Csr spgemm_on_device(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows) {
  const Array counts = new_counts(queue, a.rows);
  const auto count = [&](auto kernel, auto... rest) {
    kernel(queue, in(a.offsets), in(a.columns), in(b.offsets), in(b.columns),
           out(counts.slice(0, 0, a.rows)), rest...);
  };
  const bool merges_all = a.pattern->longest_row <= kernels::merged_ways &&
                          b.pattern->longest_row <= kernels::merged_length;
  const Array for_small = left_over_by(queue, merges_all ? 0 : a.rows, [&](auto left_over) {
    count(NAVATALA_KERNEL(count_merged), left_over);
  });
  const auto count_hashed = [&](const Array& rows, kernels::CountHashedTable table) {
    if (rows.size() == 0) return rows;
    return left_over_by(queue, rows.size(), [&](auto left_over) {
      count(NAVATALA_KERNEL(count_hashed), out(rows), left_over, table);
    });
  };
  const Array for_large = count_hashed(for_small, kernels::CountHashedTable::small);
  const Array longest = count_hashed(for_large, kernels::CountHashedTable::large);

  // The list is in the order that threads added to it, and how a sum is grouped depends on its
  // place.
  Csr c = with_expanded_rows(queue, a, b, counts,
                             blocks::sort_bits(queue, longest, blocks::bits_below(a.rows)).keys,
                             spare_rows);
  const auto fill = [&](auto kernel, auto... rest) {
    kernel(queue, in(a.offsets), in(a.columns), in<T>(a.values), in(b.offsets), in(b.columns),
           in<T>(b.values), in(c.offsets), out(c.columns), out<T>(c.values), rest...);
  };
  fill(NAVATALA_KERNEL(fill_merged));
  fill(NAVATALA_KERNEL(fill_hashed), in(for_small),
       c.pattern->longest_row <= kernels::table_lengths[0] ? kernels::FillHashedTable::least
                                                           : kernels::FillHashedTable::small);
  fill(NAVATALA_KERNEL(fill_hashed), in(for_large), kernels::FillHashedTable::large);
  return c;
}

template <typename T>
Csr spgemm_on_host(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows) {
  const Array counts = new_counts(queue, a.rows);
  const std::int64_t room = std::clamp(2 * (a.nnz + b.nnz), host_workspace_columns, max_elements);
  if (b.cols > room) {
    const Array every_row = blocks::flagged_places(queue, filled(queue, a.rows, DType::int32, 1));
    return with_expanded_rows(queue, a, b, counts, every_row, spare_rows);
  }
  constexpr std::int64_t entries_per_worker = 2048;
  const auto cols = static_cast<std::int32_t>(b.cols);
  const auto workers = static_cast<std::int32_t>(
      std::min({std::int64_t{queue.device().traits().compute_units},
                (a.nnz / entries_per_worker) + 1, room / std::max(cols, 1)}));
  const Array marks = filled(queue, workers * b.cols, DType::int32, 0xFF);
  // A worker is one long group, so the rows go in slabs, between which an interrupt is seen.
  const std::int64_t slabs = (a.nnz * ceil_div(b.nnz, std::max<std::int64_t>(b.rows, 1)) /
                              (workers * host_slab_products)) +
                             1;
  const auto for_each_slab = [&](auto launch) {
    const std::int64_t thickness =
        std::max(ceil_div(a.rows, slabs), workers * kernels::product_block);
    for (std::int64_t first = 0; first < a.rows; first += thickness) {
      launch(static_cast<int>(first), static_cast<int>(std::min(first + thickness, a.rows)));
      poll_interrupt();
    }
  };
  for_each_slab([&](int first, int end) {
    kernels::count_product_host(queue, first, end, workers, cols, in(a.offsets), in(a.columns),
                                in(b.offsets), in(b.columns), out(marks), out(counts));
  });
  Csr c = allocate_rows(queue, counts, b.cols, a.values.dtype, spare_rows);
  queue.fill(*marks.buffer, 0xFF);
  const Array sums = scratch(queue, marks.extents(), DType::float64);
  const Array found =
      filled(queue, workers * (c.pattern->longest_row + (2 * kernels::rank_lanes)), DType::int32);
  // Three levels of bits, and a cache line between the workers.
  const Array bits = filled(queue, workers * ((b.cols / 63) + 16), DType::uint64);
  for_each_slab([&](int first, int end) {
    kernels::fill_product_host(queue, first, end, workers, cols, in(a.offsets), in(a.columns),
                               in<T>(a.values), in(b.offsets), in(b.columns), in<T>(b.values),
                               out(marks), out(found), out<double>(sums), out<std::uint64_t>(bits),
                               in(c.offsets), out(c.columns), out<T>(c.values));
  });
  return c;
}

}  // namespace

Csr spgemm(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows) {
  check_matrices(queue, a, b);
  if (a.cols != b.rows) {
    fail(Fault::invalid_shape, "b must have ", a.cols, " rows to match a of shape ", shape_text(a),
         ", got shape ", shape_text(b));
  }
  refuse_during_capture(queue.device(), "make a matrix");
  const Csr left = canonical(queue, a);
  const Csr right = canonical(queue, b);
  Csr c{};
  with_real_type(a.values.dtype, [&]<typename T>(T) {
    c = (queue.device().traits().is_host ? spgemm_on_host<T>
                                         : spgemm_on_device<T>)(queue, left, right, spare_rows);
  });
  return c;
}

}  // namespace navatala::rt
