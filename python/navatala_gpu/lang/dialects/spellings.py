"""What most of the C family spells alike."""

TYPES = {
    "bool": "bool",
    "i32": "int",
    "u32": "unsigned int",
    "i64": "long long",
    "u64": "unsigned long long",
    "f32": "float",
    "f64": "double",
    "f16": "unsigned short",
    "bf16": "unsigned short",
}
SUFFIXES = {"u32": "u", "i64": "ll", "u64": "ull", "f32": "f"}
VECTORS = {"i32": "int4", "u32": "uint4", "f32": "float4", "f64": "double2"}

# The shading languages, in which a long has 64 bits.
SHORT_TYPES = TYPES | {"u32": "uint", "i64": "long", "u64": "ulong"}
SHORT_SUFFIXES = SUFFIXES | {"i64": "l", "u64": "ul"}
SHORT_VECTORS = VECTORS | {"i64": "long2", "u64": "ulong2"}


def math_library(prefix: str = "", suffix: str = "") -> dict[str, str]:
    unary = ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil")
    return {
        **{name: f"{prefix}{name}{suffix}({{}})" for name in unary},
        "abs": f"{prefix}fabs{suffix}({{}})",
        "pow": f"{prefix}pow{suffix}({{}}, {{}})",
        "fma": f"{prefix}fma{suffix}({{}}, {{}}, {{}})",
        "isnan": f"({prefix}isnan({{}}) != 0)",
        "isinf": f"({prefix}isinf({{}}) != 0)",
        "min": "min({}, {})",
        "max": "max({}, {})",
    }
