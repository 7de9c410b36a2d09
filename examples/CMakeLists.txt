# Also a project of its own, which shows how to use an installed navatala_gpu.
cmake_minimum_required(VERSION 3.21)
project(navatala_gpu_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(navatala_gpu REQUIRED)
  enable_testing()
endif()

foreach(source axpy_example.c solve_example.c wrapper_axpy_example.cpp)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE navatala::gpu_runtime)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(dam_break_example dam_break_example.cpp)
target_link_libraries(dam_break_example PRIVATE navatala::orchestrator)
add_test(NAME dam_break_example COMMAND dam_break_example)
