// Several operands, a pair at a time, in the order that costs least.
#include <algorithm>
#include <bit>
#include <limits>

#include "ops/tensor/modes.hpp"
#include "ops/tensor/plans.hpp"

namespace navatala::rt::tensor {
namespace {

// Up to this many operands, every order is weighed.
constexpr std::size_t most_searched = 10;
// Ordering more takes a time that grows as the cube of their number.
constexpr std::size_t most_operands = 512;
// Writing an element and reading it again takes about as long as this many products.
constexpr double products_per_element = 64;

// A bit for each mode. There are 52 letters, and an ellipsis has at most 12 axes.
using ModeSet = std::uint64_t;

struct Network {
  std::vector<std::int64_t> extents;
  std::vector<ModeSet> inputs;
  ModeSet output = 0;

  [[nodiscard]] double size_of(ModeSet modes) const {
    double size = 1;
    for (; modes != 0; modes &= modes - 1) {
      size *= static_cast<double>(extents[static_cast<std::size_t>(std::countr_zero(modes))]);
    }
    return size;
  }

  [[nodiscard]] double cost_of(ModeSet a, ModeSet b, ModeSet result) const {
    return size_of((a & b) | result) + (products_per_element * size_of(result));
  }
};

// Each pair's result is numbered after the operands and the results before it.
struct Order : Plan {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
};

void search_orders(Order& order, const Network& network) {
  const std::size_t count = network.inputs.size();
  const std::size_t all = (std::size_t{1} << count) - 1;
  std::vector<ModeSet> touched(all + 1, 0);
  for (std::size_t set = 1; set <= all; ++set) {
    touched[set] =
        touched[set & (set - 1)] | network.inputs[static_cast<std::size_t>(std::countr_zero(set))];
  }
  const auto left_by = [&](std::size_t set) {
    return touched[set] & (touched[all ^ set] | network.output);
  };
  std::vector<double> costs(all + 1, 0);
  std::vector<std::size_t> splits(all + 1, 0);
  for (std::size_t set = 1; set <= all; ++set) {
    for (std::size_t part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
      const double cost = costs[part] + costs[set ^ part] +
                          network.cost_of(left_by(part), left_by(set ^ part), left_by(set));
      if (splits[set] == 0 || cost < costs[set]) {
        costs[set] = cost;
        splits[set] = part;
      }
    }
  }
  const auto list = [&](const auto& self, std::size_t set) -> std::size_t {
    if (splits[set] == 0) return static_cast<std::size_t>(std::countr_zero(set));
    const std::size_t first = self(self, set ^ splits[set]);
    const std::size_t second = self(self, splits[set]);
    order.pairs.emplace_back(first, second);
    return count + order.pairs.size() - 1;
  };
  list(list, all);
}

// Takes the pair that shrinks the network most, and pairs that share no mode last.
void order_greedily(Order& order, const Network& network) {
  std::vector<std::pair<std::size_t, ModeSet>> open;
  open.reserve(network.inputs.size());
  for (const ModeSet modes : network.inputs) open.emplace_back(open.size(), modes);
  while (open.size() > 1) {
    ModeSet once = network.output;
    ModeSet twice = 0;
    ModeSet thrice = 0;
    for (const auto& [number, modes] : open) {
      thrice |= twice & modes;
      twice |= once & modes;
      once |= modes;
    }
    const auto result_of = [&](ModeSet a, ModeSet b) {
      return ((a ^ b) & twice) | (a & b & thrice);
    };
    std::pair least{true, std::numeric_limits<double>::infinity()};
    std::pair<std::size_t, std::size_t> best{0, 1};
    for (std::size_t j = 1; j < open.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        const ModeSet a = open[i].second;
        const ModeSet b = open[j].second;
        const std::pair price{(a & b) == 0, network.size_of(result_of(a, b)) - network.size_of(a) -
                                                network.size_of(b)};
        if (price < least) {
          least = price;
          best = {i, j};
        }
      }
    }
    const auto [i, j] = best;
    order.pairs.emplace_back(open[i].first, open[j].first);
    open[i] = {network.inputs.size() + order.pairs.size() - 1,
               result_of(open[i].second, open[j].second)};
    open.erase(open.begin() + static_cast<std::ptrdiff_t>(j));
  }
}

std::shared_ptr<const Order> order_of(const Queue& queue, std::span<const View> inputs,
                                      const View& out) {
  Network network;
  Modes numbered;
  const auto set_of = [&](const View& view) {
    ModeSet modes = 0;
    for (const View::Entry& entry : view.entries) {
      const auto bit =
          static_cast<std::size_t>(std::ranges::find(numbered, entry.mode) - numbered.begin());
      if (bit == numbered.size()) {
        numbered.push_back(entry.mode);
        network.extents.push_back(entry.extent);
      }
      modes |= ModeSet{1} << bit;
    }
    return modes;
  };
  network.output = set_of(out);
  PlanKey key(queue, PlanKind::order, inputs.size(), network.output);
  for (const View& input : inputs) key.add(network.inputs.emplace_back(set_of(input)));
  for (const std::int64_t extent : network.extents) key.add(extent);
  return planned<Order>(std::move(key), [&](Order& order) {
    (inputs.size() <= most_searched ? search_orders : order_greedily)(order, network);
  });
}

// Memory for the modes of a and b that others still need, laid out as a batch of matrices.
View intermediate(Queue& queue, const View& a, const View& b, std::span<const View> others,
                  const View& out) {
  const auto is_needed = [&](Mode mode) {
    return out.find(mode) != nullptr || std::ranges::any_of(others, [&](const View& other) {
             return other.find(mode) != nullptr;
           });
  };
  View result;
  std::int64_t size = 1;
  const auto take = [&](const View& from, const View& partner, bool is_shared) {
    auto entries = from.entries;
    std::ranges::sort(entries, {}, [](const View::Entry& entry) { return std::abs(entry.step); });
    for (const View::Entry& entry : entries) {
      if ((partner.find(entry.mode) != nullptr) != is_shared || !is_needed(entry.mode)) continue;
      result.entries.push_back({entry.mode, entry.extent, size});
      size = volume({{size}, {entry.extent}});
    }
  };
  take(b, a, false);
  take(a, b, false);
  take(a, b, true);
  result.origin = temporary(queue, size, wide_of(a.origin.dtype));
  return result;
}

void multiply_views(Queue& queue, const View& out, const View& a, const View& b) {
  multiply(queue, loops_of(out, {&a, &b}), out.origin, a.origin, b.origin, {});
}

}  // namespace

void einsum(Queue& queue, Terms inputs, const Term& out) {
  if (inputs.size() > most_operands) {
    fail(Fault::invalid_argument, "einsum takes at most ", most_operands, " operands, got ",
         inputs.size());
  }
  check_terms(queue, inputs, out, Extents::broadcast);
  const View output = view_of(out);
  std::vector<View> views;
  views.reserve(2 * inputs.size());
  for (const Term& term : inputs) views.push_back(view_of(term));
  // An empty operand leaves nothing to write, or nothing to sum.
  const auto empty =
      std::ranges::find(inputs, 0, [](const Term& term) { return term.array.size(); });
  if (views.size() == 1 || empty != inputs.end()) {
    const View& only =
        views[empty == inputs.end() ? 0 : static_cast<std::size_t>(empty - inputs.begin())];
    return fold(queue, loops_of(output, {&only}), output.origin, only.origin, nullptr,
                Operation::sum, {});
  }
  if (views.size() == 2) return multiply_views(queue, output, views[0], views[1]);

  const auto order = order_of(queue, views, output);
  for (const auto& pair : order->pairs) {
    const View a = std::exchange(views[pair.first], {});
    const View b = std::exchange(views[pair.second], {});
    views.push_back(&pair == &order->pairs.back() ? output
                                                  : intermediate(queue, a, b, views, output));
    multiply_views(queue, views.back(), a, b);
  }
}

}  // namespace navatala::rt::tensor
