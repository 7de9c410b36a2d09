#include "ops/tensor/plans.hpp"

#include <list>
#include <unordered_map>

#include "core/graph.hpp"
#include "ops/tensor.hpp"

namespace navatala::rt::tensor {
namespace {

constexpr std::size_t most_plans = 1024;
constexpr std::size_t most_plan_bytes = std::size_t{64} << 20;

struct HashOfKey {
  std::size_t operator()(const PlanKey& key) const {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(key.words.data()), key.words.size() * sizeof(std::int64_t)});
  }
};

struct PlanCache {
  using Entries = std::list<std::pair<PlanKey, std::shared_ptr<const Plan>>>;

  PlanCache() { hold_across_fork(mutex); }

  // A plan is freed outside the lock, since that takes the allocator's.
  void move_out(Entries::iterator entry, Entries& dropped) {
    bytes -= entry->second->bytes();
    places.erase(entry->first);
    dropped.splice(dropped.end(), entries, entry);
  }

  std::mutex mutex;
  // The one last used is first.
  Entries entries;
  std::unordered_map<PlanKey, Entries::iterator, HashOfKey> places;
  std::size_t bytes = 0;
};

// Never destroyed, since the drivers may be gone by then.
PlanCache& plan_cache() {
  static auto* cache = new PlanCache;
  return *cache;
}

}  // namespace

void Plan::upload(Queue& queue, std::initializer_list<std::reference_wrapper<const Table>> tables) {
  Table all;
  for (const Table& table : tables) {
    tables_.push_back({nullptr, std::ssize(all), narrow(std::ssize(table))});
    all.insert(all.end(), table.begin(), table.end());
    all.resize((all.size() + 4) / 4 * 4);
  }
  const CapturePause pause;
  buffer_ = Buffer::allocate(queue.device(), all.size() * sizeof(std::int32_t), MemoryKind::device,
                             &queue);
  queue.upload(*buffer_, 0, all.data(), buffer_->size());
  for (auto& table : tables_) table.buffer = buffer_.get();
}

void PlanKey::add(const Axes& axes) {
  add(axes.size());
  for (const Axis& axis : axes) {
    add(axis.extent);
    words.insert(words.end(), axis.steps.begin(), axis.steps.end());
  }
}

std::shared_ptr<const Plan> find_plan(const PlanKey& key) {
  PlanCache& cache = plan_cache();
  const std::scoped_lock lock(cache.mutex);
  const auto found = cache.places.find(key);
  if (found == cache.places.end()) return nullptr;
  cache.entries.splice(cache.entries.begin(), cache.entries, found->second);
  return found->second->second;
}

void keep_plan(PlanKey key, std::shared_ptr<const Plan> plan) {
  PlanCache& cache = plan_cache();
  PlanCache::Entries dropped;
  const std::scoped_lock lock(cache.mutex);
  if (cache.places.contains(key)) return;
  cache.entries.emplace_front(key, std::move(plan));
  cache.bytes += cache.entries.front().second->bytes();
  cache.places.emplace(std::move(key), cache.entries.begin());
  while (cache.entries.size() > most_plans ||
         (cache.bytes > most_plan_bytes && cache.entries.size() > 1)) {
    cache.move_out(std::prev(cache.entries.end()), dropped);
  }
}

void forget_plans(const Device& device) {
  PlanCache& cache = plan_cache();
  PlanCache::Entries dropped;
  const std::scoped_lock lock(cache.mutex);
  for (auto next = cache.entries.begin(); next != cache.entries.end();) {
    const auto entry = next++;
    if (entry->first.device == &device) cache.move_out(entry, dropped);
  }
}

}  // namespace navatala::rt::tensor
