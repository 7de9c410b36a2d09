// Moves the rows of arrays on devices between ranks. Elements have 4 or 8 bytes, and an array is
// row-major, of rank 1 or 2.
#pragma once

#include "ops/distributed/communicator.hpp"

namespace navatala::rt {

// In place, for an array of either real type. Waits.
void all_reduce(Queue& queue, Communicator& ranks, const Array& values,
                Reduction reduction = Reduction::sum);

// A neighbour exchange that is under way. What is queued before finish() overlaps with it.
class Exchange {
 public:
  // `pack` fills pinned memory with the rows to be sent, which are like those of `model`.
  Exchange(Queue& queue, Communicator& ranks, const Shares& sends, const Shares& receives,
           const Array& model, const std::function<void(const Array&)>& pack);

  // Writes the rows that have come.
  void finish(const Array& received);

 private:
  void post();

  Queue& queue_;
  Communicator& ranks_;
  const Shares& sends_;
  const Shares& receives_;
  std::size_t row_bytes_;
  // Null once the messages are on their way.
  std::unique_ptr<Event> packed_;
};

// Which of a rank's own rows other ranks keep copies of, and whose rows its own ghosts are.
// A wide array has the rank's own rows, and then its ghosts.
class Halo {
 public:
  Halo(std::shared_ptr<Communicator> ranks, Shares sends, std::vector<std::int32_t> sent,
       Shares receives);

  [[nodiscard]] std::int64_t ghosts() const { return total_of(receives); }
  [[nodiscard]] Array sent_on(Queue& queue) const;

  [[nodiscard]] Exchange start(Queue& queue, const Array& x) const;
  // Brings the ghosts of a wide array up to date.
  void fill(Queue& queue, const Array& wide) const;
  [[nodiscard]] Array widened(Queue& queue, const Array& x) const;
  // The other way, for int32: the owners add what the ghosts hold, or take it if it is greater.
  void fold(Queue& queue, const Array& wide, Reduction reduction) const;

  std::shared_ptr<Communicator> ranks;
  Shares sends;
  std::vector<std::int32_t> sent;
  Shares receives;

 private:
  mutable Array sent_on_device_;
};

}  // namespace navatala::rt
