#include "backends/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/thread_pool.hpp"

namespace navatala::rt {
namespace {

constexpr std::size_t stage_bytes = std::size_t{16} << 20;
constexpr std::size_t piece_bytes = std::size_t{256} << 10;
constexpr std::size_t least_pieces = 16;

struct Pieces {
  void* to;
  const std::byte* from;
  std::size_t bytes;
};

void copy_piece(const void* const* arguments, int piece, int /*pieces*/) {
  const auto& [to, from, bytes] = *static_cast<const Pieces*>(arguments[0]);
  const std::size_t start = static_cast<std::size_t>(piece) * piece_bytes;
  std::memcpy(byte_at(to, start), from + start, std::min(piece_bytes, bytes - start));
}

}  // namespace

void copy_with_threads(void* to, const void* from, std::size_t bytes) {
  const std::size_t count = (bytes + piece_bytes - 1) / piece_bytes;
  if (count < least_pieces) {
    std::memcpy(to, from, bytes);
    return;
  }
  const Pieces pieces{to, static_cast<const std::byte*>(from), bytes};
  const std::array<const void*, 1> arguments{&pieces};
  host_pool().run(copy_piece, arguments.data(), static_cast<int>(count));
}

void Staging::upload(Queue& queue, const void* from, std::size_t bytes, const Pin& pin,
                     const Send& send) {
  std::unique_lock lock(mutex_, std::defer_lock);
  const bool may_stage = bytes >= 2 * stage_bytes && lock.try_lock();
  if (may_stage && stages_ == nullptr) stages_ = pin(2 * stage_bytes);
  if (may_stage && stages_ != nullptr) {
    for (std::size_t done = 0; done < bytes; done += stage_bytes) {
      void* const stage = byte_at(stages_, done % (2 * stage_bytes));
      const std::size_t size = std::min(stage_bytes, bytes - done);
      copy_with_threads(stage, static_cast<const std::byte*>(from) + done, size);
      // Frees the other stage for the next turn.
      queue.finish();
      send(done, stage, size);
    }
  } else {
    send(0, from, bytes);
  }
  queue.finish();
}

}  // namespace navatala::rt
