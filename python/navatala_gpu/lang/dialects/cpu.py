"""C++ for GCC and Clang, with no #include."""

from typing import ClassVar

from .. import ir
from . import spellings
from .printer import Printer

_PRELUDE = """\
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
    """One call of the entry point runs one group."""

    extension = "cpp"
    on_host = True
    types = spellings.TYPES
    suffixes = spellings.SUFFIXES
    operations = spellings.math_library("__builtin_", "{f}") | {
        "group_id": "group",
        "group_count": "groups",
        "f32_bits": "__builtin_bit_cast(int, {})",
        "f64_bits": "__builtin_bit_cast(long long, {})",
        "f32_of_bits": "__builtin_bit_cast(float, {})",
        "f64_of_bits": "__builtin_bit_cast(double, {})",
    }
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
        self.line(_PRELUDE)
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
