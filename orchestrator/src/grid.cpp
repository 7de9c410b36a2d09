#include "grid.hpp"

#include <numeric>

#include "core/graph.hpp"
#include "ops/checks.hpp"
#include "polling.hpp"

namespace navatala::rt::cfd {
namespace {

// As a share of a link. Less is taken for the rounding of the points in a file.
constexpr double least_obliquity = 1e-3;

std::vector<std::int32_t> sides_of(const Mesh::Body& mesh) {
  std::vector<std::int32_t> sides;
  sides.reserve(2 * mesh.topology.owner.size());
  for (std::int32_t face = 0; face < mesh.faces(); ++face) {
    poll_at_turn(face);
    const std::int32_t number = face - mesh.internal_faces();
    sides.push_back(mesh.topology.owner[face]);
    sides.push_back(number < 0 ? mesh.topology.neighbour[face] : -1 - number);
  }
  return sides;
}

// Arms are differences that are taken in float64, so a mesh far from the origin loses nothing.
struct FaceMetrics {
  explicit FaceMetrics(const Mesh::Body& mesh) {
    arms.reserve(2 * mesh.topology.owner.size());
    weights.reserve(mesh.topology.owner.size());
    couplings.reserve(mesh.topology.owner.size());
    for (std::int32_t face = 0; face < mesh.faces(); ++face) {
      poll_at_turn(face);
      const Vector normal = unit(mesh.face_areas[face]);
      const auto arm_from = [&](std::int32_t cell) {
        return mesh.face_centres[face] - mesh.cell_centres[cell];
      };
      const bool is_internal = face < mesh.internal_faces();
      const Vector near = arm_from(mesh.topology.owner[face]);
      const Vector far = is_internal ? arm_from(mesh.topology.neighbour[face])
                                     : near - (inner(near, normal) * normal);
      const double distance = inner(near - far, normal);
      arms.insert(arms.end(), {near, far});
      weights.push_back(-inner(far, normal) / distance);
      couplings.push_back(length(mesh.face_areas[face]) / distance);
      const double aside = std::max(length(cross(near, normal)), length(cross(far, normal)));
      is_oblique |= is_internal && aside > least_obliquity * distance;
    }
  }

  std::vector<Vector> arms;
  std::vector<double> weights;
  std::vector<double> couplings;
  bool is_oblique = false;
};

std::array<double, 6> flat_moments(const Mesh::Body& mesh) {
  std::array<double, 6> moments{};
  for (const Vector& direction : mesh.flat_directions) {
    std::size_t place = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = i; j < 3; ++j) moments[place++] += direction[i] * direction[j];
    }
  }
  return moments;
}

Grid make_grid(Queue& queue, const Mesh::Body& mesh, DType dtype) {
  const auto reals = [&](std::span<const double> values) {
    return upload_reals(queue, values, dtype);
  };
  const Array flat = reals(flat_moments(mesh));
  check_real(flat, "dtype");
  const Slots slots(mesh);
  const FaceMetrics metrics(mesh);
  std::vector<double> spacings;
  double stiffness = 0;
  for (std::int32_t cell = 0; cell < mesh.own_cells(); ++cell) {
    poll_at_turn(cell);
    double total = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::int32_t slot = slots.offsets[cell]; slot < slots.offsets[cell + 1]; ++slot) {
      const std::int32_t face = slots.halves[slot] / 2;
      const double distance = length(mesh.face_areas[face]) / metrics.couplings[face];
      total += metrics.couplings[face];
      least = std::min(least, slots.others[slot] < 0 ? 2 * distance : distance);
    }
    spacings.push_back(least);
    stiffness = std::max(stiffness, total / mesh.cell_volumes[cell]);
  }
  return {.dtype = dtype,
          .cells = mesh.cells(),
          .own_cells = mesh.own_cells(),
          .active_faces = slots.halves.empty() ? 0 : (std::ranges::max(slots.halves) / 2) + 1,
          .is_oblique = mesh.ranks().any(metrics.is_oblique),
          .stiffness = mesh.ranks().all_reduce(stiffness, Reduction::max),
          .offsets = upload_indices(queue, slots.offsets),
          .halves = upload_indices(queue, slots.halves),
          .others = upload_indices(queue, slots.others),
          .sides = upload_indices(queue, sides_of(mesh)),
          .areas = reals(flattened(mesh.face_areas)),
          .arms = reals(flattened(metrics.arms)),
          .weights = reals(metrics.weights),
          .couplings = reals(metrics.couplings),
          .volumes = reals(std::span(mesh.cell_volumes).first(mesh.own_cells())),
          .spacings = reals(spacings),
          .flat = flat};
}

}  // namespace

Indices upload_indices(Queue& queue, std::span<const std::int32_t> values) {
  poll_at_size(values.size());
  return {uploaded(queue, values)};
}

Array upload_reals(Queue& queue, std::span<const double> values, DType dtype) {
  poll_at_size(values.size());
  Array made = scratch(queue, {std::ssize(values)}, dtype);
  write_reals(queue, made, values);
  return made;
}

Slots::Slots(const Mesh::Body& mesh) : offsets(mesh.own_cells() + 1) {
  const std::vector<std::int32_t> sides = sides_of(mesh);
  const auto for_each_half = [&](auto visit) {
    for (std::int32_t half = 0; half < 2 * mesh.internal_faces(); ++half) {
      poll_at_turn(half);
      if (sides[half] < mesh.own_cells()) visit(half);
    }
    for (const Patch& patch : mesh.topology.patches) {
      for (std::int32_t i = 0; !patch.is_empty && i < patch.size; ++i) visit(2 * (patch.start + i));
    }
  };
  for_each_half([&](std::int32_t half) { ++offsets[sides[half] + 1]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::int32_t> next = offsets;
  halves.resize(offsets.back());
  for_each_half([&](std::int32_t half) { halves[next[sides[half]]++] = half; });
  for (std::int32_t cell = 0; cell < mesh.own_cells(); ++cell) {
    poll_at_turn(cell);
    std::ranges::sort(halves.begin() + offsets[cell], halves.begin() + offsets[cell + 1], {},
                      [&](std::int32_t half) { return std::pair(sides[half ^ 1], half); });
  }
  others.reserve(halves.size());
  for (const std::int32_t half : halves) {
    poll_at_turn(others.size());
    others.push_back(sides[half ^ 1]);
  }
}

const Grid& grid_on(Queue& queue, const Mesh& mesh, DType dtype) {
  const Mesh::Body& body = mesh.body();
  const std::scoped_lock lock(body.mutex);
  auto& grid = body.grids[{&queue.device(), dtype}];
  if (!grid) {
    refuse_during_capture(queue.device(), "copy a mesh to its device");
    grid = std::make_shared<const Grid>(make_grid(queue, body, dtype));
  }
  return *grid;
}

}  // namespace navatala::rt::cfd
