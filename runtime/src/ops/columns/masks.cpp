// Operations on validity masks alone.
#include "kernels/dataframe.hpp"
#include "ops/columns/operands.hpp"

namespace navatala::rt::columns {
namespace {

using std::uint32_t;

// For a row-major vector of bytes. Kernels write only whole words, so the rows that do not fill one
// in place go through a temporary array.
void spread(Queue& queue, const Array& valid, const Array& flags, uint32_t flip) {
  const auto write = [&](std::int64_t first_row, Span<uint32_t> quads) {
    kernels::spread_mask(queue, static_cast<std::int32_t>(first_row), flip, in<uint32_t>(valid),
                         quads, is_on_host(queue));
  };
  const bool is_aligned = flags.buffer->address() % 4 == 0 && flags.offset % 4 == 0;
  const std::int64_t direct = is_aligned ? flags.size() / 32 * 32 : 0;
  if (direct > 0) {
    write(0, {flags.buffer.get(), flags.offset / 4, static_cast<std::int32_t>(direct / 4)});
  }
  const std::int64_t rest = flags.size() - direct;
  if (rest == 0) return;
  const Array quads = scratch(queue, {words_for(rest) * 8}, DType::uint32);
  write(direct, out<uint32_t>(quads));
  queue.copy(*flags.buffer, static_cast<std::size_t>(flags.offset + direct), *quads.buffer, 0,
             static_cast<std::size_t>(rest));
}

}  // namespace

void mark_first_rows(Queue& queue, const Array& valid, std::int64_t rows) {
  write_packed(queue, valid, [&](const Array& words) {
    kernels::mark_first_rows(queue, static_cast<std::int32_t>(rows),
                             absent<const std::int32_t>(words), out<uint32_t>(words));
  });
}

void combine_masks(Queue& queue, const Named& a, const Named& b, const Named& to, std::int64_t rows,
                   bool is_union) {
  write_packed(queue, to.array, [&](const Array& words) {
    kernels::combine_masks(queue, static_cast<std::int32_t>(rows), is_union,
                           in<uint32_t>(unshared(queue, a, to)),
                           in<uint32_t>(unshared(queue, b, to)), out<uint32_t>(words));
  });
}

void count_valid(Queue& queue, const Named& valid, const Named& result, std::int64_t count) {
  check_mask(queue, valid, Count(count));
  check_scalar(queue, result, DType::uint32);
  check_target(queue, result, {apart(valid)});
  kernels::count_present(queue, static_cast<std::int32_t>(count),
                         in<uint32_t>(packed(queue, valid.array)), out<uint32_t>(result.array));
}

void flag_rows(Queue& queue, const Named& valid, const Named& flags, std::int64_t count,
               bool is_present) {
  check_mask(queue, valid, Count(count));
  check_rows(queue, flags, DType::uint8, Count(count));
  check_target(queue, flags, {apart(valid)});
  const uint32_t flip = is_present ? 0 : UINT32_MAX;
  if (flags.array.is_row_major()) {
    return spread(queue, packed(queue, valid.array), flags.array, flip);
  }
  if (!is_on_host(queue)) {
    fail(Fault::non_contiguous, flags.name, " is uint8, so on ", queue.device().label(),
         " it must be contiguous");
  }
  const Array contiguous = scratch(queue, {count}, DType::uint8);
  spread(queue, packed(queue, valid.array), contiguous, flip);
  copy_array(flags.array, contiguous, &queue);
}

void fill_validity(Queue& queue, const Named& valid, std::int64_t count, bool is_present) {
  check_mask(queue, valid, Count(count));
  check_target(queue, valid, {});
  mark_first_rows(queue, valid.array, is_present ? count : 0);
}

}  // namespace navatala::rt::columns
