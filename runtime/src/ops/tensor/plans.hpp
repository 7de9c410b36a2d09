// What is worked out once for a layout, and kept for the next call with it.
#pragma once

#include <functional>

#include "ops/tensor/axes.hpp"

namespace navatala::rt::tensor {

class Plan : public Immovable {
 public:
  // Sends the kernels' tables to the device. Each starts on a 16-byte boundary.
  void upload(Queue& queue, std::initializer_list<std::reference_wrapper<const Table>> tables);
  [[nodiscard]] Span<const std::int32_t> table(std::size_t index) const { return tables_[index]; }
  [[nodiscard]] std::size_t bytes() const { return buffer_ ? buffer_->size() : 0; }

 private:
  std::shared_ptr<Buffer> buffer_;
  std::vector<Span<const std::int32_t>> tables_;
};

enum class PlanKind : std::uint8_t { tiling, fold, contraction, tiled_product, order, heads };

// All that a plan depends on.
struct PlanKey {
  template <typename... Parts>
  PlanKey(const Queue& queue, PlanKind kind, const Parts&... parts) : device(&queue.device()) {
    words.reserve(64);
    add(kind);
    (add(parts), ...);
  }

  template <typename Value>
  void add(const Value& value) {
    words.push_back(static_cast<std::int64_t>(value));
  }
  void add(const Axes& axes);
  bool operator==(const PlanKey&) const = default;

  const Device* device;
  std::vector<std::int64_t> words;
};

std::shared_ptr<const Plan> find_plan(const PlanKey& key);
void keep_plan(PlanKey key, std::shared_ptr<const Plan> plan);

// The plan for a key. If there is none, `make` fills one in.
template <typename Kind, typename Make>
std::shared_ptr<const Kind> planned(PlanKey key, Make make) {
  if (auto found = find_plan(key)) return std::static_pointer_cast<const Kind>(std::move(found));
  auto plan = std::make_shared<Kind>();
  make(*plan);
  keep_plan(std::move(key), plan);
  return plan;
}

}  // namespace navatala::rt::tensor
