"""Renders a typed C++ launch function for each kernel, one header to a domain."""

import json
from itertools import groupby
from typing import Any

from navatala_gpu.lang.translation import Formula

from .corpus import Manifest
from .embedding import BANNER

Described = tuple[str, dict[str, Any]]


def _cpp_type(dtype: str) -> str:
    reals = {"float16": "Float16", "bfloat16": "BFloat16", "float32": "float", "float64": "double"}
    return reals.get(dtype, f"std::{dtype}_t")


def _enum_name(kernel: dict[str, Any], constant: str) -> str:
    return f"{kernel['kernel']}_{constant}".title().replace("_", "")


def _value(name: str) -> str:
    return f"{name[4:-1]}.length" if name.startswith("len(") else name


def _formula(formula: Formula) -> str:
    if not isinstance(formula, list):
        return f"std::int64_t{{{_value(str(formula))}}}"
    operation, left, right = formula[0], _formula(formula[1]), _formula(formula[2])
    if operation in ("min", "max"):
        return f"std::{operation}({left}, {right})"
    if operation in ("ceil_div", "//"):
        return f"{operation.replace('//', 'floor_div')}({left}, {right})"
    return f"({left} {operation} {right})"


def _parameters(kernel: dict[str, Any]) -> str:
    declared = ["Queue& queue"]
    for argument in kernel["arguments"]:
        element = _cpp_type(argument["dtype"])
        spelled = {"value": element, "read": f"Span<const {element}>"}
        if not argument["name"].startswith("len("):
            cpp_type = spelled.get(argument["access"], f"Span<{element}>")
            declared.append(f"{cpp_type} {argument['name']}")
    for name, value in kernel["constants"].items():
        declared.append(f"{'bool' if isinstance(value, bool) else _enum_name(kernel, name)} {name}")
    return ", ".join(declared)


def _launch(name: str, kernel: dict[str, Any]) -> str:
    tests = [
        f"{constant} == "
        + (json.dumps(v) if isinstance(v, bool) else f"{_enum_name(kernel, constant)}::{v}")
        for constant, v in kernel["constants"].items()
    ]
    arguments = ", ".join(f"argument({_value(a['name'])})" for a in kernel["arguments"])
    return (
        f"  {'if (' + ' && '.join(tests) + ') ' if tests else ''}{{\n"
        f'    static const Kernel& kernel = find_kernel("{name}");\n'
        f"    const Argument arguments[] = {{{arguments}}};\n"
        f"    launch(queue, kernel, {{{_formula(kernel['count'])}, {_formula(kernel['cost'])}}},"
        f" arguments);\n    return;\n  }}\n"
    )


def _functions(instances: list[Described]) -> str:
    """An overload for each choice of types. Constants are arguments that pick the instance."""
    text, first = "", instances[0][1]
    for constant, value in first["constants"].items():
        if not isinstance(value, bool):
            labels = dict.fromkeys(kernel["constants"][constant] for _, kernel in instances)
            text += f"enum class {_enum_name(first, constant)} {{ {', '.join(labels)} }};\n\n"
    overloads: dict[str, list[Described]] = {}
    for name, kernel in instances:
        overloads.setdefault(_parameters(kernel), []).append((name, kernel))
    for parameters, choices in overloads.items():
        body = "".join(_launch(name, kernel) for name, kernel in choices)
        body += f'  fail(Fault::internal, "{first["kernel"]} has no such instance");\n'
        text += f"inline void {first['kernel']}({parameters}) {{\n{body}}}\n\n"
    return text


def _literal(value: Any) -> str:
    if isinstance(value, int):
        return f"std::int64_t{{{value}}}"
    return f"std::array{{{', '.join(map(_literal, value))}}}"


def render_stubs(manifest: Manifest) -> dict[str, str]:
    headers = {}
    for domain, described in groupby(manifest["kernels"].items(), lambda item: item[1]["domain"]):
        kernels = groupby(described, lambda item: item[1]["kernel"])
        headers[f"kernels/{domain}.hpp"] = (
            f'{BANNER}#pragma once\n\n#include "core/launch.hpp"\n\n'
            f"namespace navatala::rt::kernels {{\n\n"
            + "".join(
                f"inline constexpr auto {name} = {_literal(value)};\n"
                for name, value in manifest["constants"][domain].items()
            )
            + "".join(_functions(list(instances)) for _, instances in kernels)
            + "}  // namespace navatala::rt::kernels\n"
        )
    return headers
