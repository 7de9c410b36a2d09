// y += alpha x through the C++ facade, on the CPU and on every GPU.
#include <algorithm>
#include <iostream>
#include <navatala/navatala.hpp>
#include <numeric>
#include <span>
#include <vector>

namespace {

bool run(navatala::resources& device) {
  constexpr std::size_t count = 100'003;
  std::vector<float> x(count);
  std::iota(x.begin(), x.end(), 0.0F);
  const std::vector<float> ones(count, 1);
  const auto upload = [&](std::span<const float> values) {
    return navatala::buffer::create(device, values, {count}, navatala::data_type::float32).value();
  };

  const navatala::buffer device_x = upload(x);
  navatala::buffer device_y = upload(ones);
  navatala::linalg::axpy(device_x, device_y, 2, count, device.default_queue()).value();
  const std::vector<float> y = device_y.to_host<float>(device);

  const bool right = std::ranges::equal(y, x, [](float a, float b) { return a == 1 + (2 * b); });
  std::cout << (right ? "[ok] " : "[FAILED] ") << navatala::backend_name(device.get_backend())
            << ": " << device.capabilities().device_name << '\n';
  return right;
}

}  // namespace

int main() try {
  auto cpu = navatala::resources::create(navatala::backend::cpu).value();
  bool all_right = run(cpu);
  int gpus = 0;
  for (const navatala::backend backend : navatala::available_backends()) {
    for (int id = 0; id < navatala::device_count(backend); ++id) {
      auto device = navatala::resources::create(id, backend).value();
      if (device.capabilities().is_gpu == 0) continue;
      all_right = run(device) && all_right;
      ++gpus;
    }
  }
  if (gpus == 0) std::cout << "[skip] no GPU was found\n";
  return all_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << "[FAILED] " << error.what() << '\n';
  return 1;
}
