// Raw source, and the corpus as text.
#include "backends/inspection.hpp"
#include "call.hpp"

namespace navatala::python {
namespace {

using rt::fail;
using rt::Fault;

rt::SourceKind kind_named(const std::string& name) {
  std::string known;
  for (std::size_t kind = 0; kind < static_cast<std::size_t>(rt::SourceKind::host_cpp); ++kind) {
    const rt::SourceKindInfo& info = rt::source_kinds.at(kind);
    if (name == info.name || name == info.short_name) return static_cast<rt::SourceKind>(kind);
    known += rt::concat(kind == 0 ? "" : ", ", info.name);
  }
  fail(Fault::invalid_argument, "source_kind must be one of ", known, ", got '", name, "'");
}

void launch_raw(const py::bytes& code, const std::string& entry, const std::string& kind,
                const std::vector<ArrayHandle>& arrays, rt::Dimensions grid, rt::Dimensions block,
                py::handle queue, py::handle sync) {
  const rt::Source source{kind_named(rt::lower_case(kind)), code, entry};
  std::vector<rt::Argument> arguments;
  for (const ArrayHandle& handle : arrays) {
    const rt::Array& array = handle.array;
    if (!array.is_row_major() || (array.offset != 0 && !array.device().traits().has_addresses)) {
      fail(Fault::non_contiguous, "args[", arguments.size(), "] must be a whole, contiguous array");
    }
    arguments.push_back({array.buffer.get(), array.byte_offset(), 1,
                         array.read_only ? rt::Access::read : rt::Access::write});
  }
  Call(py::none(), queue, sync).run([&](rt::Queue& on) {
    rt::launch_raw(on, {&on.device().program(source), grid, block, arguments});
  });
}

std::vector<std::string> kernel_sources(const std::string& name, const std::string& backend) {
  std::vector<std::string> sources;
  const rt::KernelInfo& kernel = rt::find_kernel(name).info;
  for (const rt::Stage& stage : kernel.stages) {
    if (auto code = rt::source_of(kernel, stage, backend_named(backend))) sources.push_back(*code);
  }
  return sources;
}

}  // namespace

void bind_kernels(py::module_& module) {
  using Text = const std::string&;
  module.def("launch_raw", launch_raw);
  module.def("kernel_sources", kernel_sources);
  module.def("assembly", [](Text backend, Text code, Text entry) {
    return rt::assembly_of(backend_named(backend), code, entry);
  });
  module.def("spirv", [](Text glsl, Text entry) { return py::bytes(rt::spirv_of(glsl, entry)); });
}

}  // namespace navatala::python
