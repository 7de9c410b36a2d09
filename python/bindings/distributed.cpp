#include <pybind11/numpy.h>

#include "backends/devices.hpp"
#include "csr_operands.hpp"

namespace navatala::python {
namespace {

using rt::Communicator;
using rt::MpiLibrary;

// `constants` and `calls` are in the order of their names. The calls are addresses.
std::shared_ptr<Communicator> make_communicator(std::intptr_t handle, std::size_t handle_size,
                                                const decltype(MpiLibrary::constants)& constants,
                                                const std::vector<std::uintptr_t>& calls) {
  MpiLibrary library{handle_size, constants, {}};
  for (std::size_t i = 0; i < library.calls.size(); ++i) {
    library.calls[i] = reinterpret_cast<void (*)()>(calls.at(i));  // NOLINT(*-no-int-to-ptr)
  }
  const Unlocked unlocked;
  return std::make_shared<Communicator>(library, handle);
}

// Communicator::together() for a `with` block. In Python, Ctrl-C could come between its steps.
struct Scope {
  void enter() const {
    const Unlocked unlocked;
    ranks->enter(name);
  }

  void exit(py::handle /*type*/, py::handle error, py::handle /*traceback*/) const {
    if (error.is_none()) return leave();
    rt::Failure own{0, "KeyboardInterrupt"};
    std::optional<py::error_already_set> interruption;
    try {
      std::tie(own.code, own.message) = describe(error).cast<std::pair<int, std::string>>();
    } catch (const py::error_already_set& raised) {
      interruption = raised;
    }
    const rt::Failure shared = abandon(own);
    if (interruption) throw *interruption;
    // The caller may be waiting to catch its own kind, and an inner scope's needs no change.
    const bool is_shared = shared.code == own.code && shared.message == own.message;
    if (!is_shared && kinds.contains(py::type::handle_of(error))) raise(shared);
  }

  void leave() const {
    try {
      const Unlocked unlocked;
      ranks->leave();
    } catch (const std::exception& error) {
      raise(abandon({0, error.what()}));
    }
  }

  [[nodiscard]] rt::Failure abandon(rt::Failure failure) const {
    {
      const Unlocked unlocked;
      failure = ranks->abandon(failure);
    }
    // This rank may have had its own Ctrl-C meanwhile.
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    return failure;
  }

  [[noreturn]] void raise(const rt::Failure& failure) const {
    py::set_error(kinds[failure.code],
                  py::bytes(failure.message).attr("decode")("utf-8", "replace"));
    throw py::error_already_set();
  }

  std::shared_ptr<Communicator> ranks;
  std::string name;
  // The classes that a failure is raised as. One that has no better is the first.
  py::tuple kinds;
  // From an exception to its place among those, and its words.
  py::function describe;
};

void reduce_in_place(Communicator& ranks, py::array_t<double, py::array::c_style>& values,
                     py::handle name) {
  const auto reduction = one_of<rt::Reduction>(name, "reduction", {"sum", "min", "max"});
  const std::span numbers(values.mutable_data(), static_cast<std::size_t>(values.size()));
  const Unlocked unlocked;
  ranks.all_reduce(numbers, reduction);
}

// From bytes for some ranks to the bytes that came, by their senders.
py::dict deliver(Communicator& ranks, const std::map<int, std::string_view>& parcels) {
  rt::Shares sends;
  std::vector<char> bytes;
  for (const auto& [rank, parcel] : parcels) {
    sends.push_back({rank, std::ssize(parcel)});
    bytes.insert(bytes.end(), parcel.begin(), parcel.end());
  }
  rt::Shares receives;
  {
    const Unlocked unlocked;
    receives = ranks.announce(sends);
    bytes = ranks.exchange(sends, bytes, receives);
  }
  py::dict arrived;
  for (const char* next = bytes.data(); const auto& [rank, count] : receives) {
    arrived[py::int_(rank)] = py::bytes(next, count);
    next += count;
  }
  return arrived;
}

// Also gives the first global row.
py::tuple distribute(const std::shared_ptr<Communicator>& ranks, const py::tuple& parts,
                     py::handle device) {
  Call call(device, py::none(), Py_False);
  const CsrOperands rows(call, parts, "local_rows");
  rt::Csr matrix{};
  call.run([&](rt::Queue& on) { matrix = rt::distribute(on, ranks, rows.given()); });
  return py::make_tuple(parts_of(matrix), rt::rows_of(matrix).first());
}

}  // namespace

void bind_distributed(py::module_& module) {
  module.attr("MPI_CALLS") = MpiLibrary::call_names;
  module.attr("MPI_CONSTANTS") = MpiLibrary::constant_names;
  const py::class_<rt::Spread, std::shared_ptr<rt::Spread>> spread(module, "Spread");
  py::class_<Communicator, std::shared_ptr<Communicator>>(module, "Communicator")
      .def(py::init(&make_communicator))
      .def_static("alone", &Communicator::alone)
      .def_property_readonly("rank", &Communicator::rank)
      .def_property_readonly("size", &Communicator::size)
      .def(
          "device",
          [](const Communicator& self, const rt::Device& like) {
            return &rt::device_of_rank(like.backend(), self.node_rank());
          },
          py::return_value_policy::reference)
      .def("traffic",
           [](const Communicator& self) {
             const auto [exchanges, messages, bytes, reductions] = self.traffic();
             return py::make_tuple(exchanges, messages, bytes, reductions);
           })
      .def_property_readonly("moment", &Communicator::moment)
      .def("all_reduce", reduce_in_place, py::arg("values").noconvert(), py::arg("reduction"))
      .def("deliver", deliver);
  py::class_<Scope>(module, "Scope")
      .def(py::init<std::shared_ptr<Communicator>, std::string, py::tuple, py::function>())
      .def("__enter__", &Scope::enter)
      .def("__exit__", &Scope::exit);
  module.def("distribute", distribute);
}

}  // namespace navatala::python
