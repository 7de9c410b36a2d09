"""Assignments, control flow, and the inlining of helpers."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from .. import intrinsics, ir, queries, rewriting
from ..definition import Definition, Helper
from ..mathlib import NARROW
from ..types import Scalar, TypeParameter, boolean
from .builder import Scope, Static, Value, View, count_assignments
from .calls import MAX_UNROLLED, Calls

_LOOP_FORMS = "a loop runs over range(...), unrolled(...) or a tuple of constants"


@dataclass
class _Inlining:
    """One call of a helper. An inlined return cannot jump, so it sets a flag instead."""

    helper: Helper
    returned: ir.Var = field(default_factory=lambda: ir.Var("returned", boolean))
    flag_is_read: bool = False
    # Each return, with the statement that will hand its value over once the type is known.
    returns: list[tuple[Value, ir.Assign]] = field(default_factory=list)


class Statements(Calls):
    """Methods that translate statements return whether control can flow on past them."""

    def __init__(self, definition: Definition, types: Mapping[str, Scalar]) -> None:
        super().__init__(definition, types)
        self.inlining: list[_Inlining] = []

    def statements(self, nodes: Sequence[ast.stmt]) -> bool:
        for position, node in enumerate(nodes):
            rest, returns_before = nodes[position + 1 :], self._returns_so_far()
            with self.at(node):
                if not isinstance(node, ast.If):
                    flows_on = self._statement(node)
                elif isinstance(test := self.evaluate(node.test), Static):
                    return self.statements(
                        [*(node.body if self.fold(bool, test).value else node.orelse), *rest]
                    )
                else:
                    flows_on = self._if(self.coerce(test, boolean), node.body, node.orelse)
                if not flows_on:
                    return False
                if rest and self._returns_so_far() > returns_before:
                    return self._unless_returned(rest)
        return True

    def _returns_so_far(self) -> int:
        return len(self.inlining[-1].returns) if self.inlining else 0

    def _unless_returned(self, nodes: Sequence[ast.stmt]) -> bool:
        call = self.inlining[-1]
        call.flag_is_read = True
        with self.nested() as body:
            flows_on = self.statements(nodes)
        self.emit(ir.If(ir.Op("not", (call.returned,), boolean), body))
        return flows_on

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign([target], value):
                self._assign(target, self.evaluate(value))
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                declared = self.evaluate(annotation)
                named = declared.value if isinstance(declared, Static) else declared
                self._assign(target, self.coerce(self.evaluate(value), self.number_type(named)))
            case ast.AugAssign(target, op, value):
                self._update(target, op, value)
            case ast.For(orelse=[]):
                self._for(node)
            case ast.While(test, body, []):
                self._while(test, body)
            case ast.Break() | ast.Continue():
                self.emit(ir.Jump("break" if isinstance(node, ast.Break) else "continue"))
                return False
            case ast.Return(result):
                self._return(result)
                return False
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Pass():
                pass
            case _:
                line = ast.unparse(node).splitlines()[0]
                self.fail(f"this form of statement is not part of the kernel language: {line}")
        return True

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind_name(target.id, value)
        else:
            self._store(*self._element_after(target, value))

    def _store(self, place: ir.Load, value: Value) -> None:
        if place.type.kind == "storage":
            bits = self.inline(NARROW[place.type.name], {"value": value})
            value = ir.cast(self.typed(bits), place.type)
        self.emit(ir.Store(place.array, place.index, self.coerce(value, place.type)))

    def _element_after(self, target: ast.expr, value: Value) -> tuple[ir.Load, Value]:
        if not isinstance(target, ast.Subscript):
            self.fail("assign to one name or one array element at a time")
        value, place = self.evaluate_all([target], [value])
        if not isinstance(place, ir.Load):
            self.fail("only an array element can be assigned")
        return place, value

    def _update(self, target: ast.expr, op: ast.operator, node: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.bind_name(target.id, self.binary(op, *self.evaluate_all([target, node])))
            return
        place, _ = self._element_after(target, Static(None))
        with self.nested() as effects:
            value = self.evaluate(node)
        if effects:
            place = ir.Load(place.array, self.snapshot(place.index, "index"))
        old = self.widened(place)
        if effects:
            old = self.freeze(old, "old")
            self.block += effects
        self._store(place, self.binary(op, old, value))

    def bind_name(self, name: str, value: Value) -> None:
        scope = self.scope
        if name in scope.counters:
            self.fail(f"'{name}' counts a loop, so it cannot also be assigned")
        if name not in scope.changing and isinstance(value, Static | View):
            if isinstance(value, View) and value.storage.name == value.storage.space:
                value.storage.name = name
            scope.bound[name] = self.freeze(value, name)
            return
        if isinstance(value, View):
            self.fail(f"'{name}' names an array, so it can be assigned only once")
        if name not in scope.variables:
            scope.variables[name] = ir.Var(name, self.typed(value).type)
        variable = scope.bound[name] = scope.variables[name]
        self.emit(ir.Assign(variable, self.coerce(value, variable.type)))

    def _if(self, condition: ir.Expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> bool:
        scope = self.scope
        scope.changing |= count_assignments(body).keys() & count_assignments(orelse).keys()
        before, branches, exits = scope.bound, [], []
        for nodes in (body, orelse):
            scope.bound = dict(before)
            with self.nested() as branch:
                if self.statements(nodes):
                    exits.append(scope.bound)
            branches.append(branch)
        self.emit(ir.If(condition, branches[0], branches[1]))
        scope.bound = before
        for name, bound in exits[0].items() if exits else ():
            # An array made in a branch ends with it.
            if all(name in other for other in exits) and not isinstance(bound, View):
                before[name] = bound
        return bool(exits)

    def _bind_counter(self, target: ast.expr | None, counter: Value) -> None:
        if isinstance(target, ast.Tuple) and isinstance(counter, Static):
            if not isinstance(counter.value, tuple) or len(counter.value) != len(target.elts):
                self.fail(f"cannot unpack {counter.value!r} into {len(target.elts)} names")
            for name, part in zip(target.elts, counter.value, strict=True):
                self._bind_counter(name, self.static(part))
            return
        if not isinstance(target, ast.Name):
            self.fail("a loop counts with one name")
        scope = self.scope
        if target.id in scope.locals or (target.id in scope.bound and target.id != "_"):
            self.fail(f"'{target.id}' is already in use; give the loop another counter")
        if isinstance(counter, ir.Var):
            counter.name = target.id
        scope.bound[target.id] = counter

    @contextmanager
    def loop_body(self, target: ast.expr | None, counter: Value | None) -> Iterator[ir.Block]:
        """A block that may run any number of times, so nothing that it binds outlives it."""
        scope, before = self.scope, self.scope.bound
        scope.bound = dict(before)
        if counter is not None:
            self._bind_counter(target, counter)
        scope.loop_depth += 1
        with self.nested() as body:
            yield body
        scope.loop_depth -= 1
        scope.bound = before

    def _for(self, node: ast.For) -> None:
        call = node.iter
        if not isinstance(call, ast.Call):
            self._for_each_constant(node)
            return
        function = self.callee(call)
        if function is intrinsics.parallel or function is intrinsics.groups:
            self.fail(f"a kernel has one {function.__name__}() loop, at its top level")
        if function is intrinsics.unrolled:
            count = self.bind(call, inspect.signature(function))["count"]
            if self.positive_constant(count, "an unrolled count") > MAX_UNROLLED:
                self.fail(f"at most {MAX_UNROLLED} iterations can be unrolled; use range(...)")
            bounds: list[Value] = [count]
        elif function is range and not call.keywords:
            bounds = self.evaluate_all(call.args)
        else:
            self.fail(_LOOP_FORMS)
        if not 1 <= len(bounds) <= 3:
            self.fail("range() takes one to three arguments")
        if len(bounds) == 1:
            bounds.insert(0, Static(0))
        step = bounds[2] if len(bounds) == 3 else Static(1)
        if not isinstance(step, Static) or step.value == 0:
            self.fail("the step of a range must be a constant other than zero")
        start, stop, stride = (self.integer(b, "a range") for b in self.unify([*bounds[:2], step]))
        stop = self.snapshot(stop, "stop")
        counter = ir.Var("", start.type)
        with self.loop_body(node.target, counter) as body:
            self.statements(node.body)
        self.emit(ir.For(counter, start, stop, body, stride, unroll=function is not range))

    def _for_each_constant(self, node: ast.For) -> None:
        table = self.evaluate(node.iter)
        if not isinstance(table, Static) or not isinstance(table.value, tuple):
            self.fail(_LOOP_FORMS)
        for entry in table.value:
            with self.loop_body(node.target, self.static(entry)) as body:
                self.statements(node.body)
            for jump in queries.escaping_jumps(body):
                self.fail(f"a loop over a constant tuple is unrolled, so it cannot {jump.kind}")
            self.block += body

    def _while(self, test: ast.expr, nodes: list[ast.stmt]) -> None:
        with self.loop_body(None, None) as body:
            condition = self.coerce(self.evaluate(test), boolean)
            if body:
                self.emit(ir.If(ir.Op("not", (condition,), boolean), [ir.Jump("break")]))
                condition = ir.Const(True, boolean)
            self.statements(nodes)
        self.emit(ir.While(condition, body))

    def _return(self, node: ast.expr | None) -> None:
        if self.scope.loop_depth:
            self.fail("cannot return from inside a loop; use break or continue")
        if not self.inlining:
            if node is not None:
                self.fail("a kernel returns nothing; store the result in an array")
            self.emit(ir.Jump("return"))
            return
        call = self.inlining[-1]
        value = Static(None) if node is None else self.evaluate(node)
        if isinstance(value, View):
            value = self.freeze(value)
        handover = ir.Assign(call.returned, ir.Const(True, boolean))
        call.returns.append((value, handover))
        self.emit(handover)
        self.emit(ir.Assign(call.returned, ir.Const(True, boolean)))

    def _annotated_scalar(self, helper: Helper, name: str) -> Scalar | None:
        annotation = helper.annotations.get(name)
        named = isinstance(annotation, Scalar | TypeParameter)
        return self.number_type(annotation) if named else None

    def inline(self, helper: Helper, arguments: dict[str, Value]) -> Value:
        if any(call.helper is helper for call in self.inlining):
            self.fail(f"{helper.name}() calls itself, and helpers are inlined")
        parameters = helper.signature.parameters.values()
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            self.fail(f"{helper.name}() must name each of its parameters")
        caller, self.scope = self.scope, Scope(helper)
        for name, value in arguments.items():
            declared = self._annotated_scalar(helper, name)
            self.bind_name(name, self.coerce(value, declared) if declared else value)
        call = _Inlining(helper)
        self.inlining.append(call)
        with self.nested() as body:
            self.emit(ir.Assign(call.returned, ir.Const(False, boolean)))
            falls_off = self.statements(helper.tree.body)
        self.inlining.pop()
        self.scope = caller
        result = self._result(call, falls_off)

        def is_needed(statement: ir.Stmt) -> bool:
            sets_flag = isinstance(statement, ir.Assign) and statement.target is call.returned
            return call.flag_is_read or not sets_flag

        self.block += rewriting.rewrite(body, lambda s: [s] if is_needed(s) else [])
        return result

    def _result(self, call: _Inlining, falls_off: bool) -> Value:
        values = [value for value, _ in call.returns] + [Static(None)] * falls_off
        if all(value == Static(None) for value in values):
            return Static(None)
        if Static(None) in values:
            self.fail(f"{call.helper.name}() does not return a value on every path")
        if declared := self._annotated_scalar(call.helper, "return"):
            values = [self.coerce(value, declared) for value in values]
        if len(values) == 1:
            # The one return is the helper's last step, so its value can stand for the call.
            return values[0]
        typed = self.unify(values)
        result = ir.Var(call.helper.name, typed[0].type)
        for value, (_, handover) in zip(typed, call.returns, strict=True):
            handover.target, handover.value = result, value
        return result
