// A mesh on the host, with its geometry.
#pragma once

#include <mutex>

#include "ops/array.hpp"
#include "vectors.hpp"

namespace navatala::rt::cfd {

struct Grid;

// The sine by which a vector may leave the line or the plane that it must lie in.
inline constexpr double most_tilt = 1e-2;

}  // namespace navatala::rt::cfd

struct Navatala::Cfd::Mesh::Body {
  Topology topology;
  std::vector<Vector> cell_centres;
  std::vector<double> cell_volumes;
  std::vector<Vector> face_centres;
  std::vector<Vector> face_areas;
  // The directions across which it is one cell thick. They are orthonormal.
  std::vector<Vector> flat_directions;

  // Its copies on devices, which grid_on() makes.
  mutable std::mutex mutex;
  mutable std::map<std::pair<navatala::rt::Device*, navatala::rt::DType>,
                   std::shared_ptr<const navatala::rt::cfd::Grid>>
      grids;

  [[nodiscard]] std::int32_t cells() const {
    return static_cast<std::int32_t>(cell_volumes.size());
  }
  [[nodiscard]] std::int32_t faces() const {
    return static_cast<std::int32_t>(topology.owner.size());
  }
  [[nodiscard]] std::int32_t internal_faces() const {
    return static_cast<std::int32_t>(topology.neighbour.size());
  }
  [[nodiscard]] std::int32_t boundary_faces() const { return faces() - internal_faces(); }
  // Refuses a name that it lacks.
  [[nodiscard]] const Patch& patch(const std::string& name) const;
};
