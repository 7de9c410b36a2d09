// Communicators, and matrices that are shared among ranks.
#include "backends/devices.hpp"
#include "capi/csr.hpp"
#include "navatala/navatala_distributed.h"
#include "ops/transfer.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

struct NavatalaGpuCommunicator {
  std::shared_ptr<rt::Communicator> ranks;
};

namespace {

using Ranks = NavatalaGpuCommunicator*;

static_assert(std::extent_v<decltype(NavatalaMpi::calls)> == rt::MpiLibrary::call_names.size() &&
              std::extent_v<decltype(NavatalaMpi::constants)> ==
                  rt::MpiLibrary::constant_names.size());

rt::Communicator& ranks_in(Ranks communicator) {
  return *required(communicator, "communicator").ranks;
}

rt::Shares shares_of(std::span<const int> ranks, const size_t* counts, const char* name) {
  rt::Shares shares;
  for (size_t i = 0; i < ranks.size(); ++i) {
    if ((&required(counts, name))[i] > 0) shares.push_back({ranks[i], extent(counts[i])});
  }
  return shares;
}

void check_neighbours(std::span<const int> ranks, int size) {
  for (int least = 0; const int rank : ranks) {
    if (rank < least || rank >= size) {
      rt::fail(rt::Fault::invalid_argument, "ranks must rise, and be from 0 to ", size - 1,
               ", got ", rank);
    }
    least = rank + 1;
  }
}

}  // namespace

NavatalaErrorCode navatala_gpu_create_communicator(const NavatalaMpi* mpi, Ranks* communicator) {
  return create(communicator, [&] {
    const NavatalaMpi given = sized(required(mpi, "mpi"), "mpi", "NAVATALA_MPI_INIT");
    const rt::MpiLibrary library{given.handle_size, std::to_array(given.constants),
                                 std::to_array(given.calls)};
    return new NavatalaGpuCommunicator{std::make_shared<rt::Communicator>(library, given.comm)};
  });
}

void navatala_gpu_destroy_communicator(Ranks communicator) { delete communicator; }

NavatalaErrorCode navatala_gpu_create_rank_context(Ranks communicator, NavatalaBackend backend,
                                                   NavatalaGpuContext** context) {
  return create_together(
      context, [&]() -> auto& { return ranks_in(communicator); },
      [&] {
        return open_context(
            rt::device_of_rank(backend_of(backend), ranks_in(communicator).node_rank()));
      });
}

NavatalaErrorCode navatala_gpu_all_reduce(Ranks communicator, Out values, size_t count,
                                          NavatalaDataType dtype, NavatalaReduction reduction,
                                          NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Communicator& ranks = ranks_in(communicator);
    ranks.together("all-reduce", [&] {
      const rt::Array array = view(values, "values", dtype_of(dtype, "dtype"), {count});
      const auto kind = enumerator(reduction, rt::Reduction::max, "reduction");
      rt::check_real(array, "values");
      rt::check_span(array.size(), "values");
      ranks.check_same({{"count", count}, {"dtype", dtype}, {"reduction", reduction}});
      rt::all_reduce(queue_for(queue, array), ranks, array, kind);
    });
  });
}

NavatalaErrorCode navatala_gpu_neighbour_exchange(Ranks communicator, In sent, Out received,
                                                  NavatalaDataType dtype, size_t neighbours,
                                                  const int* ranks, const size_t* send_counts,
                                                  const size_t* receive_counts,
                                                  NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Communicator& all = ranks_in(communicator);
    all.together("exchange", [&] {
      const std::span listed(neighbours > 0 ? &required(ranks, "ranks") : nullptr, neighbours);
      check_neighbours(listed, all.size());
      const rt::Shares sends = shares_of(listed, send_counts, "send_counts");
      const rt::Shares receives = shares_of(listed, receive_counts, "receive_counts");
      const auto holding = [&](In buffer, const char* name, const rt::Shares& shares) {
        return view(buffer, name, dtype_of(dtype, "dtype"),
                    {static_cast<size_t>(rt::total_of(shares))});
      };
      const rt::Array from = holding(sent, "sent", sends);
      const rt::Array to = holding(received, "received", receives);
      rt::Queue& on = queue_for(queue, from);
      rt::refuse_during_capture(on.device(), "exchange with other ranks");
      rt::check_operand(on, from, "sent", 1);
      rt::check_operand(on, to, "received", 1);
      rt::check_number(from, "sent");
      all.check_same({{"dtype", dtype}});
      if (all.announce(sends) != receives) {
        rt::fail(rt::Fault::invalid_argument, "receive_counts is not what the other ranks send");
      }
      rt::Exchange(on, all, sends, receives, from, [&](const rt::Array& packed) {
        rt::assign(on, packed, from);
      }).finish(to);
    });
  });
}

NavatalaErrorCode navatala_gpu_create_distributed_csr(Ranks communicator, In row_offsets,
                                                      In col_indices, In values, size_t rows,
                                                      size_t nnz, NavatalaDataType dtype,
                                                      NavatalaDataType index_dtype,
                                                      NavatalaGpuQueue* queue,
                                                      NavatalaGpuCsr** matrix) {
  return create_together(
      matrix, [&]() -> auto& { return ranks_in(communicator); },
      [&] {
        rt::Csr given = csr_view(row_offsets, col_indices, values, rows, rows, nnz,
                                 dtype_of(dtype, "dtype"), dtype_of(index_dtype, "index_dtype"));
        given.cols = communicator->ranks->sum(given.rows);
        rt::Queue& on = queue_for(queue, given.values);
        return computed(on, rt::distribute(on, communicator->ranks, given));
      });
}
