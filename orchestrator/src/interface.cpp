#include "interface.hpp"

namespace navatala::rt::cfd {
namespace {

// How much the logit of alpha rises over a cell, in the profile that the transport keeps.
const double sharpness = tune("SHARP", 4);
// Of alpha before its normals are taken, and of the curvature afterwards.
const int alpha_passes = tune("APASS", 3);
const int curvature_passes = tune("KPASS", 4);

}  // namespace

Interface::Interface(const Domain& domain, bool has_tension)
    : levels(domain.blank(domain.grid.cells)),
      curvature(has_tension ? domain.blank(2 * levels.size()) : domain.grid.none()),
      domain_(domain),
      slopes_(domain.blank(3 * levels.size())) {}

// With an even number of passes, `from` may be `to`.
void Interface::smooth(int passes, const Array& from, const Array& to, bool takes_logit) const {
  const Grid& grid = domain_.grid;
  const Array spare = domain_.space.slice(0, 0, to.size());
  const Array* source = &from;
  for (int left = passes; left > 0; --left) {
    const Array& target = left % 2 == 1 ? to : spare;
    domain_.run(NAVATALA_KERNEL(smooth_field), to.size() > grid.cells, takes_logit && left == 1,
                grid.offsets, grid.halves, grid.others, grid.couplings, *source, target);
    source = &target;
  }
}

void Interface::locate(const Array& alpha) {
  const Grid& grid = domain_.grid;
  smooth(alpha_passes, alpha, levels, true);
  domain_.run(NAVATALA_KERNEL(level_slopes), grid.offsets, grid.others, domain_.fits, levels,
              slopes_);
  if (curvature.size() == 0) return;
  domain_.run(NAVATALA_KERNEL(weighted_curvature), grid.offsets, grid.halves, grid.others,
              grid.areas, grid.arms, grid.weights, grid.volumes, domain_.kinds, levels, slopes_,
              curvature);
  smooth(curvature_passes, curvature, curvature, false);
}

void Interface::transport(double dt, const State& now, const State& next,
                          const Array& face_alpha) const {
  const Grid& grid = domain_.grid;
  domain_.run(NAVATALA_KERNEL(outflow_fractions), dt, sharpness, grid.offsets, grid.halves,
              grid.others, grid.areas, grid.arms, grid.volumes, domain_.settings, now.flux,
              now.alpha, slopes_, face_alpha);
  domain_.run(NAVATALA_KERNEL(move_fractions), dt, grid.offsets, grid.halves, grid.volumes,
              now.flux, face_alpha, now.alpha, now.excess, next.alpha, next.excess);
}

}  // namespace navatala::rt::cfd
