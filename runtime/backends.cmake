# Adds to navatala_core each GPU backend that is wanted and can be built.

set(backends cpu)

# Only the files that choose among backends are told, so the rest compiles alike in any build.
macro(add_backend name)
  string(TOUPPER ${name} upper)
  list(APPEND backends ${name})
  target_sources(navatala_core PRIVATE ${ARGN})
  set_property(SOURCE src/backends/devices.cpp src/backends/inspection.cpp
    src/ops/vendor/gemm_library.cpp src/ops/vendor/gpu_blas.cpp
    APPEND PROPERTY COMPILE_DEFINITIONS NAVATALA_GPU_USE_${upper})
endmacro()

set(cuda_hip_sources
  src/backends/cuda_hip/device.cpp
  src/backends/cuda_hip/driver.cpp
  src/backends/cuda_hip/rtc.cpp
  src/ops/vendor/gpu_blas.cpp)
if(NAVATALA_GPU_USE_CUDA)
  add_backend(cuda ${cuda_hip_sources} src/backends/cuda_hip/cuda.cpp)
endif()
if(NAVATALA_GPU_USE_HIP)
  add_backend(hip ${cuda_hip_sources} src/backends/cuda_hip/hip.cpp)
endif()
if(NAVATALA_GPU_USE_OPENCL)
  add_backend(opencl src/backends/opencl/device.cpp src/backends/opencl/platforms.cpp)
endif()

# glslang's own CMake package is broken in several distributions, and its releases split the
# library in different ways. So we take whichever parts there are, static if they can be.
function(find_glslang result)
  set(libraries "")
  set(needed SPIRV glslang glslang-default-resource-limits SPIRV-Tools)
  foreach(part SPIRV glslang-default-resource-limits glslang MachineIndependent GenericCodeGen
      OGLCompiler OSDependent SPIRV-Tools-opt SPIRV-Tools)
    find_library(GLSLANG_${part}_LIBRARY NAMES lib${part}.a ${part} HINTS $ENV{VULKAN_SDK}/lib)
    if(GLSLANG_${part}_LIBRARY)
      list(APPEND libraries ${GLSLANG_${part}_LIBRARY})
    elseif(part IN_LIST needed)
      return()
    endif()
  endforeach()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

if(NAVATALA_GPU_USE_VULKAN)
  find_path(VULKAN_INCLUDE_DIR vulkan/vulkan.h HINTS $ENV{VULKAN_SDK}/include)
  find_path(GLSLANG_INCLUDE_DIR glslang/Public/ResourceLimits.h HINTS $ENV{VULKAN_SDK}/include)
  find_path(SPIRV_TOOLS_INCLUDE_DIR spirv-tools/libspirv.hpp HINTS $ENV{VULKAN_SDK}/include)
  find_glslang(glslang_libraries)
  if(VULKAN_INCLUDE_DIR AND GLSLANG_INCLUDE_DIR AND SPIRV_TOOLS_INCLUDE_DIR AND glslang_libraries)
    add_backend(vulkan
      src/backends/vulkan/commands.cpp
      src/backends/vulkan/device.cpp
      src/backends/vulkan/instance.cpp
      src/backends/vulkan/matrices.cpp
      src/backends/vulkan/memory.cpp
      src/backends/vulkan/objects.cpp
      src/backends/vulkan/pipeline.cpp
      src/backends/vulkan/spirv.cpp)
    target_include_directories(navatala_core SYSTEM PRIVATE
      ${VULKAN_INCLUDE_DIR} ${GLSLANG_INCLUDE_DIR} ${SPIRV_TOOLS_INCLUDE_DIR})
    target_link_libraries(navatala_core PRIVATE ${glslang_libraries})
    if(NAVATALA_GPU_SANITIZE)
      # glslang is built without the type information that this check needs.
      set_source_files_properties(src/backends/vulkan/spirv.cpp PROPERTIES
        COMPILE_OPTIONS -fno-sanitize=vptr)
    endif()
  else()
    message(WARNING "Building without Vulkan. It needs Vulkan's headers, glslang 12 or later and "
      "SPIRV-Tools (Debian: libvulkan-dev glslang-dev spirv-tools).")
  endif()
endif()

if(NAVATALA_GPU_USE_METAL)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(*u.find_spec('mlx').submodule_search_locations, sep=';')"
    OUTPUT_VARIABLE mlx_dirs OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(METAL_CPP_INCLUDE_DIR Metal/Metal.hpp
    HINTS ${mlx_dirs} PATH_SUFFIXES include/metal_cpp metal-cpp)
  if(METAL_CPP_INCLUDE_DIR)
    set(metal_sources
      src/backends/metal/device.cpp src/backends/metal/pipeline.cpp src/backends/metal/symbols.cpp)
    add_backend(metal ${metal_sources})
    set_source_files_properties(${metal_sources} PROPERTIES
      COMPILE_OPTIONS "-isystem;${METAL_CPP_INCLUDE_DIR}")
    if(APPLE)
      target_link_libraries(navatala_core PRIVATE "-framework Foundation" "-framework Metal")
    endif()
  else()
    message(WARNING "Building without Metal. Run 'pip install mlx-metal', which ships metal-cpp, "
      "or set METAL_CPP_INCLUDE_DIR to a copy from Apple.")
  endif()
endif()

message(STATUS "navatala_gpu backends: ${backends}")
foreach(backend IN LISTS NAVATALA_GPU_REQUIRE)
  if(NOT backend IN_LIST backends)
    message(FATAL_ERROR "NAVATALA_GPU_REQUIRE names ${backend}, which this build lacks")
  endif()
endforeach()
