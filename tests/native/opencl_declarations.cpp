#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "backends/opencl/api.hpp"
#include "declarations.hpp"

using namespace navatala::rt;

#define SAME_VALUE(name, official, value) static_assert(opencl::name == (official), #official);
NAVATALA_OPENCL_FUNCTIONS(RETURNS)
NAVATALA_OPENCL_CONSTANTS(SAME_VALUE)
