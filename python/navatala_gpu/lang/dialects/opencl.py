"""OpenCL C 1.2."""

from typing import ClassVar

from .. import ir, queries
from ..types import f64
from . import spellings
from .printer import Printer

_FLOAT_ADD = """\
float add_float_{space}(volatile {qualifier}float* address, float value) {{
  volatile {qualifier}int* bits = (volatile {qualifier}int*)address;
  int expected, seen = atomic_or(bits, 0);
  do {{
    expected = seen;
    seen = atomic_cmpxchg(bits, expected, as_int(as_float(expected) + value));
  }} while (seen != expected);
  return as_float(seen);
}}"""


class OpenCl(Printer):
    """A buffer has no address on the host, so each array comes with an offset."""

    extension = "cl"
    types = spellings.SHORT_TYPES
    suffixes = spellings.SHORT_SUFFIXES
    vectors = spellings.SHORT_VECTORS
    operations = spellings.math_library() | {
        "f32_bits": "as_int({})",
        "f64_bits": "as_long({})",
        "f32_of_bits": "as_float({})",
        "f64_of_bits": "as_double({})",
        "local_id": "(int)get_local_id(0)",
        "group_id": "(int)get_group_id(0)",
        "group_count": "(int)get_num_groups(0)",
    }
    atomics: ClassVar = {
        **{name: f"atomic_{name}({{}}, {{}})" for name in ("add", "min", "max", "and", "or")},
        "add_f32": "add_float_{space}({}, {})",
        "exchange": "atomic_xchg({}, {})",
        "compare_exchange": "atomic_cmpxchg({}, {}, {})",
    }
    qualifiers: ClassVar = {"global": "__global ", "shared": "__local "}
    shared_array = "__local {} __attribute__((aligned(16)));"
    barriers = (
        "barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    )
    infinity = "INFINITY"
    nan = "NAN"

    def parameter(self, parameter: ir.Var | ir.Storage) -> str:
        if isinstance(parameter, ir.Var):
            return super().parameter(parameter)
        name = self.name(parameter)
        return f"{self.pointer(parameter)} restrict {name}, ulong offset_{name}"

    def print_function(self) -> None:
        function = self.function
        if queries.uses_type(function, f64):
            self.line("#pragma OPENCL EXTENSION cl_khr_fp64 : enable")
        for space in sorted({a.array.space for a in self.atomic_steps if a.array.type.is_float}):
            self.line(_FLOAT_ADD.format(space=space, qualifier=self.qualifiers[space]))
        # NVIDIA's compiler ignores a register limit for a kernel that states its group size.
        self.line("#ifndef REGISTER_LIMIT")
        self.line(f"__attribute__((reqd_work_group_size({function.group_size}, 1, 1)))")
        self.line("#endif")
        with self.braces(f"__kernel void {self.entry}{self.parameter_list()}"):
            for name in (self.name(p) for p in function.parameters if isinstance(p, ir.Storage)):
                self.line(f"{name} += offset_{name};")
            self.print_body()
