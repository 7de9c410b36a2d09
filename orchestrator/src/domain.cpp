#include "domain.hpp"

#include "ops/sparse/pattern.hpp"
#include "polling.hpp"

namespace navatala::rt::cfd {
namespace {

// In the order of kernels/finite_volume.py.
std::vector<double> physics_of(const Config& config) {
  const Fluid& liquid = config.liquid;
  const Fluid gas = config.gas.value_or(liquid);
  const auto [x, y, z] = config.gravity;
  return {x,
          y,
          z,
          gas.density,
          liquid.density - gas.density,
          gas.viscosity,
          liquid.viscosity - gas.viscosity,
          config.surface_tension};
}

}  // namespace

Domain::Domain(Queue& on, const Mesh& mesh, DType dtype, const Config& config,
               const BoundaryTable& table)
    : Site{on, grid_on(on, mesh, dtype)},
      mesh(mesh),
      kinds(upload_indices(on, table.kinds)),
      settings(upload(table.settings)),
      physics(upload(physics_of(config))),
      fits(blank(3 * grid.halves.size())) {
  run(NAVATALA_KERNEL(prepare_fits), grid.offsets, grid.halves, grid.arms, grid.couplings,
      grid.flat, fits);
}

void Domain::share(const Array& field) const {
  if (const auto& seams = mesh.body().seams; seams && field.size() > 0) {
    seams->of_cells.fill(queue, field.reshaped({{grid.cells, field.size() / grid.cells}}));
  }
}

void Domain::share_faces(const Array& field) const {
  const auto& seams = mesh.body().seams;
  if (!seams) return;
  const Array theirs = blank(seams->of_faces.ghosts());
  seams->of_faces.start(queue, field).finish(theirs);
  run(NAVATALA_KERNEL(add_other_sides), Indices{seams->of_faces.sent_on(queue)}, theirs, field);
}

State::State(const Site& site)
    : alpha(site.zeros(site.grid.cells)),
      velocity(site.zeros(3 * alpha.size())),
      pressure(site.zeros(alpha.size())),
      flux(site.zeros(site.grid.active_faces)),
      acceleration(site.zeros(velocity.size())),
      fitted(site.grid.is_oblique ? site.zeros(velocity.size()) : site.grid.none()),
      excess(site.zeros(alpha.size())) {}

std::array<std::pair<const char*, const Array*>, 7> State::arrays() const {
  return {{{"alpha", &alpha},
           {"velocity", &velocity},
           {"pressure", &pressure},
           {"flux", &flux},
           {"acceleration", &acceleration},
           {"fitted_acceleration", &fitted},
           {"excess", &excess}}};
}

Csr cell_pattern(Queue& queue, const Mesh::Body& mesh, DType dtype) {
  const Slots slots(mesh);
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  columns.reserve(slots.others.size() + slots.offsets.size());
  std::int32_t longest = 0;
  for (std::int32_t cell = 0; cell < mesh.own_cells(); ++cell) {
    poll_at_turn(cell);
    columns.push_back(cell);
    std::copy_if(slots.others.begin() + slots.offsets[cell],
                 slots.others.begin() + slots.offsets[cell + 1], std::back_inserter(columns),
                 [](std::int32_t other) { return other >= 0; });
    const auto row = columns.begin() + offsets.back();
    if (row + 1 == columns.end() && mesh.whole_cells() > 1) {
      fail(Fault::invalid_argument, "cell ", mesh.whole_number(cell),
           " has no neighbour, so nothing can flow in it");
    }
    std::sort(row, columns.end());
    columns.erase(std::unique(row, columns.end()), columns.end());
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
    longest = std::max(longest, offsets[cell + 1] - offsets[cell]);
  }
  const auto pattern = std::make_shared<Pattern>(queue.device(), longest);
  pattern->is_canonical = true;
  const auto& seams = mesh.seams;
  return {upload_indices(queue, offsets),
          upload_indices(queue, columns),
          scratch(queue, {std::ssize(columns)}, dtype),
          mesh.own_cells(),
          mesh.cells(),
          std::ssize(columns),
          pattern,
          seams ? std::make_shared<const Spread>(
                      Spread{seams->cells.partition, seams->cells, seams->of_cells})
                : nullptr};
}

void assemble_diffusion(const Site& site, const Array& coefficients, const Array& own,
                        const Csr& matrix) {
  const Grid& grid = site.grid;
  site.run(NAVATALA_KERNEL(diffusion_matrix), grid.offsets, grid.halves, grid.others, coefficients,
           own, Indices{matrix.offsets}, Indices{matrix.columns}, matrix.values);
}

}  // namespace navatala::rt::cfd
