#include "interpreter.hpp"
#include "navatala/navatala_ffi.h"

PYBIND11_MODULE(_core, module) {
  using namespace navatala::python;
  module.doc() = "The native runtime. Private: use navatala_gpu and its submodules.";
  module.attr("VERSION") = NAVATALA_GPU_VERSION;
  module.attr("ABI_VERSION") = NAVATALA_GPU_FFI_ABI_VERSION;
  module.attr("BUILD_COMMIT") = NAVATALA_GPU_COMMIT;
  module.attr("BUILD_COMPILER") = NAVATALA_GPU_COMPILER;
  module.def("manifest_json", navatala::rt::manifest_json);
  connect_runtime();
  bind_runtime(module);
  bind_dlpack(module);
  bind_graph(module);
  bind_kernels(module);
  bind_user_kernel(module);
  bind_testing(module);
  bind_linalg(module);
  bind_primitives(module);
  bind_columns(module);
  bind_tensor(module);
  bind_sparse(module);
  bind_distributed(module);
  bind_solvers(module);
  bind_cfd(module);
}
