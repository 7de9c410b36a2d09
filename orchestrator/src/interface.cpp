#include "interface.hpp"

namespace navatala::rt::cfd {
namespace {

// How much the logit of alpha rises over a cell, in the profile that the transport keeps.
constexpr double sharpness = 4;
// Of alpha before its normals are taken, and of the curvature afterwards. More would weaken the
// currents round a drop at rest, but also thin sheets' normals and short capillary waves.
constexpr int alpha_passes = 3;
constexpr int curvature_passes = 12;
static_assert(curvature_passes % 2 == 0);

}  // namespace

std::vector<double> checked_alpha(std::span<const double> alpha, std::int32_t cells) {
  if (std::ssize(alpha) != cells) {
    fail(Fault::invalid_shape, "alpha must have a value for each of the ", cells, " cells, got ",
         alpha.size());
  }
  std::vector<double> bounded;
  for (const double value : alpha) {
    if (!is_fraction(value)) {
      fail(Fault::invalid_argument, "alpha must be from 0 to 1, got ", value, " in cell ",
           bounded.size());
    }
    bounded.push_back(std::clamp(value, 0.0, 1.0));
  }
  return bounded;
}

Interface::Interface(const Domain& domain, bool has_tension)
    : levels(domain.blank(domain.grid.cells)),
      curvature(has_tension ? domain.blank(2 * levels.size()) : domain.grid.none()),
      domain_(domain),
      slopes_(domain.blank(3 * levels.size())) {}

void Interface::locate(const Array& alpha) {
  const Grid& grid = domain_.grid;
  const Array* source = &alpha;
  const Array spare = domain_.blank(grid.cells);
  for (int left = alpha_passes; left > 0; --left) {
    const Array& target = left % 2 == 1 ? levels : spare;
    domain_.run(NAVATALA_KERNEL(smooth_alpha), left == 1, grid.offsets, grid.halves, grid.others,
                grid.couplings, *source, target);
    domain_.share(target);
    source = &target;
  }
  domain_.run(NAVATALA_KERNEL(level_slopes), grid.offsets, grid.others, domain_.fits, levels,
              slopes_);
  if (curvature.size() == 0) return;
  domain_.share(slopes_);
  domain_.run(NAVATALA_KERNEL(weighted_curvature), grid.offsets, grid.halves, grid.others,
              grid.areas, grid.arms, grid.weights, grid.volumes, domain_.kinds, levels, slopes_,
              curvature);
  domain_.share(curvature);
  const Array pairs = domain_.blank(curvature.size());
  for (int pass = 0; pass < curvature_passes; ++pass) {
    const bool is_even = pass % 2 == 0;
    domain_.run(NAVATALA_KERNEL(smooth_curvature), grid.offsets, grid.halves, grid.others,
                grid.couplings, levels, is_even ? curvature : pairs, is_even ? pairs : curvature);
    domain_.share(is_even ? pairs : curvature);
  }
}

Array Interface::transport(double dt, const State& now, const State& next) const {
  // A face with no flux is not written.
  Array face_alpha = domain_.zeros(now.flux.size());
  const Grid& grid = domain_.grid;
  domain_.run(NAVATALA_KERNEL(outflow_fractions), dt, sharpness, grid.offsets, grid.halves,
              grid.others, grid.areas, grid.arms, grid.volumes, domain_.settings, now.flux,
              now.alpha, slopes_, face_alpha);
  domain_.share_faces(face_alpha);
  domain_.run(NAVATALA_KERNEL(move_fractions), dt, grid.offsets, grid.halves, grid.volumes,
              now.flux, face_alpha, now.alpha, now.excess, next.alpha, next.excess);
  domain_.share(next.alpha);
  return face_alpha;
}

}  // namespace navatala::rt::cfd
