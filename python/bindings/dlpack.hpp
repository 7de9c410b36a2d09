#pragma once

#include "interpreter.hpp"

namespace navatala::python {

// A Tensor's own array, or a view of anything that speaks DLPack. Work on a GPU view is ordered
// after the producer's. `name` is for errors, and `preferred` may be null.
rt::Array array_from(py::handle object, const char* name, rt::Queue* preferred);
// The same, for a caller that keeps `object` alive for as long as it uses the view.
rt::Array borrow_array(py::handle object, const char* name, rt::Queue* preferred);

}  // namespace navatala::python
