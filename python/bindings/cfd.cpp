#include <pybind11/numpy.h>

#include "call.hpp"
#include "flow.hpp"
#include "operators.hpp"

namespace navatala::python {
namespace {

namespace cfd = rt::cfd;
using Navatala::Cfd::Mesh;
using Navatala::Cfd::Vector;
using py::handle;
using namespace py::literals;

template <typename T>
using Packed = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <typename T>
std::span<const T> span_of(const Packed<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

std::span<const Vector> vectors_of(const Packed<double>& array) {
  return {reinterpret_cast<const Vector*>(array.data()),
          static_cast<std::size_t>(array.size() / 3)};
}

template <typename T>
std::vector<T> copy_of(std::span<const T> values) {
  return {values.begin(), values.end()};
}

// A view that keeps `owner` alive, or with no owner, a copy.
template <typename T>
py::array numpy_of(std::span<const T> values, handle owner = {}) {
  if constexpr (std::is_same_v<T, Vector>) {
    return numpy_of(cfd::flattened(values), owner).reshape({std::ssize(values), py::ssize_t{3}});
  } else {
    py::array_t<T> made(std::ssize(values), values.data(), owner);
    if (owner) made.attr("flags").attr("writeable") = false;
    return made;
  }
}

template <typename Work>
auto without_gil(Work work) {
  const Unlocked unlocked;
  return work();
}

using PatchRow = std::tuple<std::string, std::int32_t, std::int32_t, bool>;

std::vector<cfd::Patch> patches_from(const std::vector<PatchRow>& rows) {
  std::vector<cfd::Patch> patches;
  patches.reserve(rows.size());
  for (const auto& [name, start, size, is_empty] : rows)
    patches.push_back({name, start, size, is_empty});
  return patches;
}

Mesh make_mesh(const Packed<double>& points, const Packed<std::int32_t>& face_offsets,
               const Packed<std::int32_t>& face_points, const Packed<std::int32_t>& owner,
               const Packed<std::int32_t>& neighbour, const std::vector<PatchRow>& patches) {
  cfd::Topology topology{copy_of(vectors_of(points)),   copy_of(span_of(face_offsets)),
                         copy_of(span_of(face_points)), copy_of(span_of(owner)),
                         copy_of(span_of(neighbour)),   patches_from(patches)};
  return without_gil([&] { return Mesh(std::move(topology)); });
}

py::dict mesh_arrays(handle self) {
  const auto& mesh = self.cast<const Mesh&>();
  const cfd::Topology& parts = mesh.topology();
  const auto view = [&](const auto& values) { return numpy_of(std::span(values), self); };
  return py::dict(
      "points"_a = view(parts.points), "face_offsets"_a = view(parts.face_offsets),
      "face_points"_a = view(parts.face_points), "owner"_a = view(parts.owner),
      "neighbour"_a = view(parts.neighbour), "cell_centres"_a = view(mesh.cell_centres()),
      "cell_volumes"_a = view(mesh.cell_volumes()), "face_centres"_a = view(mesh.face_centres()),
      "face_areas"_a = view(mesh.face_areas()));
}

std::vector<PatchRow> mesh_patches(const Mesh& mesh) {
  std::vector<PatchRow> rows;
  for (const auto& [name, start, size, is_empty] : mesh.topology().patches) {
    rows.emplace_back(name, start, size, is_empty);
  }
  return rows;
}

enum class FvOperator : std::uint8_t {
  gradient,
  interpolate,
  flux,
  divergence,
  convection,
  laplacian,
  advect
};

// Each condition is a patch, whether it gives the normal gradient, and its values.
using Conditions = std::vector<std::tuple<std::string, bool, Packed<double>>>;

// `on_faces` is the flux or the diffusivity, or None. `scale` is the diffusivity or dt.
py::object apply_operator(handle name, const Mesh& mesh, handle values, const Conditions& given,
                          handle on_faces, handle scheme_name, double scale, handle backend,
                          handle queue, handle sync) {
  using enum FvOperator;
  const auto which = one_of<FvOperator>(
      name, "operator",
      {"gradient", "interpolate", "flux", "divergence", "convection", "laplacian", "advect"});
  const auto scheme = one_of<cfd::Scheme>(scheme_name, "scheme", cfd::scheme_names);
  std::vector<cfd::PatchCondition> conditions;
  for (const auto& [patch, is_gradient, numbers] : given) {
    const auto kind = is_gradient ? cfd::Condition::normal_gradient : cfd::Condition::value;
    conditions.push_back({patch, kind, span_of(numbers)});
  }
  Call call(backend, queue, sync);
  const Operand& input = call.add("the field", values, Role::input);
  const char* second_name = which == laplacian ? "diffusivity" : "flux";
  const Operand* second =
      on_faces.is_none() ? nullptr : &call.add(second_name, on_faces, Role::input);
  const bool gives_faces = which == interpolate || which == flux;
  std::vector<std::int64_t> shape{gives_faces ? mesh.body().faces() : mesh.body().cells()};
  const bool takes_vectors = which == flux || (which == divergence && input.array.rank == 2);
  if (input.array.rank == 2 && !takes_vectors) shape.push_back(input.array.shape[1]);
  if (which == gradient) shape.push_back(3);
  const Operand& output = call.add_new("the result", input, shape);
  call.run([&](rt::Queue& on) {
    const cfd::Field field{mesh, input.array, conditions};
    const rt::Array* faces = second != nullptr ? &second->array : nullptr;
    switch (which) {
      case gradient:
        return cfd::gradient(on, field, output.array);
      case interpolate:
        return cfd::interpolate(on, field, scheme, faces, output.array);
      case flux:
        return cfd::flux_of(on, field, output.array);
      case divergence:
        return cfd::divergence(on, field, output.array);
      case convection:
        return cfd::convection(on, field, scheme, faces, output.array);
      case laplacian:
        return cfd::laplacian(on, field, scale, faces, output.array);
      case advect:
        return cfd::advect(on, field, faces, scale, output.array);
    }
  });
  return Call::result(output);
}

cfd::Fluid fluid_from(handle given) {
  return {given["density"].cast<double>(), given["viscosity"].cast<double>()};
}

cfd::Boundary boundary_from(handle given) {
  const auto kind = given["kind"].cast<std::string>();
  if (kind == "Slip") return cfd::Slip{};
  if (kind == "Wall") return cfd::Wall{given["velocity"].cast<Vector>()};
  if (kind == "Inlet") {
    return cfd::Inlet{given["velocity"].cast<std::vector<Vector>>(),
                      given["alpha"].cast<std::vector<double>>()};
  }
  return cfd::Open{given["pressure"].cast<double>(), given["alpha"].cast<std::optional<double>>(),
                   given["level"].cast<std::optional<double>>(), given["total"].cast<bool>()};
}

// The settings are as cfd/_settings.py writes them.
cfd::Config config_from(const py::dict& given) {
  cfd::Config config{.liquid = fluid_from(given["liquid"]),
                     .gravity = given["gravity"].cast<Vector>(),
                     .surface_tension = given["surface_tension"].cast<double>(),
                     .courant = given["courant"].cast<double>()};
  if (!given["gas"].is_none()) config.gas = fluid_from(given["gas"]);
  if (!given["max_time_step"].is_none())
    config.max_time_step = given["max_time_step"].cast<double>();
  for (const auto& [name, boundary] : given["boundaries"].cast<py::dict>()) {
    config.boundaries[name.cast<std::string>()] = boundary_from(boundary);
  }
  return config;
}

// Checks a flow against its whole mesh. The result is what a part needs besides its own arrays.
py::dict boundary_table(const Mesh& mesh, const py::dict& settings, const Packed<double>& alpha,
                        const Packed<double>& velocity) {
  const cfd::BoundaryTable table(mesh.body(), config_from(settings));
  if (alpha.size() > 0) cfd::checked_alpha(span_of(alpha), mesh.body().cells());
  if (velocity.size() > 0) cfd::check_velocity(vectors_of(velocity), mesh.body().cells());
  return py::dict("kinds"_a = numpy_of<std::int32_t>(table.kinds),
                  "conditions"_a = numpy_of<double>(table.settings),
                  "wall_turnover"_a = table.wall_turnover, "inlet_width"_a = table.inlet_width,
                  "flat_directions"_a = numpy_of<Vector>(mesh.body().flat_directions));
}

cfd::Config placed(cfd::Config config, const rt::Device& device, bool use_float32) {
  config.backend = rt::name_of(device.backend());
  config.ordinal = device.ordinal();
  config.use_float32 = use_float32;
  return config;
}

std::unique_ptr<cfd::Flow> make_flow(const Mesh& mesh, const py::dict& settings,
                                     const rt::Device& device, bool use_float32) {
  const auto config = placed(config_from(settings), device, use_float32);
  return without_gil([&] { return std::make_unique<cfd::Flow>(mesh, config); });
}

// `part` is as cfd/_parts.py cuts it.
std::unique_ptr<cfd::Flow> flow_on_part(handle part, const py::dict& settings,
                                        const rt::Device& device, bool use_float32,
                                        const std::shared_ptr<rt::Communicator>& ranks) {
  const auto list = [&]<typename T>(T, const char* name) {
    return copy_of(span_of(part.attr(name).cast<Packed<T>>()));
  };
  const auto vectors = [&](const char* name) {
    return copy_of(vectors_of(part.attr(name).cast<Packed<double>>()));
  };
  const auto body = std::make_shared<Mesh::Body>();
  body->topology.owner = list(0, "owner");
  body->topology.neighbour = list(0, "neighbour");
  body->topology.patches = patches_from(part.attr("patches").cast<std::vector<PatchRow>>());
  body->cell_centres = vectors("cell_centres");
  body->cell_volumes = list(0.0, "cell_volumes");
  body->face_centres = vectors("face_centres");
  body->face_areas = vectors("face_areas");
  body->flat_directions = vectors("flat_directions");
  cfd::BoundaryTable table;
  table.kinds = list(0, "kinds");
  table.settings = list(0.0, "conditions");
  table.wall_turnover = part.attr("wall_turnover").cast<double>();
  table.inlet_width = part.attr("inlet_width").cast<double>();
  auto numbers = list(0, "own_cells");
  auto ghosts = list(std::int64_t{}, "ghost_places");
  const auto config = placed(config_from(settings), device, use_float32);
  return without_gil([&] {
    cfd::join_parts(*body, ranks, std::move(numbers), std::move(ghosts));
    return std::make_unique<cfd::Flow>(Mesh(body), config, table);
  });
}

void start_flow(cfd::Flow& flow, const Packed<double>& alpha, const Packed<double>& velocity,
                double time) {
  const auto fractions = span_of(alpha);
  const auto vectors = vectors_of(velocity);
  without_gil([&] { flow.start(fractions, vectors, time); });
}

void resume_flow(cfd::Flow& flow, const std::map<std::string, Packed<double>>& arrays) {
  cfd::Checkpoint checkpoint;
  for (const auto& [name, array] : arrays) checkpoint[name] = copy_of(span_of(array));
  without_gil([&] { flow.resume(checkpoint); });
}

template <auto field>
py::array field_of(const cfd::Flow& flow) {
  py::array values = numpy_of<double>(without_gil([&] { return flow.read(field); }));
  return field == &cfd::State::velocity ? values.reshape({values.size() / 3, py::ssize_t{3}})
                                        : values;
}

py::dict checkpoint_of(const cfd::Flow& flow) {
  py::dict arrays;
  for (const auto& [name, values] : without_gil([&] { return flow.checkpoint(); })) {
    arrays[name.c_str()] = numpy_of<double>(values);
  }
  return arrays;
}

}  // namespace

void bind_cfd(py::module_& module) {
  const py::call_guard<Unlocked> released;
  py::class_<Mesh>(module, "Mesh")
      .def(py::init(&make_mesh))
      .def_static("box", &Mesh::box, released)
      .def("arrays", mesh_arrays)
      .def("patches", mesh_patches);
  module.def("apply_operator", apply_operator);
  module.def("boundary_table", boundary_table);
  py::class_<cfd::Flow>(module, "Flow")
      .def(py::init(&make_flow))
      .def_static("on_part", flow_on_part)
      .def("start", start_flow)
      .def("resume", resume_flow)
      .def("step", &cfd::Flow::step, released)
      .def("step_towards", &cfd::Flow::step_towards, released)
      .def("active_faces", &cfd::Flow::active_faces)
      .def("progress",
           [](const cfd::Flow& flow) {
             const auto [time, steps, time_step, courant, iterations] = flow.progress();
             return py::make_tuple(time, steps, time_step, courant, iterations);
           })
      .def("alpha", field_of<&cfd::State::alpha>)
      .def("velocity", field_of<&cfd::State::velocity>)
      .def("pressure", field_of<&cfd::State::pressure>)
      .def("checkpoint", checkpoint_of);
}

}  // namespace navatala::python
