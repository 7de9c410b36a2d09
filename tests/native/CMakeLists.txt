add_executable(c_abi_test c_abi_test.c)
target_compile_options(c_abi_test PRIVATE -pedantic-errors)
add_executable(facade_test facade_test.cpp)
foreach(test c_abi_test facade_test)
  target_link_libraries(${test} PRIVATE navatala::gpu_runtime)
  add_test(NAME ${test} COMMAND ${test})
endforeach()

add_executable(core_test core_test.cpp)
target_link_libraries(core_test PRIVATE navatala_core)
add_test(NAME core_test COMMAND core_test)

set(NAVATALA_GPU_VENDOR_HEADERS "" CACHE STRING
  "Folders with the CUDA, NVRTC, cuBLAS and OpenCL headers, to check our declarations against")
if(NAVATALA_GPU_VENDOR_HEADERS)
  add_library(vendor_declarations OBJECT vendor_declarations.cpp)
  target_include_directories(vendor_declarations SYSTEM PRIVATE ${NAVATALA_GPU_VENDOR_HEADERS})
  target_link_libraries(vendor_declarations PRIVATE navatala_core)

  add_executable(nvrtc_test nvrtc_test.cpp)
  target_link_libraries(nvrtc_test PRIVATE navatala_core)
  add_test(NAME nvrtc_test COMMAND nvrtc_test)
endif()
