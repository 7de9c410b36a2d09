"""How each backend spells the IR."""

from typing import ClassVar

from . import ir
from .printer import Printer
from .types import f64

_C_TYPES = {
    "bool": "bool",
    "i32": "int",
    "u32": "unsigned int",
    "i64": "long long",
    "u64": "unsigned long long",
    "f32": "float",
    "f64": "double",
}
_C_SUFFIXES = {"u32": "u", "i64": "ll", "u64": "ull", "f32": "f"}
_C_VECTORS = {"i32": "int4", "u32": "uint4", "f32": "float4", "f64": "double2"}


def _math(prefix: str, suffix: str) -> dict[str, str]:
    unary = {name: name for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")} | {"abs": "fabs"}
    return {
        **{name: f"{prefix}{spelled}{suffix}({{}})" for name, spelled in unary.items()},
        "pow": f"{prefix}pow{suffix}({{}}, {{}})",
        "fma": f"{prefix}fma{suffix}({{}}, {{}}, {{}})",
        "isnan": f"({prefix}isnan({{}}) != 0)",
        "isinf": f"({prefix}isinf({{}}) != 0)",
        "min": "min({}, {})",
        "max": "max({}, {})",
    }


class Cuda(Printer):
    extension = "cu"
    shuffle_width = 32
    types = _C_TYPES
    suffixes = _C_SUFFIXES
    vectors = _C_VECTORS | {"i64": "longlong2", "u64": "ulonglong2"}
    operations = _math("", "{f}") | {
        "local_id": "(int)threadIdx.x",
        "group_id": "(int)blockIdx.x",
        "group_count": "(int)gridDim.x",
        "shuffle_xor": "__shfl_xor_sync(0xffffffffu, {}, {})",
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
    barrier = "__syncthreads();"
    infinity = "__int_as_float(0x7f800000)"
    nan = "__int_as_float(0x7fc00000)"

    def print_function(self) -> None:
        size, resident = self.function.group_size, self.function.resident
        bounds = f"{size}, {resident}" if resident else f"{size}"
        self.line(f'extern "C" __global__ void __launch_bounds__({bounds})')
        with self.braces(self.entry + self.parameter_list()):
            self.print_body()


_OPENCL_FLOAT_ADD = """\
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
    """OpenCL C 1.2. A buffer has no address on the host, so each array comes with an offset."""

    extension = "cl"
    types = _C_TYPES | {"u32": "uint", "i64": "long", "u64": "ulong"}
    suffixes = _C_SUFFIXES | {"i64": "l", "u64": "ul"}
    vectors = _C_VECTORS | {"i64": "long2", "u64": "ulong2"}
    operations = _math("", "") | {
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
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    infinity = "INFINITY"
    nan = "NAN"

    def parameter(self, parameter: ir.Var | ir.Storage) -> str:
        if isinstance(parameter, ir.Var):
            return super().parameter(parameter)
        name = self.name(parameter)
        return f"{self.pointer(parameter)} restrict {name}, ulong offset_{name}"

    def print_function(self) -> None:
        function = self.function
        if ir.uses_type(function, f64):
            self.line("#pragma OPENCL EXTENSION cl_khr_fp64 : enable")
        atomics = [node for node in ir.walk(function.body) if isinstance(node, ir.Atomic)]
        for space in sorted({a.array.space for a in atomics if a.array.type.is_float}):
            self.line(_OPENCL_FLOAT_ADD.format(space=space, qualifier=self.qualifiers[space]))
        # NVIDIA's compiler ignores a register limit for a kernel that states its group size.
        self.line("#ifndef REGISTER_LIMIT")
        self.line(f"__attribute__((reqd_work_group_size({function.group_size}, 1, 1)))")
        self.line("#endif")
        with self.braces(f"__kernel void {self.entry}{self.parameter_list()}"):
            for name in (self.name(p) for p in function.parameters if isinstance(p, ir.Storage)):
                self.line(f"{name} += offset_{name};")
            self.print_body()


_CPU_PRELUDE = """\
#ifndef NAVATALA_ENTRY
#define NAVATALA_ENTRY extern "C" __attribute__((visibility("default")))
#endif
#ifndef NAVATALA_PRELUDE
#define NAVATALA_PRELUDE
template <class T> static inline T min(T a, T b) { return b < a ? b : a; }
template <class T> static inline T max(T a, T b) { return b > a ? b : a; }
template <class T, class F> static inline T update(T* address, F change) {
  T seen, next;
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  do next = change(seen);
  while (!__atomic_compare_exchange(address, &seen, &next, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return seen;
}
#endif"""


class Cpu(Printer):
    """C++ for GCC and Clang, with no #include. One call of the entry point runs one group."""

    extension = "cpp"
    on_host = True
    types = _C_TYPES
    suffixes = _C_SUFFIXES
    operations = _math("__builtin_", "{f}") | {"group_id": "group", "group_count": "groups"}
    atomics: ClassVar = {
        **{n: f"__atomic_fetch_{n}({{}}, {{}}, __ATOMIC_RELAXED)" for n in ("add", "and", "or")},
        "add_f32": "update({}, [v = {}](float old) {{ return old + v; }})",
        "min": "update({}, [v = {}](auto old) {{ return min(old, v); }})",
        "max": "update({}, [v = {}](auto old) {{ return max(old, v); }})",
        "exchange": "__atomic_exchange_n({}, {}, __ATOMIC_RELAXED)",
        "compare_exchange": "__sync_val_compare_and_swap({}, {}, {})",
    }
    shared_array = "{};"
    unroll = "#pragma GCC unroll {}"
    infinity = "__builtin_inff()"
    nan = '__builtin_nanf("")'

    def print_function(self) -> None:
        self.line(_CPU_PRELUDE)
        # Compilers honour __restrict__ on parameters, so the body is a function of its own.
        parameters = self.parameter_list("int group", "int groups")
        with self.braces(f"static void run_{self.entry}{parameters}"):
            self.print_body()
        unpacked = [
            f"\n      *({self.type(p.type) if isinstance(p, ir.Var) else self.pointer(p)} const*)"
            f"args[{position}],"
            for position, p in enumerate(self.function.parameters)
        ]
        head = f"NAVATALA_ENTRY void {self.entry}(const void* const* args, int group, int groups)"
        with self.braces(head):
            self.line(f"run_{self.entry}({''.join(unpacked)} group, groups);")


DIALECTS: dict[str, type[Printer]] = {"cpu": Cpu, "cuda": Cuda, "opencl": OpenCl}
