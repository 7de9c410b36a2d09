"""kernels.launch, on source written for one backend."""

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import kernels
from navatala_gpu._native import core
from support import on

# Each adds x to y over a grid of 4 by 6 threads.
CUDA = """
#include <{}>
extern "C" __global__ void add(const float* x, float* y) {{
  int i = (blockIdx.y * blockDim.y + threadIdx.y) * 4 + blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += x[i];
}}
"""
SOURCES = {
    "cuda": CUDA.format("cuda_runtime.h"),
    "hip": CUDA.format("hip/hip_runtime.h"),
    "opencl": """
        __kernel void add(__global const float* x, __global float* y) {
          int i = get_global_id(1) * 4 + get_global_id(0);
          y[i] += x[i];
        }
    """,
    "vulkan": """#version 450
        layout(local_size_x = 2, local_size_y = 3) in;
        layout(binding = 0) readonly buffer X { float x[]; };
        layout(binding = 1) buffer Y { float y[]; };
        void main() {
          uint i = gl_GlobalInvocationID.y * 4 + gl_GlobalInvocationID.x;
          y[i] += x[i];
        }
    """,
    "metal": """
        #include <metal_stdlib>
        using namespace metal;
        kernel void add(device const float* x [[buffer(0)]], device float* y [[buffer(1)]],
                        uint2 at [[thread_position_in_grid]]) {
          y[at.y * 4 + at.x] += x[at.y * 4 + at.x];
        }
    """,
}
BINARY_KINDS = {
    "cuda": "cubin",
    "hip": "hsaco",
    "metal": "metallib",
    "opencl": "opencl_binary",
    "vulkan": "spirv",
}


class Adder:
    def __init__(self, device):
        self.backend, self.queue = device.backend, device.create_queue()
        self.x = on(device, np.arange(24), np.float32)
        self.y = on(device, np.ones(24), np.float32)

    def __call__(self, **changes):
        arguments = {
            "source": SOURCES[self.backend],
            "entry_point": "add",
            "args": [self.x, ng.Buffer(self.y)],
            "source_kind": "glsl" if self.backend == "vulkan" else self.backend,
            "queue": self.queue,
            "grid": (2, 2),
            "block": (2, 3),
        }
        kernels.launch(**arguments | changes)

    def assert_ran(self, times):
        np.testing.assert_array_equal(self.y.to_numpy(), 1 + times * np.arange(24))


def test_source_runs_directly_and_in_a_graph(accelerator):
    add = Adder(accelerator)
    add(sync=True)
    with add.queue.capture() as graph:
        add()
    graph.launch(), graph.launch()
    add.assert_ran(3)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"queue": None}, ng.InvalidArgumentError, "needs a queue"),
        ({"source": "this is no kernel"}, ng.GpuRuntimeError, "cannot compile add"),
        ({"source": ""}, ng.InvalidArgumentError, "the source is empty"),
        ({"source": 5}, ng.InvalidDTypeError, "source must be text or bytes"),
        ({"source_kind": "fortran"}, ng.InvalidArgumentError, "source_kind must be one of"),
        ({"args": [np.ones(24), 1]}, ng.InvalidDTypeError, r"args\[0\] must be a Tensor"),
        ({"args": [on("cpu", [1.0])] * 2}, ng.InvalidArgumentError, "the buffer is on cpu"),
        ({"grid": (0,)}, ng.InvalidArgumentError, "grid must be one to three positive"),
        ({"grid": (1, 2**32 - 1)}, ng.InvalidArgumentError, "grid must be from"),
        ({"block": (2**16, 2**16)}, ng.InvalidArgumentError, "block"),
    ],
)
def test_a_bad_launch(accelerator, changes, error, message):
    add = Adder(accelerator)
    with pytest.raises(error, match=message):
        add(**changes)
    add.assert_ran(0)


def test_source_that_does_not_match_the_call(accelerator):
    add = Adder(accelerator)
    with pytest.raises(ng.InvalidArgumentError, match=f"source runs on .*, not on {accelerator}"):
        add(source_kind="ptx" if accelerator != "cuda" else "msl")
    with pytest.raises((ng.InvalidArgumentError, ng.GpuRuntimeError)):
        add(source=b"\x7fELF and then nothing", source_kind=BINARY_KINDS[add.backend])
    if accelerator != "vulkan":
        with pytest.raises(ng.InvalidArgumentError, match="no kernel 'subtract'"):
            add(entry_point="subtract")
    if accelerator in ("cuda", "opencl", "vulkan"):
        with pytest.raises(ng.InvalidArgumentError, match="add takes 2 buffers, got 1"):
            add(args=[add.x])
    add.assert_ran(0)


def test_the_cpu_points_to_the_kernel_language():
    with pytest.raises(ng.UnsupportedBackendError, match=r"write it with lang\.kernel"):
        kernels.launch(SOURCES["opencl"], "add", queue=ng.Queue("cpu"))


def test_spirv(vulkan):
    add, spirv = Adder(vulkan), core.spirv(SOURCES["vulkan"], "main")
    add(source=spirv, source_kind="spv", entry_point="main", block=(1,))
    with pytest.raises(ng.InvalidArgumentError, match="no kernel 'add'"):
        add(source=spirv, source_kind="spirv")
    with pytest.raises(ng.InvalidArgumentError, match="not valid SPIR-V"):
        add(source=spirv[:-20], source_kind="spirv", entry_point="main")
    with pytest.raises(ng.InvalidArgumentError, match="only storage buffers"):
        add(
            source=SOURCES["vulkan"].replace(
                "readonly buffer X { float x[]", "uniform X { float x[24]"
            )
        )
    add.assert_ran(1)


@pytest.mark.parametrize(
    ("declaration", "use", "message"),
    [
        ("layout(binding = 0) buffer B { float v; } b[2];", "b[1].v = 1;", "no arrays of them"),
        ("shared vec4 s[65536];", "s[0].x = 1;", "bytes of shared memory"),
        (
            "#extension GL_EXT_shader_atomic_float : require\nshared float s;",
            "atomicAdd(s, 1.0);",
            "capability 6033 is not enabled",
        ),
    ],
)
def test_a_shader_that_the_device_was_not_set_up_for(vulkan, declaration, use, message):
    with pytest.raises(ng.NavatalaError, match=message):
        Adder(vulkan)(source=f"#version 450\n{declaration}\nvoid main() {{ {use} }}")


def test_ptx(cuda):
    add = Adder(cuda)
    source = SOURCES["cuda"].replace("#include", "//")
    add(source=core.assembly("cuda", source, "add").replace("sm_90", "sm_75"), source_kind="ptx")
    add.assert_ran(1)
