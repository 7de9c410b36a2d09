// The mesh of a box. Cells are numbered along x first, then y, then z.
#include "core/launch.hpp"
#include "polling.hpp"
#include "vectors.hpp"

namespace navatala::rt::cfd {
namespace {

using Place = std::array<std::int32_t, 3>;

template <typename Visit>
void for_each_place(const Place& first, const Place& end, Visit visit) {
  std::int64_t turn = 0;
  for (std::int32_t k = first[2]; k < end[2]; ++k) {
    for (std::int32_t j = first[1]; j < end[1]; ++j) {
      for (std::int32_t i = first[0]; i < end[0]; ++i) {
        poll_at_turn(turn++);
        visit(Place{i, j, k});
      }
    }
  }
}

Place stepped(Place place, std::size_t axis) {
  ++place[axis];
  return place;
}

class Box {
 public:
  Box(const Place& cells, const Vector& size, bool is_flat)
      : cells_(cells), points_{cells[0] + 1, cells[1] + 1, cells[2] + 1} {
    reserve();
    for_each_place({}, points_, [&](const Place& at) {
      const auto along = [&](int axis) { return size[axis] * (1.0 * at[axis] / cells[axis]); };
      made.points.push_back({along(0), along(1), along(2)});
    });
    made.face_offsets = {0};
    for_each_place({}, cells, [&](const Place& at) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (at[axis] + 1 == cells[axis]) continue;
        add_face(at, axis, true);
        made.neighbour.push_back(number(stepped(at, axis), cells));
      }
    });
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (const bool is_high : {false, true}) add_patch(axis, is_high, is_flat && axis == 2);
    }
  }

  Topology made;

 private:
  static std::int32_t number(const Place& at, const Place& counts) {
    return at[0] + (counts[0] * (at[1] + (counts[1] * at[2])));
  }

  // A vector that grew would be copied whole, which no interrupt can stop.
  void reserve() {
    const auto cells = static_cast<std::size_t>(cells_[0]) * cells_[1] * cells_[2];
    std::size_t faces = 0;
    for (const std::int32_t count : cells_) faces += cells + (cells / count);
    made.points.reserve(static_cast<std::size_t>(points_[0]) * points_[1] * points_[2]);
    made.face_offsets.reserve(faces + 1);
    made.face_points.reserve(4 * faces);
    made.owner.reserve(faces);
    made.neighbour.reserve(faces);
  }

  void add_face(const Place& cell, std::size_t axis, bool is_high) {
    const Place corner = is_high ? stepped(cell, axis) : cell;
    const std::size_t first = (axis + (is_high ? 1 : 2)) % 3;
    const std::size_t second = 3 - axis - first;
    const Place next = stepped(corner, first);
    for (const Place& at : {corner, next, stepped(next, second), stepped(corner, second)}) {
      made.face_points.push_back(number(at, points_));
    }
    made.face_offsets.push_back(static_cast<std::int32_t>(made.face_points.size()));
    made.owner.push_back(number(cell, cells_));
  }

  void add_patch(std::size_t axis, bool is_high, bool is_empty) {
    const auto start = static_cast<std::int32_t>(made.owner.size());
    Place first{};
    Place end = cells_;
    first[axis] = is_high ? cells_[axis] - 1 : 0;
    end[axis] = first[axis] + 1;
    for_each_place(first, end, [&](const Place& at) { add_face(at, axis, is_high); });
    made.patches.push_back({concat("xyz"[axis], is_high ? "max" : "min"), start,
                            static_cast<std::int32_t>(made.owner.size()) - start, is_empty});
  }

  Place cells_;
  Place points_;
};

Topology box_topology(const std::vector<std::int64_t>& cells, const std::vector<double>& size) {
  if (cells.size() < 2 || cells.size() > 3 || size.size() != cells.size()) {
    fail(Fault::invalid_shape, "a box needs 2 or 3 counts of cells and as many sizes, got ",
         cells.size(), " and ", size.size());
  }
  Place counts{1, 1, 1};
  Vector lengths{1, 1, 1};
  double points = 1;
  for (std::size_t axis = 0; axis < cells.size(); ++axis) {
    if (cells[axis] < 1) {
      fail(Fault::invalid_argument, "a box needs at least one cell each way, got ", cells[axis]);
    }
    if (!std::isfinite(size[axis]) || size[axis] <= 0) {
      fail(Fault::invalid_argument, "the size of a box must be positive, got ", size[axis]);
    }
    points *= static_cast<double>(cells[axis]) + 1;
    // Up to four faces a point, and nine numbers a face.
    if (36 * points > max_elements) fail(Fault::too_large, "the box has too many cells");
    counts[axis] = static_cast<std::int32_t>(cells[axis]);
    lengths[axis] = size[axis];
  }
  return std::move(Box(counts, lengths, cells.size() == 2).made);
}

}  // namespace
}  // namespace navatala::rt::cfd

Navatala::Cfd::Mesh Navatala::Cfd::Mesh::box(const std::vector<std::int64_t>& cells,
                                             const std::vector<double>& size) {
  return Mesh(navatala::rt::cfd::box_topology(cells, size));
}
