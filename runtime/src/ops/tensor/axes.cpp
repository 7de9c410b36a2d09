#include "ops/tensor/axes.hpp"

#include <algorithm>
#include <cstdlib>

#include "ops/transfer.hpp"

namespace navatala::rt::tensor {

Origin temporary(Queue& queue, std::int64_t size, DType dtype) {
  return origin_of(scratch(queue, {size}, dtype));
}

std::int64_t volume(const Axes& axes) {
  std::int64_t product = 1;
  for (const Axis& axis : axes) {
    if (__builtin_mul_overflow(product, axis.extent, &product)) product = INT64_MAX;
  }
  return product;
}

Axes joined(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Axes sorted_by(Axes axes, std::size_t array) {
  std::ranges::stable_sort(axes, {}, [&](const Axis& axis) {
    return axis.steps[array] == 0 ? INT64_MAX : std::abs(axis.steps[array]);
  });
  return axes;
}

Axes fused(const Axes& axes) {
  Axes fewer;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    const auto continues = [&](std::int64_t before, std::int64_t step) {
      return step == before * fewer.back().extent;
    };
    if (!fewer.empty() && fewer.back().extent * axis.extent <= max_elements &&
        std::ranges::equal(fewer.back().steps, axis.steps, continues)) {
      fewer.back().extent *= axis.extent;
    } else {
      fewer.push_back(axis);
    }
  }
  return fewer;
}

Axes swapped(Axes axes, std::size_t array, std::size_t other) {
  for (Axis& axis : axes) std::swap(axis.steps[array], axis.steps[other]);
  return axes;
}

std::int64_t pack(Axes& axes, std::size_t array, std::int64_t step) {
  for (Axis& axis : axes) {
    axis.steps[array] = step;
    step = volume({{step}, axis});
  }
  return step;
}

Reach reach_of(const Axes& axes, std::size_t array) {
  Reach reach{0, 1};
  for (const Axis& axis : axes) {
    if (axis.extent == 0) return {};
    (axis.steps[array] < 0 ? reach.low : reach.high) += (axis.extent - 1) * axis.steps[array];
  }
  return reach;
}

double elements_of(const Axes& axes, std::size_t array) {
  double count = 1;
  for (const Axis& axis : axes) {
    if (axis.steps[array] != 0) count *= static_cast<double>(axis.extent);
  }
  return count;
}

bool overlaps(const Axes& axes, std::size_t array) {
  const Reach reach = reach_of(axes, array);
  return elements_of(axes, array) > static_cast<double>(reach.high - reach.low);
}

std::int64_t run_of(const Axes& axes, std::size_t array) {
  std::int64_t run = 1;
  for (const Axis& axis : axes) {
    if (axis.steps[array] != run) break;
    run *= axis.extent;
  }
  return run;
}

bool are_multiples(const Axes& axes, std::size_t array, std::int64_t factor) {
  return std::ranges::all_of(axes,
                             [&](const Axis& axis) { return axis.steps[array] % factor == 0; });
}

void list_offsets(Table& table, const Axes& axes, std::size_t array, std::int64_t count) {
  const std::size_t first = table.size();
  const std::size_t end = first + static_cast<std::size_t>(count);
  table.resize(end);
  std::size_t listed = 1;
  for (const Axis& axis : axes) {
    const std::size_t stop =
        std::min(first + (listed * static_cast<std::size_t>(axis.extent)), end);
    for (std::size_t at = first + listed; at < stop; ++at) {
      table[at] = narrow(table[at - listed] + axis.steps[array]);
    }
    listed = stop - first;
  }
}

Table mode_table(const Axes& axes, std::span<const Reach> reaches) {
  Table table;
  for (const Axis& axis : axes) {
    table.push_back(narrow(axis.extent));
    for (const std::int64_t step : axis.steps) table.push_back(narrow(step));
  }
  for (const Reach& reach : reaches) table.push_back(narrow(-reach.low));
  return table;
}

std::int32_t mode_words(const Axes& axes) {
  return static_cast<std::int32_t>(axes.size() * (1 + Axis{}.steps.size()));
}

}  // namespace navatala::rt::tensor
