#include "core/graph.hpp"

#include "call.hpp"

namespace navatala::python {
namespace {

// `foreign` has an array of each other library that the graph uses, to order their streams by.
void launch(rt::Graph& graph, const py::list& foreign, py::handle queue, py::handle sync) {
  Call call(py::none(), queue, sync, foreign.size());
  for (const py::handle array : foreign) call.add("an array of the graph", array, Role::input);
  call.run([&](rt::Queue& on) { graph.launch(on); });
}

}  // namespace

void bind_graph(py::module_& module) {
  py::class_<rt::Graph, std::shared_ptr<rt::Graph>>(module, "Graph").def("launch", launch);
  module.def("begin_capture", rt::Graph::begin_capture);
  module.def("end_capture", rt::Graph::end_capture, py::call_guard<Unlocked>());
  module.def("abandon_capture", rt::Graph::abandon_capture);
}

}  // namespace navatala::python
