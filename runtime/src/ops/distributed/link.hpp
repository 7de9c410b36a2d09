// Messages among ranks, any of which may give up at any point without leaving the others waiting.
//
// A rank that gives up sends an alarm on a second channel, and one that has waited a while looks
// there. All then compare what they have sent and awaited, and complete every call that is still
// open with empty messages, so that MPI is left clean and the link can be used again.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "ops/distributed/mpi.hpp"

namespace navatala::rt {

// Of one rank, since the start.
struct Traffic {
  std::int64_t exchanges = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  std::int64_t reductions = 0;
};

struct Failure {
  // It means what the scope that catches it says.
  int code;
  std::string message;
};

// Another rank has given up. Not an Error, from which an operation might try to recover alone.
struct Abandoned : std::runtime_error {
  using runtime_error::runtime_error;
};

class Link {
 public:
  Link(const MpiLibrary& library, std::intptr_t communicator);

  [[nodiscard]] int rank() const { return work_.rank(); }
  [[nodiscard]] int size() const { return work_.size(); }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  void check_alive() const { work_.check_alive(); }

  // These throw Abandoned, and do so from then on until give_up() is called.
  void send(int to, std::span<const std::byte> data);
  void receive(int from, std::span<std::byte> data);
  void finish_exchange();
  void all_reduce(std::span<double> values, Reduction reduction);
  // One number for each rank becomes one from each.
  void all_to_all(std::span<double> values);
  // Waits for every rank. An alarm is heard only by a rank that has passed as many as its sender.
  // Refuses, on all of them, to go on if their marks differ.
  void fence(double mark);
  [[nodiscard]] std::int64_t fences() const { return fences_; }

  // Returns the failure of the lowest rank that was not just passing one on, with that rank's name
  // in it.
  Failure give_up(Failure own);

 private:
  // What this rank has asked of MPI that concerns one other. It is sent as an array of doubles.
  struct Account {
    double sent = 0;
    double awaited = 0;
    double longest_sent = 0;
    double collectives = 0;
    // Of the last collective: its Reduction, or -1 for an all-to-all; and its length.
    double reduction = 0;
    double length = 0;
    // Of this rank's failure. The code is -1 if it has none.
    double code = -1;
    double message_bytes = 0;
  };

  void check_not_abandoned() const;
  void wait();
  void start_collective(double reduction, std::span<const double> values);
  void run_collective(double reduction, std::span<double> values);
  Failure recover(const std::optional<Failure>& own);
  void complete_open_calls(const std::vector<Account>& theirs);
  [[nodiscard]] int alarm_tag() const;

  MpiChannel work_;
  MpiChannel rescue_;
  std::vector<MpiChannel::Request> open_;
  std::vector<Account> accounts_;
  // The part of those that is the same for every other rank.
  Account common_;
  std::vector<double> contribution_;
  std::vector<double> result_;
  std::int64_t fences_ = 0;
  // Another rank's, once it has been heard of.
  std::optional<Failure> failure_;
  Traffic traffic_;
};

}  // namespace navatala::rt
