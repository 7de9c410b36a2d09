// Fills columns, and picks among them by their masks.
#include "kernels/dataframe.hpp"
#include "ops/columns/operands.hpp"

namespace navatala::rt::columns {
namespace {

void fill_sequence(Queue& queue, const Array& to, std::uint64_t start, unsigned step) {
  write_packed(queue, to, [&](const Array& rows) {
    with_bits_type(rows, [&]<typename Bits>(Bits) {
      kernels::fill_sequence(queue, static_cast<Bits>(start), Bits{step}, out<Bits>(rows));
    });
  });
}

}  // namespace

void replace_nulls(Queue& queue, const Array& values, const Array& valid, const Array& to,
                   std::uint64_t filler) {
  with_bits_type(to, [&]<typename Bits>(Bits) {
    kernels::replace_nulls(queue, static_cast<Bits>(filler), in<Bits>(values),
                           in<std::uint32_t>(valid), out<Bits>(to), is_on_host(queue));
  });
}

void fill_constant(Queue& queue, Kind kind, const Named& to, double value, std::int64_t count) {
  const DType dtype = check_values(queue, to, kind, Count(count));
  check_target(queue, to, {});
  fill_sequence(queue, to.array, bits_of(value, dtype, "value"), 0);
}

void fill_range(Queue& queue, const Named& to, std::int64_t start, std::int64_t count) {
  check_values(queue, to, Kind::int32, Count(count));
  check_target(queue, to, {});
  const std::uint64_t first = bits_of(static_cast<double>(start), DType::int32, "start");
  if (start + count - 1 > INT32_MAX) {
    fail(Fault::invalid_argument, "start + count - 1 is ", start + count - 1,
         ", which overflows int32");
  }
  fill_sequence(queue, to.array, first, 1);
}

void fill_null(Queue& queue, Kind kind, const Column& from, const Column& to, double value,
               std::int64_t count) {
  const DType dtype = check_column(queue, from, kind, Count(count));
  check_target(queue, to, dtype, Count(count), {or_same(from.values), or_same(from.valid)});
  const std::uint64_t filler = bits_of(value, dtype, "fill_value");
  write_packed(queue, to.values.array, [&](const Array& rows) {
    replace_nulls(queue, unshared(queue, from.values, to.values), packed(queue, from.valid.array),
                  rows, filler);
  });
  mark_first_rows(queue, to.valid.array, count);
}

void coalesce(Queue& queue, const Column& first, const Column& second, const Column& to,
              std::int64_t count) {
  const DType dtype = check_column(queue, first, Kind::real, Count(count));
  check_rows(queue, second.values, dtype, Count(count));
  check_mask(queue, second.valid, Count(count));
  check_target(
      queue, to, dtype, Count(count),
      {or_same(first.values), or_same(first.valid), or_same(second.values), or_same(second.valid)});
  write_packed(queue, to.values.array, [&](const Array& rows) {
    with_bits_type(rows, [&]<typename Bits>(Bits) {
      kernels::first_present(queue, in<Bits>(unshared(queue, first.values, to.values)),
                             in<std::uint32_t>(packed(queue, first.valid.array)),
                             in<Bits>(unshared(queue, second.values, to.values)),
                             in<std::uint32_t>(packed(queue, second.valid.array)), out<Bits>(rows),
                             is_on_host(queue));
    });
  });
  combine_masks(queue, first.valid, second.valid, to.valid, count, true);
}

void copy_if_valid(Queue& queue, const Column& from, const Named& wanted, const Column& to,
                   std::int64_t count) {
  const DType dtype = check_column(queue, from, Kind::real, Count(count));
  check_mask(queue, wanted, Count(count));
  check_target(queue, to, dtype, Count(count),
               {or_same(from.values), or_same(from.valid), or_same(wanted)});
  combine_masks(queue, from.valid, wanted, to.valid, count, false);
  const auto write = [&](const Array& rows) {
    with_bits_type(rows, [&]<typename Bits>(Bits) {
      kernels::copy_present(queue, in<Bits>(unshared(queue, from.values, to.values)),
                            in<std::uint32_t>(packed(queue, to.valid.array)), out<Bits>(rows),
                            is_on_host(queue));
    });
  };
  write_packed(queue, to.values.array, write, true);
}

}  // namespace navatala::rt::columns
