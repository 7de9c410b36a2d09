// A mesh on the host, with its geometry.
#pragma once

#include <mutex>

#include "ops/distributed/partition.hpp"
#include "vectors.hpp"

namespace navatala::rt::cfd {

struct Grid;

// Where one rank's part of a mesh meets the others. Its cells are its own and then its ghosts, and
// its faces are those of its own cells. A face that two ranks have is the same on both, bit for
// bit.
struct Seams {
  Numbering cells;
  Halo of_cells;
  // Each rank sends its copy of a face to the other that has it.
  Halo of_faces;
  // Of its own cells, in the whole mesh.
  std::vector<std::int32_t> cell_numbers;
};

// The sine by which a vector may leave the line or the plane that it must lie in.
inline constexpr double most_tilt = 1e-2;

}  // namespace navatala::rt::cfd

struct [[gnu::visibility("hidden")]] Navatala::Cfd::Mesh::Body {
  Topology topology;
  std::vector<Vector> cell_centres;
  std::vector<double> cell_volumes;
  std::vector<Vector> face_centres;
  std::vector<Vector> face_areas;
  // The directions across which it is one cell thick. They are orthonormal.
  std::vector<Vector> flat_directions;
  // None for a whole mesh. A part has no points.
  std::optional<navatala::rt::cfd::Seams> seams;

  // Its copies on devices, which grid_on() makes.
  mutable std::mutex mutex;
  mutable std::map<std::pair<navatala::rt::Device*, navatala::rt::DType>,
                   std::shared_ptr<const navatala::rt::cfd::Grid>>
      grids;

  [[nodiscard]] std::int32_t cells() const {
    return static_cast<std::int32_t>(cell_volumes.size());
  }
  [[nodiscard]] std::int32_t own_cells() const {
    return seams ? static_cast<std::int32_t>(seams->cells.partition.own()) : cells();
  }
  [[nodiscard]] std::int64_t whole_cells() const {
    return seams ? seams->cells.partition.total() : cells();
  }
  [[nodiscard]] std::int32_t whole_number(std::int32_t cell) const {
    return seams ? seams->cell_numbers[cell] : cell;
  }
  [[nodiscard]] navatala::rt::Communicator& ranks() const {
    return seams ? *seams->of_cells.ranks : *navatala::rt::Communicator::alone();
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

namespace navatala::rt::cfd {

// Completes one rank's part, which has been cut from a sound mesh. The ghosts are named by their
// places among all ranks' own cells, in the order of the ranks.
void join_parts(Mesh::Body& part, std::shared_ptr<Communicator> ranks,
                std::vector<std::int32_t> cell_numbers, std::vector<std::int64_t> ghosts);

}  // namespace navatala::rt::cfd
