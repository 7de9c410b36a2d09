#include "ops/distributed/communicator.hpp"

#include <unistd.h>

#include <cmath>

namespace navatala::rt {
namespace {

// Of few enough bits for a double.
double hash_of(std::string_view text) {
  return static_cast<double>(std::hash<std::string_view>{}(text) >> 12);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

[[noreturn]] void raise(const Failure& failure) {
  throw Error(static_cast<Fault>(failure.code), failure.message);
}

}  // namespace

std::int64_t total_of(const Shares& shares) {
  std::int64_t total = 0;
  for (const Share& share : shares) total += share.count;
  return total;
}

const std::shared_ptr<Communicator>& Communicator::alone() {
  static const auto* one = new std::shared_ptr(std::make_shared<Communicator>());
  return *one;
}

Communicator::Communicator(const MpiLibrary& library, std::intptr_t communicator)
    : link_(std::make_unique<Link>(library, communicator)) {
  together("start", [&] {
    const std::vector<double> hosts = all_gather(hash_of(host_name()));
    node_rank_ = static_cast<int>(std::count(hosts.begin(), hosts.begin() + rank(), hosts[rank()]));
  });
}

// Without its fence, a failure inside could reach a rank that is still outside, and unwind too far.
void Communicator::enter(std::string_view name) {
  if (!link_) return;
  link_->check_alive();
  link_->fence(hash_of(name));
}

void Communicator::leave() {
  if (link_) link_->fence(-1);
}

Failure Communicator::abandon(Failure own) { return link_ ? link_->give_up(std::move(own)) : own; }

void Communicator::together(std::string_view name, const std::function<void()>& work) {
  if (!link_) return work();
  const auto abandon_as = [&](Fault fault, const char* message) {
    return abandon({static_cast<int>(fault), message});
  };
  enter(name);
  try {
    work();
    leave();
  } catch (const Abandoned& notice) {
    raise(abandon_as(Fault::runtime, notice.what()));
  } catch (const Error& error) {
    raise(abandon_as(error.fault(), error.what()));
  } catch (const std::bad_alloc&) {
    raise(abandon_as(Fault::out_of_memory, "the host is out of memory"));
  } catch (const std::exception& error) {
    // A callback's own exception is not ours to replace.
    const std::string text = error.what();
    abandon_as(Fault::runtime, text.substr(0, text.find('\n')).c_str());
    throw;
  }
}

void Communicator::all_reduce(std::span<double> values, Reduction reduction) {
  if (size() > 1 && !values.empty()) link_->all_reduce(values, reduction);
}

double Communicator::all_reduce(double value, Reduction reduction) {
  all_reduce({&value, 1}, reduction);
  return value;
}

std::int64_t Communicator::sum(std::int64_t value) {
  return std::llround(all_reduce(static_cast<double>(value), Reduction::sum));
}

std::vector<double> Communicator::all_gather(double value) {
  std::vector<double> values(size());
  values[rank()] = value;
  all_reduce(values, Reduction::sum);
  return values;
}

void Communicator::check_same(std::initializer_list<std::pair<const char*, double>> named) {
  if (size() == 1) return;
  std::vector<double> firsts;
  for (const auto& [name, value] : named) firsts.push_back(rank() == 0 ? value : 0);
  all_reduce(firsts, Reduction::sum);
  for (std::size_t i = 0; const auto& [name, value] : named) {
    if (const double first = firsts[i++];
        value != first && !(std::isnan(value) && std::isnan(first))) {
      fail(Fault::invalid_argument, name, " is not as on rank 0, and must be the same on all");
    }
  }
}

Shares Communicator::announce(const Shares& sends) {
  if (!link_) return sends;
  std::vector<double> counts(size());
  for (const auto& [rank, count] : sends) counts[rank] = static_cast<double>(count);
  link_->all_to_all(counts);
  Shares receives;
  for (int rank = 0; rank < size(); ++rank) {
    if (counts[rank] > 0) receives.push_back({rank, std::llround(counts[rank])});
  }
  return receives;
}

void Communicator::start(const Shares& sends, const void* sent, const Shares& receives,
                         void* received, std::size_t item_bytes) {
  auto* to = static_cast<std::byte*>(received);
  for (const auto& [rank, count] : receives) {
    link_->receive(rank, {to, count * item_bytes});
    to += count * item_bytes;
  }
  const auto* from = static_cast<const std::byte*>(sent);
  for (const auto& [rank, count] : sends) {
    link_->send(rank, {from, count * item_bytes});
    from += count * item_bytes;
  }
}

void Communicator::finish() {
  if (link_) link_->finish_exchange();
}

}  // namespace navatala::rt
