// Calls of a kernel from Python: a user's, translated at run time, or one of the corpus.
#include <deque>
#include <map>
#include <utility>

#include "call.hpp"
#include "core/graph.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using rt::DType;
using rt::fail;
using rt::Fault;

// The values of a kernel's declared parameters: an integer, or the length of an array.
using Integers = std::array<std::int64_t, rt::max_arguments>;
// The site of the first fault, from 1, and three numbers about it.
using FaultRecord = std::array<std::int32_t, 4>;

// The count or the cost of a kernel's loop, as the manifest writes it.
class Formula {
 public:
  // `positions` says where each name's value is among the Integers.
  Formula(py::handle written, const py::dict& positions) {  // NOLINT(misc-no-recursion)
    if (py::isinstance<py::list>(written)) {
      const auto parts = py::reinterpret_borrow<py::list>(written);
      operation_ = parts[0].cast<std::string>();
      operands_ = {{parts[1], positions}, {parts[2], positions}};
    } else if (py::isinstance<py::str>(written)) {
      position_ = positions[written].cast<std::size_t>();
    } else {
      constant_ = written.cast<std::int64_t>();
    }
  }

  [[nodiscard]] std::int64_t evaluate(const Integers& values) const {  // NOLINT(misc-no-recursion)
    if (operands_.empty()) return position_ ? values[*position_] : constant_;
    // Anything this large is refused as a count, and the bound keeps every step from overflowing.
    constexpr double most = 0x1p61;
    const std::int64_t a = operands_[0].evaluate(values);
    const std::int64_t b = operands_[1].evaluate(values);
    const auto x = static_cast<double>(a);
    const auto y = static_cast<double>(b);
    if (std::abs(x) + std::abs(y) > most || (operation_ == "*" && std::abs(x * y) > most)) {
      fail(Fault::too_large, "the count of the kernel's loop overflows");
    }
    if (operation_ == "+") return a + b;
    if (operation_ == "-") return a - b;
    if (operation_ == "*") return a * b;
    if (operation_ == "min") return std::min(a, b);
    if (operation_ == "max") return std::max(a, b);
    return operation_ == "//" ? rt::floor_div(a, b) : rt::ceil_div(a, b);
  }

 private:
  std::string operation_;
  std::vector<Formula> operands_;
  std::optional<std::size_t> position_;
  std::int64_t constant_ = 0;
};

struct Parameter {
  DType dtype;
  bool is_written;
  // Every iteration takes its own element of it.
  bool is_spanned;
};

// One instance of a kernel on one backend, from what _user_kernels.py or _corpus.py says of it.
class Instance {
 public:
  Instance(const py::dict& described, rt::Backend backend)
      : lengths(described["lengths"].cast<std::vector<std::size_t>>()),
        count(described["count"], described["positions"]),
        cost(described["cost"], described["positions"]),
        is_current(described["is_current"]),
        report_fault(described["report_fault"]),
        kernel(describe(described, backend)) {
    using Listed = std::vector<std::tuple<std::string, bool, bool>>;
    for (const auto& [dtype, written, spanned] : described["parameters"].cast<Listed>()) {
      parameters.push_back({dtype_named(dtype), written, spanned});
    }
  }

 private:
  const char* keep(py::handle text) { return texts_.emplace_back(py::str(text)).c_str(); }

  rt::KernelInfo describe(const py::dict& described, rt::Backend backend) {
    if (described.contains("built_in")) {
      return rt::find_kernel(described["built_in"].cast<std::string>()).info;
    }
    rt::KernelInfo info{.name = keep(described["kernel"]),
                        .is_map = described["kind"].cast<std::string>() == "map",
                        .needs_f64 = described["requires"].contains("f64"),
                        .group_size = described["group_size"].cast<int>(),
                        .items_per_group = described["items_per_group"].cast<int>(),
                        .resident_groups = described["resident_groups"].cast<int>(),
                        .shared_bytes = described["shared_bytes"].cast<std::size_t>(),
                        .reductions = static_cast<int>(py::len(described["reductions"]))};
    const py::list entries = described["entries"];
    const py::list sources = described["sources"];
    for (std::size_t position = 0; position < entries.size(); ++position) {
      rt::Stage& stage = info.stages.at(position);
      stage.entry = keep(entries[position]);
      stage.sources.at(static_cast<std::size_t>(backend)) = keep(sources[position]);
    }
    return info;
  }

  // What the KernelInfo points to.
  std::deque<std::string> texts_;

 public:
  std::vector<Parameter> parameters;
  // The arrays whose lengths follow the declared arguments.
  std::vector<std::size_t> lengths;
  Formula count;
  Formula cost;
  // None, unless values from outside were built in. It says whether they are still the same.
  py::object is_current;
  // None, unless the kernel was translated with checks. It raises.
  py::object report_fault;
  rt::Kernel kernel;
};

rt::Argument integer_argument(py::handle value, const char* name, DType dtype, std::int64_t& seen) {
  const rt::DTypeInfo& type = rt::info_of(dtype);
  seen = whole_number(value, name);
  const auto exact = py::reinterpret_steal<py::int_>(PyNumber_Index(value.ptr()));
  const std::uint64_t highest_unsigned = UINT64_MAX >> (64U - (8U * type.size));
  const bool is_signed = type.kind == rt::NumberKind::signed_integer;
  const std::uint64_t highest = is_signed ? highest_unsigned / 2 : highest_unsigned;
  const std::int64_t lowest = is_signed ? -static_cast<std::int64_t>(highest) - 1 : 0;
  if (exact < py::int_(lowest) || exact > py::int_(highest)) {
    fail(Fault::invalid_argument, name, " must fit in ", type.name, ", got ", py::str(exact));
  }
  return {.value = PyLong_AsUnsignedLongLongMask(exact.ptr()), .size = type.size};
}

rt::Argument scalar_argument(py::handle value, const char* name, DType dtype, std::int64_t& seen) {
  if (dtype == DType::float32) return rt::argument(static_cast<float>(real_number(value, name)));
  if (dtype == DType::float64) return rt::argument(real_number(value, name));
  return integer_argument(value, name, dtype, seen);
}

// A kernel sees any array as one run of elements. Only a vector that it reads is packed for it.
void check_layout(const Operand& operand) {
  const rt::Array& array = operand.array;
  const bool is_read = operand.role == Role::input;
  if (!array.is_row_major() && !(is_read && array.rank == 1)) {
    fail(Fault::non_contiguous, operand.name,
         is_read ? " has several axes" : " is written by the kernel",
         ", so it must be contiguous in row-major order");
  }
  const rt::Reach reach = array.reach();
  rt::check_span(std::max(reach.high - reach.low, array.size()), operand.name);
}

class UserKernel {
 public:
  // `load(backend, dtypes)` describes the instance that suits the dtypes of the arrays.
  // `call_by_name` takes any call that has more than the arguments in order, and where to run.
  UserKernel(std::vector<std::string> names, std::vector<bool> is_array, py::object load,
             py::object call_by_name)
      : names_(std::move(names)),
        is_array_(std::move(is_array)),
        load_(std::move(load)),
        call_by_name_(std::move(call_by_name)) {}

  // `named` may be null.
  void call(py::handle given, PyObject* named) {
    constexpr std::array keywords{"backend", "queue", "sync"};
    std::array<py::handle, keywords.size()> placement{Py_None, Py_None, Py_False};
    Py_ssize_t others = named != nullptr ? PyDict_GET_SIZE(named) : 0;
    for (std::size_t i = keywords.size(); others != 0 && i-- > 0;) {
      if (PyObject* value = PyDict_GetItemString(named, keywords[i])) {
        placement[i] = value;
        --others;
      }
    }
    if (others == 0 && std::cmp_equal(PyTuple_GET_SIZE(given.ptr()), names_.size())) {
      launch(&PyTuple_GET_ITEM(given.ptr(), 0), placement[0], placement[1], placement[2]);
    } else if (!py::reinterpret_steal<py::object>(
                   PyObject_Call(call_by_name_.ptr(), given.ptr(), named))) {
      throw py::error_already_set();
    }
  }

  // These lead back to the kernel that holds this object, so the collector must see them.
  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(load_.ptr());
    Py_VISIT(call_by_name_.ptr());
    for (const auto& [key, instance] : instances_) {
      if (instance) Py_VISIT(instance->is_current.ptr());
    }
    return 0;
  }

 private:
  // Null for a scalar.
  using Operands = std::array<Operand*, rt::max_arguments>;

  void launch(PyObject* const* given, py::handle backend, py::handle queue, py::handle sync) {
    Call call(backend, queue, sync, names_.size());
    // Clearing the unused ends of these would cost a tenth of a small call.
    Operands operands;  // NOLINT(*-member-init)
    Integers integers;  // NOLINT(*-member-init)
    for (std::size_t i = 0; i < names_.size(); ++i) {
      operands.at(i) = is_array_[i] ? &call.add(names_[i].c_str(), given[i], Role::input) : nullptr;
    }
    const auto held = instance_for(call.device().backend(), operands);
    const Instance& instance = *held;
    std::vector<rt::Argument> arguments;
    arguments.reserve((2 * names_.size()) + 1);
    arguments.resize(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Parameter& parameter = instance.parameters[i];
      if (operands[i] == nullptr) {
        arguments[i] = scalar_argument(given[i], names_[i].c_str(), parameter.dtype, integers[i]);
        continue;
      }
      // A kernel may write only part of an array, so a host array goes in as well as out.
      if (parameter.is_written) operands[i]->role = Role::input_output;
      check_layout(*operands[i]);
      integers[i] = operands[i]->array.size();
    }
    const rt::Extent extent{instance.count.evaluate(integers), instance.cost.evaluate(integers)};
    check_arrays(instance, operands, extent.count);
    const bool is_checked = !instance.report_fault.is_none();
    if (is_checked) rt::refuse_during_capture(call.device(), "wait for a kernel's debug checks");
    FaultRecord fault{};
    call.run([&](rt::Queue& on) {
      place_arrays(on, operands, arguments);
      const auto record = is_checked ? cleared_record(on) : nullptr;
      if (record) arguments.push_back({record.get(), 0, sizeof fault[0], rt::Access::write});
      for (const std::size_t array : instance.lengths) {
        arguments.push_back(rt::argument(static_cast<std::int32_t>(integers[array])));
      }
      rt::launch(on, instance.kernel, extent, arguments);
      if (record) on.download(fault.data(), *record, 0, sizeof fault);
    });
    if (fault[0] != 0) instance.report_fault(fault[0], fault[1], fault[2], fault[3]);
  }

  std::shared_ptr<const Instance> instance_for(rt::Backend backend, const Operands& operands) {
    std::string key(1, static_cast<char>(backend));
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (operands[i] != nullptr) key += static_cast<char>(operands[i]->array.dtype);
    }
    // Held by value: Python code may run here, and in it another thread may replace the instance.
    if (auto known = instances_[key];
        known && (known->is_current.is_none() || known->is_current().cast<bool>()))
      return known;
    py::list dtypes;
    for (const char dtype : key.substr(1))
      dtypes.append(rt::info_of(static_cast<DType>(dtype)).name);
    const py::dict described = load_(rt::name_of(backend), dtypes);
    return instances_[key] = std::make_shared<const Instance>(described, backend);
  }

  void check_arrays(const Instance& instance, const Operands& operands, std::int64_t count) const {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Operand* operand = operands[i];
      if (operand == nullptr) continue;
      if (instance.parameters[i].is_spanned && operand->array.size() < count) {
        fail(Fault::invalid_shape, operand->name, " has ", operand->array.size(), " elements, but ",
             instance.kernel.info.name, " would index ", count);
      }
      if (operand->role == Role::input) continue;
      rt::check_writable(operand->array, operand->name);
      for (std::size_t other = 0; other < names_.size(); ++other) {
        if (other == i || operands[other] == nullptr) continue;
        rt::check_apart(operand->array, operand->name, operands[other]->array,
                        operands[other]->name);
      }
    }
  }

  static void place_arrays(rt::Queue& queue, const Operands& operands,
                           std::vector<rt::Argument>& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (operands[i] == nullptr) continue;
      rt::Array& array = operands[i]->array;
      array = rt::packed(queue, array);
      arguments[i] = {array.buffer.get(), static_cast<std::uint64_t>(array.offset),
                      static_cast<std::uint8_t>(array.item_size()),
                      operands[i]->role == Role::input ? rt::Access::read : rt::Access::write};
    }
  }

  static std::shared_ptr<rt::Buffer> cleared_record(rt::Queue& queue) {
    auto record =
        rt::Buffer::allocate(queue.device(), sizeof(FaultRecord), rt::MemoryKind::device, &queue);
    queue.fill(*record, 0);
    return record;
  }

  std::vector<std::string> names_;
  std::vector<bool> is_array_;
  py::object load_;
  py::object call_by_name_;
  std::map<std::string, std::shared_ptr<const Instance>> instances_;
};

// pybind11's own dispatch of *args and **kwargs would cost another tenth.
PyObject* call_slot(PyObject* self, PyObject* given, PyObject* named) {
  try {
    py::cast<UserKernel&>(py::handle(self)).call(given, named);
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
  Py_RETURN_NONE;
}

int traverse_slot(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!py::detail::is_holder_constructed(self)) return 0;
  return py::cast<const UserKernel&>(py::handle(self)).traverse(visit, arg);
}

void set_slots(PyHeapTypeObject* heap_type) {
  PyTypeObject& type = heap_type->ht_type;
  type.tp_flags |= Py_TPFLAGS_HAVE_GC;
  type.tp_traverse = traverse_slot;
  type.tp_call = call_slot;
}

}  // namespace

void bind_user_kernel(py::module_& module) {
  module.attr("MAX_ARGUMENTS") = rt::max_arguments;
  py::class_<UserKernel>(module, "UserKernel", py::custom_type_setup(set_slots))
      .def(py::init<std::vector<std::string>, std::vector<bool>, py::object, py::object>());
}

}  // namespace navatala::python
