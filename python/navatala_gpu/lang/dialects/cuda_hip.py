"""CUDA C++, and HIP, which differs from it only in its shuffles."""

from typing import ClassVar

from . import spellings
from .printer import Printer


class Cuda(Printer):
    extension = "cu"
    shuffle_width = 32
    types = spellings.TYPES
    suffixes = spellings.SUFFIXES
    vectors = spellings.VECTORS | {"i64": "longlong2", "u64": "ulonglong2"}
    operations = spellings.math_library("", "{f}") | {
        "local_id": "(int)threadIdx.x",
        "group_id": "(int)blockIdx.x",
        "group_count": "(int)gridDim.x",
        "shuffle_xor": "__shfl_xor_sync(0xffffffffu, {}, {})",
        "f32_bits": "__float_as_int({})",
        "f64_bits": "__double_as_longlong({})",
        "f32_of_bits": "__int_as_float({})",
        "f64_of_bits": "__longlong_as_double({})",
    }
    atomics: ClassVar = {
        "add": "atomicAdd({}, {})",
        "add_f32": "atomicAdd({}, {})",
        "min": "atomicMin({}, {})",
        "max": "atomicMax({}, {})",
        "and": "atomicAnd({}, {})",
        "or": "atomicOr({}, {})",
        "exchange": "atomicExch({}, {})",
        "compare_exchange": "atomicCAS({}, {}, {})",
    }
    shared_array = "__shared__ __align__(16) {};"
    barriers = ("__syncthreads();", "__syncthreads();")
    infinity = "__int_as_float(0x7f800000)"
    nan = "__int_as_float(0x7fc00000)"

    def launch_bounds(self) -> str:
        size, resident = self.function.group_size, self.function.resident
        return f"{size}, {resident}" if resident else f"{size}"

    def print_function(self) -> None:
        self.line(f'extern "C" __global__ void __launch_bounds__({self.launch_bounds()})')
        with self.braces(self.entry + self.parameter_list()):
            self.print_body()


class Hip(Cuda):
    """A shuffle within 32 threads works in a wavefront of 32 or of 64."""

    extension = "hip"
    operations = Cuda.operations | {"shuffle_xor": "__shfl_xor({}, {})"}

    def launch_bounds(self) -> str:
        # HIP's second bound counts wavefronts on a SIMD unit, not groups.
        return f"{self.function.group_size}"
