"""The Metal Shading Language. Buffer 0 holds the scalars, and the arrays follow it."""

from typing import ClassVar

from .. import ir
from . import spellings
from .printer import Printer

_COMPARE_EXCHANGE = """\
static {type} compare_exchange_{space}({q}{type}* address, {type} expected, {type} value) {{
  {type} seen = expected;
  while (!atomic_compare_exchange_weak_explicit(({q}atomic_{type}*)address, &seen, value,
                                                memory_order_relaxed, memory_order_relaxed) &&
         seen == expected) {{}}
  return seen;
}}"""

_FLOAT_ADD = """\
static float add_float_{space}({q}float* address, float value) {{
  {q}atomic_int* bits = ({q}atomic_int*)address;
  int seen = atomic_load_explicit(bits, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(
      bits, &seen, as_type<int>(as_type<float>(seen) + value), memory_order_relaxed,
      memory_order_relaxed)) {{}}
  return as_type<float>(seen);
}}"""

_POSITIONS = (
    "uint local_id [[thread_position_in_threadgroup]]",
    "uint group_id [[threadgroup_position_in_grid]]",
    "uint group_count [[threadgroups_per_grid]]",
)


def _atomic(name: str) -> str:
    return f"atomic_{name}_explicit(({{q}}atomic_{{type}}*){{}}, {{}}, memory_order_relaxed)"


class Metal(Printer):
    extension = "metal"
    has_f64 = False
    types = spellings.SHORT_TYPES
    suffixes = spellings.SHORT_SUFFIXES
    vectors = spellings.SHORT_VECTORS
    operations = spellings.math_library() | {
        **{n: f"precise::{n}({{}})" for n in ("sqrt", "exp", "log", "sin", "cos", "tanh")},
        **{name: f"(int){name}" for name in ("local_id", "group_id", "group_count")},
        "pow": "precise::pow({}, {})",
        "f32_bits": "as_type<int>({})",
        "f32_of_bits": "as_type<float>({})",
    }
    atomics: ClassVar = {
        **{name: _atomic(f"fetch_{name}") for name in ("add", "min", "max", "and", "or")},
        "add_f32": "add_float_{space}({}, {})",
        "exchange": _atomic("exchange"),
        "compare_exchange": "compare_exchange_{space}({}, {}, {})",
    }
    qualifiers: ClassVar = {"global": "device ", "shared": "threadgroup "}
    shared_array = "threadgroup {} __attribute__((aligned(16)));"
    barriers = (
        "threadgroup_barrier(mem_flags::mem_threadgroup);",
        "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);",
    )
    unroll = "#pragma clang loop unroll(full)"
    infinity = "INFINITY"
    nan = "NAN"

    def _print_atomic_helpers(self) -> None:
        helpers = []
        for step in self.atomic_steps:
            array = step.array
            if array.type.is_float or step.operation == "compare_exchange":
                text = _FLOAT_ADD if array.type.is_float else _COMPARE_EXCHANGE
                space, element = array.space, self.type(array.type)
                helpers.append(text.format(space=space, q=self.qualifiers[space], type=element))
        for helper in dict.fromkeys(helpers):
            self.line(helper)

    def print_function(self) -> None:
        function = self.function
        scalars = [p for p in function.parameters if isinstance(p, ir.Var)]
        arrays = [p for p in function.parameters if isinstance(p, ir.Storage)]
        self.line("#include <metal_stdlib>\nusing namespace metal;")
        self._print_atomic_helpers()
        declared = [
            f"{self.pointer(array)} {self.name(array)} [[buffer({slot})]]"
            for slot, array in enumerate(arrays, 1)
        ]
        if scalars:
            members = "".join(f"  {self.parameter(scalar)};\n" for scalar in scalars)
            self.line(f"struct Scalars {{\n{members}}};")
            declared.insert(0, "constant Scalars& scalars [[buffer(0)]]")
        parameters = ",".join(f"\n    {text}" for text in [*declared, *_POSITIONS])
        self.line(f"[[max_total_threads_per_threadgroup({function.group_size})]]")
        with self.braces(f"kernel void {self.entry}({parameters})"):
            for scalar in scalars:
                self.line(f"{self.parameter(scalar)} = scalars.{self.name(scalar)};")
            self.print_body()
