// The ranks that share a job. Every rank makes the same calls in the same order, from one thread at
// a time, and inside together().
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "ops/distributed/link.hpp"

namespace navatala::rt {

// How many of a list of items are for a rank, or from it.
struct Share {
  int rank;
  std::int64_t count;

  bool operator==(const Share&) const = default;
};

using Shares = std::vector<Share>;

std::int64_t total_of(const Shares& shares);

class Communicator : public Immovable {
 public:
  // One rank, with no MPI. Any threads may use it at once.
  static const std::shared_ptr<Communicator>& alone();

  Communicator() = default;
  Communicator(const MpiLibrary& library, std::intptr_t communicator);

  [[nodiscard]] int rank() const { return link_ ? link_->rank() : 0; }
  [[nodiscard]] int size() const { return link_ ? link_->size() : 1; }
  // Among the ranks of this machine.
  [[nodiscard]] int node_rank() const { return node_rank_; }
  // The same on every rank, and another in each together().
  [[nodiscard]] std::int64_t moment() const { return link_ ? link_->fences() : 0; }
  [[nodiscard]] Traffic traffic() const { return link_ ? link_->traffic() : Traffic{}; }

  // If `work` throws on any rank, this throws on every rank, with a message that names that rank.
  // They may all go on from there. It nests. Ranks that give different names are refused.
  void together(std::string_view name, const std::function<void()>& work);
  // Its steps, for Python: enter(), and then leave(), or if that or the work throws, abandon().
  void enter(std::string_view name);
  void leave();
  // Returns the failure that every rank is to raise.
  Failure abandon(Failure own);

  void all_reduce(std::span<double> values, Reduction reduction);
  double all_reduce(double value, Reduction reduction);
  std::int64_t sum(std::int64_t value);
  bool any(bool value) { return sum(value ? 1 : 0) > 0; }
  // Each rank's, in order.
  std::vector<double> all_gather(double value);
  // Refuses a value that is not rank 0's.
  void check_same(std::initializer_list<std::pair<const char*, double>> named);

  // Tells each rank what it is about to be sent. Shares are in the order of their ranks.
  Shares announce(const Shares& sends);
  // Neighbour exchange. One at a time may be under way, and its memory must outlive a failure.
  void start(const Shares& sends, const void* sent, const Shares& receives, void* received,
             std::size_t item_bytes);
  void finish();
  template <typename T>
  std::vector<T> exchange(const Shares& sends, const std::vector<T>& sent, const Shares& receives) {
    std::vector<T> received(static_cast<std::size_t>(total_of(receives)));
    start(sends, sent.data(), receives, received.data(), sizeof(T));
    finish();
    return received;
  }

  // Pinned memory for what an exchange of arrays sends, and for what it receives.
  std::array<std::shared_ptr<Buffer>, 2> mailboxes;

 private:
  std::unique_ptr<Link> link_;
  // Among the ranks on this machine.
  int node_rank_ = 0;
};

}  // namespace navatala::rt
