# Finite-volume CFD. The C++ library and the Python extension each link their own copy.
add_library(navatala_cfd OBJECT
  src/advect.cpp
  src/boundaries.cpp
  src/box.cpp
  src/checkpoint.cpp
  src/domain.cpp
  src/flow.cpp
  src/grid.cpp
  src/interface.cpp
  src/mesh.cpp
  src/momentum.cpp
  src/operators.cpp
  src/orchestrator.cpp
  src/pace.cpp
  src/pressure_solver.cpp
  src/projection.cpp
  src/seams.cpp)
target_include_directories(navatala_cfd PUBLIC include src)
target_link_libraries(navatala_cfd PUBLIC navatala_core)

if(NOT NAVATALA_GPU_BUILD_RUNTIME)
  return()
endif()

add_library(orchestrator SHARED)
target_link_libraries(orchestrator PRIVATE navatala_cfd)
set_target_properties(orchestrator PROPERTIES OUTPUT_NAME navatala_orchestrator)
publish_library(orchestrator "__ZN*8Navatala3Cfd*")
