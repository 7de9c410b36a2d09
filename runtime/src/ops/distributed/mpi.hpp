// The few MPI calls that we make. The caller lends us its own library, so the build needs none, and
// one binary serves MPICH, whose handles are ints, and Open MPI, whose handles are pointers.
#pragma once

#include <array>
#include <cstdint>

#include "core/device.hpp"
#include "ops/primitives.hpp"

namespace navatala::rt {

struct MpiLibrary {
  enum class Call : std::uint8_t {
    comm_dup,
    comm_free,
    comm_rank,
    comm_size,
    finalized,
    iallreduce,
    ialltoall,
    iprobe,
    irecv,
    isend,
    test
  };
  enum class Constant : std::uint8_t { byte, real, sum, min, max, any_source };
  static constexpr std::array call_names{"MPI_Comm_dup",  "MPI_Comm_free", "MPI_Comm_rank",
                                         "MPI_Comm_size", "MPI_Finalized", "MPI_Iallreduce",
                                         "MPI_Ialltoall", "MPI_Iprobe",    "MPI_Irecv",
                                         "MPI_Isend",     "MPI_Test"};
  static constexpr std::array constant_names{"BYTE", "DOUBLE", "SUM", "MIN", "MAX", "ANY_SOURCE"};

  std::size_t handle_size;
  std::array<std::intptr_t, constant_names.size()> constants;
  std::array<void (*)(), call_names.size()> calls;
};

// A duplicate of an MPI communicator, whose messages match no others. Nothing here waits.
class MpiChannel : public Immovable {
 public:
  // Has room for either kind of handle.
  using Request = std::intptr_t;

  MpiChannel(const MpiLibrary& library, std::intptr_t communicator);
  ~MpiChannel() override;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // Refuses to go on once MPI has been finalized.
  void check_alive() const;

  Request send(int to, int tag, const void* data, int bytes) const;
  Request receive(int from, int tag, void* data, int bytes) const;
  Request all_reduce(const double* mine, double* result, int count, Reduction reduction) const;
  // `each` numbers for every rank, and from it.
  Request all_to_all(const double* sent, double* received, int each) const;
  bool is_done(Request& request) const;
  [[nodiscard]] bool has_message(int tag) const;

 private:
  struct Handle {
    std::intptr_t value;
  };

  template <typename... Arguments>
  int attempt(MpiLibrary::Call call, Arguments... arguments) const;
  template <typename... Arguments>
  void make(MpiLibrary::Call call, Arguments... arguments) const;
  [[nodiscard]] Handle constant(MpiLibrary::Constant which) const;
  [[nodiscard]] bool is_finalized() const;

  MpiLibrary library_;
  Handle communicator_{};
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace navatala::rt
