// Checks a mesh, and works out its geometry.
#include "mesh.hpp"

#include <set>

#include "polling.hpp"

namespace navatala::rt::cfd {
namespace {

// A cell's area vectors may sum to this share of its surface.
constexpr double most_leak = 1e-6;

template <typename... Parts>
[[noreturn]] void refuse_mesh(const Parts&... parts) {
  fail(Fault::invalid_argument, parts...);
}

void check_faces(const Topology& mesh) {
  const auto points = std::ssize(mesh.points);
  const auto faces = std::ssize(mesh.face_offsets) - 1;
  if (faces < 1) refuse_mesh("the mesh has no faces");
  if (faces > max_elements / 9) fail(Fault::too_large, "the mesh has too many faces: ", faces);
  if (const auto bad = std::ranges::find_if_not(mesh.points, is_finite); bad != mesh.points.end()) {
    refuse_mesh("point ", bad - mesh.points.begin(), " is not finite: ", text_of(*bad));
  }
  if (mesh.face_offsets[0] != 0 || mesh.face_offsets.back() != std::ssize(mesh.face_points)) {
    refuse_mesh("the offsets of the faces must run from 0 to ", mesh.face_points.size(), ", got ",
                mesh.face_offsets[0], " to ", mesh.face_offsets.back());
  }
  for (std::int64_t face = 0; face < faces; ++face) {
    const auto count = std::int64_t{mesh.face_offsets[face + 1]} - mesh.face_offsets[face];
    if (count < 3) refuse_mesh("face ", face, " has ", count, " points, but needs at least 3");
  }
  for (std::int64_t face = 0; face < faces; ++face) {
    poll_at_turn(face);
    for (std::int32_t i = mesh.face_offsets[face]; i < mesh.face_offsets[face + 1]; ++i) {
      if (const std::int32_t point = mesh.face_points[i]; point < 0 || point >= points) {
        refuse_mesh("face ", face, " names point ", point, ", but there are ", points, " points");
      }
    }
  }
  if (std::ssize(mesh.owner) != faces || std::ssize(mesh.neighbour) >= faces) {
    refuse_mesh("there are ", faces, " faces, but ", mesh.owner.size(), " owners and ",
                mesh.neighbour.size(), " neighbours");
  }
}

void check_patches(const Topology& mesh) {
  auto next = std::ssize(mesh.neighbour);
  std::set<std::string> names;
  for (const Patch& patch : mesh.patches) {
    if (!names.insert(patch.name).second) refuse_mesh("two patches are named '", patch.name, "'");
    if (patch.size < 0) refuse_mesh("patch '", patch.name, "' has ", patch.size, " faces");
    if (patch.start != next) {
      refuse_mesh("patch '", patch.name, "' starts at face ", patch.start,
                  ", but the neighbours and the patches before it end at face ", next);
    }
    next += patch.size;
  }
  if (next != std::ssize(mesh.owner)) {
    refuse_mesh("the patches end at face ", next, ", but there are ", mesh.owner.size(), " faces");
  }
}

// Calls visit(face, cell, sign), where the sign turns the face's area out of the cell.
template <typename Visit>
void for_each_side(const Topology& mesh, Visit visit) {
  for (std::size_t face = 0; face < mesh.owner.size(); ++face) {
    poll_at_turn(face);
    visit(face, mesh.owner[face], 1.0);
    if (face < mesh.neighbour.size()) visit(face, mesh.neighbour[face], -1.0);
  }
}

std::vector<std::int32_t> faces_of_each_cell(const Topology& mesh) {
  std::vector<std::int32_t> counts;
  for_each_side(mesh, [&](std::size_t face, std::int32_t cell, double sign) {
    const char* role = sign > 0 ? "owner" : "neighbour";
    if (cell < 0 || cell >= std::ssize(mesh.owner)) {
      refuse_mesh("the ", role, " of face ", face, " is cell ", cell, ", which a mesh of ",
                  mesh.owner.size(), " faces cannot have");
    }
    if (sign < 0 && cell == mesh.owner[face]) {
      refuse_mesh("face ", face, " has cell ", cell, " as both its owner and its neighbour");
    }
    if (cell >= std::ssize(counts)) counts.resize(cell + 1);
    ++counts[cell];
  });
  if (const auto bad = std::ranges::find_if(counts, [](std::int32_t count) { return count < 4; });
      bad != counts.end()) {
    refuse_mesh("cell ", bad - counts.begin(), " has ", *bad, " faces, but needs at least 4; the ",
                "highest cell that an owner or a neighbour names is ", counts.size() - 1);
  }
  return counts;
}

// A face is a fan of triangles round the mean of its points.
void measure_faces(Mesh::Body& body) {
  const Topology& mesh = body.topology;
  body.face_centres.reserve(mesh.owner.size());
  body.face_areas.reserve(mesh.owner.size());
  for (std::size_t face = 0; face < mesh.owner.size(); ++face) {
    poll_at_turn(face);
    const std::span corners(mesh.face_points.data() + mesh.face_offsets[face],
                            mesh.face_points.data() + mesh.face_offsets[face + 1]);
    const Vector& first = mesh.points[corners[0]];
    Vector hub{};
    for (const std::int32_t corner : corners) hub += mesh.points[corner] - first;
    hub = first + ((1 / static_cast<double>(corners.size())) * hub);
    const auto for_each_edge = [&](auto visit) {
      Vector from = mesh.points[corners.back()] - hub;
      for (const std::int32_t corner : corners) {
        const Vector to = mesh.points[corner] - hub;
        visit(0.5 * cross(from, to), (1.0 / 3) * (from + to));
        from = to;
      }
    };
    Vector area{};
    for_each_edge([&](const Vector& part, const Vector& /*centre*/) { area += part; });
    const double squares = inner(area, area);
    if (!std::isnormal(squares)) refuse_mesh("face ", face, " has an area of ", length(area));
    Vector shift{};
    for_each_edge(
        [&](const Vector& part, const Vector& centre) { shift += inner(part, area) * centre; });
    body.face_centres.push_back(hub + ((1 / squares) * shift));
    body.face_areas.push_back(area);
  }
}

// A cell is a pyramid on each face, with their tips at the mean of the faces' centres.
void measure_cells(Mesh::Body& body, const std::vector<std::int32_t>& counts) {
  struct Sums {
    Vector tip{};
    Vector moment{};
    Vector leak{};
    double surface = 0;
    double volume = 0;
  };
  std::vector<Sums> cells;
  cells.reserve(counts.size());
  // Even clearing them takes seconds on a large mesh.
  while (cells.size() < counts.size()) {
    poll_at_turn(cells.size());
    cells.emplace_back();
  }
  for_each_side(body.topology, [&](std::size_t face, std::int32_t cell, double /*sign*/) {
    cells[cell].tip += (1.0 / counts[cell]) * body.face_centres[face];
  });
  for_each_side(body.topology, [&](std::size_t face, std::int32_t cell, double sign) {
    Sums& sums = cells[cell];
    const Vector height = body.face_centres[face] - sums.tip;
    const double volume = sign * inner(body.face_areas[face], height) / 3;
    sums.volume += volume;
    sums.moment += (0.75 * volume) * height;
    sums.leak += sign * body.face_areas[face];
    sums.surface += length(body.face_areas[face]);
  });
  body.cell_volumes.reserve(cells.size());
  body.cell_centres.reserve(cells.size());
  for (std::size_t cell = 0; const Sums& sums : cells) {
    poll_at_turn(cell);
    if (length(sums.leak) > most_leak * sums.surface) {
      refuse_mesh("cell ", cell, " is not closed: a face of it is missing, is another cell's, or ",
                  "has its points in the wrong order");
    }
    if (!std::isfinite(sums.volume) || sums.volume <= 0) {
      refuse_mesh("cell ", cell, " is inverted: its volume is ", sums.volume);
    }
    body.cell_volumes.push_back(sums.volume);
    body.cell_centres.push_back(sums.tip + ((1 / sums.volume) * sums.moment));
    ++cell;
  }
  for_each_side(body.topology, [&](std::size_t face, std::int32_t cell, double sign) {
    const Vector arm = body.face_centres[face] - body.cell_centres[cell];
    if (sign * inner(body.face_areas[face], arm) <= 0) {
      refuse_mesh("cell ", cell, " is partly inverted: its centre is beyond its face ", face);
    }
  });
}

void find_flat_directions(Mesh::Body& body) {
  std::vector<Vector>& directions = body.flat_directions;
  const auto rest_of = [&](std::int32_t face) {
    Vector rest = unit(body.face_areas[face]);
    for (const Vector& direction : directions) rest += -inner(rest, direction) * direction;
    return rest;
  };
  std::vector<bool> is_empty(body.topology.owner.size());
  for (const Patch& patch : body.topology.patches) {
    for (std::int32_t face = patch.start; patch.is_empty && face < patch.start + patch.size;
         ++face) {
      poll_at_turn(face);
      is_empty[face] = true;
      if (length(rest_of(face)) > most_tilt) directions.push_back(unit(rest_of(face)));
    }
  }
  if (directions.size() > 2) refuse_mesh("the empty patches face in all three directions");
  for (std::int32_t face = 0; !directions.empty() && face < body.faces(); ++face) {
    poll_at_turn(face);
    if (!is_empty[face] && length(rest_of(face) - unit(body.face_areas[face])) > most_tilt) {
      refuse_mesh(
          "the empty patches must be the two flat sides of a mesh one cell thick, but face ", face,
          " is not at right angles to them");
    }
  }
}

}  // namespace
}  // namespace navatala::rt::cfd

namespace Navatala::Cfd {

Mesh::Mesh(Topology topology) {
  namespace cfd = navatala::rt::cfd;
  cfd::check_faces(topology);
  cfd::check_patches(topology);
  const auto counts = cfd::faces_of_each_cell(topology);
  const auto body = std::make_shared<Body>();
  body->topology = std::move(topology);
  cfd::measure_faces(*body);
  cfd::measure_cells(*body, counts);
  cfd::find_flat_directions(*body);
  body_ = body;
}

const Topology& Mesh::topology() const { return body_->topology; }
std::span<const Vector> Mesh::cell_centres() const { return body_->cell_centres; }
std::span<const double> Mesh::cell_volumes() const { return body_->cell_volumes; }
std::span<const Vector> Mesh::face_centres() const { return body_->face_centres; }
std::span<const Vector> Mesh::face_areas() const { return body_->face_areas; }

const Patch& Mesh::Body::patch(const std::string& name) const {
  std::string names;
  for (const Patch& patch : topology.patches) {
    if (patch.name == name) return patch;
    names += (names.empty() ? "" : ", ") + patch.name;
  }
  navatala::rt::cfd::refuse_mesh("the mesh has no patch '", name, "'; it has ", names);
}

}  // namespace Navatala::Cfd
