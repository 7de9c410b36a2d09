// What the tests need and the public interface lacks: kernels outside the manifest, and any view.
#include <deque>

#include "call.hpp"

namespace navatala::python {
namespace {

// Owns the text that its KernelInfo points to.
class LooseKernel {
 public:
  // `code` holds each stage's source or, for the CPU, the address of its compiled entry point.
  LooseKernel(const py::dict& described, const py::list& code)
      : kernel_(describe(described, code)) {
    for (std::size_t stage = 0; stage < code.size(); ++stage) {
      if (py::isinstance<py::int_>(code[stage])) {
        const auto address = code[stage].cast<std::uintptr_t>();
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        kernel_.host_entries.at(stage) = reinterpret_cast<rt::HostEntry>(address);
      }
    }
  }

  // An argument is a Tensor that the kernel may write, or the bytes of a scalar.
  void launch(const py::list& given, std::int64_t count, std::int64_t cost) const {
    Call call(py::none(), py::none(), Py_False);
    std::vector<rt::Argument> arguments;
    for (const py::handle argument : given) {
      if (py::isinstance<py::bytes>(argument)) {
        const auto bytes = argument.cast<std::string>();
        rt::Argument& scalar = arguments.emplace_back();
        scalar.size = static_cast<std::uint8_t>(
            bytes.copy(reinterpret_cast<char*>(&scalar.value), sizeof scalar.value));
      } else {
        const rt::Array& array = call.add("an argument", argument, Role::input_output).array;
        arguments.push_back({array.buffer.get(), static_cast<std::uint64_t>(array.offset),
                             static_cast<std::uint8_t>(array.item_size()), rt::Access::write});
      }
    }
    call.run([&](rt::Queue& queue) { rt::launch(queue, kernel_, {count, cost}, arguments); });
  }

 private:
  const char* keep(py::handle value) {
    return texts_.emplace_back(py::str(value).cast<std::string>()).c_str();
  }

  rt::KernelInfo describe(const py::dict& described, const py::list& code) {
    rt::KernelInfo info{.name = keep(described["kernel"]),
                        .is_map = described["kind"].cast<std::string>() == "map",
                        .needs_f64 = described["requires"].contains("f64"),
                        .group_size = described["group_size"].cast<int>(),
                        .items_per_group = described["items_per_group"].cast<int>(),
                        .resident_groups = described["resident_groups"].cast<int>(),
                        .shared_bytes = described["shared_bytes"].cast<std::size_t>(),
                        .reductions = static_cast<int>(py::len(described["reductions"]))};
    const py::list entries = described["entries"];
    for (std::size_t stage = 0; stage < code.size(); ++stage) {
      const char* source = keep(code[stage]);
      info.stages.at(stage) = {.entry = keep(entries[stage]), .cuda = source, .opencl = source};
    }
    return info;
  }

  std::deque<std::string> texts_;
  rt::Kernel kernel_;
};

// Any strided view of a tensor's buffer: on OpenCL there is no other library to make one.
ArrayHandle strided_view(const ArrayHandle& whole, std::int64_t offset,
                         const std::vector<std::int64_t>& shape,
                         const std::vector<std::int64_t>& strides) {
  rt::Array view = rt::Array::layout(shape, whole.array.dtype);
  view.buffer = whole.array.buffer;
  view.offset = offset;
  for (std::size_t axis = 0; axis < view.rank; ++axis) view.strides[axis] = strides.at(axis);
  const rt::Reach reach = view.reach();
  const auto available = static_cast<std::int64_t>(view.buffer->size() / view.item_size());
  if (offset + reach.low < 0 || offset + reach.high > available) {
    rt::fail(rt::Fault::invalid_argument, "the view leaves its buffer");
  }
  return {view};
}

}  // namespace

void bind_testing(py::module_& module) {
  module.def("strided_view", strided_view);
  py::class_<LooseKernel>(module, "LooseKernel")
      .def(py::init<const py::dict&, const py::list&>())
      .def("launch", &LooseKernel::launch);
}

}  // namespace navatala::python
