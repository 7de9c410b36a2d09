#include "ops/distributed/link.hpp"

#include <chrono>
#include <thread>

namespace navatala::rt {
namespace {

constexpr int data_tag = 0;
// Every MPI has this many.
constexpr std::int64_t tags = 32768;
// MPI counts in ints, so a longer message goes in pieces.
constexpr std::size_t longest_piece = std::size_t{1} << 30;
// Of a collective whose memory is kept for the next.
constexpr std::size_t longest_kept = 4096;
constexpr double is_all_to_all = -1;
constexpr std::chrono::milliseconds between_looks{2};

template <typename Byte, typename Post>
void in_pieces(std::span<Byte> data, Post post) {
  for (std::size_t done = 0; done < data.size(); done += longest_piece) {
    post(data.data() + done, static_cast<int>(std::min(data.size() - done, longest_piece)));
  }
}

// Empties `requests`, unless it is told to stop. Ranks may share a core, so it never spins.
template <typename Stop>
void await(const MpiChannel& channel, std::vector<MpiChannel::Request>& requests, Stop stop) {
  while (!requests.empty()) {
    if (channel.is_done(requests.back())) {
      requests.pop_back();
    } else if (stop()) {
      return;
    } else {
      std::this_thread::yield();
    }
  }
}

void await(const MpiChannel& channel, std::vector<MpiChannel::Request>& requests) {
  await(channel, requests, [] { return false; });
}

// A failure that has passed through an inner scope does so already.
bool names_a_rank(std::string_view message) {
  constexpr std::string_view word = "rank ";
  for (std::size_t at = message.find(word); at != message.npos; at = message.find(word, at)) {
    at += word.size();
    const std::size_t end = message.find_first_not_of("0123456789", at);
    if (end > at && end < message.size() && message[end] == ':') return true;
  }
  return false;
}

}  // namespace

Link::Link(const MpiLibrary& library, std::intptr_t communicator)
    : work_(library, communicator), rescue_(library, communicator), accounts_(size()) {}

int Link::alarm_tag() const { return static_cast<int>(fences_ % tags); }

void Link::check_not_abandoned() const {
  if (failure_) throw Abandoned(failure_->message);
}

void Link::send(int to, std::span<const std::byte> data) {
  check_not_abandoned();
  in_pieces(data, [&](const std::byte* piece, int bytes) {
    open_.push_back(work_.send(to, data_tag, piece, bytes));
    Account& account = accounts_[to];
    ++account.sent;
    account.longest_sent = std::max<double>(account.longest_sent, bytes);
    ++traffic_.messages;
    traffic_.bytes += bytes;
  });
}

void Link::receive(int from, std::span<std::byte> data) {
  check_not_abandoned();
  in_pieces(data, [&](std::byte* piece, int bytes) {
    open_.push_back(work_.receive(from, data_tag, piece, bytes));
    ++accounts_[from].awaited;
  });
}

void Link::finish_exchange() {
  if (!open_.empty()) ++traffic_.exchanges;
  wait();
}

void Link::wait() {
  using Clock = std::chrono::steady_clock;
  auto next_look = Clock::now() + between_looks;
  await(work_, open_, [&] {
    if (Clock::now() < next_look) return false;
    next_look = Clock::now() + between_looks;
    return rescue_.has_message(alarm_tag());
  });
  // Here, and not after unwinding, since the open calls use the callers' memory.
  if (!open_.empty()) failure_ = recover(std::nullopt);
  check_not_abandoned();
}

void Link::start_collective(double reduction, std::span<const double> values) {
  contribution_.assign(values.begin(), values.end());
  result_.resize(values.size());
  open_.push_back(reduction == is_all_to_all
                      ? work_.all_to_all(contribution_.data(), result_.data(), 1)
                      : work_.all_reduce(contribution_.data(), result_.data(),
                                         static_cast<int>(values.size()),
                                         static_cast<Reduction>(reduction)));
  ++common_.collectives;
  common_.reduction = reduction;
  common_.length = static_cast<double>(values.size());
}

void Link::run_collective(double reduction, std::span<double> values) {
  check_not_abandoned();
  start_collective(reduction, values);
  ++traffic_.reductions;
  wait();
  std::ranges::copy(result_, values.begin());
  if (values.size() > longest_kept) {
    std::vector<double>().swap(contribution_);
    std::vector<double>().swap(result_);
  }
}

void Link::all_reduce(std::span<double> values, Reduction reduction) {
  run_collective(static_cast<double>(reduction), values);
}

void Link::all_to_all(std::span<double> values) { run_collective(is_all_to_all, values); }

void Link::fence(double mark) {
  std::array extremes{mark, -mark};
  all_reduce(extremes, Reduction::max);
  ++fences_;
  if (extremes[0] == -extremes[1]) return;
  std::vector marks(size(), mark);
  all_to_all(marks);
  const auto odd = std::ranges::find_if(marks, [&](double other) { return other != marks[0]; });
  fail(Fault::runtime, "rank ", odd - marks.begin(),
       ": it made another call than rank 0, or one on another object; every rank must make the "
       "same calls in the same order");
}

Failure Link::give_up(Failure own) {
  if (!failure_) return recover(std::move(own));
  Failure heard = std::move(*failure_);
  failure_.reset();
  return heard;
}

Failure Link::recover(const std::optional<Failure>& own) {
  std::vector<MpiChannel::Request> alarms;
  std::vector<Account> mine(size(), common_);
  for (int other = 0; other < size(); ++other) {
    Account& account = mine[other];
    account.sent = accounts_[other].sent;
    account.awaited = accounts_[other].awaited;
    account.longest_sent = accounts_[other].longest_sent;
    if (!own) continue;
    account.code = own->code;
    account.message_bytes = static_cast<double>(own->message.size());
    alarms.push_back(rescue_.send(other, alarm_tag(), own->message.data(),
                                  static_cast<int>(own->message.size())));
  }
  std::vector<Account> theirs(size());
  std::vector comparing{
      rescue_.all_to_all(&mine[0].sent, &theirs[0].sent, sizeof(Account) / sizeof(double))};
  await(rescue_, comparing);
  std::vector<std::string> messages(size());
  for (int other = 0; other < size(); ++other) {
    if (theirs[other].code < 0) continue;
    const auto bytes = static_cast<int>(theirs[other].message_bytes);
    messages[other].resize(bytes);
    alarms.push_back(rescue_.receive(other, alarm_tag(), messages[other].data(), bytes));
  }
  await(rescue_, alarms);
  complete_open_calls(theirs);
  ++fences_;
  const auto precedence = [&](int rank) {
    return std::pair(theirs[rank].code < 0, names_a_rank(messages[rank]));
  };
  int culprit = 0;
  for (int other = 1; other < size(); ++other) {
    if (precedence(other) < precedence(culprit)) culprit = other;
  }
  const std::string& message = messages[culprit];
  return {static_cast<int>(theirs[culprit].code),
          names_a_rank(message) ? message : concat("rank ", culprit, ": ", message)};
}

void Link::complete_open_calls(const std::vector<Account>& theirs) {
  // No rank is two ahead, since a collective ends only once all have started it.
  const Account& foremost = *std::ranges::max_element(theirs, {}, &Account::collectives);
  if (foremost.collectives > common_.collectives) {
    start_collective(foremost.reduction,
                     std::vector<double>(static_cast<std::size_t>(foremost.length)));
  }
  std::vector<std::vector<std::byte>> discarded;
  for (int other = 0; other < size(); ++other) {
    Account& account = accounts_[other];
    for (; account.sent < theirs[other].awaited; ++account.sent) {
      open_.push_back(work_.send(other, data_tag, nullptr, 0));
    }
    for (; account.awaited < theirs[other].sent; ++account.awaited) {
      const auto bytes = static_cast<int>(theirs[other].longest_sent);
      open_.push_back(work_.receive(other, data_tag, discarded.emplace_back(bytes).data(), bytes));
    }
  }
  await(work_, open_);
}

}  // namespace navatala::rt
