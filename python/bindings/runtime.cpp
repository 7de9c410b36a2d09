// The handles behind Device, Queue, Event, Buffer and Tensor.
#include "backends/devices.hpp"
#include "call.hpp"
#include "core/program_cache.hpp"
#include "core/shared_library.hpp"
#include "ops/tensor.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using Released = py::call_guard<Unlocked>;
using Extents = std::vector<std::int64_t>;
constexpr auto for_good = py::return_value_policy::reference;

rt::MemoryKind memory_named(const std::string& name) {
  if (name == "device") return rt::MemoryKind::device;
  if (name == "pinned") return rt::MemoryKind::pinned;
  if (name == "managed") return rt::MemoryKind::managed;
  rt::fail(rt::Fault::invalid_argument, "memory must be device, pinned or managed, got '", name,
           "'");
}

void bind_devices(py::module_& module) {
  using rt::Device;
  py::class_<Device, std::unique_ptr<Device, py::nodelete>>(module, "Device")
      .def_property_readonly("backend", [](Device& self) { return rt::name_of(self.backend()); })
      .def_property_readonly("ordinal", &Device::ordinal)
      .def_property_readonly("label", &Device::label)
      .def_property_readonly("is_usable", &Device::is_usable)
      .def_property_readonly("is_started", &Device::is_started)
      .def_property_readonly("name", [](Device& self) { return self.traits().name; })
      .def_property_readonly("driver", [](Device& self) { return self.traits().driver; })
      .def_property_readonly("compiler", [](Device& self) { return self.traits().compiler; })
      .def_property_readonly("is_gpu", [](Device& self) { return self.traits().is_gpu; })
      .def_property_readonly("has_f64", [](Device& self) { return self.traits().has_f64; })
      .def_property_readonly("compute_units",
                             [](Device& self) { return self.traits().compute_units; })
      .def_property_readonly("memory_bytes",
                             [](Device& self) { return self.traits().memory_bytes; })
      .def("free_memory", &Device::free_memory, Released())
      .def("memory_usage",
           [](Device& self) {
             const rt::MemoryUsage usage = self.allocator().usage();
             return std::pair(usage.in_use, usage.cached);
           })
      .def(
          "trim",
          [](Device& self) {
            rt::tensor::forget_plans(self);
            self.release_retired();
            self.allocator().trim();
          },
          Released())
      .def("sync", &Device::sync, Released())
      .def(
          "create_queue",
          [](Device& self, int level) { return self.create_queue(rt::priority_of(level)); },
          Released())
      .def("create_event", [](Device& self) { return self.create_event(true); }, Released());

  py::list backends;
  for (const rt::Backend backend : rt::backends_by_preference)
    backends.append(rt::name_of(backend));
  module.attr("BACKENDS") = py::tuple(backends);
  module.def(
      "find_device",
      [](const std::string& backend, int ordinal) {
        return &rt::find_device(rt::parse_backend(backend), ordinal);
      },
      for_good, Released());
  module.def(
      "probe",
      [](const std::string& backend) {
        const auto& status = rt::probe(backend_named(backend));
        return std::pair(status.devices, status.problem);
      },
      for_good, Released());
  module.def("is_compiled",
             [](const std::string& backend) { return rt::is_compiled(backend_named(backend)); });
  // Keeps the GIL, so that daemon threads cannot go on queueing work.
  module.def("quiesce", rt::quiesce);
  module.def("add_library_directory",
             [](const std::string& path) { rt::SharedLibrary::add_directory(path); });
  module.def("program_cache_directory", [] { return rt::program_cache_directory().string(); });
  module.def("programs_stored", rt::programs_stored);
}

void bind_queues(py::module_& module) {
  using rt::Event;
  using rt::Queue;
  py::class_<Queue, std::shared_ptr<Queue>>(module, "Queue")
      .def("sync", &Queue::sync, Released())
      .def("is_ready", &Queue::is_ready);

  py::class_<Event>(module, "Event")
      .def("record",
           [](Event& self, py::handle queue) {
             const auto given = queue_from(queue);
             self.record(given ? *given : self.device().current_queue());
           })
      .def("wait",
           [](Event& self, py::handle queue) {
             const auto given = queue_from(queue);
             (given ? *given : self.device().current_queue()).wait(self);
           })
      .def("sync", &Event::sync, Released())
      .def("is_complete", &Event::is_complete)
      .def("milliseconds_since", &Event::milliseconds_since, Released());
}

void bind_arrays(py::module_& module) {
  using Self = const ArrayHandle&;
  py::class_<ArrayHandle>(module, "Array")
      .def_property_readonly("shape", [](Self self) { return shape_tuple(self.array.extents()); })
      .def_property_readonly("dtype", [](Self self) { return rt::info_of(self.array.dtype).name; })
      .def_property_readonly(
          "device", [](Self self) { return &self.array.device(); }, for_good)
      .def_property_readonly("nbytes", [](Self self) { return self.array.bytes(); })
      .def_property_readonly("readonly", [](Self self) { return self.array.read_only; })
      .def_property_readonly("is_exported", [](Self self) { return self.exports.use_count() > 1; })
      .def("frozen",
           [](Self self) {
             ArrayHandle view{self.array};
             view.array.read_only = true;
             return view;
           })
      .def("transposed", [](Self self) { return ArrayHandle{self.array.transposed()}; })
      .def("matrices_transposed",
           [](Self self) { return ArrayHandle{self.array.matrices_transposed()}; })
      .def("rows",
           [](Self self, std::int64_t start, std::int64_t stop) {
             if (self.array.rank == 0 || start < 0 || stop < start || stop > self.array.shape[0]) {
               rt::fail(rt::Fault::invalid_argument, "the rows are not all in the array");
             }
             return ArrayHandle{self.array.slice(0, start, stop - start)};
           })
      .def("packed",
           [](Self self, const std::string& dtype) {
             const rt::Array from = self.array;
             const Unlocked unlocked;
             rt::Queue& queue = from.device().current_queue();
             return ArrayHandle{rt::converted(queue, rt::packed(queue, from), dtype_named(dtype))};
           })
      .def("reinterpret",
           [](Self self, const Extents& shape, const std::string& dtype, bool readonly) {
             const rt::Array& whole = self.array;
             if (!whole.is_row_major() || whole.offset != 0) {
               rt::fail(rt::Fault::non_contiguous, "the handle must be a contiguous array");
             }
             rt::Array view =
                 rt::Array::over(whole.buffer, shape, dtype_named(dtype), "the handle");
             view.read_only = readonly || whole.read_only;
             return ArrayHandle{view};
           })
      .def("copy_to",
           [](Self self, rt::Device& device, py::handle queue) {
             const auto given = queue_from(queue);
             const rt::Array from = self.array;
             const Unlocked unlocked;
             return ArrayHandle{rt::copy_to(device, from, given.get())};
           })
      .def("copy_into", [](Self self, Self target, py::handle queue) {
        const auto given = queue_from(queue);
        const Unlocked unlocked;
        rt::copy_array(target.array, self.array, given.get());
      });

  module.def("empty", [](rt::Device& device, const Extents& shape, const std::string& dtype,
                         const std::string& memory, py::handle queue) {
    const auto given = queue_from(queue);
    const Unlocked unlocked;
    return ArrayHandle{
        rt::Array::allocate(device, shape, dtype_named(dtype), memory_named(memory), given.get())};
  });
}

}  // namespace

void bind_runtime(py::module_& module) {
  bind_queues(module);
  bind_devices(module);
  bind_arrays(module);
}

}  // namespace navatala::python
