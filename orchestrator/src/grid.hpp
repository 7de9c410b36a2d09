// A mesh on a device, in one real type. kernels/finite_volume.py describes its arrays.
#pragma once

#include "kernels/cfd.hpp"
#include "mesh.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt::cfd {

struct Indices : Array {};

Indices upload_indices(Queue& queue, std::span<const std::int32_t> values);
Array upload_reals(Queue& queue, std::span<const double> values, DType dtype);

// Each own cell's faces, in the order of what is beyond them.
struct Slots {
  explicit Slots(const Mesh::Body& mesh);

  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> halves;
  std::vector<std::int32_t> others;
};

struct Grid {
  DType dtype;
  // A field of cells has room for the ghosts, but a kernel writes only the own ones.
  std::int32_t cells;
  std::int32_t own_cells;
  // Up to the last that is not empty.
  std::int32_t active_faces;
  // Whether a link is not along its face's normal, or misses its centre. Like the next, it is of
  // the whole mesh.
  bool is_oblique;
  // The largest of a cell's couplings, summed, over its volume.
  double stiffness;
  Indices offsets, halves, others, sides;
  Array areas, arms, weights, couplings, volumes;
  // The least distance to a neighbour.
  Array spacings;
  // The moments of the flat directions.
  Array flat;

  // Stands for an array that a kernel can do without.
  [[nodiscard]] Array none() const { return flat.slice(0, 0, 0); }
};

// It is made once, and lives as long as the mesh.
const Grid& grid_on(Queue& queue, const Mesh& mesh, DType dtype);

// Becomes whichever span a kernel takes.
template <typename T>
struct Elements {
  const Array& array;
  // NOLINTBEGIN(google-explicit-constructor)
  operator Span<T>() const { return out<T>(array); }
  operator Span<const T>() const { return in<T>(array); }
  // NOLINTEND(google-explicit-constructor)
};

template <typename T, typename Given>
auto argument_in(const Given& given) {
  if constexpr (std::is_same_v<Given, Indices>) {
    return Elements<std::int32_t>{given};
  } else if constexpr (std::is_same_v<Given, Array>) {
    return Elements<T>{given};
  } else if constexpr (std::is_same_v<Given, double>) {
    return static_cast<T>(given);
  } else {
    return static_cast<std::int32_t>(given);
  }
}

// A queue and a grid: all that it takes to run a kernel, in the grid's type.
struct Site {
  Queue& queue;
  const Grid& grid;

  template <typename Kernel, typename... Given>
  void run(Kernel kernel, const Given&... given) const {
    with_real_type(grid.dtype, [&]<typename T>(T) { kernel(queue, argument_in<T>(given)...); });
  }
  [[nodiscard]] Array zeros(std::int64_t count) const { return filled(queue, count, grid.dtype); }
  [[nodiscard]] Array blank(std::int64_t count) const {
    return scratch(queue, {count}, grid.dtype);
  }
  [[nodiscard]] Array upload(std::span<const double> values) const {
    return upload_reals(queue, values, grid.dtype);
  }
  void write(const Array& to, std::span<const double> values) const {
    write_reals(queue, to, values);
  }
};

}  // namespace navatala::rt::cfd
