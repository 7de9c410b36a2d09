// Operations on columns: dataframes with nulls, regression metrics and the degrees of a graph.
// Each checks its arguments before it writes anything, and takes any strides. A vector's length
// must be what `count` says. Those that say "waits" read back a check, so a graph cannot hold them.
#pragma once

#include <cstdint>

#include "ops/primitives.hpp"

namespace navatala::rt::columns {

// An argument, with the name that its errors use.
struct Named {
  Array array;
  const char* name;
};

// Row i is present if bit i % 32 of the uint32 valid[i / 32] is set. The spare high bits of an
// input are ignored, and those of an output are cleared.
struct Column {
  Named values;
  Named valid;
};

// What a column holds. A real is float32 or float64.
enum class Kind : std::uint8_t { real, int32 };

constexpr std::int64_t words_for(std::int64_t rows) { return ceil_div(rows, 32); }

// Of the rows that are present, into a scalar and a mask of one row. With none, both are 0.
// Integers are summed in int64, and only they have a least and a greatest.
void reduce(Queue& queue, Kind kind, const Column& from, const Column& to, std::int64_t count,
            Reduction reduction);

// In these four, an output may be the input of its type.

void fill_null(Queue& queue, Kind kind, const Column& from, const Column& to, double value,
               std::int64_t count);
// A row that is null in both is 0.
void coalesce(Queue& queue, const Column& first, const Column& second, const Column& to,
              std::int64_t count);
// `to.valid` gets the rows that were copied: those present in both `from` and `wanted`.
void copy_if_valid(Queue& queue, const Column& from, const Named& wanted, const Column& to,
                   std::int64_t count);
// Inclusive, and a null adds 0. Sums of reals are null from the first null on. Those of int32 are
// int64, and null where the input is.
void running_sums(Queue& queue, Kind kind, const Column& from, const Column& to,
                  std::int64_t count);

// An int32 index that is out of range, or whose row is null, gives a null and 0.
void gather(Queue& queue, Kind kind, const Column& from, const Named& indices, const Column& to,
            std::int64_t input_count, std::int64_t output_count);
// Skips an index that is out of range, and clears no bit. Of equal indices, the last row that is
// present wins, or else the last.
void scatter(Queue& queue, Kind kind, const Column& from, const Named& indices, const Column& to,
             std::int64_t input_count, std::int64_t output_count);
// `mask` is 0 or 1 in each row, and `places` its exclusive sums. `to` has room for the rows that
// are kept; those after them keep their values and become null. Waits.
void compact(Queue& queue, Kind kind, const Column& from, const Named& mask, const Named& places,
             const Column& to, std::int64_t count);

void count_valid(Queue& queue, const Named& valid, const Named& result, std::int64_t count);
// A uint8 for each row: 1 where its bit equals `is_present`. Only the host's may have strides.
void flag_rows(Queue& queue, const Named& valid, const Named& flags, std::int64_t count,
               bool is_present);

void fill_constant(Queue& queue, Kind kind, const Named& to, double value, std::int64_t count);
void fill_range(Queue& queue, const Named& to, std::int64_t start, std::int64_t count);
void fill_validity(Queue& queue, const Named& valid, std::int64_t count, bool is_present);

enum class MeanError : std::uint8_t { squared, root_squared, absolute, percentage };

// The metrics take at least one real, and give a scalar.
void mean_error(Queue& queue, MeanError error, const Named& actual, const Named& predicted,
                const Named& result, std::int64_t count);
// The explained variance, or with no `mean_error`, the coefficient of determination.
void explained_share(Queue& queue, const Named& actual, const Named& predicted,
                     const Named* mean_error, const Named& mean_actual, const Named& result,
                     std::int64_t count);

// The differences of adjacent uint32 offsets, which must not fall. Waits.
void degrees(Queue& queue, const Named& offsets, const Named& lengths, std::int64_t vertex_count);

}  // namespace navatala::rt::columns
