// What all stages of a time step share.
#pragma once

#include "grid.hpp"
#include "ops/distributed/matrix.hpp"

namespace navatala::rt::cfd {

using Config = VofPressureOrchestrator::Config;

// A flow's boundary faces, as kernels/finite_volume.py describes them.
struct BoundaryTable {
  // Also refuses a Config that is not physical.
  BoundaryTable(const Mesh::Body& mesh, const Config& config);
  BoundaryTable() = default;

  std::vector<std::int32_t> kinds;
  std::vector<double> settings;
  // How many cells a second the fastest wall slides past.
  double wall_turnover = 0;
  // With two phases, the least width of a cell at an inlet.
  double inlet_width = std::numeric_limits<double>::infinity();
};

// What never changes.
struct Domain : Site {
  Domain(Queue& on, const Mesh& mesh, DType dtype, const Config& config,
         const BoundaryTable& table);

  [[nodiscard]] Communicator& ranks() const { return mesh.body().ranks(); }
  // Brings the ghosts of a field of cells up to date. It may have any width, or be empty.
  void share(const Array& field) const;
  // For a field of faces that only one side of each has written, and the other has left zero.
  void share_faces(const Array& field) const;

  // Owns the grid.
  Mesh mesh;
  Indices kinds;
  Array settings;
  Array physics;
  Array fits;
};

// A step reads one of these and writes another, so one that fails loses nothing.
struct State {
  explicit State(const Site& site);

  // By their names in a checkpoint.
  [[nodiscard]] std::array<std::pair<const char*, const Array*>, 7> arrays() const;

  Array alpha;
  Array velocity;
  Array pressure;
  Array flux;
  // By pressure, gravity and surface tension, in the last step.
  Array acceleration;
  // The same as fitted to the pushes, for the non-orthogonal correction. Empty if there is none.
  Array fitted;
  // The volume that the flux has put in a cell and not taken out.
  Array excess;
};

// A matrix with a row for each own cell and an entry for each neighbour. It has no values yet.
Csr cell_pattern(Queue& queue, const Mesh::Body& mesh, DType dtype);
// Fills one: see diffusion_matrix in kernels/cfd/operators.py.
void assemble_diffusion(const Site& site, const Array& coefficients, const Array& own,
                        const Csr& matrix);

}  // namespace navatala::rt::cfd
