#include "backends/devices.hpp"

#include <algorithm>

namespace navatala::rt {
namespace {

using Enumerate = std::vector<Device*> (*)();

Enumerate enumerator(Backend backend) {
  switch (backend) {
    case Backend::cpu:
      return cpu_devices;
#ifdef NAVATALA_GPU_USE_CUDA
    case Backend::cuda:
      return cuda_devices;
#endif
#ifdef NAVATALA_GPU_USE_OPENCL
    case Backend::opencl:
      return opencl_devices;
#endif
#ifdef NAVATALA_GPU_USE_HIP
    case Backend::hip:
      return hip_devices;
#endif
#ifdef NAVATALA_GPU_USE_METAL
    case Backend::metal:
      return metal_devices;
#endif
#ifdef NAVATALA_GPU_USE_VULKAN
    case Backend::vulkan:
      return vulkan_devices;
#endif
    default:
      return nullptr;
  }
}

struct Slot {
  std::mutex mutex;
  std::atomic<const BackendStatus*> status{nullptr};
  // The fork generation in which a thread began to load the driver, plus one.
  std::atomic<int> begun{0};
};

std::array<Slot, backend_names.size()> slots;

BackendStatus enumerate(Backend backend) {
  if (!is_compiled(backend)) return {{}, why_not_compiled(backend)};
  try {
    return {enumerator(backend)(), {}};
  } catch (const Error& error) {
    if (error.fault() == Fault::invalid_argument) throw;
    return {{}, error.what()};
  }
}

}  // namespace

bool is_compiled(Backend backend) { return enumerator(backend) != nullptr; }

std::string why_not_compiled(Backend backend) {
  const char* advice = "turn its NAVATALA_GPU_USE_ option on, and build again";
  if (backend == Backend::vulkan) {
    advice =
        "install Vulkan's headers and glslang (Debian: libvulkan-dev glslang-dev), and build again";
  } else if (backend == Backend::metal) {
    advice = "it is built on macOS, where metal-cpp is found";
  }
  return concat("this build has no ", name_of(backend), " backend; ", advice);
}

const BackendStatus& probe(Backend backend) {
  Slot& slot = slots.at(static_cast<std::size_t>(backend));
  if (const BackendStatus* known = slot.status.load(std::memory_order_acquire)) return *known;
  if (slot.begun != 0 && slot.begun != fork_generation() + 1) {
    fail(Fault::runtime, "this process forked while the ", name_of(backend),
         " backend was starting; use the 'spawn' start method");
  }
  slot.begun = fork_generation() + 1;
  const std::scoped_lock lock(slot.mutex);
  if (slot.status == nullptr) slot.status = new BackendStatus(enumerate(backend));
  return *slot.status;
}

bool is_started(Backend backend) {
  const BackendStatus* known = slots.at(static_cast<std::size_t>(backend)).status;
  return known != nullptr && std::ranges::any_of(known->devices, [](const Device* device) {
           return device->is_usable() && device->is_started();
         });
}

Device& host_device() { return *probe(Backend::cpu).devices.front(); }

Device& find_device(std::optional<Backend> backend, int ordinal) {
  if (!backend) {
    const char* variable = "GPU_RUNTIME_BACKEND";
    backend = parse_backend(environment(variable).value_or("auto"), variable);
  }
  if (!backend) {
    for (const Backend candidate : backends_by_preference) {
      backend = candidate;
      const auto& devices = probe(candidate).devices;
      if (!devices.empty() && devices.front()->traits().is_gpu) break;
    }
  }
  const Backend chosen = backend.value_or(Backend::cpu);
  const BackendStatus& status = probe(chosen);
  if (status.devices.empty()) {
    fail(Fault::not_found, "the ", name_of(chosen), " backend is not available: ", status.problem);
  }
  if (ordinal < 0 || static_cast<std::size_t>(ordinal) >= status.devices.size()) {
    fail(Fault::not_found, "there is no ", name_of(chosen), " device ", ordinal, "; this host has ",
         status.devices.size());
  }
  return *status.devices[static_cast<std::size_t>(ordinal)];
}

}  // namespace navatala::rt
