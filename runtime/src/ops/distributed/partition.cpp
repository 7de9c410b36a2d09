#include "ops/distributed/partition.hpp"

#include <cmath>

#include "kernels/distributed.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

Partition::Partition(std::shared_ptr<Communicator> among, std::int64_t own)
    : ranks(std::move(among)), starts{0} {
  for (const double count : ranks->all_gather(static_cast<double>(own))) {
    starts.push_back(starts.back() + std::llround(count));
  }
}

int Partition::holders() const {
  int found = 0;
  for (int rank = 0; rank < ranks->size(); ++rank) found += count_of(rank) > 0 ? 1 : 0;
  return found;
}

// The first rank of a pool that has any takes them all.
std::optional<Partition> Partition::pooled(std::int64_t least) const {
  if (holders() <= 1 || total() >= least * holders()) return std::nullopt;
  Partition made = *this;
  for (int first = 0, end = 1; first < ranks->size(); first = end++) {
    if (count_of(first) == 0) continue;
    while (end < ranks->size() &&
           (starts[end] - starts[first] < least || total() - starts[end] < least)) {
      ++end;
    }
    std::fill(made.starts.begin() + first + 1, made.starts.begin() + end, starts[end]);
  }
  return made;
}

std::int64_t Numbering::global(std::int32_t local) const {
  const std::int64_t own = partition.own();
  return local < own ? partition.first() + local : ghosts[local - own];
}

std::int32_t Numbering::local(std::int64_t global) const {
  if (partition.is_with(partition.ranks->rank(), global)) {
    return static_cast<std::int32_t>(global - partition.first());
  }
  auto found = std::ranges::lower_bound(ghosts, global);
  if (found != ghosts.end() && *found != global) found = ghosts.end();
  return static_cast<std::int32_t>(partition.own() + (found - ghosts.begin()));
}

std::vector<std::int32_t> Numbering::local(const std::vector<std::int64_t>& indices) const {
  std::vector<std::int32_t> places(indices.size());
  std::ranges::transform(indices, places.begin(), [&](std::int64_t index) { return local(index); });
  return places;
}

Numbering Numbering::including(const std::vector<std::int64_t>& indices) const {
  Numbering made = *this;
  const int rank = partition.ranks->rank();
  std::ranges::copy_if(indices, std::back_inserter(made.ghosts),
                       [&](std::int64_t index) { return !partition.is_with(rank, index); });
  std::ranges::sort(made.ghosts);
  made.ghosts.erase(std::ranges::unique(made.ghosts).begin(), made.ghosts.end());
  made.ghosts.shrink_to_fit();
  check_count(made.count(), "a rank's columns, with those of others that it uses,");
  return made;
}

void Numbering::translate(Queue& queue, const Numbering& other, const Array& from,
                          const Array& to) const {
  assign(queue, to, from);
  if (other.ghosts == ghosts || other.ghosts.empty()) return;
  kernels::renumber_ghosts(queue, static_cast<std::int32_t>(partition.own()),
                           in(uploaded<std::int32_t>(queue, local(other.ghosts))), out(to));
}

Halo Numbering::halo() const {
  Shares receives;
  for (const std::int64_t ghost : ghosts) {
    const int owner = partition.owner_of(ghost);
    if (receives.empty() || receives.back().rank != owner) receives.push_back({owner, 0});
    ++receives.back().count;
  }
  Communicator& ranks = *partition.ranks;
  Shares sends = ranks.announce(receives);
  std::vector<std::int32_t> sent = local(ranks.exchange(receives, ghosts, sends));
  return {partition.ranks, std::move(sends), std::move(sent), std::move(receives)};
}

}  // namespace navatala::rt
