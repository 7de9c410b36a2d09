// Parallel primitives. Each checks its arguments before it writes anything, and takes any strides.
// A "number" is a float or an integer of 32 or 64 bits, and an "index" is such an integer.
// Those that say "waits" read back a check of their indices, so a graph cannot hold them.
#pragma once

#include <cstdint>
#include <optional>

#include "ops/array.hpp"

namespace navatala::rt {

// Numbered as in the C ABI and the kernels.
enum class Reduction : std::uint8_t { sum, min, max };
enum class Distribution : std::uint8_t { bits, uniform, normal };

// Of a vector of numbers, in their own type, which an integer sum must fit. A NaN wins. An empty
// vector has only a sum.
void reduce(Queue& queue, const Array& x, const Array& result, Reduction reduction);
// Of each x[offsets[i]:offsets[i + 1]]. The offsets rise from 0 to the length of x. An empty
// segment gives 0, or the type's highest or lowest value. Waits.
void segmented_reduce(Queue& queue, const Array& x, const Array& offsets, const Array& results,
                      Reduction reduction);

// An axis of `array`, where -1 is the last.
std::size_t axis_of(const Array& array, std::int64_t axis);
// As in NumPy, integers are summed in 64 bits.
DType sum_dtype(DType dtype);
// Prefix sums along an axis, or with none, of all of x into a vector. `sums` has the type of x or
// its sum_dtype(), and may be x. Integers wrap.
void scan(Queue& queue, const Array& x, const Array& sums, std::optional<std::int64_t> axis,
          bool is_exclusive);

// The sorts are stable in both directions. A NaN is above every number, and the zeros are equal.
// Either output may be null, and `sorted` may be `keys`. Positions are int64 or int32.
void sort(Queue& queue, const Array& keys, const Array* sorted, const Array* positions,
          std::int64_t axis, bool is_descending);
// Vectors. The values have 4 or 8 bytes, and each output may be its input.
void sort_pairs(Queue& queue, const Array& keys, const Array& values, const Array& sorted_keys,
                const Array& sorted_values, bool is_descending);
// The shape of the first k along an axis, with no buffer. Checks k.
Array top_k_layout(const Array& x, std::int64_t k, std::int64_t axis);
// The first k of what sort() would give.
void top_k(Queue& queue, const Array& x, const Array& values, const Array& positions,
           std::int64_t k, std::int64_t axis, bool is_descending);

// Writes the values, of 4 or 8 bytes, whose 32-bit flag is not zero to the front of `kept`, which
// is as long, and their number to the int32 `count`.
void compact(Queue& queue, const Array& values, const Array& flags, const Array& kept,
             const Array& count);
// As numpy.histogram with these edges, of the values' real type, into int32 counts. Waits.
void histogram(Queue& queue, const Array& values, const Array& edges, const Array& counts);
// Counts the indices that equal each place of the int32 `counts`, and leaves out the others.
void bincount(Queue& queue, const Array& values, const Array& counts);

// rows[i] = source[indices[i]], for elements of 4 or 8 bytes, or rows of them. Waits.
void gather(Queue& queue, const Array& source, const Array& indices, const Array& rows);
// target[indices[i]] = values[i], likewise. Of equal indices the last wins. Waits.
void scatter(Queue& queue, const Array& values, const Array& indices, const Array& target);

// Element i, in row-major order, depends only on i, the seed and the stream. Bits are uint32.
void fill_random(Queue& queue, const Array& numbers, Distribution distribution, std::uint64_t seed,
                 std::uint64_t stream);

}  // namespace navatala::rt
