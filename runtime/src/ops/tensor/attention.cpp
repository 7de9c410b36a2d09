// Attention: its checks, the layouts that its kernels need, and their tile.
#include <cmath>

#include "kernels/tensor.hpp"
#include "ops/checks.hpp"
#include "ops/tensor/modes.hpp"
#include "ops/tensor/plans.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::tensor {
namespace {

// Counted back from the last axis, which is 1. An array has the extent 1 beyond its first.
std::int64_t extent_from_end(const Array& array, std::size_t place) {
  return place <= array.rank ? array.shape[array.rank - place] : 1;
}

std::int64_t step_from_end(const Array& array, std::size_t place) {
  return extent_from_end(array, place) == 1 ? 0 : array.strides[array.rank - place];
}

// How many neighbouring heads of q share one of k and v. 1 if they only broadcast.
std::int64_t heads_per_key(const Array& q, const Array& k, const Array& v) {
  const std::int64_t heads = extent_from_end(q, 3);
  const std::int64_t shared = extent_from_end(k, 3);
  const bool is_grouped =
      shared > 1 && heads > shared && heads % shared == 0 && shared == extent_from_end(v, 3);
  return is_grouped ? heads / shared : 1;
}

// The array itself if the kernel can read it. Else a copy, whose rows have zeros up to a multiple.
Array readable(Queue& queue, const Array& array, std::int64_t multiple) {
  const std::size_t last = array.rank - 1;
  const std::int64_t length = array.shape[last];
  const bool is_host = queue.device().traits().is_host;
  const std::int64_t width = is_host ? 1 : origin_of(array).vector_length();
  bool fits = !is_half(array.dtype) && length % multiple == 0 && array.strides[last] == 1 &&
              (is_host || origin_of(array).is_aligned());
  for (std::size_t place = 2; place <= array.rank; ++place) {
    fits = fits && step_from_end(array, place) >= 0 && step_from_end(array, place) % width == 0;
  }
  if (fits) return array;
  Array wider = array;
  wider.shape[last] = rounded_up(length, multiple);
  Array copy = scratch(queue, wider.extents(), wide_of(array.dtype));
  if (length % multiple != 0) queue.fill(*copy.buffer, 0);
  move(queue, copy.slice(last, 0, length), array);
  return copy;
}

// The output, q, k and v.
using Arrays = std::array<Array, 4>;

Axes heads_of(const Arrays& arrays) {
  const std::int64_t sharing = heads_per_key(arrays[1], arrays[2], arrays[3]);
  Axes heads;
  for (std::size_t place = 3; place <= arrays[0].rank; ++place) {
    Axis axis{extent_from_end(arrays[0], place)};
    for (std::size_t i = 0; i < arrays.size(); ++i) axis.steps[i] = step_from_end(arrays[i], place);
    if (place == 3) {
      heads.push_back({sharing, {axis.steps[0], axis.steps[1]}});
      axis = {axis.extent / sharing,
              {axis.steps[0] * sharing, axis.steps[1] * sharing, axis.steps[2], axis.steps[3]}};
    }
    heads.push_back(axis);
  }
  return fused(heads);
}

kernels::AttentionDeviceTile attention_tile(const Traits& traits, const Array& out) {
  using Tile = kernels::AttentionDeviceTile;
  const std::int64_t cols = extent_from_end(out, 1);
  const std::int64_t queries = extent_from_end(out, 2);
  if (out.dtype == DType::float64) return Tile::small;
  if (const std::int64_t forced = forced_choice().tile; forced >= 0) {
    return static_cast<Tile>(forced % std::ssize(kernels::attention_tiles));
  }
  const Tile large = cols > kernels::attention_tiles[0][1] ? Tile::wide : Tile::narrow;
  const auto [tile_rows, tile_cols] = kernels::attention_tiles[static_cast<std::size_t>(large)];
  const std::int64_t groups =
      out.size() / (queries * cols) * ceil_div(queries, tile_rows) * ceil_div(cols, tile_cols);
  return groups >= traits.compute_units && 2 * queries > tile_rows ? large : Tile::small;
}

template <typename T>
void launch_attention(Queue& queue, const Arrays& arrays, bool is_causal, T scale) {
  const Traits& traits = queue.device().traits();
  const Axes heads = heads_of(arrays);
  // No step is negative, so each array starts where its span does.
  const auto plan = planned<Plan>({queue, PlanKind::heads, heads}, [&](Plan& made) {
    const Table modes = mode_table(heads, std::array<Reach, 4>{});
    made.upload(queue, {modes});
  });
  const auto& [out, q, k, v] = arrays;
  const std::int32_t queries = narrow(extent_from_end(q, 2));
  const std::int32_t keys = narrow(extent_from_end(k, 2));
  const std::int32_t size = narrow(extent_from_end(q, 1));
  const std::int32_t cols = narrow(extent_from_end(v, 1));
  const auto step = [](const Array& array) { return narrow(step_from_end(array, 2)); };
  const auto read = [](const Array& array) {
    return span_of<const T>(origin_of(array), array.reach());
  };
  const auto target = span_of<T>(origin_of(out), out.reach());
  const std::int32_t causal = is_causal ? 1 : 0;
  if (!traits.is_host) {
    kernels::attention_device(queue, narrow(volume(heads)), queries, keys, size, cols, causal,
                              step(q), step(k), step(v), step(out), mode_words(heads),
                              plan->table(0), scale, read(q), read(k), read(v), target,
                              attention_tile(traits, out));
    return;
  }
  const auto [lane_bytes, most_cols] = kernels::attention_host_block;
  const std::int64_t jobs = volume(heads) *
                            ceil_div(queries, lane_bytes / static_cast<std::int64_t>(sizeof(T))) *
                            ceil_div(cols, most_cols);
  kernels::attention_host(queue, narrow(jobs), queries, keys, size, cols, causal, step(q), step(k),
                          step(v), step(out), mode_words(heads), plan->table(0), scale, read(q),
                          read(k), read(v), target);
}

}  // namespace

Array attention_layout(const Array& q, const Array& k, const Array& v) {
  const std::array<std::pair<const Array*, const char*>, 3> inputs{
      {{&q, "q"}, {&k, "k"}, {&v, "v"}}};
  for (const auto& [array, name] : inputs) {
    if (array->rank < 2) {
      fail(Fault::invalid_shape, name, " must be (..., length, head size), got shape ",
           array->shape_text());
    }
  }
  const std::int64_t size = extent_from_end(q, 1);
  const std::int64_t keys = extent_from_end(k, 2);
  if (size == 0 || size != extent_from_end(k, 1)) {
    fail(Fault::invalid_shape, "the head size must be positive, and the same in q and k, got ",
         size, " and ", extent_from_end(k, 1));
  }
  if (keys == 0 || keys != extent_from_end(v, 2)) {
    fail(Fault::invalid_shape, "the length must be positive, and the same in k and v, got ", keys,
         " and ", extent_from_end(v, 2));
  }
  const std::size_t rank = std::max({q.rank, k.rank, v.rank});
  std::vector<std::int64_t> shape(rank, 1);
  shape[rank - 1] = extent_from_end(v, 1);
  shape[rank - 2] = extent_from_end(q, 2);
  for (std::size_t place = 3; place <= rank; ++place) {
    std::int64_t& agreed = shape[rank - place];
    for (const auto& [array, name] : inputs) {
      const std::int64_t extent = extent_from_end(*array, place);
      if (agreed == 1) agreed = extent;
      if (extent != 1 && extent != agreed && (place != 3 || heads_per_key(q, k, v) == 1)) {
        fail(Fault::invalid_shape, "axis -", place, " does not broadcast between q ",
             q.shape_text(), ", k ", k.shape_text(), " and v ", v.shape_text());
      }
    }
  }
  return Array::layout(shape, q.dtype);
}

void attention(Queue& queue, const Array& q, const Array& k, const Array& v, const Array& out,
               bool is_causal, std::optional<double> scale) {
  check_input(queue, q, "q");
  check_input(queue, k, "k");
  check_input(queue, v, "v");
  check_float(q, "q");
  check_same_dtype(k, "k", q, "q");
  check_same_dtype(v, "v", q, "q");
  if (scale && !std::isfinite(*scale))
    fail(Fault::invalid_argument, "scale must be finite, got ", *scale);
  if (out.size() == 0) return;
  const DType dtype = wide_of(q.dtype);
  const bool is_host = queue.device().traits().is_host;
  const std::int64_t depth = is_host ? 1 : kernels::attention_depth_bytes / info_of(dtype).size;
  const std::int64_t width = is_host ? 1 : 16 / info_of(dtype).size;
  Arrays arrays{out, readable(queue, q, depth), readable(queue, k, depth),
                readable(queue, v, width)};
  const std::size_t last = out.rank - 1;
  arrays[0].shape[last] = extent_from_end(arrays[3], 1);
  const bool is_direct =
      dtype == out.dtype && arrays[0].shape[last] == out.shape[last] && origin_of(out).is_aligned();
  if (!is_direct) arrays[0] = scratch(queue, arrays[0].extents(), dtype);
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(extent_from_end(q, 1))));
  with_real_type(dtype, [&]<typename T>(T) {
    launch_attention(queue, arrays, is_causal, static_cast<T>(factor));
  });
  if (!is_direct) move(queue, out, arrays[0].slice(last, 0, out.shape[last]));
}

}  // namespace navatala::rt::tensor
