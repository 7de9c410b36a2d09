#include "interpreter.hpp"

#include <unistd.h>

#include "ops/distributed/link.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::python {
namespace {

const char* exception_name(rt::Fault fault) {
  using enum rt::Fault;
  switch (fault) {
    case invalid_handle:
      return "InvalidHandleError";
    case invalid_argument:
      return "InvalidArgumentError";
    case invalid_shape:
    case too_large:
      return "InvalidShapeError";
    case invalid_dtype:
      return "InvalidDTypeError";
    case non_contiguous:
      return "NonContiguousError";
    case read_only:
      return "PermissionDeniedError";
    case unsupported:
      return "UnsupportedBackendError";
    case not_found:
      return "NotFoundError";
    case out_of_memory:
      return "OutOfMemoryError";
    case gpu:
      return "GpuRuntimeError";
    case runtime:
      return "RuntimeFailureError";
    case internal:
      break;
  }
  return "NavatalaInternalError";
}

void translate_exception(std::exception_ptr thrown) {  // NOLINT(*-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const rt::Error& error) {
    const auto errors = py::module_::import("navatala_gpu.errors");
    py::set_error(errors.attr(exception_name(error.fault())), error.what());
  } catch (const rt::Abandoned& notice) {
    const auto errors = py::module_::import("navatala_gpu.errors");
    py::set_error(errors.attr(exception_name(rt::Fault::runtime)), notice.what());
  }
}

unsigned long main_thread = 0;

// Python handles signals in the main thread only.
void raise_pending_signal() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

std::optional<rt::HostBlas> scipy_blas() {
  const py::gil_scoped_acquire lock;
  const py::object found = interop().find_blas();
  if (found.is_none()) return std::nullopt;
  auto [name, sgemm, dgemm] = found.cast<std::tuple<std::string, py::capsule, py::capsule>>();
  return rt::HostBlas{name, sgemm.get_pointer(), dgemm.get_pointer()};
}

}  // namespace

const Interop& interop() {
  // Guarded by the GIL: a C++ static's own lock could deadlock against it during the import.
  static const Interop* names = nullptr;
  if (names != nullptr) return *names;
  const auto module = py::module_::import("navatala_gpu._interop");
  names = new Interop{
      .tensor_type = module.attr("Tensor"),
      .device_type = module.attr("Device"),
      .queue_type = module.attr("Queue"),
      .ndarray_type = py::module_::import("numpy").attr("ndarray"),
      .export_capsule = module.attr("export_capsule"),
      .new_like = module.attr("new_like"),
      .adopt = module.attr("adopt"),
      .consumer_stream = module.attr("consumer_stream"),
      .wrap_tensor = module.attr("Tensor").attr("_wrap"),
      .find_blas = module.attr("find_blas"),
      .note_captured = module.attr("note_captured"),
      .handle_name = py::reinterpret_steal<py::str>(PyUnicode_InternFromString("_handle"))};
  return *names;
}

std::shared_ptr<rt::Queue> queue_from(py::handle queue) {
  if (queue.is_none()) return nullptr;
  if (!py::isinstance(queue, interop().queue_type)) {
    rt::fail(rt::Fault::invalid_dtype, "queue must be a Queue, got ",
             Py_TYPE(queue.ptr())->tp_name);
  }
  const py::object handle = queue.attr(interop().handle_name);
  if (handle.is_none()) rt::fail(rt::Fault::runtime, "the queue is closed");
  return handle.cast<std::shared_ptr<rt::Queue>>();
}

py::tuple shape_tuple(rt::Shape shape) {
  py::tuple extents(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) extents[axis] = shape[axis];
  return extents;
}

Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit Python ends a daemon thread by unwinding it, which C++ frames do not survive.
    for (;;) pause();
  }
}

void connect_runtime() {
  py::register_local_exception_translator(translate_exception);
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  py::module_::import("os").attr("register_at_fork")(
      py::arg("after_in_child") =
          py::cpp_function([] { main_thread = PyThread_get_thread_ident(); }));
  rt::set_interrupt_hook(raise_pending_signal);
  rt::set_host_blas_provider(scipy_blas);
}

}  // namespace navatala::python
