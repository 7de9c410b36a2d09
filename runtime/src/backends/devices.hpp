// Finds devices. A backend's driver is loaded when that backend is first asked about.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"

namespace navatala::rt {

struct BackendStatus {
  // GPUs come before software devices.
  std::vector<Device*> devices;
  // If there are none: why, and what to install.
  std::string problem;
};

bool is_compiled(Backend backend);
// For a backend that is not: says so, and how to get it.
std::string why_not_compiled(Backend backend);
const BackendStatus& probe(Backend backend);
// Whether one of its devices is in use. Loads no driver.
bool is_started(Backend backend);
Device& host_device();
// No backend means GPU_RUNTIME_BACKEND if that is set, else the best GPU, else the CPU.
Device& find_device(std::optional<Backend> backend, int ordinal = 0);

// Each backend defines one of these. They throw if there is no device.
std::vector<Device*> cpu_devices();
std::vector<Device*> cuda_devices();
std::vector<Device*> hip_devices();
std::vector<Device*> metal_devices();
std::vector<Device*> opencl_devices();
std::vector<Device*> vulkan_devices();

}  // namespace navatala::rt
