// How the rows of a vector, or a matrix's columns, are shared among ranks.
#pragma once

#include "ops/distributed/halo.hpp"

namespace navatala::rt {

// Each rank has a run of consecutive global indices, which may be empty.
struct Partition {
  // From how many each has.
  Partition(std::shared_ptr<Communicator> ranks, std::int64_t own);
  explicit Partition(std::int64_t own) : Partition(Communicator::alone(), own) {}

  [[nodiscard]] std::int64_t first() const { return starts[ranks->rank()]; }
  [[nodiscard]] std::int64_t count_of(int rank) const { return starts[rank + 1] - starts[rank]; }
  [[nodiscard]] std::int64_t own() const { return count_of(ranks->rank()); }
  [[nodiscard]] std::int64_t total() const { return starts.back(); }
  [[nodiscard]] bool is_with(int rank, std::int64_t index) const {
    return starts[rank] <= index && index < starts[rank + 1];
  }
  [[nodiscard]] int owner_of(std::int64_t index) const {
    return static_cast<int>(std::ranges::upper_bound(starts, index) - starts.begin()) - 1;
  }
  // How many ranks have any.
  [[nodiscard]] int holders() const;
  // With neighbouring ranks' runs joined, until each has at least `least` or one has all.
  // None if they have that many on average.
  [[nodiscard]] std::optional<Partition> pooled(std::int64_t least) const;

  std::shared_ptr<Communicator> ranks;
  std::vector<std::int64_t> starts;
};

// The 32-bit indices that one rank uses: its own run, and then its ghosts.
struct Numbering {
  [[nodiscard]] std::int64_t count() const { return partition.own() + std::ssize(ghosts); }
  [[nodiscard]] std::int64_t global(std::int32_t local) const;
  // count() for one that it lacks.
  [[nodiscard]] std::int32_t local(std::int64_t global) const;
  [[nodiscard]] std::vector<std::int32_t> local(const std::vector<std::int64_t>& indices) const;
  // Also with those of `indices` that it lacks.
  [[nodiscard]] Numbering including(const std::vector<std::int64_t>& indices) const;
  // Turns an array of another numbering's indices into ours. `to` may be `from`.
  void translate(Queue& queue, const Numbering& other, const Array& from, const Array& to) const;
  // Asks the owners for the ghosts.
  [[nodiscard]] Halo halo() const;

  Partition partition;
  // Their global indices, which rise.
  std::vector<std::int64_t> ghosts{};
};

}  // namespace navatala::rt
