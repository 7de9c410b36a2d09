"""The outline of a kernel: its parameters, and its one parallel loop."""

from __future__ import annotations

import ast
import inspect
import typing
from collections import Counter

from .. import intrinsics, ir, queries, rewriting
from ..definition import Helper, Instance
from ..types import Array, Scalar, i32
from .builder import Static, Value, View
from .statements import Statements

MAX_GROUP_SIZE = 1024
_HOST_OPERATIONS = frozenset({"+", "-", "*", "min", "max", "cast"})


def translate_kernel(instance: Instance, *, checks_indices: bool) -> ir.KernelBody:
    translator = _KernelTranslator(instance)
    translator.checks_indices = checks_indices
    return translator.translate()


def translate_routine(helper: Helper, scalar: Scalar) -> ir.Routine:
    """A helper whose parameters and result are all T, as a function of its own."""
    builder = Statements(helper, {"T": scalar})
    parameters = {name: ir.Var(name, scalar) for name in helper.signature.parameters}
    value, result = builder.inline(helper, dict(parameters)), ir.Var("result", scalar)
    builder.emit(ir.Assign(result, builder.coerce(value, scalar)))
    return ir.Routine(f"{helper.name}_{scalar}", [*parameters.values()], builder.block, result)


class _KernelTranslator(Statements):
    def __init__(self, instance: Instance) -> None:
        self.kernel, self.choices = instance.kernel, instance.choices
        types = {name: v for name, v in self.choices.items() if isinstance(v, Scalar)}
        super().__init__(self.kernel, types)
        self.parameters: list[ir.Var | ir.Storage] = []

    def translate(self) -> ir.KernelBody:
        for parameter in self.kernel.signature.parameters.values():
            self._declare(parameter)
        for name in self.choices.keys() - self.types.keys() - self.scope.bound.keys():
            self.fail(f"@kernel lists '{name}', which is no keyword-only parameter")
        nodes = self.kernel.tree.body
        for node in nodes:
            if isinstance(node, ast.For) and isinstance(node.iter, ast.Call) and not node.orelse:
                function = self.callee(node.iter)
                if function is intrinsics.parallel or function is intrinsics.groups:
                    break
        else:
            self.fail("a kernel needs a parallel(...) or groups(...) loop at its top level")
        position = nodes.index(node)
        with self.nested() as prologue:
            self.statements(nodes[:position])
        with self.at(node):
            launch = self._launch(node, self.bind(node.iter, inspect.signature(function)), prologue)
        with self.nested() as epilogue:
            self.statements(nodes[position + 1 :])
        return ir.KernelBody(
            self.parameters, self.lengths, prologue, launch, epilogue, self.premises
        )

    def _declare(self, parameter: inspect.Parameter) -> None:
        name, annotation = parameter.name, self.kernel.annotations.get(parameter.name)
        if name in self.scope.changing:
            self.fail(f"the parameter '{name}' is assigned; copy it to a new name")
        if parameter.kind is parameter.KEYWORD_ONLY:
            if name not in self.choices:
                self.fail(f"list the values of the constant '{name}' in @kernel(...)")
            self.scope.bound[name] = Static(self.choices[name])
            return
        if annotation is None or parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
            self.fail(f"the parameter '{name}' needs a type, such as f32 or Array[f32]")
        if annotation is Array:
            self.fail(f"the array '{name}' needs the type of its elements, as in Array[f32]")
        if typing.get_origin(annotation) is Array:
            storage = ir.Storage(name, self.scalar_type(typing.get_args(annotation)[0]), "global")
            self.parameters.append(storage)
            self.scope.bound[name] = View(storage)
        else:
            variable = ir.Var(name, self.number_type(annotation))
            self.parameters.append(variable)
            self.scope.bound[name] = variable

    def _launch(self, node: ast.For, args: dict[str, Value], prologue: ir.Block) -> ir.Launch:
        count = cost = self._known_to_host(args["count"], prologue)
        if args.get("cost", Static(None)) != Static(None):
            cost = self._known_to_host(args["cost"], prologue)
        size, resident = None, 0
        if "size" in args:
            size = self.positive_constant(args["size"], "the size of a group")
            if args["resident"] != Static(None):
                resident = self.positive_constant(args["resident"], "resident")
            if size > MAX_GROUP_SIZE:
                self.fail(f"a group has at most {MAX_GROUP_SIZE} threads, got {size}")
        counter = ir.Var("", i32)
        visible = {value for value in self.scope.bound.values() if isinstance(value, ir.Var)}
        self.group_size = size
        with self.loop_body(node.target, counter) as body:
            self.statements(node.body)
        self.group_size = None
        return ir.Launch(counter, count, cost, size, resident, visible, body, self.where)

    def _known_to_host(self, value: Value, prologue: ir.Block) -> ir.Expr:
        """`value` in terms of the arguments alone."""
        assignments = Counter(n.target for n in queries.walk(prologue) if isinstance(n, ir.Assign))
        expression = self.integer(value, "the count of a loop")
        for statement in reversed(prologue):
            if isinstance(statement, ir.Assign) and assignments[statement.target] == 1:
                expression = rewriting.substitute(expression, statement.target, statement.value)
        if not all(map(self._host_can_evaluate, queries.walk(expression))):
            self.fail(
                "the host sizes this loop: use integer parameters, len(), constants, "
                "+, -, *, min, max, and // or ceil_div by a positive constant"
            )
        return expression

    def _host_can_evaluate(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Stmt | ir.Storage | ir.Load) or not node.type.is_integer:
            return False
        if isinstance(node, ir.Var):
            return node in self.parameters or node in self.lengths.values()
        if isinstance(node, ir.Op) and node.name in ("//", "ceil_div"):
            return isinstance(node.args[1], ir.Const) and node.args[1].value > 0
        return isinstance(node, ir.Const) or node.name in _HOST_OPERATIONS
