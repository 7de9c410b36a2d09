"""GLSL for Vulkan 1.2. An array argument is a buffer device address in the push constants."""

from typing import ClassVar

from .. import ir, queries
from ..types import Scalar, i32
from . import spellings
from .printer import Printer

# The least that a device may offer. Arguments that need more are passed in memory.
PUSH_CONSTANT_BYTES = 128
_ADDRESS_BYTES = 8

_HEADER = """\
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
// The runtime marks every float operation NoContraction, and keeps infinities and NaNs."""

# Leaves in `value` what the element held before.
_FLOAT_ADD = """\
#define ADD_FLOAT(bits, value) do { \\
    int expected, seen = atomicOr(bits, 0); \\
    do { \\
      expected = seen; \\
      seen = atomicCompSwap(bits, expected, floatBitsToInt(intBitsToFloat(expected) + value)); \\
    } while (seen != expected); \\
    value = intBitsToFloat(seen); \\
  } while (false)"""

# Old releases of lavapipe give a thread 65,535 iterations in all, and then leave each loop early.
_MAIN = """\
layout(constant_id = 0) const bool may_cut_loops = false;
layout(buffer_reference, std430) volatile buffer Alarm { int raised; int rounds; };
void main() {
  run();
  if (may_cut_loops) {  // Does a short loop still run to its end?
    Alarm alarm = Alarm(pushed.alarm);
    int rounds = 0;
    do rounds++; while (rounds < alarm.rounds);
    if (rounds < alarm.rounds) alarm.raised = 1;
  }
}"""


def _argument_bytes(parameters: list[ir.Var | ir.Storage]) -> int:
    end = _ADDRESS_BYTES + i32.size
    for parameter in parameters:
        size = parameter.type.size if isinstance(parameter, ir.Var) else _ADDRESS_BYTES
        end += -end % size + size
    return end


class Glsl(Printer):
    """GLSL has no pointers to shared memory, so an array there has the one type that it needs:
    vectors if it is copied by vectors, and integers if it holds floats that are added atomically.
    """

    extension = "comp"
    has_accurate_math = False
    types = spellings.SHORT_TYPES | {
        "i64": "int64_t",
        "u64": "uint64_t",
        "f16": "uint16_t",
        "bf16": "uint16_t",
    }
    suffixes = spellings.SHORT_SUFFIXES | {"f64": "lf"}
    vectors: ClassVar = {
        "i32": "ivec4",
        "u32": "uvec4",
        "f32": "vec4",
        "i64": "i64vec2",
        "u64": "u64vec2",
        "f64": "dvec2",
    }
    operations = spellings.math_library() | {
        "abs": "abs({})",
        "isnan": "isnan({})",
        "isinf": "isinf({})",
        "local_id": "int(gl_LocalInvocationID.x)",
        "group_id": "(pushed.first_group + int(gl_WorkGroupID.x))",
        "group_count": "int(gl_NumWorkGroups.x)",
        "f32_bits": "floatBitsToInt({})",
        "f64_bits": "doubleBitsToInt64({})",
        "f32_of_bits": "intBitsToFloat({})",
        "f64_of_bits": "int64BitsToDouble({})",
    }
    atomics: ClassVar = {
        **{name: f"atomic{name.title()}" for name in ("add", "min", "max", "and", "or")},
        "exchange": "atomicExchange",
        "compare_exchange": "atomicCompSwap",
    }
    shared_array = "shared {};"
    barriers = ("barrier();", "groupMemoryBarrier(); barrier();")
    unroll = "[[unroll]]"
    infinity = "intBitsToFloat(0x7f800000)"
    nan = "intBitsToFloat(0x7fc00000)"
    special = "{}({})"

    def __init__(self, function: ir.Function) -> None:
        super().__init__(function)
        copies = [s for s in queries.statements(function.body) if isinstance(s, ir.VectorCopy)]
        self._copied = {array for copy in copies for array in (copy.array, copy.source)}
        atomic = {step.array for step in self.atomic_steps}
        self._as_bits = {a for a in self.shared_arrays if a in atomic and a.type.is_float}
        self._as_vectors = self._copied.intersection(self.shared_arrays) - atomic

    def expression(self, node: ir.Expr) -> str:
        match node:
            case ir.Op("rem", (a, b)) if a.type.kind == "signed":
                # Vulkan leaves the remainder of a negative number undefined.
                rest = ir.binary("-", a, ir.binary("*", ir.binary("div", a, b), b))
                return self.operand(rest)
            case ir.Op(name, args) if any(name == r.name for r in self.function.routines):
                return f"{name}({', '.join(map(self.expression, args))})"
        return super().expression(node)

    def converted(self, value: ir.Expr, to: Scalar) -> str:
        return f"{self.type(to)}({self.expression(value)})"

    def pointer(self, array: ir.Storage) -> str:
        return f"{'Array' if array in self.written else 'Input'}_{array.type}"

    def parameter(self, parameter: ir.Var | ir.Storage) -> str:
        if isinstance(parameter, ir.Var):
            return super().parameter(parameter)
        return f"{self.pointer(parameter)} {self.name(parameter)}"

    def declaration(self, array: ir.Storage) -> str:
        if array in self._as_bits:
            return f"int {self.name(array)}[{array.length}]"
        if array in self._as_vectors:
            count = -(-array.length * array.type.size // ir.VECTOR_BYTES)
            return f"{self.vectors[array.type.name]} {self.name(array)}[{count}]"
        return super().declaration(array)

    def _place(self, array: ir.Storage, index: ir.Expr) -> str:
        if array.space == "global":
            return f"{self.name(array)}.at[{self.expression(index)}]"
        if array in self._as_vectors:
            lane = ir.binary("&", index, ir.VECTOR_BYTES // array.type.size - 1)
            return f"{self.vector_at(array, index, reading=True)}[{self.expression(lane)}]"
        return super().element(array, index)

    def element(self, array: ir.Storage, index: ir.Expr) -> str:
        place = self._place(array, index)
        return f"intBitsToFloat({place})" if array in self._as_bits else place

    def store(self, array: ir.Storage, index: ir.Expr, value: str) -> str:
        stored = f"floatBitsToInt({value})" if array in self._as_bits else value
        return f"{self._place(array, index)} = {stored};"

    def vector_at(self, array: ir.Storage, index: ir.Expr, *, reading: bool) -> str | None:
        name, size = self.name(array), array.type.size
        if array.space == "global":
            address = f"uint64_t({name}) + uint64_t(uint({self.expression(index)})) * {size}ul"
            return f"Vector{self.pointer(array)}({address}).at"
        if array not in self._as_vectors:
            return None
        shift = (ir.VECTOR_BYTES // size).bit_length() - 1
        return f"{name}[{self.expression(ir.binary('>>', index, shift))}]"

    def atomic(self, step: ir.Atomic) -> str:
        array, values = step.array, ", ".join(map(self.expression, step.args))
        place = self._place(array, step.index)
        if not array.type.is_float:
            return f"{self.atomics[step.operation]}({place}, {values})"
        if array.space == "global":
            place = f"Bits(uint64_t({self.name(array)})).at[{self.expression(step.index)}]"
        return f"{values}; ADD_FLOAT({place}, {self.name(step.target)})"

    def _print_references(self) -> None:
        steps = queries.statements(self.function.body)
        has_fences = any(isinstance(s, ir.Barrier) and s.orders_arguments for s in steps)

        def reference(name: str, alignment: int, member: str) -> str:
            access = "readonly " if "Input" in name else "coherent " * has_fences
            layout = f"buffer_reference, std430, buffer_reference_align = {alignment}"
            return f"layout({layout}) {access}buffer {name} {{ {member}; }};"

        lines = []
        for array in (p for p in self.function.parameters if isinstance(p, ir.Storage)):
            name, element = self.pointer(array), array.type
            lines.append(reference(name, element.size, f"{self.type(element)} at[]"))
            if array in self._copied:
                vector = f"{self.vectors[element.name]} at"
                lines.append(reference(f"Vector{name}", ir.VECTOR_BYTES, vector))
        if any(step.array.type.is_float for step in self.atomic_steps):
            lines += [reference("Bits", i32.size, "int at[]"), _FLOAT_ADD]
        for line in dict.fromkeys(lines):
            self.line(line)

    def _print_arguments(self) -> str:
        """Returns the name of the block that holds them."""
        parameters = self.function.parameters
        members = "".join(f"  {self.parameter(p)};\n" for p in parameters)
        spills = _argument_bytes(parameters) > PUSH_CONSTANT_BYTES
        if spills:
            self.line(f"layout(buffer_reference, std430) readonly buffer Spilled {{\n{members}}};")
            members = "  Spilled spilled;\n"
        # A grid that is longer than the device allows takes several dispatches.
        members = "  uint64_t alarm;\n  int first_group;\n" + members
        self.line(f"layout(push_constant) uniform Pushed {{\n{members}}} pushed;")
        return "pushed.spilled" if spills else "pushed"

    def print_function(self) -> None:
        function = self.function
        self.line(_HEADER)
        if any(parameter.type.kind == "storage" for parameter in function.parameters):
            self.line("#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require")
        self.line(f"layout(local_size_x = {function.group_size}) in;")
        self._print_references()
        block = self._print_arguments()
        self.print_shared_arrays()
        for routine in function.routines:
            parameters = ", ".join(map(self.parameter, routine.parameters))
            with self.braces(f"{self.type(routine.result.type)} {routine.name}({parameters})"):
                self.print_block(routine.body)
                self.line(f"return {self.name(routine.result)};")
        with self.braces("void run()"):
            for parameter in function.parameters:
                restrict = "restrict " * isinstance(parameter, ir.Storage)
                source = f"{block}.{self.name(parameter)}"
                self.line(f"{restrict}{self.parameter(parameter)} = {source};")
            self.print_block(function.body)
        self.line(_MAIN)
