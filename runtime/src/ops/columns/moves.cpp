// Gather, scatter and compaction of columns.
#include "kernels/dataframe.hpp"
#include "ops/columns/operands.hpp"
#include "ops/primitives/blocks.hpp"

namespace navatala::rt::columns {
namespace {

using std::uint32_t;

// `picks` are indices, or the claims that kernels/dataframe/moves.py describes.
void fetch(Queue& queue, const Column& from, const Array& picks, const Array& values,
           const Array& valid, bool is_claimed) {
  const Array sources = packed(queue, from.values.array);
  const Array present = packed(queue, from.valid.array);
  const auto write_rows = [&](const Array& rows) {
    const auto write_words = [&](const Array& words) {
      with_bits_type(rows, [&]<typename Bits>(Bits) {
        const auto run = [&](auto kernel) {
          kernel(queue, in<Bits>(sources), in<uint32_t>(present), in<uint32_t>(picks),
                 out<Bits>(rows), out<uint32_t>(words), is_claimed);
        };
        if (is_on_host(queue)) return run(NAVATALA_KERNEL(fetch_rows_host));
        run(NAVATALA_KERNEL(fetch_rows_device));
      });
    };
    write_packed(queue, valid, write_words, is_claimed);
  };
  write_packed(queue, values, write_rows, is_claimed);
}

void check_move(const Queue& queue, Kind kind, const Column& from, const Named& indices,
                const Column& to, Count inputs, Count outputs, bool is_scatter) {
  const DType dtype = check_column(queue, from, kind, inputs);
  check_rows(queue, indices, DType::int32, is_scatter ? inputs : outputs);
  check_target(queue, to, dtype, outputs, {apart(from.values), apart(from.valid), apart(indices)});
}

[[noreturn]] void refuse_selection(Queue& queue, const Named& mask, const Named& places,
                                   std::int64_t row) {
  const auto at = [&](const Named& vector, std::int64_t i) {
    return read_back<uint32_t>(queue, vector.array.at(0, i))[0];
  };
  if (at(mask, row) > 1) {
    fail(Fault::invalid_argument, mask.name, "[", row, "] must be 0 or 1, got ", at(mask, row));
  }
  fail(Fault::invalid_argument, places.name, "[", row, "] must be ",
       row == 0 ? 0 : at(places, row - 1) + at(mask, row - 1), ", the sum of ", mask.name,
       " before it, got ", at(places, row));
}

}  // namespace

void gather(Queue& queue, Kind kind, const Column& from, const Named& indices, const Column& to,
            std::int64_t input_count, std::int64_t output_count) {
  check_move(queue, kind, from, indices, to, Count(input_count, "input_count"),
             Count(output_count, "output_count"), false);
  fetch(queue, from, packed(queue, indices.array), to.values.array, to.valid.array, false);
}

void scatter(Queue& queue, Kind kind, const Column& from, const Named& indices, const Column& to,
             std::int64_t input_count, std::int64_t output_count) {
  check_move(queue, kind, from, indices, to, Count(input_count, "input_count"),
             Count(output_count, "output_count"), true);
  const Array claims = filled(queue, output_count, DType::uint32);
  kernels::claim_targets(queue, in<uint32_t>(packed(queue, from.valid.array)),
                         in<uint32_t>(packed(queue, indices.array)), out<uint32_t>(claims));
  fetch(queue, from, claims, to.values.array, to.valid.array, true);
}

void compact(Queue& queue, Kind kind, const Column& from, const Named& mask, const Named& places,
             const Column& to, std::int64_t count) {
  const DType dtype = check_column(queue, from, kind, Count(count));
  check_rows(queue, mask, DType::uint32, Count(count));
  check_rows(queue, places, DType::uint32, Count(count));
  const std::int64_t room = to.values.array.size();
  check_target(queue, to, dtype, Count(room, to.values.name),
               {apart(from.values), apart(from.valid), apart(mask), apart(places)});
  const Array claims = scratch(queue, {std::min(room, count)}, DType::uint32);
  const Array findings = scratch(queue, {2}, DType::uint32);
  kernels::claim_places(
      queue, in<uint32_t>(packed(queue, from.valid.array)), in<uint32_t>(packed(queue, mask.array)),
      in<uint32_t>(packed(queue, places.array)), out<uint32_t>(claims), out<uint32_t>(findings));
  const auto found = read_back<std::int32_t>(queue, findings);
  if (found[0] != blocks::none) refuse_selection(queue, mask, places, found[0]);
  const std::int64_t kept = found[1];
  if (kept > room) {
    fail(Fault::invalid_argument, mask.name, " keeps ", kept, " rows, but ", to.values.name,
         " has room for ", room);
  }
  mark_first_rows(queue, to.valid.array, 0);
  fetch(queue, from, claims, to.values.array.slice(0, 0, kept),
        to.valid.array.slice(0, 0, words_for(kept)), true);
}

}  // namespace navatala::rt::columns
