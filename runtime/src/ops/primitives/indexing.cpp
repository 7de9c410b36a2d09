// Gather, scatter and compaction.
#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

std::int32_t row_width(const Array& array) { return array.rank == 2 ? array.length(1) : 1; }

// Checks an array that is indexed, and returns the shape of what the indices pick from it.
Array picked_layout(const Queue& queue, const Array& whole, const char* name,
                    const Array& indices) {
  check_vector_or_matrix(queue, whole, name);
  check_number(whole, name);
  check_index_type(queue, indices, "indices");
  Array picked = whole;
  picked.shape[0] = indices.size();
  return picked;
}

Array checked_rows(Queue& queue, const Array& indices, const Array& whole, const char* what) {
  const Array rows = packed(queue, indices);
  check_indices_below(queue, rows, "indices", whole.shape[0], what,
                      whole.rank == 1 ? "elements" : "rows");
  return narrowed_indices(queue, rows);
}

// Where each tile's share of the flagged places starts, and then how many there are.
Array tile_starts(Queue& queue, const Array& flags) {
  const std::int64_t tiles = ceil_div(flags.size(), kernels::compact_tile);
  const Array counts = scratch(queue, {tiles + 1}, DType::int32);
  (queue.device().traits().is_host ? kernels::count_kept_host : kernels::count_kept)(
      queue, in(flags), out(counts));
  return blocks::exclusive_sums(queue, counts);
}

void write_kept(Queue& queue, auto... arguments) {
  if (queue.device().traits().is_host) {
    kernels::write_kept_host(queue, arguments...);
  } else {
    kernels::write_kept(queue, arguments...);
  }
}

}  // namespace

void blocks::gather_rows(Queue& queue, const Array& source, const Array& indices,
                         const Array& rows) {
  with_bits_type(source, [&]<typename Bits>(Bits) {
    const std::int32_t width = row_width(source);
    if (width > 1 && queue.device().traits().is_host) {
      kernels::gather_rows_host(queue, width, in<Bits>(source), in(indices), out<Bits>(rows));
    } else {
      kernels::gather(queue, width, in<Bits>(source), in(indices), out<Bits>(rows), width > 1);
    }
  });
}

Array blocks::gathered(Queue& queue, const Array& source, const Array& indices) {
  Array picked = scratch(queue, indices.extents(), source.dtype);
  gather_rows(queue, source, indices, picked);
  return picked;
}

Array blocks::flagged_places(Queue& queue, const Array& flags) {
  const Array starts = tile_starts(queue, flags);
  const std::int32_t count = read_back<std::int32_t>(queue, starts.at(0, starts.size() - 1))[0];
  Array places = scratch(queue, {count}, DType::int32);
  write_kept(queue, in(flags), in(starts), absent<const std::int32_t>(flags), out(places));
  return places;
}

void gather(Queue& queue, const Array& source, const Array& indices, const Array& rows) {
  const Array picked = picked_layout(queue, source, "source", indices);
  check_output(queue, rows, "out", picked.extents(), "source and indices",
               {{source, "source"}, {indices, "indices"}});
  check_same_dtype(rows, "out", source, "source");
  const Array places = checked_rows(queue, indices, source, "a source");
  write_packed(queue, rows, [&](const Array& target) {
    blocks::gather_rows(queue, packed(queue, source), places, target);
  });
}

void scatter(Queue& queue, const Array& values, const Array& indices, const Array& target) {
  const Array picked = picked_layout(queue, target, "target", indices);
  check_operand(queue, values, "values", target.rank);
  check_shape(values, "values", picked.extents(), "target and indices");
  check_same_dtype(values, "values", target, "target");
  check_output(queue, target, "target", target.extents(), "",
               {{values, "values"}, {indices, "indices"}});
  const Array places = checked_rows(queue, indices, target, "a target");
  const Array winners = filled(queue, target.shape[0], DType::int32, 0xFF);
  kernels::claim_rows(queue, in(places), out(winners));
  const Array sources = packed(queue, values);
  const auto write = [&](const Array& rows) {
    with_bits_type(rows, [&]<typename Bits>(Bits) {
      kernels::scatter(queue, row_width(rows), in<Bits>(sources), in(winners), out<Bits>(rows));
    });
  };
  write_packed(queue, target, write, true);
}

void compact(Queue& queue, const Array& values, const Array& flags, const Array& kept,
             const Array& count) {
  check_operand(queue, values, "values", 1);
  check_number(values, "values");
  check_operand(queue, flags, "flags", 1);
  check_shape(flags, "flags", values.extents(), "values");
  if (flags.dtype != DType::uint32) check_dtype(flags, "flags", DType::int32);
  check_output(queue, kept, "out", values.extents(), "values",
               {{values, "values"}, {flags, "flags"}});
  check_same_dtype(kept, "out", values, "values");
  check_output(queue, count, "count", {}, "a count",
               {{values, "values"}, {flags, "flags"}, {kept, "out"}});
  check_dtype(count, "count", DType::int32);
  const Array set = packed(queue, flags);
  const Array sources = packed(queue, values);
  const Array starts = tile_starts(queue, set);
  const auto write = [&](const Array& front) {
    with_index_type(values, [&]<typename Bits>(Bits) {
      write_kept(queue, in(set), in(starts), in<Bits>(sources), out<Bits>(front));
    });
  };
  write_packed(queue, kept, write, true);
  assign(queue, count, starts.at(0, starts.size() - 1));
}

}  // namespace navatala::rt
