find_package(pybind11 CONFIG REQUIRED)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
  OUTPUT_VARIABLE tvm_ffi_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS ${tvm_ffi_dir}/include)
if(NOT DLPACK_INCLUDE_DIR)
  message(FATAL_ERROR "dlpack.h was not found: run 'pip install apache-tvm-ffi', which ships it")
endif()

pybind11_add_module(_core NO_EXTRAS
  call.cpp cfd.cpp columns.cpp distributed.cpp dlpack.cpp graph.cpp interpreter.cpp kernels.cpp linalg.cpp module.cpp primitives.cpp
  runtime.cpp solvers.cpp sparse.cpp tensor.cpp testing.cpp user_kernel.cpp)

# Benchmark results name the commit. A tree without git's files can be given -DNAVATALA_GPU_COMMIT.
if(NOT NAVATALA_GPU_COMMIT AND EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND git describe --always --dirty --exclude=*
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE NAVATALA_GPU_COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT NAVATALA_GPU_COMMIT)
  set(NAVATALA_GPU_COMMIT unknown)
endif()
set_source_files_properties(module.cpp PROPERTIES
  COMPILE_DEFINITIONS NAVATALA_GPU_COMMIT="${NAVATALA_GPU_COMMIT}")
target_include_directories(_core SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE navatala_cfd)
# Another copy of glslang in the process, such as a driver's, must not mix with ours.
if(APPLE)
  target_link_options(_core PRIVATE LINKER:-exported_symbol,_PyInit__core)
else()
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core DESTINATION navatala_gpu COMPONENT python)
