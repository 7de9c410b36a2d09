// Finite-volume operators. A field has a row for each cell, and a rank of 1 or 2. Each operator
// checks its inputs, and fills a row-major result of the shape and dtype that the caller has made.
#pragma once

#include "mesh.hpp"

namespace navatala::rt::cfd {

// These two are numbered as in kernels/cfd/operators.py.
enum class Condition : std::uint8_t { extrapolated, value, normal_gradient, empty };
enum class Scheme : std::uint8_t { linear, upwind, limited };

inline constexpr std::array scheme_names{"linear", "upwind", "limited"};

struct PatchCondition {
  std::string patch;
  Condition kind;
  // A row for each face of the patch.
  std::span<const double> values;
};

struct Field {
  const Mesh& mesh;
  const Array& values;
  // On a patch with none, the field is extrapolated.
  std::span<const PatchCondition> conditions;
};

// Adds an axis of three.
void gradient(Queue& queue, const Field& field, const Array& result);
// A row for each face. `flux` may be null for the linear scheme.
void interpolate(Queue& queue, const Field& field, Scheme scheme, const Array* flux,
                 const Array& result);
// Of a field of vectors, through each face.
void flux_of(Queue& queue, const Field& field, const Array& result);
// Of a field of vectors. Or if the values have rank 1, they are a flux, with one for each face.
void divergence(Queue& queue, const Field& field, const Array& result);
// The divergence of the flux times the field.
void convection(Queue& queue, const Field& field, Scheme scheme, const Array* flux,
                const Array& result);
// The diffusivity is `scale`, times `on_faces` unless that is null.
void laplacian(Queue& queue, const Field& field, double scale, const Array* on_faces,
               const Array& result);
// One step of the interface's transport. It waits.
void advect(Queue& queue, const Field& alpha, const Array* flux, double dt, const Array& result);

// Is real, and has this many rows.
void check_rows(const Queue& queue, const Array& array, const char* name, std::int64_t rows,
                const char* of_what);
// Has one value for each face, of the field's dtype.
void check_flux(const Queue& queue, const Array& array, const char* name, const Field& field);

}  // namespace navatala::rt::cfd
