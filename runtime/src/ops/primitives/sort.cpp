// Sorting, and selection of the first k.
#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr auto digit_bits = static_cast<std::int32_t>(kernels::digit_bits);
constexpr std::int64_t digits = std::int64_t{1} << digit_bits;
// The CPU runs a network slowly, so it turns to radix passes sooner.
constexpr std::int64_t host_network_row = 64;
constexpr std::int64_t host_slab_rows = 2048;

// Numbered as in the kernels.
enum class Payload : std::uint8_t { nothing, positions, values };

// Every array is row-major, and is sorted along its last axis.
struct Sort {
  Array keys;
  bool is_descending = false;
  int bits = static_cast<int>(8 * keys.item_size());
  // 32 bits each. Without them the payload is the positions.
  const Array* values = nullptr;
  const Array* sorted_keys = nullptr;
  const Array* sorted_values = nullptr;

  [[nodiscard]] std::int32_t n() const { return keys.length(keys.rank - 1); }
  [[nodiscard]] std::int32_t rows() const { return static_cast<std::int32_t>(keys.size() / n()); }
  [[nodiscard]] bool is_float() const { return info_of(keys.dtype).kind == NumberKind::ieee_float; }
  [[nodiscard]] std::int32_t payload() const {
    if (sorted_values == nullptr) return static_cast<std::int32_t>(Payload::nothing);
    return static_cast<std::int32_t>(values != nullptr ? Payload::values : Payload::positions);
  }
  // Any output will do for an argument that is not used.
  [[nodiscard]] const Array& an_output() const {
    return sorted_values != nullptr ? *sorted_values : *sorted_keys;
  }

  template <typename Key>
  [[nodiscard]] Key flip() const {
    const bool is_signed = info_of(keys.dtype).kind == NumberKind::signed_integer;
    const Key sign = is_signed ? Key{1} << ((8 * sizeof(Key)) - 1) : 0;
    return is_descending ? static_cast<Key>(~sign) : sign;
  }

  // Calls `launch` with the arguments that the kernels which move keys end in.
  template <typename Key, typename Launch>
  void with_arguments(Launch launch) const {
    with_index_type(an_output(), [&]<typename Index>(Index) {
      launch(is_float(), flip<Key>(), payload(), in<Key>(keys),
             values != nullptr ? in(*values) : absent<const std::int32_t>(keys),
             sorted_keys != nullptr ? out<Key>(*sorted_keys) : absent<Key>(an_output()),
             sorted_values != nullptr ? out<Index>(*sorted_values) : absent<Index>(an_output()));
    });
  }
};

bool fits_network(const Queue& queue, std::int64_t n) {
  return n <= (queue.device().traits().is_host ? host_network_row : kernels::sort_slots);
}

// The outputs may be shorter than the rows.
template <typename Key>
void sort_by_network(Queue& queue, const Sort& job) {
  const int stages = blocks::bits_below(job.n());
  const auto groups = static_cast<int>(ceil_div(job.rows(), kernels::sort_slots >> stages));
  const std::int32_t kept = job.an_output().length(job.keys.rank - 1);
  job.with_arguments<Key>([&](auto... arguments) {
    kernels::sort_short_rows(queue, groups, job.rows(), job.n(), stages, kept, arguments...);
  });
}

template <typename Key>
void radix_pass(Queue& queue, const Sort& pass, std::int32_t shift) {
  const bool is_host = queue.device().traits().is_host;
  const std::int32_t rows = pass.rows();
  const std::int32_t n = pass.n();
  const auto tiles = static_cast<std::int32_t>(ceil_div(
      n, is_host ? kernels::host_sort_tile : kernels::sort_tiles_by_size[sizeof(Key) / 8]));
  const Array table = scratch(queue, {(rows * digits * tiles) + 1}, DType::int32);
  if (is_host) {
    kernels::count_digits_host(queue, rows, n, tiles, shift, pass.is_float(), pass.flip<Key>(),
                               in<Key>(pass.keys), out(table));
  } else {
    kernels::count_digits(queue, rows, n, tiles, shift, pass.is_float(), pass.flip<Key>(),
                          in<Key>(pass.keys), out(table));
  }
  const Array starts = blocks::exclusive_sums(queue, table);
  pass.with_arguments<Key>([&](auto... arguments) {
    if (is_host) {
      kernels::move_by_digit_host(queue, rows, n, tiles, shift, in(starts), arguments...);
    } else {
      kernels::move_by_digit(queue, rows, n, tiles, shift, in(starts), arguments...);
    }
  });
}

template <typename Key>
void sort_by_radix(Queue& queue, const Sort& job) {
  Sort pass = job;
  // The passes before the last write to these in turn.
  std::array<Array, 2> keys;
  std::array<Array, 2> values;
  std::int32_t shift = 0;
  for (std::size_t side = 0; shift + digit_bits < job.bits; shift += digit_bits, side = 1 - side) {
    if (!keys[side].buffer) {
      keys[side] = scratch(queue, job.keys.extents(), job.keys.dtype);
      if (job.sorted_values != nullptr)
        values[side] = scratch(queue, job.keys.extents(), DType::int32);
    }
    pass.sorted_keys = &keys[side];
    if (job.sorted_values != nullptr) pass.sorted_values = &values[side];
    radix_pass<Key>(queue, pass, shift);
    poll_interrupt();
    pass.keys = keys[side];
    pass.values = pass.sorted_values;
  }
  pass.sorted_keys = job.sorted_keys;
  pass.sorted_values = job.sorted_values;
  radix_pass<Key>(queue, pass, shift);
}

// A row has a table of digits however short it is, so the CPU takes many rows a slab at a time.
template <typename Key>
void sort_in_slabs(Queue& queue, const Sort& job) {
  const std::int64_t most = queue.device().traits().is_host ? host_slab_rows : job.rows();
  for (std::int64_t first = 0; first < job.rows(); first += most) {
    const auto slab = [&](const Array* whole, Array& part) -> const Array* {
      if (whole == nullptr) return nullptr;
      part = whole->reshaped({{job.rows(), job.n()}})
                 .slice(0, first, std::min(most, job.rows() - first));
      return &part;
    };
    Sort part = job;
    std::array<Array, 3> parts;
    slab(&job.keys, part.keys);
    part.values = slab(job.values, parts[0]);
    part.sorted_keys = slab(job.sorted_keys, parts[1]);
    part.sorted_values = slab(job.sorted_values, parts[2]);
    sort_by_radix<Key>(queue, part);
  }
}

void run(Queue& queue, const Sort& job) {
  if (job.keys.size() == 0) return;
  with_bits_type(job.keys, [&]<typename Key>(Key) {
    (fits_network(queue, job.n()) ? sort_by_network<Key> : sort_in_slabs<Key>)(queue, job);
  });
}

// The first keys of each row and their positions, with equal keys in order but otherwise in none.
template <typename Key>
void select_first(Queue& queue, const Sort& job, const Array& chosen, const Array& positions) {
  const std::int32_t n = job.n();
  const std::int32_t k = chosen.length(chosen.rank - 1);
  const std::int64_t rows = job.rows();
  const auto tiles = static_cast<std::int32_t>(ceil_div(n, kernels::select_tile));
  const Key flip = job.flip<Key>();
  const auto keys = in<Key>(job.keys);
  const Array limits = scratch(queue, {rows}, job.keys.dtype);
  const Array missing = scratch(queue, {rows}, DType::int32);
  const Array candidates = filled(queue, rows * digits, DType::int32);
  for (int shift = job.bits - digit_bits; shift >= 0; shift -= digit_bits) {
    kernels::count_candidates(queue, n, tiles, shift, job.is_float(), flip, keys, in<Key>(limits),
                              out(candidates));
    kernels::pick_digit(queue, k, shift, out(candidates), out<Key>(limits), out(missing));
  }
  const Array table = scratch(queue, {(rows * 2 * tiles) + 1}, DType::int32);
  kernels::count_chosen(queue, n, tiles, job.is_float(), flip, keys, in<Key>(limits), out(table));
  const Array starts = blocks::exclusive_sums(queue, table);
  kernels::write_chosen(queue, n, k, tiles, job.is_float(), flip, keys, in<Key>(limits), in(starts),
                        out<Key>(chosen), out(positions));
}

// `job` has both outputs, with k in each row.
void sort_first(Queue& queue, Sort job) {
  const Array& values = *job.sorted_keys;
  const Array& positions = *job.sorted_values;
  const std::size_t last = values.rank - 1;
  const std::int64_t k = values.shape[last];
  if (fits_network(queue, job.n())) {
    run(queue, job);
  } else if (job.n() < kernels::select_tile || 2 * k > job.n()) {
    const Array all_values = scratch(queue, job.keys.extents(), values.dtype);
    const Array all_positions = scratch(queue, job.keys.extents(), positions.dtype);
    run(queue, {.keys = job.keys,
                .is_descending = job.is_descending,
                .sorted_keys = &all_values,
                .sorted_values = &all_positions});
    assign(queue, values, all_values.slice(last, 0, k));
    assign(queue, positions, all_positions.slice(last, 0, k));
  } else {
    const Array chosen = scratch(queue, values.extents(), values.dtype);
    const Array places = scratch(queue, values.extents(), DType::int32);
    with_bits_type(chosen,
                   [&]<typename Key>(Key) { select_first<Key>(queue, job, chosen, places); });
    job.keys = chosen;
    job.values = &places;
    run(queue, job);
  }
}

// Has `write` fill `array`, or nothing if that is null, with `axis` last and in row-major order.
template <typename Write>
void write_rows(Queue& queue, const Array* array, std::size_t axis, Write write) {
  if (array == nullptr) {
    write(nullptr);
  } else {
    write_packed(queue, array->with_last(axis), [&](const Array& rows) { write(&rows); });
  }
}

void check_outputs(const Queue& queue, const Array& x, const Array* values, const Array* positions,
                   Shape shape, Sharing sharing) {
  check_operand(queue, x, "x", x.rank);
  check_number(x, "x");
  if (values != nullptr) {
    check_output(queue, *values, "values", shape, "x", {{x, "x", sharing}});
    check_same_dtype(*values, "values", x, "x");
  }
  if (positions == nullptr) return;
  check_output(queue, *positions, "indices", shape, "x", {{x, "x"}});
  if (positions->dtype != DType::int32) check_dtype(*positions, "indices", DType::int64);
  if (values != nullptr) check_apart(*positions, "indices", *values, "values");
}

}  // namespace

blocks::Sorted blocks::sort_bits(Queue& queue, const Array& keys, int bits) {
  Sorted sorted{scratch(queue, keys.extents(), keys.dtype),
                scratch(queue, keys.extents(), DType::int32)};
  run(queue, {.keys = keys,
              .bits = bits,
              .sorted_keys = &sorted.keys,
              .sorted_values = &sorted.positions});
  return sorted;
}

void sort(Queue& queue, const Array& keys, const Array* sorted, const Array* positions,
          std::int64_t axis, bool is_descending) {
  const std::size_t along = axis_of(keys, axis);
  check_outputs(queue, keys, sorted, positions, keys.extents(), Sharing::same_view);
  if (sorted == nullptr && positions == nullptr) {
    fail(Fault::invalid_argument, "a sort needs an output for the keys or for their indices");
  }
  const bool is_in_place = sorted != nullptr && is_same_view(keys, *sorted);
  const Array rows = keys.with_last(along);
  Sort job{is_in_place ? row_major_copy(queue, rows) : packed(queue, rows), is_descending};
  write_rows(queue, sorted, along, [&](const Array* key_rows) {
    write_rows(queue, positions, along, [&](const Array* position_rows) {
      job.sorted_keys = key_rows;
      job.sorted_values = position_rows;
      run(queue, job);
    });
  });
}

void sort_pairs(Queue& queue, const Array& keys, const Array& values, const Array& sorted_keys,
                const Array& sorted_values, bool is_descending) {
  check_operand(queue, keys, "keys", 1);
  check_operand(queue, values, "values", 1);
  check_number(keys, "keys");
  check_number(values, "values");
  check_shape(values, "values", keys.extents(), "keys");
  check_output(queue, sorted_keys, "sorted_keys", keys.extents(), "keys",
               {{keys, "keys", Sharing::same_view}, {values, "values"}});
  check_output(
      queue, sorted_values, "sorted_values", keys.extents(), "keys",
      {{values, "values", Sharing::same_view}, {keys, "keys"}, {sorted_keys, "sorted_keys"}});
  check_same_dtype(sorted_keys, "sorted_keys", keys, "keys");
  check_same_dtype(sorted_values, "sorted_values", values, "values");
  const auto source = [&](const Array& input, const Array& output) {
    return is_same_view(input, output) ? row_major_copy(queue, input) : packed(queue, input);
  };
  Sort job{source(keys, sorted_keys), is_descending};
  const Array payload = source(values, sorted_values);
  write_packed(queue, sorted_keys, [&](const Array& key_row) {
    job.sorted_keys = &key_row;
    if (values.item_size() == 4) {
      write_packed(queue, sorted_values, [&](const Array& value_row) {
        job.values = &payload;
        job.sorted_values = &value_row;
        run(queue, job);
      });
    } else {
      const Array positions = scratch(queue, keys.extents(), DType::int32);
      job.sorted_values = &positions;
      run(queue, job);
      assign(queue, sorted_values, blocks::gathered(queue, payload, positions));
    }
  });
}

Array top_k_layout(const Array& x, std::int64_t k, std::int64_t axis) {
  const std::size_t along = axis_of(x, axis);
  if (k < 0 || k > x.shape[along]) {
    fail(Fault::invalid_argument, "k must be from 0 to ", x.shape[along], ", the length of axis ",
         along, ", got ", k);
  }
  return Array::layout(x.slice(along, 0, k).extents(), x.dtype);
}

void top_k(Queue& queue, const Array& x, const Array& values, const Array& positions,
           std::int64_t k, std::int64_t axis, bool is_descending) {
  check_outputs(queue, x, &values, &positions, top_k_layout(x, k, axis).extents(), Sharing::never);
  if (values.size() == 0) return;
  const std::size_t along = axis_of(x, axis);
  Sort job{packed(queue, x.with_last(along)), is_descending};
  write_rows(queue, &values, along, [&](const Array* key_rows) {
    write_rows(queue, &positions, along, [&](const Array* position_rows) {
      job.sorted_keys = key_rows;
      job.sorted_values = position_rows;
      sort_first(queue, job);
    });
  });
}

}  // namespace navatala::rt
