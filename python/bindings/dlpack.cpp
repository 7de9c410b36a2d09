// DLPack in both directions, in versioned and legacy capsules.
#include "dlpack.hpp"

#include <dlpack/dlpack.h>
#include <pybind11/numpy.h>

#include "backends/devices.hpp"
#include "core/graph.hpp"
#include "ops/transfer.hpp"

namespace navatala::python {
namespace {

using rt::fail;
using rt::Fault;

template <typename Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <typename Managed>
constexpr const char* fresh_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";
template <typename Managed>
constexpr const char* used_name =
    is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

// In the order of rt::NumberKind.
constexpr std::array<std::uint8_t, 4> type_codes{kDLInt, kDLUInt, kDLFloat, kDLBfloat};

DLDataType to_dlpack(rt::DType dtype) {
  const rt::DTypeInfo& info = rt::info_of(dtype);
  return {type_codes[static_cast<std::size_t>(info.kind)], static_cast<std::uint8_t>(8 * info.size),
          1};
}

rt::DType from_dlpack(DLDataType type, const char* name) {
  for (std::size_t i = 0; i < rt::dtype_table.size(); ++i) {
    const DLDataType known = to_dlpack(static_cast<rt::DType>(i));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return static_cast<rt::DType>(i);
    }
  }
  std::string described = rt::concat("DLPack type ", +type.code, " of ", +type.bits, " bits");
  if (type.code == kDLBool) described = "bool";
  if (type.code == kDLComplex) described = rt::concat("complex", +type.bits);
  fail(Fault::invalid_dtype, name, " must hold integers or real numbers, got ", described);
}

// Another library's pinned memory is a host array to us.
rt::Device& device_of(DLDevice device, const char* name) {
  const int type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return rt::host_device();
  if (type == kDLCUDA || type == kDLCUDAManaged) {
    return rt::find_device(rt::Backend::cuda, device.device_id);
  }
  if (type == kDLROCM) return rt::find_device(rt::Backend::hip, device.device_id);
  fail(Fault::unsupported, name, " is on DLPack device type ", type,
       ", and only cpu, cuda and hip memory can be shared");
}

DLDevice dlpack_device(const rt::Array& array) {
  const rt::Device& device = array.device();
  const bool is_pinned = array.buffer->kind() == rt::MemoryKind::pinned;
  switch (device.backend()) {
    case rt::Backend::cuda:
      if (is_pinned) return {kDLCUDAHost, 0};
      return {array.buffer->kind() == rt::MemoryKind::managed ? kDLCUDAManaged : kDLCUDA,
              device.ordinal()};
    case rt::Backend::hip:
      return is_pinned ? DLDevice{kDLROCMHost, 0} : DLDevice{kDLROCM, device.ordinal()};
    case rt::Backend::metal:
      return {kDLMetal, device.ordinal()};
    case rt::Backend::opencl:
      return {kDLOpenCL, device.ordinal()};
    case rt::Backend::vulkan:
      return {kDLVulkan, device.ordinal()};
    case rt::Backend::cpu:
      break;
  }
  return {kDLCPU, 0};
}

rt::Array layout_of(const DLTensor& tensor, const char* name) {
  if (tensor.ndim < 0 || static_cast<std::size_t>(tensor.ndim) > rt::max_rank) {
    fail(Fault::invalid_shape, name, " may have at most ", rt::max_rank, " axes, got ",
         tensor.ndim);
  }
  const rt::Shape shape(tensor.shape, static_cast<std::size_t>(tensor.ndim));
  rt::Array array = rt::Array::layout(shape, from_dlpack(tensor.dtype, name));
  if (tensor.strides == nullptr || array.size() == 0) return array;
  constexpr std::int64_t farthest = std::int64_t{1} << 54;
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    if (shape[axis] == 1) continue;
    // CuPy divides a negative stride in bytes as if it were unsigned; multiplying undoes that.
    const auto bytes = static_cast<std::uint64_t>(tensor.strides[axis]) * array.item_size();
    const auto stride =
        static_cast<std::int64_t>(bytes) / static_cast<std::int64_t>(array.item_size());
    if (stride > farthest / shape[axis] || stride < -farthest / shape[axis]) {
      fail(Fault::invalid_argument, name, " has the impossible stride ", stride);
    }
    array.strides[axis] = stride;
  }
  return array;
}

rt::Array view_of(const DLTensor& tensor, bool read_only, std::shared_ptr<void> owner,
                  const char* name) {
  rt::Array array = layout_of(tensor, name);
  const auto item = static_cast<std::int64_t>(array.item_size());
  const rt::Reach reach = array.reach();
  auto* first = rt::byte_at(tensor.data, tensor.byte_offset);
  if (array.size() != 0 && (tensor.data == nullptr ||
                            reinterpret_cast<std::uintptr_t>(first) % array.item_size() != 0)) {
    fail(Fault::invalid_argument, name, " is not aligned for its dtype; copy it first");
  }
  const bool is_managed = tensor.device.device_type == kDLCUDAManaged;
  array.buffer = rt::Buffer::wrap(device_of(tensor.device, name), first + (reach.low * item),
                                  static_cast<std::size_t>((reach.high - reach.low) * item),
                                  is_managed ? rt::MemoryKind::managed : rt::MemoryKind::device,
                                  std::move(owner));
  array.offset = -reach.low;
  array.read_only = read_only;
  return array;
}

template <typename Managed>
rt::Array consume(py::handle capsule, const char* name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), fresh_name<Managed>));
  bool read_only = false;
  if constexpr (is_versioned<Managed>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      fail(Fault::unsupported, name, " uses DLPack ", managed->version.major,
           ", and we know only 1");
    }
    // Writing to a copy would leave the caller's array as it was.
    constexpr auto unwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
    read_only = (managed->flags & unwritable) != 0;
  }
  PyCapsule_SetName(capsule.ptr(), used_name<Managed>);
  std::shared_ptr<void> owner(managed, [](Managed* owned) {
    if (owned->deleter != nullptr && Py_IsInitialized() != 0) owned->deleter(owned);
  });
  return view_of(managed->dl_tensor, read_only, std::move(owner), name);
}

rt::Array consume_any(py::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), fresh_name<DLManagedTensorVersioned>) != 0) {
    return consume<DLManagedTensorVersioned>(capsule, name);
  }
  if (PyCapsule_IsValid(capsule.ptr(), fresh_name<DLManagedTensor>) != 0) {
    return consume<DLManagedTensor>(capsule, name);
  }
  fail(Fault::invalid_argument, name, " gave no DLPack capsule, or one that was already used");
}

rt::Array import_foreign(py::handle object, const char* name, rt::Queue* preferred) {
  rt::Queue* queue = nullptr;
  py::object stream = py::none();
  if (py::hasattr(object, "__dlpack_device__")) {
    const auto [type, ordinal] = object.attr("__dlpack_device__")().cast<std::pair<int, int>>();
    rt::Device& device = device_of({static_cast<DLDeviceType>(type), ordinal}, name);
    queue = &rt::queue_on(device, preferred);
    stream = py::cast(queue->native_stream());
  }
  const py::tuple exported = interop().export_capsule(object, name, stream);
  rt::Array array = consume_any(exported[0], name);
  array.read_only = array.read_only || exported[1].cast<bool>();
  // The producer has made `queue` wait for its work, so any other queue must wait for that one.
  if (queue != nullptr && &queue->device() == &array.device()) {
    array.buffer->use_on(*queue, rt::Access::write);
  }
  return array;
}

std::atomic<std::int64_t> live_exports{0};

template <typename Managed>
struct Export {
  Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): filled in at once
  rt::Array array;
  std::shared_ptr<int> token;
};

template <typename Managed>
py::object make_capsule(ArrayHandle& handle, bool is_copy) {
  if (!handle.exports) handle.exports = std::make_shared<int>();
  auto holder = std::make_unique<Export<Managed>>();
  holder->array = handle.array;
  holder->token = handle.exports;
  rt::Array& array = holder->array;
  Managed& managed = holder->managed;
  // Some consumers ignore byte_offset, so the offset goes into the pointer.
  managed.dl_tensor = {.data = rt::byte_at(array.buffer->expose(), array.byte_offset()),
                       .device = dlpack_device(array),
                       .ndim = static_cast<std::int32_t>(array.rank),
                       .dtype = to_dlpack(array.dtype),
                       .shape = array.shape.data(),
                       .strides = array.strides.data(),
                       .byte_offset = 0};
  managed.manager_ctx = holder.get();
  managed.deleter = [](Managed* self) {
    delete static_cast<Export<Managed>*>(self->manager_ctx);
    --live_exports;
  };
  if constexpr (is_versioned<Managed>) {
    managed.version = {1, 0};
    managed.flags = (array.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                    (is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  }
  PyObject* capsule = PyCapsule_New(&managed, fresh_name<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, fresh_name<Managed>) == 0) return;
    const py::error_scope pending;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, fresh_name<Managed>));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw py::error_already_set();
  (void)holder.release();  // NOLINT(bugprone-unused-return-value): the deleter owns it now
  ++live_exports;
  return py::reinterpret_steal<py::object>(capsule);
}

py::object export_array(ArrayHandle& handle, std::optional<std::int64_t> stream, bool versioned,
                        bool is_copy) {
  const rt::Buffer& buffer = *handle.array.buffer;
  rt::refuse_during_capture(buffer.device(), "hand an array to another library");
  // -1 is the consumer's word that it will order the work itself.
  if (stream != -1) {
    const Unlocked unlocked;
    buffer.users().for_each([&](rt::Queue& queue) {
      if (buffer.kind() == rt::MemoryKind::device) {
        queue.hold_back(static_cast<std::uintptr_t>(stream.value_or(0)));
      } else {
        queue.sync();
      }
    });
  }
  return versioned ? make_capsule<DLManagedTensorVersioned>(handle, is_copy)
                   : make_capsule<DLManagedTensor>(handle, is_copy);
}

}  // namespace

rt::Array array_from(py::handle object, const char* name, rt::Queue* preferred) {
  if (is_tensor(object)) {
    const py::object handle = object.attr(interop().handle_name);
    if (handle.is_none()) fail(Fault::invalid_handle, name, " is closed");
    return handle.cast<const ArrayHandle&>().array;
  }
  if (PyCapsule_CheckExact(object.ptr())) return consume_any(object, name);
  return import_foreign(object, name, preferred);
}

rt::Array borrow_array(py::handle object, const char* name, rt::Queue* preferred) {
  // A graph must own what it uses.
  if (!py::type::handle_of(object).is(interop().ndarray_type) ||
      rt::captured_queue(rt::host_device()) != nullptr) {
    return array_from(object, name, preferred);
  }
  // A capsule costs as much as the rest of a small call, so NumPy's own header stands in for it.
  const auto array = py::reinterpret_borrow<py::array>(object);
  const py::dtype dtype = array.dtype();
  const py::ssize_t item = dtype.itemsize();
  const auto rank = static_cast<std::size_t>(array.ndim());
  // NumPy's letters, in the order of type_codes.
  const std::size_t kind = std::string_view("iuf").find(dtype.kind());
  bool is_plain = kind != std::string_view::npos && dtype.byteorder() == '=' && item <= 8 &&
                  rank <= rt::max_rank;
  std::array<std::int64_t, rt::max_rank> shape{};
  std::array<std::int64_t, rt::max_rank> strides{};
  for (std::size_t axis = 0; is_plain && axis < rank; ++axis) {
    shape[axis] = array.shape()[axis];
    strides[axis] = array.strides()[axis] / item;
    is_plain = strides[axis] * item == array.strides()[axis];
  }
  if (!is_plain) return array_from(object, name, preferred);
  const DLTensor tensor{.data = const_cast<void*>(array.data()),
                        .device = {kDLCPU, 0},
                        .ndim = static_cast<std::int32_t>(rank),
                        .dtype = {type_codes[kind], static_cast<std::uint8_t>(8 * item), 1},
                        .shape = shape.data(),
                        .strides = strides.data(),
                        .byte_offset = 0};
  return view_of(tensor, !array.writeable(), nullptr, name);
}

void bind_dlpack(py::module_& module) {
  module.def("import_array", [](py::handle object, const std::string& name, py::handle queue) {
    return ArrayHandle{array_from(object, name.c_str(), queue_from(queue).get())};
  });
  module.def("export_array", export_array);
  module.def("dlpack_device", [](const ArrayHandle& handle) {
    const DLDevice device = dlpack_device(handle.array);
    return std::pair<int, int>(device.device_type, device.device_id);
  });
  module.def("live_exports", [] { return live_exports.load(); });
}

}  // namespace navatala::python
