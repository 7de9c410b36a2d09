#include "ops/distributed/borrowing.hpp"

#include <numeric>

#include "kernels/distributed.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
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

// Some rows of a matrix, on the host: where their entries are, and their global columns.
struct Listing {
  Listing(Queue& queue, const Csr& matrix, const Array& rows) {
    const Indices starts = picked(queue, matrix.offsets, rows);
    const Indices ends = picked(queue, matrix.offsets.slice(0, 1, matrix.rows), rows);
    for (std::size_t row = 0; row < starts.size(); ++row) {
      for (std::int32_t entry = starts[row]; entry < ends[row]; ++entry) entries.push_back(entry);
      lengths.push_back(ends[row] - starts[row]);
    }
    for (const std::int32_t column :
         picked(queue, matrix.columns, uploaded<std::int32_t>(queue, entries))) {
      columns.push_back(matrix.spread->columns.global(column));
    }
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

// With no values yet.
Csr pattern_of(Queue& queue, const Indices& lengths, const Indices& columns, std::int64_t cols) {
  Indices offsets{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(offsets));
  return {
      uploaded<std::int32_t>(queue, offsets),
      uploaded<std::int32_t>(queue, columns),
      {},
      std::ssize(lengths),
      cols,
      std::ssize(columns),
      std::make_shared<Pattern>(queue.device(), lengths.empty() ? 0 : std::ranges::max(lengths))};
}

// The pattern of a matrix's rows and then the borrowed ones, in `columns`, which may be its own.
Csr stack_in(Queue& queue, const Borrowing& borrowing, const Csr& matrix, const Array& columns) {
  const Csr& rows = borrowing.rows;
  const Array offsets = scratch(queue, {matrix.rows + rows.rows + 1}, DType::int32);
  assign(queue, offsets.slice(0, 0, matrix.rows), matrix.offsets.slice(0, 0, matrix.rows));
  kernels::shift_offsets(queue, static_cast<std::int32_t>(matrix.nnz), in(rows.offsets),
                         out(offsets.slice(0, matrix.rows, rows.rows + 1)));
  borrowing.columns.translate(queue, matrix.spread->columns, matrix.columns,
                              columns.slice(0, 0, matrix.nnz));
  assign(queue, columns.slice(0, matrix.nnz, rows.nnz), rows.columns);
  const auto pattern = std::make_shared<Pattern>(
      queue.device(), std::max(matrix.pattern->longest_row, rows.pattern->longest_row));
  pattern->is_canonical = true;
  return {offsets, columns, {}, matrix.rows + rows.rows, rows.cols, columns.size(), pattern};
}

}  // namespace

Csr Borrowing::alone(Queue& queue, const Csr& matrix) const {
  const Array values = scratch(queue, {rows.nnz}, matrix.values.dtype);
  entries.start(queue, matrix.values).finish(values);
  return with_values(rows, values);
}

Csr Borrowing::after_copy(Queue& queue, const Csr& matrix) {
  const Array values = entries.widened(queue, matrix.values);
  if (!stack.pattern)
    stack = stack_in(queue, *this, matrix, scratch(queue, values.extents(), DType::int32));
  return with_values(stack, values);
}

void Borrowing::use_after(Queue& queue, const Csr& matrix,
                          const std::function<void(const Csr&)>& use) {
  const std::int64_t nnz = matrix.nnz + rows.nnz;
  const Array values = matrix.values.slice(0, 0, nnz);
  // Its values may be others than those that it was made with.
  const bool has_room = matrix.pattern->spare > 0 && matrix.pattern->spare >= rows.nnz &&
                        values.byte_offset() + values.bytes() <= values.buffer->size();
  if (!has_room) return use(after_copy(queue, matrix));
  entries.fill(queue, values);
  use(with_values(stack_in(queue, *this, matrix, matrix.columns.slice(0, 0, nnz)), values));
  matrix.spread->columns.translate(queue, columns, matrix.columns, matrix.columns);
}

Borrowing borrow_rows(Queue& queue, const Halo& halo, const Csr& matrix, const Numbering* wanted) {
  Communicator& ranks = *halo.ranks;
  Listing lent(queue, matrix, halo.sent_on(queue));
  lent.order_for(halo.sends, matrix.spread->columns.partition);
  const Indices lengths = ranks.exchange(halo.sends, lent.lengths, halo.receives);
  Halo entries(halo.ranks, by_entries(halo.sends, lent.lengths), std::move(lent.entries),
               by_entries(halo.receives, lengths));
  check_result_size(matrix.nnz + entries.ghosts());
  const auto global = ranks.exchange(entries.sends, lent.columns, entries.receives);
  Numbering columns = wanted != nullptr ? *wanted : matrix.spread->columns.including(global);
  Csr rows = pattern_of(queue, lengths, columns.local(global),
                        columns.count() + (wanted != nullptr ? 1 : 0));
  return {std::move(entries), std::move(columns), std::move(rows)};
}

Borrowing borrow_columns(Queue& queue, const Csr& matrix, Numbering& rows) {
  struct Place {
    std::int64_t row;
    std::int64_t column;
  };
  const Numbering& columns = matrix.spread->columns;
  const Partition& owners = columns.partition;
  const Array border = border_rows(queue, matrix);
  const Listing listed(queue, matrix, border);
  std::map<int, std::vector<std::pair<Place, std::int32_t>>> by_owner;
  std::size_t next = 0;
  for (auto length = listed.lengths.begin();
       const std::int32_t row : read_back<std::int32_t>(queue, border)) {
    for (const std::size_t end = next + *length++; next < end; ++next) {
      const std::int64_t column = listed.columns[next];
      if (owners.is_with(owners.ranks->rank(), column)) continue;
      by_owner[owners.owner_of(column)].emplace_back(Place{rows.global(row), column},
                                                     listed.entries[next]);
    }
  }
  Shares sends;
  std::vector<Place> places;
  Indices sent;
  for (const auto& [owner, items] : by_owner) {
    sends.push_back({owner, std::ssize(items)});
    for (const auto& [place, entry] : items) {
      places.push_back(place);
      sent.push_back(entry);
    }
  }
  Halo entries(owners.ranks, sends, std::move(sent), owners.ranks->announce(sends));
  check_result_size(matrix.nnz + entries.ghosts());

  // They come in the order of their rows.
  Indices lengths;
  Indices local;
  for (const auto& [row, column] : owners.ranks->exchange(sends, places, entries.receives)) {
    if (rows.ghosts.empty() || rows.ghosts.back() != row) {
      rows.ghosts.push_back(row);
      lengths.push_back(0);
    }
    ++lengths.back();
    local.push_back(columns.local(column));
  }
  return {std::move(entries), columns, pattern_of(queue, lengths, local, matrix.cols)};
}

}  // namespace navatala::rt
