// Checks a Config against its mesh, and lays its boundary conditions out face by face.
#include "domain.hpp"

namespace navatala::rt::cfd {
namespace {

// As kernels/finite_volume.py has them.
enum class FaceKind : std::uint8_t { wall, slip, inlet, open };
using Setting = std::array<double, 4>;

// The share by which the inlets of a closed tank may fail to cancel.
constexpr double most_imbalance = 1e-10;

template <typename... Name>
void require(bool holds, double value, const char* wanted, const Name&... name) {
  if (!holds || !std::isfinite(value)) {
    fail(Fault::invalid_argument, name..., " must be ", wanted, ", got ", value);
  }
}

template <typename... Name>
void require_finite(const Vector& value, const Name&... name) {
  if (!is_finite(value)) fail(Fault::invalid_argument, name..., " is not finite: ", text_of(value));
}

void check_fluid(const Fluid& fluid, const char* name) {
  require(fluid.density > 0, fluid.density, "positive", "the density of the ", name);
  require(fluid.viscosity >= 0, fluid.viscosity, "zero or more", "the viscosity of the ", name);
}

void check_constants(const Mesh::Body& mesh, const Config& config) {
  check_fluid(config.liquid, "liquid");
  if (config.gas) check_fluid(*config.gas, "gas");
  const double tension = config.surface_tension;
  require(tension >= 0, tension, "zero or more", "surface_tension");
  require(tension == 0 || config.gas, tension, "zero with no gas", "surface_tension");
  require(config.courant > 0 && config.courant < 1, config.courant, "between 0 and 1", "courant");
  if (!(config.max_time_step > 0))
    require(false, config.max_time_step, "positive", "max_time_step");
  require_finite(config.gravity, "gravity");
  for (const Vector& direction : mesh.flat_directions) {
    if (std::abs(inner(config.gravity, direction)) > most_tilt * length(config.gravity)) {
      fail(Fault::invalid_argument, "gravity ", text_of(config.gravity), " has a part along ",
           text_of(direction), ", across which the mesh is one cell thick");
    }
  }
}

// Visits a patch's condition, for one face of it.
struct FaceRule {
  const Mesh::Body& mesh;
  const Config& config;
  const Patch& patch;
  std::int32_t face;
  // Of gravity, at the highest open face.
  double top_potential;

  std::pair<FaceKind, Setting> operator()(const Slip& /*slip*/) const {
    return {FaceKind::slip, {}};
  }

  std::pair<FaceKind, Setting> operator()(const Wall& wall) const {
    require_finite(wall.velocity, "the velocity of wall '", patch.name, "'");
    const Vector normal = unit(mesh.face_areas[face]);
    const double through = inner(wall.velocity, normal);
    if (std::abs(through) > most_tilt * length(wall.velocity)) {
      fail(Fault::invalid_argument, "wall '", patch.name, "' can only slide along itself, but its ",
           "velocity ", text_of(wall.velocity), " goes through its face ", face, "; use an inlet");
    }
    const auto [x, y, z] = wall.velocity - (through * normal);
    return {FaceKind::wall, {x, y, z, 0}};
  }

  std::pair<FaceKind, Setting> operator()(const Inlet& inlet) const {
    const Vector velocity = own(inlet.velocity, "velocity");
    require_finite(velocity, "the velocity of inlet '", patch.name, "'");
    return {FaceKind::inlet,
            {velocity[0], velocity[1], velocity[2], fraction(own(inlet.alpha, "alpha"))}};
  }

  std::pair<FaceKind, Setting> operator()(const Open& open) const {
    require(true, open.pressure, "finite", "the pressure of '", patch.name, "'");
    require(true, open.level.value_or(0), "finite", "the level of '", patch.name, "'");
    const double potential = -inner(config.gravity, mesh.face_centres[face]);
    const double ambient = config.gas.value_or(config.liquid).density * (top_potential - potential);
    const double head = open.level ? (*open.level * length(config.gravity)) - potential : 0;
    return {FaceKind::open,
            {open.pressure + (open.level ? 0 : ambient), head, open.total ? 0.5 : 0,
             open.alpha ? fraction(*open.alpha) : -1}};
  }

  [[nodiscard]] double fraction(double alpha) const {
    require(alpha >= 0 && alpha <= 1, alpha, "from 0 to 1", "the alpha of '", patch.name, "'");
    return alpha;
  }

  template <typename T>
  [[nodiscard]] T own(const std::vector<T>& values, const char* name) const {
    if (values.size() != 1 && std::ssize(values) != patch.size) {
      fail(Fault::invalid_shape, "inlet '", patch.name, "' needs one ", name,
           ", or one for each of its ", patch.size, " faces, got ", values.size());
    }
    return values[values.size() == 1 ? 0 : face - patch.start];
  }
};

// Also checks that each patch can have its condition.
double top_open_potential(const Mesh::Body& mesh, const Config& config) {
  double top = -std::numeric_limits<double>::infinity();
  for (const auto& [name, boundary] : config.boundaries) {
    const Patch& patch = mesh.patch(name);
    const auto* wall = std::get_if<Wall>(&boundary);
    const bool is_inert =
        std::holds_alternative<Slip>(boundary) || (wall != nullptr && wall->velocity == Vector{});
    if (patch.is_empty && !is_inert) {
      fail(Fault::invalid_argument, "patch '", name,
           "' is an empty side of a mesh one cell thick, ",
           "so nothing can cross it or move along it");
    }
    for (std::int32_t i = 0; std::holds_alternative<Open>(boundary) && i < patch.size; ++i) {
      top = std::max(top, -inner(config.gravity, mesh.face_centres[patch.start + i]));
    }
  }
  return top;
}

}  // namespace

BoundaryTable::BoundaryTable(const Mesh::Body& mesh, const Config& config) {
  check_constants(mesh, config);
  const double top = top_open_potential(mesh, config);
  double net_inflow = 0;
  double traffic = 0;
  for (const Patch& patch : mesh.topology.patches) {
    const auto named = config.boundaries.find(patch.name);
    const Boundary boundary = named != config.boundaries.end() ? named->second : Wall{};
    for (std::int32_t face = patch.start; face < patch.start + patch.size; ++face) {
      const auto [kind, setting] = std::visit(FaceRule{mesh, config, patch, face, top}, boundary);
      kinds.push_back(static_cast<std::int32_t>(kind));
      settings.insert(settings.end(), setting.begin(), setting.end());
      const Vector velocity{setting[0], setting[1], setting[2]};
      const Vector& area = mesh.face_areas[face];
      const Vector arm = mesh.face_centres[face] - mesh.cell_centres[mesh.topology.owner[face]];
      const double width = 2 * inner(arm, unit(area));
      if (kind == FaceKind::wall) wall_turnover = std::max(wall_turnover, length(velocity) / width);
      if (kind != FaceKind::inlet) continue;
      net_inflow -= inner(velocity, area);
      traffic += std::abs(inner(velocity, area));
      if (config.gas) inlet_width = std::min(inlet_width, width);
    }
  }
  if (std::isinf(top) && std::abs(net_inflow) > most_imbalance * traffic) {
    fail(Fault::invalid_argument, "the inlets bring a net flow of ", net_inflow,
         ", but no patch is open to let it out");
  }
}

}  // namespace navatala::rt::cfd
