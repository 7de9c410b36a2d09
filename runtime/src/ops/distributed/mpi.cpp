#include "ops/distributed/mpi.hpp"

#include <bit>

namespace navatala::rt {
namespace {

using Call = MpiLibrary::Call;
using Constant = MpiLibrary::Constant;

// Larger than any library's MPI_Status, which we never read.
using Status = std::array<std::int64_t, 16>;

// MPI writes an int handle to the start of a wider one.
static_assert(std::endian::native == std::endian::little);

}  // namespace

template <typename... Arguments>
int MpiChannel::attempt(Call call, Arguments... arguments) const {
  const auto with_handles_as = [&]<typename Native>(Native) {
    const auto lowered = []<typename Given>(Given given) {
      if constexpr (std::is_same_v<Given, Handle>) {
        return static_cast<Native>(given.value);
      } else {
        return given;
      }
    };
    using Function = int (*)(decltype(lowered(arguments))...);
    return reinterpret_cast<Function>(library_.calls[static_cast<std::size_t>(call)])(
        lowered(arguments)...);
  };
  return library_.handle_size == sizeof(int) ? with_handles_as(int{})
                                             : with_handles_as(std::intptr_t{});
}

template <typename... Arguments>
void MpiChannel::make(Call call, Arguments... arguments) const {
  if (const int code = attempt(call, arguments...); code != 0) {
    fail(Fault::runtime, MpiLibrary::call_names[static_cast<std::size_t>(call)],
         " failed with code ", code);
  }
}

MpiChannel::Handle MpiChannel::constant(Constant which) const {
  return {library_.constants[static_cast<std::size_t>(which)]};
}

MpiChannel::MpiChannel(const MpiLibrary& library, std::intptr_t communicator) : library_(library) {
  if (library.handle_size != sizeof(int) && library.handle_size != sizeof(std::intptr_t)) {
    fail(Fault::unsupported, "this MPI's handles have ", library.handle_size,
         " bytes, so they are neither ints nor pointers");
  }
  for (std::size_t i = 0; i < library.calls.size(); ++i) {
    if (library.calls[i] == nullptr) {
      fail(Fault::invalid_argument, MpiLibrary::call_names[i], " is NULL");
    }
  }
  check_alive();
  make(Call::comm_dup, Handle{communicator}, &communicator_.value);
  make(Call::comm_rank, communicator_, &rank_);
  make(Call::comm_size, communicator_, &size_);
}

MpiChannel::~MpiChannel() {
  if (!is_finalized()) attempt(Call::comm_free, &communicator_.value);
}

bool MpiChannel::is_finalized() const {
  int answer = 0;
  return attempt(Call::finalized, &answer) != 0 || answer != 0;
}

void MpiChannel::check_alive() const {
  if (is_finalized()) fail(Fault::runtime, "MPI has been finalized");
}

MpiChannel::Request MpiChannel::send(int to, int tag, const void* data, int bytes) const {
  Request request = 0;
  make(Call::isend, data, bytes, constant(Constant::byte), to, tag, communicator_, &request);
  return request;
}

MpiChannel::Request MpiChannel::receive(int from, int tag, void* data, int bytes) const {
  Request request = 0;
  make(Call::irecv, data, bytes, constant(Constant::byte), from, tag, communicator_, &request);
  return request;
}

MpiChannel::Request MpiChannel::all_reduce(const double* mine, double* result, int count,
                                           Reduction reduction) const {
  constexpr std::array operations{Constant::sum, Constant::min, Constant::max};
  Request request = 0;
  make(Call::iallreduce, mine, result, count, constant(Constant::real),
       constant(operations[static_cast<std::size_t>(reduction)]), communicator_, &request);
  return request;
}

MpiChannel::Request MpiChannel::all_to_all(const double* sent, double* received, int each) const {
  const Handle real = constant(Constant::real);
  Request request = 0;
  make(Call::ialltoall, sent, each, real, received, each, real, communicator_, &request);
  return request;
}

bool MpiChannel::is_done(Request& request) const {
  int answer = 0;
  Status status;
  make(Call::test, &request, &answer, status.data());
  return answer != 0;
}

bool MpiChannel::has_message(int tag) const {
  int answer = 0;
  Status status;
  make(Call::iprobe, static_cast<int>(constant(Constant::any_source).value), tag, communicator_,
       &answer, status.data());
  return answer != 0;
}

}  // namespace navatala::rt
