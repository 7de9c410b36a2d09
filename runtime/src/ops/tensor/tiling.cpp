#include "ops/tensor/tiling.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "kernels/tensor.hpp"

namespace navatala::rt::tensor {
namespace {

constexpr std::int64_t host_capacity = 8192;
// The bytes that a CPU could have moved while it waits for the start of a run.
constexpr double host_waste = 512;
constexpr std::int64_t sector_bytes = 32;

// A tile's extent along each axis.
using Box = std::vector<std::int64_t>;

std::int64_t volume_of(const Box& box) {
  return std::accumulate(box.begin(), box.end(), std::int64_t{1}, std::multiplies{});
}

class BoxSearch {
 public:
  BoxSearch(const Axes& axes, std::span<const std::int64_t> item_sizes, std::int64_t capacity)
      : axes_(axes), item_sizes_(item_sizes), capacity_(capacity) {
    for (std::size_t array = 0; array < item_sizes.size(); ++array) {
      auto& order = orders_.emplace_back();
      for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        if (axes[axis].steps[array] != 0) order.push_back(axis);
      }
      std::ranges::sort(order, {}, [&](auto axis) { return std::abs(axes[axis].steps[array]); });
    }
  }

  // Tries each length of run in the output with each in the inputs.
  [[nodiscard]] Box best() const {
    constexpr std::array runs{1, 8, 16, 24, 32, 40, 48, 64, 96, 128, 256};
    Box chosen;
    double least = std::numeric_limits<double>::infinity();
    for (const int written : runs) {
      for (const int read : runs) {
        Box box(axes_.size(), 1);
        for (std::size_t array = 0; array < orders_.size(); ++array) {
          cover(box, array, array == 0 ? written : read);
        }
        if (volume_of(box) > capacity_) break;
        for (std::size_t array = 0; array < orders_.size(); ++array) {
          const Box full = filled(filled(box, array), 0);
          if (const double price = cost(full); price < least) {
            least = price;
            chosen = full;
          }
        }
      }
    }
    return chosen;
  }

 private:
  // As short as leaves as many tiles, so that the last is not a sliver.
  [[nodiscard]] std::int64_t evened(std::size_t axis, std::int64_t most) const {
    const std::int64_t extent = axes_[axis].extent;
    const std::int64_t even = ceil_div(extent, ceil_div(extent, most));
    const std::int64_t round = rounded_up(even, 8);
    return round <= most && extent % 8 == 0 ? round : even;
  }

  void cover(Box& box, std::size_t array, std::int64_t run) const {
    for (const std::size_t axis : orders_[array]) {
      box[axis] = std::max(box[axis], evened(axis, run));
      if (box[axis] < axes_[axis].extent) return;
      run = ceil_div(run, box[axis]);
    }
  }

  [[nodiscard]] Box filled(Box box, std::size_t array) const {
    for (const std::size_t axis : orders_[array]) {
      box[axis] = std::max(box[axis], evened(axis, capacity_ / (volume_of(box) / box[axis])));
    }
    return box;
  }

  // In proportion to the time. Short runs waste sectors, and small tiles keep few loads in flight.
  [[nodiscard]] double cost(const Box& box) const {
    double bytes = 0;
    for (std::size_t array = 0; array < orders_.size(); ++array) {
      const std::int64_t item = item_sizes_[array];
      std::int64_t run = 1;
      bool is_aligned = true;
      for (const std::size_t axis : orders_[array]) {
        const std::int64_t step = std::abs(axes_[axis].steps[array]);
        if (step == run) {
          run *= box[axis];
        } else if (step * item % sector_bytes != 0) {
          is_aligned = false;
        }
      }
      // In bytes for each run. Writing part of a sector costs most, since the rest must be read.
      const double ragged = array == 0 ? 96 : 32;
      const double on_device = is_aligned && run * item % sector_bytes == 0 ? 16 : ragged;
      const double waste = capacity_ == host_capacity ? host_waste : on_device;
      if (!orders_[array].empty()) {
        bytes += static_cast<double>(item) + (waste / static_cast<double>(run));
      }
    }
    double fill = 1 / static_cast<double>(capacity_);
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const std::int64_t extent = axes_[axis].extent;
      fill *= static_cast<double>(extent) / static_cast<double>(ceil_div(extent, box[axis]));
    }
    return bytes * (1 + (0.25 / fill));
  }

  const Axes& axes_;
  std::span<const std::int64_t> item_sizes_;
  std::int64_t capacity_;
  // For each array, the axes that it moves on, in the order of its memory.
  std::vector<std::vector<std::size_t>> orders_;
};

// Odd steps between slots spread a transposing access over the banks of shared memory.
Box slot_steps(const Box& box, std::int64_t capacity) {
  Box steps;
  std::int64_t step = 1;
  std::int64_t rest = volume_of(box);
  for (const std::int64_t extent : box) {
    if (extent > 1 && step >= 16 && step % 2 == 0 && (step + 1) * rest <= capacity * 9 / 8) ++step;
    steps.push_back(step);
    step *= extent;
    rest /= extent;
  }
  return steps;
}

void add_device_pattern(Table& patterns, const Axes& axes, const Box& box, std::size_t arrays,
                        std::int64_t capacity) {
  const Box slots = slot_steps(box, capacity);
  for (std::size_t array = 0; array < arrays; ++array) {
    Axes tile;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      tile.push_back({box[axis], {axes[axis].steps[array], slots[axis]}});
    }
    tile = sorted_by(tile, 0);
    list_offsets(patterns, tile, 0, volume(tile));
    list_offsets(patterns, tile, 1, volume(tile));
  }
}

void add_host_pattern(Table& patterns, Axes axes, const Box& box, std::size_t arrays,
                      std::size_t along) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis].extent = axis == along ? 1 : box[axis];
  }
  for (std::size_t array = 0; array < arrays; ++array) {
    list_offsets(patterns, axes, array, volume(axes));
  }
}

// Steps through the tiles, along the output's runs and the first input's in turn. Two tiles that
// share a sector or a page of memory then run at about the same time.
class TileWalk {
 public:
  TileWalk(const Axes& axes, const Box& box) : axes_(axes), box_(box), corner_(box.size(), 0) {
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      if (box[axis] < axes[axis].extent) order_.push_back(axis);
    }
    for (std::size_t place = 0; place < order_.size(); ++place) {
      const auto next = order_.begin() + static_cast<std::ptrdiff_t>(place);
      std::iter_swap(next, std::ranges::min_element(next, order_.end(), {}, [&](auto axis) {
                       return std::abs(axes[axis].steps[place % 2]);
                     }));
    }
  }

  [[nodiscard]] std::int64_t count() const {
    std::int64_t tiles = 1;
    for (const std::size_t axis : order_) tiles *= ceil_div(axes_[axis].extent, box_[axis]);
    return tiles;
  }

  void measure(Box& shape) const {
    for (const std::size_t axis : order_) {
      shape[axis] = std::min(box_[axis], axes_[axis].extent - corner_[axis]);
    }
  }

  [[nodiscard]] std::int64_t offset(std::size_t array) const {
    std::int64_t sum = 0;
    for (const std::size_t axis : order_) sum += corner_[axis] * axes_[axis].steps[array];
    return sum;
  }

  void advance() {
    for (const std::size_t axis : order_) {
      corner_[axis] += box_[axis];
      if (corner_[axis] < axes_[axis].extent) return;
      corner_[axis] = 0;
    }
  }

 private:
  const Axes& axes_;
  const Box& box_;
  Box corner_;
  std::vector<std::size_t> order_;
};

// The tiles of one shape that wait to fill a job.
struct OpenJob {
  std::int32_t pattern;
  Table bases;
};

void make_tiling(Tiling& plan, Queue& queue, Axes axes, std::span<const std::int64_t> item_sizes,
                 std::int64_t capacity) {
  const Traits& traits = queue.device().traits();
  const std::size_t arrays = item_sizes.size();
  axes = fused(sorted_by(axes, 0));
  if (axes.empty()) axes.push_back({1});
  const Box box = BoxSearch(axes, item_sizes, traits.is_host ? host_capacity : capacity).best();
  const std::size_t along =
      box[0] >= 8 ? 0 : static_cast<std::size_t>(std::ranges::max_element(box) - box.begin());
  for (std::size_t array = 0; array < arrays; ++array) {
    plan.reaches[array] = reach_of(axes, array);
    plan.steps[array] = narrow(axes[along].steps[array]);
  }

  TileWalk walk(axes, box);
  const std::int64_t tiles = walk.count();
  const auto tiles_per_job = static_cast<std::size_t>(
      kernels::job_bytes / std::max<std::int64_t>(std::ranges::max(item_sizes), 4));
  Table jobs;
  Table patterns;
  Table bases;
  const auto close = [&](const Box& shape, OpenJob& job) {
    if (job.bases.empty()) return;
    const auto first = static_cast<std::int32_t>(bases.size() / arrays);
    bases.insert(bases.end(), job.bases.begin(), job.bases.end());
    jobs.insert(jobs.end(), {job.pattern, narrow(volume_of(shape)), narrow(shape[along]), first,
                             static_cast<std::int32_t>(bases.size() / arrays)});
    job.bases.clear();
  };
  std::map<Box, OpenJob> open;
  Box shape = box;
  for (std::int64_t tile = 0; tile < tiles; ++tile, walk.advance()) {
    walk.measure(shape);
    const auto [found, is_new] = open.try_emplace(shape, OpenJob{narrow(std::ssize(patterns)), {}});
    if (is_new && traits.is_host) add_host_pattern(patterns, axes, shape, arrays, along);
    if (is_new && !traits.is_host) add_device_pattern(patterns, axes, shape, arrays, capacity);
    OpenJob& job = found->second;
    for (std::size_t array = 0; array < arrays; ++array) {
      job.bases.push_back(narrow(walk.offset(array) - plan.reaches[array].low));
    }
    if (job.bases.size() == tiles_per_job * arrays) close(shape, job);
  }
  for (auto& [last, job] : open) close(last, job);
  plan.upload(queue, {jobs, patterns, bases});
}

}  // namespace

std::shared_ptr<const Tiling> tiling_of(Queue& queue, const Axes& axes,
                                        std::span<const std::int64_t> item_sizes,
                                        std::int64_t capacity) {
  PlanKey key(queue, PlanKind::tiling, axes, capacity);
  for (const std::int64_t size : item_sizes) key.add(size);
  return planned<Tiling>(
      std::move(key), [&](Tiling& plan) { make_tiling(plan, queue, axes, item_sizes, capacity); });
}

}  // namespace navatala::rt::tensor
