// Which devices run kernels/native/gemm_hopper.py. Three backends can, through NVIDIA's driver.
#pragma once

#include "core/device.hpp"
#include "core/process.hpp"

namespace navatala::rt {

// The first release of the driver that takes the kernel's PTX, and that release's CUDA.
inline constexpr unsigned oldest_hopper_driver = 570;
inline constexpr int oldest_hopper_cuda = 12080;

inline constexpr MatrixCores hopper_cores{
    .take_float16 = true, .take_bfloat16 = true, .are_default = true, .are_hoppers = true};

inline constexpr const char* ptx_advice = "; set NAVATALA_GPU_USE_PTX=0 to do without it";

inline bool allows_ptx() { return environment_count("NAVATALA_GPU_USE_PTX").value_or(1) != 0; }

}  // namespace navatala::rt
