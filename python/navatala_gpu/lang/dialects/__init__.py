"""How each backend spells the IR."""

from .cpu import Cpu
from .cuda_hip import Cuda, Hip
from .glsl import Glsl
from .metal import Metal
from .opencl import OpenCl
from .printer import Printer

DIALECTS: dict[str, type[Printer]] = {
    "cpu": Cpu,
    "cuda": Cuda,
    "hip": Hip,
    "metal": Metal,
    "opencl": OpenCl,
    "vulkan": Glsl,
}
