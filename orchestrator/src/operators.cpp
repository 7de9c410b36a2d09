#include "operators.hpp"

#include "grid.hpp"
#include "ops/checks.hpp"

namespace navatala::rt::cfd {
namespace {

std::int64_t width_of(const Array& array) { return array.rank == 1 ? 1 : array.shape[1]; }

void sum_outflow(const Site& site, double scale, const Array& factors, const Array& values,
                 const Array& result) {
  const Grid& grid = site.grid;
  site.run(NAVATALA_KERNEL(net_outflow), width_of(result), scale, grid.offsets, grid.halves,
           grid.volumes, factors, values, result);
}

// A field with its boundary conditions and its gradient, from which all else follows.
class Fitted {
 public:
  Fitted(Queue& queue, const Field& field, const Array* gradients = nullptr)
      : site{queue, checked_grid(queue, field)},
        field_(field),
        mesh_(field.mesh.body()),
        values_(packed(queue, field.values)),
        width_(width_of(values_)),
        gradients_(gradients != nullptr ? *gradients : site.blank(3 * values_.size())) {
    upload_conditions(field.conditions);
    const Grid& grid = site.grid;
    site.run(NAVATALA_KERNEL(fit_gradient), width_, grid.offsets, grid.halves, grid.others,
             grid.arms, grid.couplings, grid.flat, kinds_, given_, values_, gradients_);
  }

  [[nodiscard]] Array blank_faces() const { return site.blank(mesh_.faces() * width_); }

  // Null gives an empty array.
  [[nodiscard]] Array on_faces(const Array* array, const char* name) const {
    if (array == nullptr) return site.grid.none();
    check_flux(site.queue, *array, name, field_);
    return packed(site.queue, *array);
  }

  void interpolate(Scheme scheme, const Array& flux, const Array& result) const {
    const Grid& grid = site.grid;
    site.run(NAVATALA_KERNEL(face_values), width_, scheme, grid.sides, grid.areas, grid.arms,
             grid.weights, kinds_, given_, flux, values_, gradients_, result);
  }

  void flux(const Array& result) const {
    const Array between = blank_faces();
    interpolate(Scheme::linear, site.grid.none(), between);
    site.run(NAVATALA_KERNEL(face_flux), site.grid.sides, site.grid.areas, kinds_, between, result);
  }

  [[nodiscard]] Array slopes() const {
    const Grid& grid = site.grid;
    Array found = blank_faces();
    site.run(NAVATALA_KERNEL(face_slopes), width_, grid.sides, grid.areas, grid.arms, grid.weights,
             grid.couplings, kinds_, given_, values_, gradients_, found);
    return found;
  }

  const Site site;

 private:
  static const Grid& checked_grid(Queue& queue, const Field& field) {
    check_rows(queue, field.values, "the field", field.mesh.body().cells(), "cells");
    check_span(3 * field.values.size(), "the gradient");
    return grid_on(queue, field.mesh, field.values.dtype);
  }

  void upload_conditions(std::span<const PatchCondition> conditions) {
    std::vector<std::int32_t> kinds(mesh_.boundary_faces());
    std::vector<double> given(kinds.size() * width_);
    const auto set = [&](const Patch& patch, Condition kind) {
      const std::int64_t first = patch.start - mesh_.internal_faces();
      std::fill_n(kinds.begin() + first, patch.size, static_cast<std::int32_t>(kind));
      return given.begin() + (first * width_);
    };
    for (const PatchCondition& condition : conditions) {
      const Patch& patch = mesh_.patch(condition.patch);
      if (std::ssize(condition.values) != patch.size * width_) {
        fail(Fault::invalid_shape, "patch '", patch.name, "' needs ", patch.size * width_,
             " values, got ", condition.values.size());
      }
      std::ranges::copy(condition.values, set(patch, condition.kind));
    }
    for (const Patch& patch : mesh_.topology.patches) {
      if (patch.is_empty) set(patch, Condition::empty);
    }
    kinds_ = upload_indices(site.queue, kinds);
    given_ = site.upload(given);
  }

  const Field& field_;
  const Mesh::Body& mesh_;
  Array values_;
  std::int64_t width_;
  Array gradients_;
  Indices kinds_;
  Array given_;
};

}  // namespace

void check_rows(const Queue& queue, const Array& array, const char* name, std::int64_t rows,
                const char* of_what) {
  check_vector_or_matrix(queue, array, name);
  check_real(array, name);
  if (array.shape[0] != rows) {
    fail(Fault::invalid_shape, name, " must have a row for each of the mesh's ", rows, ' ', of_what,
         ", got shape ", array.shape_text());
  }
}

void check_flux(const Queue& queue, const Array& array, const char* name, const Field& field) {
  check_rows(queue, array, name, field.mesh.body().faces(), "faces");
  check_rank(array, name, 1);
  check_same_dtype(array, name, field.values, "the field");
}

void gradient(Queue& queue, const Field& field, const Array& result) {
  const Fitted fitted(queue, field, &result);
}

void interpolate(Queue& queue, const Field& field, Scheme scheme, const Array* flux,
                 const Array& result) {
  if (scheme != Scheme::linear && flux == nullptr) {
    fail(Fault::invalid_argument, "the ", scheme_names[static_cast<std::size_t>(scheme)],
         " scheme needs a flux");
  }
  const Fitted fitted(queue, field);
  fitted.interpolate(scheme, fitted.on_faces(flux, "flux"), result);
}

void flux_of(Queue& queue, const Field& field, const Array& result) {
  check_shape(field.values, "the velocity", {{field.mesh.body().cells(), 3}}, "the mesh's cells");
  Fitted(queue, field).flux(result);
}

void divergence(Queue& queue, const Field& field, const Array& result) {
  const std::int64_t faces = field.mesh.body().faces();
  Array flux = field.values;
  if (flux.rank == 2) {
    flux = scratch(queue, {faces}, flux.dtype);
    flux_of(queue, field, flux);
  } else if (!field.conditions.empty()) {
    fail(Fault::invalid_argument, "a flux has its own boundary values, so it takes no conditions");
  }
  check_rows(queue, flux, "a flux", faces, "faces");
  const Grid& grid = grid_on(queue, field.mesh, flux.dtype);
  sum_outflow({queue, grid}, 1, grid.none(), packed(queue, flux), result);
}

void convection(Queue& queue, const Field& field, Scheme scheme, const Array* flux,
                const Array& result) {
  if (flux == nullptr) fail(Fault::invalid_argument, "convection needs a flux");
  const Fitted fitted(queue, field);
  const Array carrier = fitted.on_faces(flux, "flux");
  const Array between = fitted.blank_faces();
  fitted.interpolate(scheme, carrier, between);
  sum_outflow(fitted.site, 1, carrier, between, result);
}

void laplacian(Queue& queue, const Field& field, double scale, const Array* on_faces,
               const Array& result) {
  const Fitted fitted(queue, field);
  const Array factors = fitted.on_faces(on_faces, "diffusivity");
  sum_outflow(fitted.site, scale, factors, fitted.slopes(), result);
}

}  // namespace navatala::rt::cfd
