#include "backends/cuda_hip/driver.hpp"

#include <array>

namespace navatala::rt::cuda_hip {
namespace {

Device* describe(const Driver& api, int ordinal, Toolchain (*toolchain_for)(int)) {
  const char* action = "describing a device";
  int handle = 0;
  api.check(api.device_get(&handle, ordinal), action);
  const auto attribute = [&](int Attributes::* which) {
    int value = 0;
    api.check(api.device_attribute(&value, api.attributes.*which, handle), action);
    return value;
  };
  std::array<char, 256> name{};
  api.check(api.device_name(name.data(), name.size() - 1, handle), action);
  std::size_t memory = 0;
  api.check(api.device_memory(&memory, handle), action);
  Toolchain toolchain =
      toolchain_for((10 * attribute(&Attributes::major)) + attribute(&Attributes::minor));
  Traits traits{.name = name.data(),
                .driver = toolchain.driver,
                .compiler = toolchain.compiler,
                .is_gpu = true,
                .has_f64 = true,
                .has_addresses = true,
                .has_managed_memory = attribute(&Attributes::managed_memory) != 0,
                .matrix_cores = toolchain.matrix_cores,
                .compute_units = attribute(&Attributes::multiprocessors),
                .max_group_size = attribute(&Attributes::max_threads),
                .shared_bytes = static_cast<std::size_t>(attribute(&Attributes::shared_bytes)),
                .memory_bytes = memory,
                .max_allocation = memory};
  return make_device(api, ordinal, std::move(traits), std::move(toolchain));
}

}  // namespace

void Driver::check(int status, const char* action) const {
  if (status == 0) return;
  const char* text = nullptr;
  error_string(status, &text);
  fail(status == out_of_memory_status ? Fault::out_of_memory : Fault::gpu, name_of(backend),
       " error ", status, " (", action, "): ", text != nullptr ? text : "unknown");
}

int Driver::version() const {
  int number = 0;
  check(driver_version(&number), "asking for the version");
  return number;
}

std::vector<Device*> find_devices(const Driver& driver, Toolchain (*toolchain_for)(int)) {
  int count = 0;
  const int status = driver.device_count(&count);
  if (status != no_device_status) driver.check(status, "counting devices");
  if (count == 0) fail(Fault::not_found, "the driver reports no GPU");
  std::vector<Device*> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    devices.push_back(describe(driver, ordinal, toolchain_for));
  }
  return devices;
}

}  // namespace navatala::rt::cuda_hip
