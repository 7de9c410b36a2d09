/* y += alpha x through the C ABI, on the CPU and on every GPU. */
#include <navatala/navatala_ffi.h>
#include <stdio.h>

enum { COUNT = 100003, MAX_BACKENDS = 8 };

static float x[COUNT];
static float y[COUNT];

/* Returns 1 if the device gave the right answer. */
static int run(NavatalaBackend backend, int device_id, const char* name) {
  NavatalaGpuContext* context = NULL;
  NavatalaGpuQueue* queue = NULL;
  NavatalaGpuBuffer* device_x = NULL;
  NavatalaGpuBuffer* device_y = NULL;
  for (int i = 0; i < COUNT; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }

  /* Success is 0, so the first failure ends the chain. */
  const int failed = navatala_gpu_create_context(backend, device_id, &context) ||
                     navatala_gpu_create_queue(context, -1, &queue) ||
                     navatala_gpu_create_buffer(context, sizeof x, &device_x) ||
                     navatala_gpu_create_buffer(context, sizeof y, &device_y) ||
                     navatala_gpu_copy_h2d(device_x, x, sizeof x, queue) ||
                     navatala_gpu_copy_h2d(device_y, y, sizeof y, queue) ||
                     navatala_gpu_axpy_f32(device_x, device_y, 2, COUNT, queue) ||
                     navatala_gpu_copy_d2h(device_y, y, sizeof y, queue);
  int wrong = 0;
  for (int i = 0; i < COUNT; ++i) wrong += y[i] != 1 + (2 * x[i]);
  if (failed || wrong) {
    printf("[FAILED] %s: %s\n", name, failed ? navatala_get_last_error() : "wrong result");
  } else {
    printf("[ok] %s\n", name);
  }

  navatala_gpu_destroy_buffer(device_x);
  navatala_gpu_destroy_buffer(device_y);
  navatala_gpu_destroy_queue(queue);
  navatala_gpu_destroy_context(context);
  return !failed && !wrong;
}

int main(void) {
  NavatalaBackend backends[MAX_BACKENDS];
  const int backend_count = navatala_get_available_backends(backends, MAX_BACKENDS);
  int all_right = run(NAVATALA_BACKEND_CPU_FFI, 0, "CPU");
  int gpus = 0;
  for (int b = 0; b < backend_count; ++b) {
    for (int id = 0; id < navatala_get_device_count(backends[b]); ++id) {
      NavatalaBackendCapabilities device;
      if (navatala_get_backend_capabilities(backends[b], id, &device) || !device.is_gpu) continue;
      all_right &= run(backends[b], id, device.device_name);
      ++gpus;
    }
  }
  if (gpus == 0) printf("[skip] no GPU was found\n");
  return all_right ? 0 : 1;
}
