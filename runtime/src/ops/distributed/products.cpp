#include "ops/distributed/products.hpp"

#include <numeric>

#include "kernels/distributed.hpp"
#include "ops/amg/smoother.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

struct Borrowing {
  // Of the values.
  Halo entries;
  Numbering columns;
  // The pattern of the borrowed rows.
  Csr rows;
  // That of the rank's own rows and then those, once it has been made.
  Csr stack{};
};

namespace {

using Indices = std::vector<std::int32_t>;

// From shares of rows to shares of their entries.
Shares by_entries(const Shares& rows, const Indices& lengths) {
  Shares entries;
  for (auto next = lengths.begin(); const auto& [rank, count] : rows) {
    const std::int64_t total = std::accumulate(next, next + count, std::int64_t{0});
    if (total > 0) entries.push_back({rank, total});
    next += count;
  }
  return entries;
}

Indices picked(Queue& queue, const Array& source, const Array& places) {
  return read_back<std::int32_t>(queue, blocks::gathered(queue, source, places));
}

// The rows of a matrix that a halo sends.
struct Loan {
  Loan(Queue& queue, const Halo& halo, const Csr& matrix) {
    const Indices starts = picked(queue, matrix.offsets, halo.sent_on(queue));
    lengths = picked(queue, matrix.offsets.slice(0, 1, matrix.rows), halo.sent_on(queue));
    for (std::size_t row = 0; row < starts.size(); ++row) {
      for (std::int32_t entry = starts[row]; entry < lengths[row]; ++entry)
        entries.push_back(entry);
      lengths[row] -= starts[row];
    }
    const Numbering& numbering = matrix.spread->columns;
    for (const std::int32_t column :
         picked(queue, matrix.columns, uploaded<std::int32_t>(queue, entries))) {
      columns.push_back(numbering.global(column));
    }
    order_for(halo.sends, numbering.partition);
  }

  // Each row is put in the order of its borrower's numbering.
  void order_for(const Shares& borrowers, const Partition& partition) {
    std::vector<std::tuple<bool, std::int64_t, std::int32_t>> row;
    std::size_t first = 0;
    for (auto length = lengths.begin(); const auto& [rank, count] : borrowers) {
      for (const auto end = length + count; length != end; ++length) {
        row.clear();
        for (std::size_t i = first; i < first + *length; ++i) {
          row.emplace_back(!partition.is_with(rank, columns[i]), columns[i], entries[i]);
        }
        std::ranges::sort(row);
        for (const auto& [is_ghost, column, entry] : row) {
          columns[first] = column;
          entries[first++] = entry;
        }
      }
    }
  }

  Indices lengths;
  Indices entries;
  std::vector<std::int64_t> columns;
};

// The rows of b for the columns of a. With no `wanted` numbering, it has all the columns in them.
Borrowing borrow(Queue& queue, const Csr& a, const Csr& b, const Numbering* wanted) {
  const Halo& halo = a.spread->halo;
  Communicator& ranks = *halo.ranks;
  Loan loan(queue, halo, b);
  const Indices lengths = ranks.exchange(halo.sends, loan.lengths, halo.receives);
  Halo entries(halo.ranks, by_entries(halo.sends, loan.lengths), std::move(loan.entries),
               by_entries(halo.receives, lengths));
  const auto global = ranks.exchange(entries.sends, loan.columns, entries.receives);
  Numbering columns = wanted != nullptr ? *wanted : b.spread->columns.including(global);

  check_result_size(b.nnz + std::ssize(global));
  Indices offsets{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(offsets));
  Csr rows{
      uploaded<std::int32_t>(queue, offsets),
      uploaded<std::int32_t>(queue, columns.local(global)),
      {},
      std::ssize(lengths),
      columns.count() + (wanted != nullptr ? 1 : 0),
      std::ssize(global),
      std::make_shared<Pattern>(queue.device(), lengths.empty() ? 0 : std::ranges::max(lengths))};
  return {std::move(entries), std::move(columns), std::move(rows)};
}

// The rows of b, and then the borrowed ones. Its values are let go before the columns are copied.
Csr stacked(Queue& queue, Borrowing& borrowing, Csr b) {
  const Array values = borrowing.entries.widened(queue, std::exchange(b.values, {}));
  Csr& stack = borrowing.stack;
  if (stack.pattern) return with_values(stack, values);
  const Csr& rows = borrowing.rows;
  const Array offsets = scratch(queue, {b.rows + rows.rows + 1}, DType::int32);
  const Array columns = scratch(queue, values.extents(), DType::int32);
  assign(queue, offsets.slice(0, 0, b.rows), b.offsets.slice(0, 0, b.rows));
  kernels::shift_offsets(queue, static_cast<std::int32_t>(b.nnz), in(rows.offsets),
                         out(offsets.slice(0, b.rows, rows.rows + 1)));
  borrowing.columns.translate(queue, b.spread->columns, b.columns, columns.slice(0, 0, b.nnz));
  assign(queue, columns.slice(0, b.nnz, rows.nnz), rows.columns);
  const auto pattern = std::make_shared<Pattern>(
      queue.device(), std::max(b.pattern->longest_row, rows.pattern->longest_row));
  pattern->is_canonical = true;
  stack = {offsets, columns, {}, b.rows + rows.rows, rows.cols, values.size(), pattern};
  return with_values(stack, values);
}

}  // namespace

Csr ghost_rows(Queue& queue, const Csr& matrix) {
  if (!matrix.spread) return matrix;
  const Borrowing borrowing = borrow(queue, matrix, matrix, &matrix.spread->columns);
  const Array values = scratch(queue, {borrowing.rows.nnz}, matrix.values.dtype);
  borrowing.entries.start(queue, matrix.values).finish(values);
  return with_values(borrowing.rows, values);
}

void whole_multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
                    double beta) {
  if (!matrix.spread) return multiply(queue, matrix, x, y, alpha, beta);
  ranks_of(matrix).together([&] {
    refuse_during_capture(queue.device(), "use a distributed matrix");
    check_product(queue, matrix, own_columns(matrix), x, y);
    ranks_of(matrix).check_same({{"the number of columns of x", x.rank == 1 ? -1 : x.shape[1]},
                                 {"the dtype", static_cast<double>(x.dtype)}});
    const Array from = packed(queue, x);
    if (x.rank == 2)
      return multiply(queue, matrix, with_ghosts(queue, matrix, from), y, alpha, beta);
    const auto write = [&](const Array& to) {
      relax(queue, matrix, from, to, {.keep = beta, .gain = -alpha});
    };
    write_packed(queue, y, write, beta != 0);
  });
}

Csr whole_product(Queue& queue, const Csr& a, Csr b) {
  if (!a.spread) return spgemm(queue, a, b);
  Borrowing borrowing = borrow(queue, a, b, nullptr);
  const Csr right = stacked(queue, borrowing, std::move(b));
  return spread_over(queue, spgemm(queue, a, right), a.spread->rows, borrowing.columns);
}

Csr whole_refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern,
                   std::shared_ptr<Borrowing>& known) {
  if (!a.spread) return refilled(queue, a, b, pattern);
  // A column that the product lacks is only in rows that a does not use.
  if (!known) known = std::make_shared<Borrowing>(borrow(queue, a, b, &pattern.spread->columns));
  return with_values(pattern, refilled(queue, a, stacked(queue, *known, b), pattern).values);
}

Csr whole_transpose(Queue& queue, const Csr& matrix) {
  Csr kept = transpose(queue, matrix);
  // Its rows are sorted, and the matrix had no entry twice.
  kept.pattern->is_canonical = true;
  if (!matrix.spread) return kept;
  const auto& [rows, columns, halo] = *matrix.spread;
  Communicator& ranks = *rows.ranks;

  // The rows for the ghosts go to their owners.
  const std::int64_t own = columns.partition.own();
  Indices lengths = read_back<std::int32_t>(queue, kept.offsets.slice(0, own, halo.ghosts() + 1));
  const std::int64_t staying = lengths[0];
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  lengths.erase(lengths.begin());
  const auto leaving = [&](const Array& all) { return all.slice(0, staying, kept.nnz - staying); };
  std::vector<std::int64_t> global;
  for (const std::int32_t row : read_back<std::int32_t>(queue, leaving(kept.columns))) {
    global.push_back(rows.first() + row);
  }
  const Indices arriving = ranks.exchange(halo.receives, lengths, halo.sends);
  const Shares sends = by_entries(halo.receives, lengths);
  const Shares receives = by_entries(halo.sends, arriving);
  global = ranks.exchange(sends, global, receives);
  const Array values = scratch(queue, {std::ssize(global)}, matrix.values.dtype);
  Exchange(queue, ranks, sends, receives, values, [&](const Array& packed) {
    assign(queue, packed, leaving(kept.values));
  }).finish(values);

  const Numbering numbering = Numbering{rows}.including(global);
  kept = {kept.offsets.slice(0, 0, own + 1),
          kept.columns.slice(0, 0, staying),
          kept.values.slice(0, 0, staying),
          own,
          numbering.count(),
          staying,
          kept.pattern};
  if (!global.empty()) {
    Indices down;
    for (std::size_t i = 0; i < arriving.size(); ++i)
      down.insert(down.end(), arriving[i], halo.sent[i]);
    kept = add(
        queue, kept,
        assemble(queue, uploaded<std::int32_t>(queue, down),
                 uploaded<std::int32_t>(queue, numbering.local(global)), values, own, kept.cols),
        1, 1);
  }
  return spread_over(queue, kept, columns.partition, numbering);
}

}  // namespace navatala::rt
