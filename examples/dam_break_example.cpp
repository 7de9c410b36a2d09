// A column of water collapses in a closed tank, on the best device. It prints the water.
#include <cmath>
#include <iostream>
#include <navatala/orchestrator.hpp>
#include <numeric>

int main() try {
  using namespace Navatala::Cfd;
  constexpr int across = 60;
  constexpr int up = 20;
  const Mesh mesh = Mesh::box({across, up}, {0.6, 0.4});
  std::vector<double> water;
  for (const auto& [x, y, z] : mesh.cell_centres()) water.push_back(x < 0.15 && y < 0.3 ? 1 : 0);

  const VofPressureOrchestrator::Config config{.liquid = {.density = 1000, .viscosity = 1e-3},
                                               .gas = Fluid{.density = 1, .viscosity = 1.48e-5},
                                               .gravity = {0, -9.81, 0},
                                               .surface_tension = 0.07};
  VofPressureOrchestrator flow(mesh, config, water);
  flow.run(0.35);

  const std::vector<double> alpha = flow.alpha();
  for (int row = up - 1; row >= 0; --row) {
    for (int column = 0; column < across; ++column) {
      std::cout << " .oO#"[std::lround(4 * alpha[(row * across) + column])];
    }
    std::cout << '\n';
  }
  const double kept =
      std::reduce(alpha.begin(), alpha.end()) / std::reduce(water.begin(), water.end());
  const bool right = std::abs(kept - 1) < 1e-6 && alpha[across - 1] > 0.5;
  std::cout << (right ? "[ok] " : "[FAILED] ") << flow.progress().steps << " steps\n";
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << "[FAILED] " << error.what() << '\n';
  return 1;
}
