// What the bindings need from the interpreter and from the package's Python side.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>

#include "ops/array.hpp"

namespace navatala::python {

namespace py = pybind11;

// What a Tensor holds. Each DLPack export shares `exports`, so its count says whether any is alive.
struct ArrayHandle {
  rt::Array array;
  std::shared_ptr<int> exports{};
};

// Names from navatala_gpu._interop, looked up once and never released.
struct Interop {
  py::object tensor_type, device_type, queue_type, ndarray_type;
  py::object export_capsule, new_like, adopt, consumer_stream, wrap_tensor, find_blas;
  py::object note_captured;
  py::str handle_name;
};

const Interop& interop();

inline bool is_tensor(py::handle object) {
  auto* type = reinterpret_cast<PyTypeObject*>(interop().tensor_type.ptr());
  return PyObject_TypeCheck(object.ptr(), type) != 0;
}

// Null for None.
std::shared_ptr<rt::Queue> queue_from(py::handle queue);
py::tuple shape_tuple(rt::Shape shape);

// Lets other Python threads run while it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

// Gives the runtime its exception classes, Ctrl-C and SciPy's BLAS.
void connect_runtime();

void bind_runtime(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_graph(py::module_& module);
void bind_kernels(py::module_& module);
void bind_user_kernel(py::module_& module);
void bind_testing(py::module_& module);
void bind_linalg(py::module_& module);
void bind_primitives(py::module_& module);
void bind_columns(py::module_& module);
void bind_tensor(py::module_& module);
void bind_sparse(py::module_& module);
void bind_distributed(py::module_& module);
void bind_solvers(py::module_& module);
void bind_cfd(py::module_& module);

}  // namespace navatala::python
