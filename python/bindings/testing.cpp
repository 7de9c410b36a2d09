// What the tests need and the public interface lacks.
#include "call.hpp"

namespace navatala::python {
namespace {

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

void bind_testing(py::module_& module) { module.def("strided_view", strided_view); }

}  // namespace navatala::python
