// Backends, contexts, queues and events.
#include "backends/devices.hpp"
#include "capi/arguments.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

namespace {

// A driver that compiles as it runs registers exit handlers after ours, and they would pull its
// compiler from under queued work. The main thread's own objects are destroyed before any of them.
struct ExitWatch {
  ~ExitWatch() { rt::quiesce(); }
};

[[maybe_unused]] const bool watches_exit = []() noexcept {
  thread_local const ExitWatch watch;
  return true;
}();

std::atomic<rt::Device*> last_context_device{nullptr};

NavatalaBackend to_c(const rt::Device& device) {
  return static_cast<NavatalaBackend>(device.backend());
}

std::vector<NavatalaBackend> available_backends() {
  std::vector<NavatalaBackend> backends;
  for (const rt::Backend backend : rt::backends_by_preference) {
    const auto& devices = rt::probe(backend).devices;
    if (!devices.empty()) backends.push_back(to_c(*devices.front()));
  }
  return backends;
}

NavatalaBackendCapabilities capabilities_of(const rt::Device& device) {
  const rt::Traits& traits = device.traits();
  NavatalaBackendCapabilities out{};
  out.type = to_c(device);
  std::string_view(rt::name_of(device.backend())).copy(out.name, sizeof out.name - 1);
  traits.name.copy(out.device_name, sizeof out.device_name - 1);
  traits.driver.copy(out.driver_version, sizeof out.driver_version - 1);
  out.supports_managed_memory = traits.has_managed_memory;
  out.supports_unified_memory = traits.is_host;
  out.supports_memory_pools = out.has_device_pointers = traits.has_addresses;
  out.supports_fp16 = out.supports_bf16 = 1;
  out.supports_fp64 = traits.has_f64;
  out.supports_tensor_cores = traits.matrix_cores.take_float16;
  out.supports_streams = out.supports_events = out.supports_graphs = 1;
  out.is_gpu = traits.is_gpu;
  out.max_global_memory_bytes = traits.memory_bytes;
  out.max_shared_memory_bytes = traits.shared_bytes;
  out.max_allocation_bytes = traits.max_allocation;
  out.max_thread_block_size = static_cast<std::uint32_t>(traits.max_group_size);
  out.max_grid_dim_x = traits.max_groups[0];
  out.max_grid_dim_y = traits.max_groups[1];
  out.max_grid_dim_z = traits.max_groups[2];
  out.multiprocessor_count = traits.compute_units;
  out.threads_per_warp = traits.stated_subgroup_size;
  return out;
}

// Unlike sync(), this may be called during a capture.
void finish_quietly(rt::Queue& queue) {
  guarded([&] {
    queue.device().check_usable();
    queue.finish();
  });
}

rt::Queue& unwrap(NavatalaGpuQueue* queue) { return *required(queue, "queue").queue; }
rt::Event& unwrap(NavatalaGpuEvent* event) { return *required(event, "event").event; }
rt::Device& unwrap(NavatalaGpuContext* context) { return required(context, "context").device; }

}  // namespace

NavatalaGpuContext* navatala::capi::open_context(rt::Device& device) {
  device.default_queue();
  last_context_device = &device;
  return new NavatalaGpuContext{device};
}

const char* navatala_get_release_version() { return NAVATALA_GPU_VERSION; }

const char* navatala_get_runtime_mode() { return "real"; }

int navatala_get_available_backend_count() {
  return answer_or(0, [] { return available_backends().size(); });
}

int navatala_get_available_backends(NavatalaBackend* out, int max_count) {
  return answer_or(0, [&] {
    auto backends = available_backends();
    backends.resize(std::min(backends.size(), static_cast<std::size_t>(std::max(max_count, 0))));
    if (!backends.empty()) std::ranges::copy(backends, &required(out, "out"));
    return backends.size();
  });
}

int navatala_is_backend_compiled(NavatalaBackend backend) {
  return answer_or(0,
                   [&] { return rt::is_compiled(backend_of(backend).value_or(rt::Backend::cpu)); });
}

int navatala_is_backend_available(NavatalaBackend backend) {
  return navatala_get_device_count(backend) > 0 ? 1 : 0;
}

int navatala_is_backend_initialized(NavatalaBackend backend) {
  return answer_or(0, [&] {
    const auto named = backend_of(backend);
    return named ? rt::is_started(*named)
                 : std::ranges::any_of(rt::backends_by_preference, rt::is_started);
  });
}

int navatala_get_device_count(NavatalaBackend backend) {
  return answer_or(
      0, [&] { return rt::probe(rt::find_device(backend_of(backend)).backend()).devices.size(); });
}

NavatalaBackend navatala_get_current_backend() {
  return answer_or(NAVATALA_BACKEND_AUTO_FFI, [] {
    const rt::Device* last = last_context_device;
    return to_c(last != nullptr ? *last : rt::find_device(std::nullopt));
  });
}

NavatalaErrorCode navatala_get_backend_capabilities(NavatalaBackend backend, int device_id,
                                                    NavatalaBackendCapabilities* capabilities) {
  return guarded([&] {
    NavatalaBackendCapabilities& out = required(capabilities, "capabilities");
    out = capabilities_of(rt::find_device(backend_of(backend), device_id));
  });
}

NavatalaErrorCode navatala_get_backend_memory_info(NavatalaBackend backend, int device_id,
                                                   size_t* free_bytes, size_t* total_bytes,
                                                   uint8_t* supported) {
  return guarded([&] {
    rt::Device& device = rt::find_device(backend_of(backend), device_id);
    const auto free = device.free_memory();
    required(free_bytes, "free_bytes") = free.value_or(0);
    required(total_bytes, "total_bytes") = device.traits().memory_bytes;
    required(supported, "supported") = free.has_value();
  });
}

NavatalaErrorCode navatala_gpu_create_context(NavatalaBackend backend, int device_id,
                                              NavatalaGpuContext** context) {
  return create(context,
                [&] { return open_context(rt::find_device(backend_of(backend), device_id)); });
}

void navatala_gpu_destroy_context(NavatalaGpuContext* context) {
  if (context != nullptr) guarded([&] { finish_quietly(context->device.default_queue()); });
  delete context;
}

NavatalaBackend navatala_gpu_context_get_backend(NavatalaGpuContext* context) {
  return answer_or(NAVATALA_BACKEND_AUTO_FFI, [&] { return to_c(unwrap(context)); });
}

int navatala_gpu_context_get_device_id(NavatalaGpuContext* context) {
  return answer_or(-1, [&] { return unwrap(context).ordinal(); });
}

NavatalaErrorCode navatala_gpu_create_queue(NavatalaGpuContext* context, int priority,
                                            NavatalaGpuQueue** queue) {
  return create(queue, [&] {
    return new NavatalaGpuQueue{unwrap(context).create_queue(rt::priority_of(priority))};
  });
}

void navatala_gpu_destroy_queue(NavatalaGpuQueue* queue) {
  if (queue == nullptr) return;
  rt::Graph::abandon_capture(*queue->queue);
  finish_quietly(*queue->queue);
  delete queue;
}

NavatalaErrorCode navatala_gpu_queue_sync(NavatalaGpuQueue* queue) {
  return guarded([&] { unwrap(queue).sync(); });
}

int navatala_gpu_queue_is_ready(NavatalaGpuQueue* queue) {
  return answer_or(0, [&] { return unwrap(queue).is_ready(); });
}

NavatalaErrorCode navatala_gpu_queue_query(NavatalaGpuQueue* queue, uint8_t* is_ready) {
  return guarded([&] { required(is_ready, "is_ready") = unwrap(queue).is_ready(); });
}

NavatalaBackend navatala_gpu_queue_get_backend(NavatalaGpuQueue* queue) {
  return answer_or(NAVATALA_BACKEND_AUTO_FFI, [&] { return to_c(unwrap(queue).device()); });
}

NavatalaErrorCode navatala_gpu_queue_native_handle(NavatalaGpuQueue* queue, uintptr_t* stream,
                                                   uint8_t* is_supported) {
  return guarded([&] {
    const auto native = unwrap(queue).native_stream();
    required(stream, "stream") = native.value_or(0);
    required(is_supported, "is_supported") = native.has_value();
  });
}

NavatalaErrorCode navatala_gpu_create_event(NavatalaGpuContext* context, NavatalaGpuEvent** event) {
  return create(event, [&] { return new NavatalaGpuEvent{unwrap(context).create_event(true)}; });
}

void navatala_gpu_destroy_event(NavatalaGpuEvent* event) { delete event; }

NavatalaErrorCode navatala_gpu_event_record(NavatalaGpuEvent* event, NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Event& point = unwrap(event);
    point.record(queue_for(queue, point.device()));
  });
}

NavatalaErrorCode navatala_gpu_event_wait(NavatalaGpuQueue* queue, NavatalaGpuEvent* event) {
  return guarded([&] {
    rt::Event& point = unwrap(event);
    queue_for(queue, point.device()).wait(point);
  });
}

int navatala_gpu_event_is_complete(NavatalaGpuEvent* event) {
  return answer_or(0, [&] { return unwrap(event).is_complete(); });
}

NavatalaErrorCode navatala_gpu_event_synchronize(NavatalaGpuEvent* event) {
  return guarded([&] { unwrap(event).sync(); });
}

NavatalaErrorCode navatala_event_elapsed_ms(NavatalaGpuEvent* start, NavatalaGpuEvent* end,
                                            float* ms) {
  return guarded([&] {
    float& out = required(ms, "ms");
    out = static_cast<float>(unwrap(end).milliseconds_since(unwrap(start)));
  });
}
