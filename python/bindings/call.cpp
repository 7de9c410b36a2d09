#include "call.hpp"

#include <pybind11/numpy.h>

#include "backends/devices.hpp"
#include "core/graph.hpp"
#include "dlpack.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using rt::fail;
using rt::Fault;

bool on_host(const Operand& operand) { return operand.array.device().traits().is_host; }

[[noreturn]] void wrong_type(py::handle value, const char* name, const char* expected) {
  // Such as the refusal to read a Tensor during a capture.
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_RuntimeError) != 0 &&
      PyErr_ExceptionMatches(PyExc_ValueError) == 0) {
    throw py::error_already_set();
  }
  PyErr_Clear();
  fail(Fault::invalid_dtype, name, " must be ", expected, ", got ", Py_TYPE(value.ptr())->tp_name);
}

}  // namespace

double real_number(py::handle value, const char* name) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  // NumPy's complex scalars convert to float, with only a warning.
  const bool is_complex =
      std::string_view(Py_TYPE(value.ptr())->tp_name).starts_with("numpy.complex");
  const double number = is_complex ? 0 : PyFloat_AsDouble(value.ptr());
  if (is_complex || PyErr_Occurred() != nullptr) wrong_type(value, name, "a real number");
  return number;
}

std::int64_t whole_number(py::handle value, const char* name) {
  const Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) wrong_type(value, name, "an integer");
  return number;
}

std::string text(py::handle value, const char* name) {
  Py_ssize_t size = 0;
  const char* characters =
      PyUnicode_Check(value.ptr()) ? PyUnicode_AsUTF8AndSize(value.ptr(), &size) : nullptr;
  if (characters == nullptr) wrong_type(value, name, "a string");
  std::string found = characters;
  if (std::ssize(found) != size)
    rt::fail(rt::Fault::invalid_argument, name, " has a NUL character");
  return found;
}

bool flag(py::handle value, const char* name) {
  const bool is_numpy = std::string_view(Py_TYPE(value.ptr())->tp_name).starts_with("numpy.bool");
  if (!is_numpy && !PyLong_Check(value.ptr())) wrong_type(value, name, "True or False");
  return PyObject_IsTrue(value.ptr()) == 1;
}

std::size_t position_among(py::handle value, const char* name, std::span<const char* const> words) {
  const std::string given = text(value, name);
  const auto found = std::ranges::find(words, given);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  std::string listed;
  for (const char* word : words) listed += rt::concat(listed.empty() ? "" : ", ", word);
  fail(Fault::invalid_argument, name, " must be one of ", listed, ", got '", given, "'");
}

rt::Backend backend_named(const std::string& name) {
  return rt::parse_backend(name).value_or(rt::Backend::cpu);
}

rt::DType dtype_named(const std::string& name) {
  for (std::size_t i = 0; i < rt::dtype_table.size(); ++i) {
    if (name == rt::dtype_table[i].name) return static_cast<rt::DType>(i);
  }
  fail(Fault::invalid_dtype, "dtype must be an integer or real type such as float32, got '", name,
       "'");
}

Call::Call(py::handle backend, py::handle queue, py::handle sync, std::size_t max_operands)
    : given_queue_(queue_from(queue)), sync_(py::bool_(py::reinterpret_borrow<py::object>(sync))) {
  if (!PyUnicode_Check(backend.ptr()) && py::isinstance(backend, interop().device_type)) {
    auto& device = backend.attr("_open")().cast<rt::Device&>();
    backend_ = device.backend();
    if (!given_queue_) given_queue_ = device.current_queue().shared_from_this();
  } else if (!backend.is_none()) {
    backend_ = rt::parse_backend(text(backend, "backend"));
  }
  operands_.reserve(max_operands);
}

Operand& Call::add(const char* name, py::handle object, Role role) {
  if (operands_.size() == operands_.capacity()) fail(Fault::internal, "too many operands");
  operands_.push_back({name, role, py::reinterpret_borrow<py::object>(object),
                       borrow_array(object, name, given_queue_.get())});
  if (role != Role::input) rt::check_writable(operands_.back().array, name);
  return operands_.back();
}

Operand& Call::add_new(const char* name, const Operand& model, rt::Shape shape,
                       std::optional<rt::DType> wanted) {
  const Interop& names = interop();
  const rt::DType dtype = wanted.value_or(model.array.dtype);
  const bool is_alike = dtype == model.array.dtype;
  // Before it is allocated, since it could not be written.
  rt::check_span(rt::Array::layout(shape, dtype).size(), name);
  // During a capture the result is not there yet, and only a Tensor can refuse to be read.
  const bool stays_ours =
      is_tensor(model.object) || rt::captured_queue(model.array.device()) != nullptr;
  if (!stays_ours && py::type::handle_of(model.object).is(names.ndarray_type)) {
    const py::array made(is_alike ? py::reinterpret_borrow<py::array>(model.object).dtype()
                                  : py::dtype(rt::info_of(dtype).name),
                         py::array::ShapeContainer(shape.begin(), shape.end()));
    return add(name, made, Role::output);
  }
  if (!stays_ours) {
    const py::object made =
        names.new_like(model.object, shape_tuple(shape), rt::info_of(dtype).name);
    if (!made.is_none()) return add(name, made, Role::output);
  }
  ArrayHandle ours{rt::Array::allocate(model.array.device(), shape, dtype, rt::MemoryKind::device,
                                       given_queue_.get())};
  Operand& added = add(name, names.wrap_tensor(std::move(ours)), Role::output);
  if (!stays_ours) added.model = model.object;
  return added;
}

Operand& Call::add_output(const char* name, py::handle given, const Operand& model, rt::Shape shape,
                          double beta, std::optional<rt::DType> dtype) {
  if (!given.is_none()) return add(name, given, beta == 0 ? Role::output : Role::input_output);
  if (beta != 0) {
    fail(Fault::invalid_argument, "beta must be 0 when there is no ", name, ", got ", beta);
  }
  return add_new(name, model, shape, dtype);
}

py::object Call::result(const Operand& output) {
  return output.model ? interop().adopt(output.model, output.object) : output.object;
}

rt::Device& Call::device() const {
  const bool is_explicit = backend_ || given_queue_;
  const Operand* anchor = nullptr;
  for (const Operand& operand : operands_) {
    if (is_explicit && on_host(operand)) continue;
    if (anchor == nullptr) anchor = &operand;
    if (&anchor->array.device() != &operand.array.device()) {
      fail(Fault::invalid_argument, anchor->name, " is on ", anchor->array.device().label(),
           ", but ", operand.name, " is on ", operand.array.device().label(),
           "; move one with asarray(), or a sparse one with its to()");
    }
  }
  if (anchor == nullptr && !given_queue_) return rt::find_device(backend_);
  rt::Device& device = anchor != nullptr ? anchor->array.device() : given_queue_->device();
  const char* source = anchor != nullptr ? anchor->name : "the queue";
  if (backend_ && *backend_ != device.backend()) {
    fail(Fault::invalid_argument, "backend is ", rt::name_of(*backend_), ", but ", source,
         " is on ", device.label());
  }
  if (given_queue_ && &given_queue_->device() != &device) {
    fail(Fault::invalid_argument, "the queue is on ", given_queue_->device().label(), ", but ",
         source, " is on ", device.label());
  }
  return device;
}

rt::Queue& Call::place() {
  rt::Device& device = this->device();
  device.release_retired();
  queue_ = &rt::queue_on(device, given_queue_.get());
  if (sync_) rt::refuse_during_capture(device, "wait for a result");
  for (Operand& operand : operands_) {
    if (&operand.array.device() == &device) continue;
    rt::refuse_during_capture(device, "copy a host array in or out");
    operand.original = std::make_unique<rt::Array>(operand.array);
    const rt::Array& host = *operand.original;
    operand.array =
        rt::Array::allocate(device, host.extents(), host.dtype, rt::MemoryKind::device, queue_);
    if (operand.role != Role::output) rt::copy_array(operand.array, host, queue_);
  }
  return *queue_;
}

void Call::bring_back(rt::Queue& queue) {
  for (const Operand& operand : operands_) {
    if (operand.original && operand.role != Role::input) {
      rt::copy_array(*operand.original, operand.array, &queue);
    }
  }
  if (sync_) queue.sync();
}

// Inputs count too: their owner's next write must not overtake our read.
void Call::order_other_libraries() {
  if (sync_ || queue_->device().traits().is_host) return;
  py::handle ordered_type;
  for (const Operand& operand : operands_) {
    const py::handle type = py::type::handle_of(operand.object);
    if (operand.original || type.is(ordered_type) || is_tensor(operand.object)) continue;
    ordered_type = type;
    if (rt::captured_queue(queue_->device()) != nullptr) {
      interop().note_captured(operand.object);
      continue;
    }
    const auto stream = interop()
                            .consumer_stream(operand.object, queue_->device().ordinal())
                            .cast<std::optional<std::uintptr_t>>();
    const Unlocked unlocked;
    if (stream) {
      queue_->hold_back(*stream);
    } else {
      queue_->sync();
    }
  }
}

}  // namespace navatala::python
