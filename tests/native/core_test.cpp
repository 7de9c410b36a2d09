// The runtime's own rules, on a pretend device whose memory and progress the test controls.
#include <map>

#include "backends/hopper.hpp"
#include "check.h"
#include "core/buffer.hpp"
#include "core/recycler.hpp"
#include "ops/blas.hpp"

using namespace navatala::rt;

namespace {

class FakeQueue final : public Queue {
 public:
  using Queue::Queue;
  void finish() override { done = queued; }

  int queued = 0;
  int done = 0;
  int waits = 0;
  std::uint32_t hopper_groups = 0;

 private:
  using Size = std::size_t;
  void do_submit(const Dispatch& dispatch) override {
    ++queued;
    if (dispatch.program->name.starts_with("native.gemm_hopper"))
      hopper_groups = dispatch.groups[0];
  }
  void do_copy(void*, Size, void*, Size, Size) override { ++queued; }
  void do_fill(void*, Size, std::uint8_t, Size) override { ++queued; }
  void do_upload(void*, Size, const void*, Size) override { finish(); }
  void do_download(void*, void*, Size, Size) override { finish(); }
  void do_wait(Event&) override { ++waits; }
  bool do_query() override { return done == queued; }
};

class FakeEvent final : public Event {
 public:
  using Event::Event;

 private:
  void do_record(Queue& queue) override {
    queue_ = &static_cast<FakeQueue&>(queue);
    position_ = queue_->queued;
  }
  bool do_query() override { return queue_->done >= position_; }
  void do_sync() override { queue_->finish(); }
  double do_elapsed(Event&) override { return 0; }

  FakeQueue* queue_ = nullptr;
  int position_ = 0;
};

constexpr std::size_t page = 4096;

class FakeDevice final : public Device {
 public:
  explicit FakeDevice(const Traits& traits) : Device(Backend::vulkan, 0, traits) {}

  // Like a real one, it must last until the process ends.
  static FakeDevice& create(std::size_t bytes = 64 * page) {
    return *new FakeDevice({.has_addresses = true, .memory_bytes = bytes, .max_allocation = bytes});
  }

  void* allocate(std::size_t bytes, MemoryKind) override {
    if (held + bytes > traits().memory_bytes) return nullptr;
    held += bytes;
    std::vector<std::byte> memory(bytes);
    void* address = memory.data();
    blocks_[address] = std::move(memory);
    return address;
  }
  void release(void* handle, MemoryKind) noexcept override {
    held -= blocks_.extract(handle).mapped().size();
  }
  std::shared_ptr<FakeQueue> queue() {
    return std::static_pointer_cast<FakeQueue>(create_queue(Priority::normal));
  }

  std::size_t held = 0;

 private:
  std::shared_ptr<Queue> do_start() override { return do_create_queue(Priority::normal); }
  std::shared_ptr<Queue> do_create_queue(Priority) override {
    return std::make_shared<FakeQueue>(*this);
  }
  std::unique_ptr<Event> do_create_event(bool) override {
    return std::make_unique<FakeEvent>(*this);
  }
  std::unique_ptr<Program> do_compile(const Source& source) override {
    return std::make_unique<Program>(*this, source);
  }

  std::map<void*, std::vector<std::byte>> blocks_;
};

template <typename Call>
bool fails_with(Fault fault, Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.fault() == fault;
  }
  return false;
}

void test_exhaustion_trims_retries_and_raises() {
  FakeDevice& device = FakeDevice::create();
  Buffer::allocate(device, 8 * page).reset();
  CHECK(device.held == 8 * page && device.allocator().usage().cached == 8 * page);
  const auto large = Buffer::allocate(device, 60 * page);
  CHECK(device.held == 60 * page && device.allocator().usage().cached == 0);
  CHECK(fails_with(Fault::out_of_memory, [&] { Buffer::allocate(device, 5 * page); }));
  CHECK(device.allocator().usage().in_use == 60 * page);
}

void test_the_cache_is_bounded() {
  FakeDevice& device = FakeDevice::create();
  Buffer::allocate(device, 32 * page).reset();
  CHECK(device.held == 0);
  Buffer::allocate(device, 6 * page).reset();
  Buffer::allocate(device, 5 * page).reset();
  CHECK(device.held == 5 * page);
}

void test_reuse_waits_only_across_queues() {
  FakeDevice& device = FakeDevice::create();
  const auto first = device.queue();
  const auto second = device.queue();
  for (const auto& queue : {first, first, second}) {
    queue->fill(*Buffer::allocate(device, page, MemoryKind::device, queue.get()), 0);
  }
  CHECK(device.held == page && first->waits == 0 && second->waits == 1);
}

void test_a_recycler_cuts_joins_and_orders_parts() {
  constexpr std::size_t unit = std::size_t{1} << 20;
  FakeDevice& device = FakeDevice::create(64 * unit);
  const auto first = device.queue();
  const auto second = device.queue();
  std::shared_ptr<Buffer> kept;
  {
    const Recycler recycler(&device);
    const std::uintptr_t start = Buffer::allocate(device, 6 * unit)->address();
    auto left = Buffer::allocate(device, unit + 1);
    auto middle = Buffer::allocate(device, 2 * unit);
    kept = Buffer::allocate(device, 2 * unit);
    CHECK(left->address() == start && middle->address() == start + unit + page);
    first->fill(*middle, 0);
    left.reset();
    middle.reset();
    const auto joined = Buffer::allocate(device, 3 * unit);
    second->fill(*joined, 0);
    CHECK(joined->address() == start && device.held == 6 * unit && second->waits == 1);
    Buffer::allocate(device, 40 * unit).reset();
    CHECK(Buffer::allocate(device, 50 * unit)->start() == 0);
    const Recycler suspended(nullptr);
    CHECK(Buffer::allocate(device, unit)->start() == 0 && device.held == 57 * unit);
  }
  CHECK(device.allocator().usage().in_use == 6 * unit);
  kept.reset();
  CHECK(device.allocator().usage().in_use == 0);
}

void test_readers_wait_for_the_writer_and_not_for_each_other() {
  FakeDevice& device = FakeDevice::create();
  const auto writer = device.queue();
  const auto one = device.queue();
  const auto other = device.queue();
  const auto buffer = Buffer::allocate(device, page);
  buffer->use_on(*writer, Access::write);
  for (const auto& reader : {one, other, one, other}) buffer->use_on(*reader, Access::read);
  CHECK(one->waits == 1 && other->waits == 1 && writer->waits == 0);
  buffer->use_on(*writer, Access::write);
  CHECK(writer->waits == 2);
}

void test_an_owner_outlives_queued_work() {
  FakeDevice& device = FakeDevice::create();
  const auto queue = device.queue();
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> alive = owner;
  queue->fill(*Buffer::wrap(device, owner.get(), sizeof(int), MemoryKind::device, owner), 0);
  owner.reset();
  device.release_retired();
  CHECK(!alive.expired());
  queue->sync();
  CHECK(alive.expired());
}

void test_float64_is_never_lowered() {
  FakeDevice& device = FakeDevice::create();
  const auto queue = device.queue();
  const std::array<std::int64_t, 1> shape{4};
  const Array x = Array::allocate(device, shape, DType::float64);
  CHECK(fails_with(Fault::unsupported, [&] { axpy(*queue, x, x, 1); }));
  CHECK(queue->queued == 0);
}

// No other test reaches the host's part of this without the card.
void test_products_of_any_shape_are_planned_on_hopper() {
  constexpr std::size_t bytes = std::size_t{1} << 28;
  FakeDevice& device = *new FakeDevice({.is_gpu = true,
                                        .has_f64 = true,
                                        .has_addresses = true,
                                        .matrix_cores = hopper_cores,
                                        .compute_units = 132,
                                        .max_group_size = 1024,
                                        .shared_bytes = 48 << 10,
                                        .memory_bytes = bytes,
                                        .max_allocation = bytes});
  const auto queue = device.queue();
  const auto check_product = [&](DType dtype, std::int64_t m, std::int64_t n, std::int64_t k) {
    const auto matrix = [&](std::int64_t rows, std::int64_t cols) {
      return Array::allocate(device, std::array{rows, cols}, dtype);
    };
    for (const Array& c : {matrix(m, n), matrix(n, m).transposed()}) {
      gemm(*queue, matrix(m, k), matrix(k, n), c, 2, 1, GemmImpl::automatic);
      queue->hopper_groups = 0;
      gemm(*queue, matrix(m, k), matrix(k, n), c, 2, 1, GemmImpl::native);
      CHECK((queue->hopper_groups > 0) == (m * n * k > 0) && queue->hopper_groups <= 132);
    }
    if (is_half(dtype)) return;
    syrk(*queue, matrix(m, k), matrix(m, m), 2, 1, Triangle::lower, GemmImpl::automatic);
  };
  for (const std::int64_t m : {0, 1, 700}) {
    for (const std::int64_t n : {0, 3, 256}) {
      for (const std::int64_t k : {0, 1, 2049}) {
        check_product(DType::float64, m, n, k);
        check_product(DType::float16, m, n, k);
      }
    }
  }
}

}  // namespace

int main() try {
  test_exhaustion_trims_retries_and_raises();
  test_the_cache_is_bounded();
  test_reuse_waits_only_across_queues();
  test_a_recycler_cuts_joins_and_orders_parts();
  test_readers_wait_for_the_writer_and_not_for_each_other();
  test_an_owner_outlives_queued_work();
  test_float64_is_never_lowered();
  test_products_of_any_shape_are_planned_on_hopper();
  return failed_checks != 0 ? 1 : 0;
} catch (const std::exception& error) {
  printf("%s\n", error.what());
  return 1;
}
