// Reductions and running sums of the rows that are present.
#include "kernels/dataframe.hpp"
#include "ops/columns/operands.hpp"

namespace navatala::rt::columns {

void reduce(Queue& queue, Kind kind, const Column& from, const Column& to, std::int64_t count,
            Reduction reduction) {
  const bool is_sum = reduction == Reduction::sum;
  const DType dtype = check_column(queue, from, is_sum ? kind : Kind::int32, Count(count));
  check_scalar(queue, to.values, is_sum ? sum_dtype(dtype) : dtype);
  const auto as_row = [](const Named& result) {
    return Named{result.array.rank == 0 ? result.array.with_axis(0) : result.array, result.name};
  };
  check_target(queue, {as_row(to.values), as_row(to.valid)}, to.values.array.dtype,
               Count(1, "one result"), {apart(from.values), apart(from.valid)});
  const Array values = packed(queue, from.values.array);
  const Array valid = packed(queue, from.valid.array);
  const auto present = in<std::uint32_t>(valid);
  const auto any = out<std::uint32_t>(to.valid.array);
  const auto sum = [&]<typename Source, typename Target>(Source, Target) {
    const auto result = out<Target>(to.values.array);
    if (is_on_host(queue)) {
      kernels::sum_present_host(queue, in<Source>(values), present, result, any);
    } else {
      kernels::sum_present_device(queue, in<Source>(values), present, result, any);
    }
  };
  if (!is_sum) {
    kernels::least_present(queue, reduction == Reduction::max ? -1 : 0, in(values), present,
                           out(to.values.array), any, is_on_host(queue));
  } else if (kind == Kind::int32) {
    sum(std::int32_t{}, std::int64_t{});
  } else {
    with_real_type(dtype, [&](auto real) { sum(real, real); });
  }
}

void running_sums(Queue& queue, Kind kind, const Column& from, const Column& to,
                  std::int64_t count) {
  const DType dtype = check_column(queue, from, kind, Count(count));
  check_target(queue, to, sum_dtype(dtype), Count(count),
               {or_same(from.values), or_same(from.valid)});
  const Array valid = packed(queue, from.valid.array);
  const Array terms = scratch(queue, {count}, dtype);
  replace_nulls(queue, packed(queue, from.values.array), valid, terms, 0);
  scan(queue, terms, to.values.array, 0, false);
  if (kind == Kind::int32) {
    return combine_masks(queue, from.valid, from.valid, to.valid, count, false);
  }
  const auto rows = static_cast<std::int32_t>(count);
  const Array first_null = scratch(queue, {1}, DType::int32);
  kernels::find_first_null(queue, rows, in<std::uint32_t>(valid), out(first_null));
  write_packed(queue, to.valid.array, [&](const Array& words) {
    kernels::mark_first_rows(queue, rows, in(first_null), out<std::uint32_t>(words));
  });
}

}  // namespace navatala::rt::columns
