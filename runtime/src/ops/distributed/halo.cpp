#include "ops/distributed/halo.hpp"

#include "kernels/distributed.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

Array with_rows(Array model, std::int64_t rows) {
  model.shape[0] = rows;
  return Array::layout(model.extents(), model.dtype);
}

// The next exchange may have other sizes, so a mailbox only grows.
void reserve(std::shared_ptr<Buffer>& mailbox, Device& device, std::size_t bytes,
             const Queue* queue) {
  if (!mailbox || &mailbox->device() != &device || mailbox->size() < bytes) {
    mailbox = Buffer::allocate(device, bytes, MemoryKind::pinned, queue);
  }
}

std::byte* host_address(const Buffer& buffer) { return byte_at(buffer.handle(), buffer.start()); }

}  // namespace

void all_reduce(Queue& queue, Communicator& ranks, const Array& values, Reduction reduction) {
  if (ranks.size() == 1) return;
  std::vector<double> found = read_reals(queue, values);
  ranks.all_reduce(found, reduction);
  write_reals(queue, values, found);
}

Exchange::Exchange(Queue& queue, Communicator& ranks, const Shares& sends, const Shares& receives,
                   const Array& model, const std::function<void(const Array&)>& pack)
    : queue_(queue),
      ranks_(ranks),
      sends_(sends),
      receives_(receives),
      row_bytes_(with_rows(model, 1).bytes()) {
  if (sends.empty() && receives.empty()) return;
  Device& device = queue.device();
  // The pinned memory of a backend that has no addresses is reached only through its copies.
  const bool is_mapped = device.traits().has_addresses;
  Array rows = with_rows(model, total_of(sends));
  auto& [outbox, inbox] = ranks.mailboxes;
  Device& home = is_mapped ? device : host_device();
  reserve(outbox, home, rows.bytes(), is_mapped ? &queue : nullptr);
  reserve(inbox, home, total_of(receives) * row_bytes_, is_mapped ? &queue : nullptr);
  if (!is_mapped) {
    rows = scratch(queue, rows.extents(), rows.dtype);
    pack(rows);
    queue.download(host_address(*outbox), *rows.buffer, 0, rows.bytes());
    post();
    return;
  }
  rows.buffer = outbox;
  pack(rows);
  if (device.traits().is_host) {
    post();
    return;
  }
  // The event then also says that the last exchange's rows have left the inbox.
  inbox->use_on(queue, Access::write);
  packed_ = queue.mark();
}

void Exchange::post() {
  const auto& [outbox, inbox] = ranks_.mailboxes;
  ranks_.start(sends_, host_address(*outbox), receives_, host_address(*inbox), row_bytes_);
}

void Exchange::finish(const Array& received) {
  if (sends_.empty() && receives_.empty()) return;
  if (packed_) {
    std::exchange(packed_, nullptr)->sync();
    post();
  }
  ranks_.finish();
  Buffer& inbox = *ranks_.mailboxes[1];
  if (&inbox.device() == &queue_.device()) {
    queue_.copy(*received.buffer, received.byte_offset(), inbox, 0, received.bytes());
  } else {
    queue_.upload(*received.buffer, received.byte_offset(), host_address(inbox), received.bytes());
  }
}

Halo::Halo(std::shared_ptr<Communicator> ranks, Shares sends, std::vector<std::int32_t> sent,
           Shares receives)
    : ranks(std::move(ranks)),
      sends(std::move(sends)),
      sent(std::move(sent)),
      receives(std::move(receives)) {}

Array Halo::sent_on(Queue& queue) const {
  if (!sent_on_device_.buffer || &sent_on_device_.device() != &queue.device()) {
    sent_on_device_ = uploaded<std::int32_t>(queue, sent);
  }
  return sent_on_device_;
}

Exchange Halo::start(Queue& queue, const Array& x) const {
  return {queue, *ranks,
          sends, receives,
          x,     [&](const Array& rows) { blocks::gather_rows(queue, x, sent_on(queue), rows); }};
}

void Halo::fill(Queue& queue, const Array& wide) const {
  start(queue, wide).finish(wide.slice(0, wide.shape[0] - ghosts(), ghosts()));
}

Array Halo::widened(Queue& queue, const Array& x) const {
  const std::int64_t own = x.shape[0];
  Array wide = scratch(queue, with_rows(x, own + ghosts()).extents(), x.dtype);
  Exchange exchange = start(queue, x);
  assign(queue, wide.slice(0, 0, own), x);
  exchange.finish(wide.slice(0, own, ghosts()));
  return wide;
}

void Halo::fold(Queue& queue, const Array& wide, Reduction reduction) const {
  const Array tail = wide.slice(0, wide.size() - ghosts(), ghosts());
  const Array returned = scratch(queue, {std::ssize(sent)}, wide.dtype);
  Exchange(queue, *ranks, receives, sends, wide, [&](const Array& rows) {
    assign(queue, rows, tail);
  }).finish(returned);
  kernels::fold_returned(queue, reduction == Reduction::max, in(sent_on(queue)), in(returned),
                         out(wide));
}

}  // namespace navatala::rt
