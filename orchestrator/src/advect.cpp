// The transport of an interface, by itself.
#include "interface.hpp"
#include "operators.hpp"
#include "ops/checks.hpp"
#include "ops/primitives.hpp"
#include "ops/solvers/survey.hpp"
#include "pace.hpp"

namespace navatala::rt::cfd {
namespace {

// Of the flow that it stands for, only what enters matters.
Config entering(const Field& alpha) {
  Config config{.liquid = {1, 0}};
  for (const Patch& patch : alpha.mesh.topology().patches) {
    if (!patch.is_empty) config.boundaries[patch.name] = Open{.alpha = std::nullopt};
  }
  for (const auto& [patch, kind, values] : alpha.conditions) {
    if (kind != Condition::value) {
      fail(Fault::invalid_argument, "the boundary of '", patch, "' must be a value of alpha");
    }
    if (alpha.mesh.body().patch(patch).is_empty) continue;
    config.boundaries[patch] = Inlet{{Vector{}}, {values.begin(), values.end()}};
  }
  return config;
}

void check_fractions(const Site& site, const Array& alpha) {
  check_finite(site.queue, alpha, "alpha");
  const Array range = site.blank(2);
  reduce(site.queue, alpha, range.at(0, 0), Reduction::min);
  reduce(site.queue, alpha, range.at(0, 1), Reduction::max);
  for (const double value : read_reals(site.queue, range)) {
    if (!is_fraction(value))
      fail(Fault::invalid_argument, "alpha must be from 0 to 1, got ", value);
  }
}

}  // namespace

void advect(Queue& queue, const Field& alpha, const Array* flux, double dt, const Array& result) {
  const Mesh::Body& mesh = alpha.mesh.body();
  if (flux == nullptr) fail(Fault::invalid_argument, "advect needs a flux");
  check_rows(queue, alpha.values, "alpha", mesh.cells(), "cells");
  check_rank(alpha.values, "alpha", 1);
  check_flux(queue, *flux, "flux", alpha);
  const Config config = entering(alpha);
  const Domain domain(queue, alpha.mesh, result.dtype, config, BoundaryTable(mesh, config));
  const State now(domain);
  const State next(domain);
  assign(queue, now.alpha, alpha.values);
  assign(queue, now.flux, flux->slice(0, 0, now.flux.size()));
  check_fractions(domain, now.alpha);
  check_finite(queue, now.flux, "flux");
  check_step(dt, measure(domain, now, now, domain.grid.none()).turnover);
  Interface interface(domain, false);
  interface.locate(now.alpha);
  interface.transport(dt, now, next);
  assign(queue, result, next.alpha);
}

}  // namespace navatala::rt::cfd
