set(c_tests c_abi_test c_columns_test c_compat_test c_dense_test c_halves_test c_primitives_test
  c_solvers_test c_sparse_test c_tensor_test)
foreach(test ${c_tests})
  add_executable(${test} ${test}.c)
  target_compile_options(${test} PRIVATE -pedantic-errors)
  target_link_libraries(${test} PRIVATE m)
endforeach()
find_package(Threads REQUIRED)
add_executable(facade_test facade_test.cpp)
target_link_libraries(facade_test PRIVATE Threads::Threads)
foreach(test ${c_tests} facade_test)
  target_link_libraries(${test} PRIVATE navatala::gpu_runtime)
  add_test(NAME ${test} COMMAND ${test})
  # As in conftest.py, so that PoCL builds each kernel once.
  set_tests_properties(${test} PROPERTIES ENVIRONMENT POCL_WORK_GROUP_SPECIALIZATION=0)
endforeach()

add_executable(core_test core_test.cpp)
target_link_libraries(core_test PRIVATE navatala_core)
add_test(NAME core_test COMMAND core_test)

set(NAVATALA_GPU_VENDOR_HEADERS "" CACHE STRING
  "Folders, joined by colons, with NVIDIA's, AMD's and OpenCL's headers")
if(NAVATALA_GPU_VENDOR_HEADERS)
  add_library(vendor_declarations OBJECT
    cuda_declarations.cpp hip_declarations.cpp opencl_declarations.cpp)
  string(REPLACE ":" ";" folders "${NAVATALA_GPU_VENDOR_HEADERS}")
  target_include_directories(vendor_declarations SYSTEM PRIVATE ${folders})
  target_link_libraries(vendor_declarations PRIVATE navatala_core)

  # It needs the vendors' compilers, so CI runs it by name.
  add_executable(corpus_test corpus_test.cpp)
  target_link_libraries(corpus_test PRIVATE navatala_core)
endif()
