"""Turns the Python of a kernel into LLVM IR, one node of its syntax tree at a time.

Whatever is known while compiling stays a Python object: globals, tuples and `Constant` arguments.
A branch on those is thus decided at once, and a loop over a tuple is unrolled.
"""

import ast
import builtins
import functools
import inspect
import math
import operator
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.arithmetic import (
    as_value,
    chosen,
    combined,
    converted,
    is_constant,
    negated,
    truth,
)
from workbench.backend.cpu.native.language import HELPERS, PRIMITIVES, Builder, Vector
from workbench.backend.cpu.native.llvm_ir import F32, I64, VECTOR

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_PARAMETER_TYPES = {int: I64, float: F32, Vector: VECTOR}


def called(b: Builder, function: Any, *args: Any) -> Any:
    """Write what a kernel's call of `function` does, and give its result."""
    if function in HELPERS:
        return inlined(b, function, *args)
    if function in PRIMITIVES:
        kinds = (_PARAMETER_TYPES.get(kind) for kind in _annotations(function))
        typed = (converted(b, a, k) if k else a for a, k in zip(args, kinds, strict=True))
        return function(b, *typed)
    if all(map(is_constant, args)) or (isinstance(function, type) and issubclass(function, tuple)):
        return function(*args)
    match function, args:
        case operator.neg, (value,):
            return negated(b, value)
        case _, pair if function in _OPERATORS.values():
            return combined(b, function, *pair)
        case builtins.min | builtins.max, (left, right):
            beats = operator.lt if function is min else operator.gt
            return chosen(b, combined(b, beats, right, left), right, left)
        case builtins.divmod, pair:
            return combined(b, operator.floordiv, *pair), combined(b, operator.mod, *pair)
        case builtins.int, (value,):
            return converted(b, value, I64)
    raise TypeError(f"A kernel cannot call {function!r}")


def inlined(b: Builder, function: Callable[..., Any], *args: Any) -> Any:
    """Write the body of `function`, whose `return`, if it has one, is its last statement."""
    tree, frame = _tree_of(function), _Frame(b, function.__globals__)
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    changed = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for parameter, value in zip(tree.args.args, args, strict=True):
        name = parameter.arg
        frame.names[name] = frame.stored(None, value) if name in changed else value
    *statements, last = tree.body
    frame.run(statements)
    if isinstance(last, ast.Return) and last.value:
        return frame.value(last.value)
    frame.run([last])
    return None


@dataclass(frozen=True)
class _Variable:
    """It keeps the type of its first value."""

    address: Any


class _Frame:
    def __init__(self, b: Builder, module: dict[str, Any]) -> None:
        self._b, self._module = b, module
        self.names: dict[str, Any] = {}

    def run(self, statements: list[ast.stmt]) -> None:
        b = self._b
        for statement in statements:
            match statement:
                case ast.Expr(value):
                    self.value(value)
                case ast.Assign([target], value):
                    self._assign(target, self.value(value))
                case ast.AugAssign(target, op, value):
                    self._assign(target, self.value(ast.BinOp(target, op, value)))
                case ast.If(test, body, otherwise):
                    self._branch(self.value(test), body, otherwise)
                case ast.While(test, body, []):
                    with llvm_ir.while_true(b, lambda t=test: truth(b, self.value(t))):  # type: ignore[misc]
                        self.run(body)
                case ast.For(target, ast.Call(ast.Name("range"), bounds), body, []):
                    self._count(target, body, *map(self.value, bounds))
                case ast.For(target, items, body, []):
                    for _ in self._unrolled(target, items):
                        self.run(body)
                case _:
                    raise TypeError(f"A kernel cannot hold `{ast.unparse(statement)}`")

    def value(self, node: ast.expr | None) -> Any:
        b = self._b
        match node:
            case None:
                return None
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self.names:
                return self._loaded(self.names[name])
            case ast.Name(name):
                return self._module[name] if name in self._module else getattr(builtins, name)
            case ast.Attribute(owner, name):
                return getattr(self.value(owner), name)
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.GeneratorExp(item, [ast.comprehension(target, items, [])]):
                return tuple(self.value(item) for _ in self._unrolled(target, items))
            case ast.Slice(start, stop, None):
                return slice(self.value(start), self.value(stop))
            case ast.Subscript(items, index):
                whole, key = self.value(items), self.value(index)
                return whole[key] if is_constant(whole) else b.load(self._address(whole, key))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return combined(b, _OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return negated(b, self.value(operand))
            case ast.BoolOp(op, terms):  # all are evaluated
                return self._joined(op, [truth(b, self.value(term)) for term in terms])
            case ast.Compare(first, ops, others):
                terms = list(map(self.value, (first, *others)))
                pairs = zip((_OPERATORS[type(op)] for op in ops), terms, terms[1:], strict=False)
                return self._joined(ast.And(), [combined(b, *pair) for pair in pairs])
            case ast.IfExp(test, first, second):  # both are evaluated, unless the test is constant
                if is_constant(condition := self.value(test)):
                    return self.value(first if condition else second)
                return chosen(b, condition, self.value(first), self.value(second))
            case ast.Call(function, args, []):
                return called(b, self.value(function), *map(self.value, args))
        raise TypeError(f"A kernel cannot hold `{ast.unparse(node)}`")

    def stored(self, home: Any, value: Any) -> Any:
        """Put `value` into its `home`, or into a new one: a variable, or a tuple of them."""
        if isinstance(value, tuple):
            homes = zip(home or [None] * len(value), value, strict=True)
            return _tuple_like(value, (self.stored(*pair) for pair in homes))
        value = as_value(value)
        home = home or _Variable(llvm_ir.variable(self._b, value.type))
        kind = home.address.allocated_type
        if isinstance(kind, ir.IntType) and getattr(value.type, "width", math.inf) > kind.width:
            raise TypeError(f"A kernel's variable of {kind} cannot hold {value.type}")
        self._b.store(converted(self._b, value, kind), home.address)
        return home

    def _loaded(self, home: Any) -> Any:
        if isinstance(home, tuple):
            return _tuple_like(home, map(self._loaded, home))
        return self._b.load(home.address) if isinstance(home, _Variable) else home

    def _assign(self, target: ast.expr, value: Any, is_fixed: bool = False) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = value if is_fixed else self.stored(self.names.get(name), value)
            case ast.Tuple(targets):
                for pair in zip(targets, value, strict=True):
                    self._assign(*pair, is_fixed)
            case ast.Subscript(items, index):
                address = self._address(self.value(items), self.value(index))
                self._b.store(converted(self._b, value, address.type.pointee), address)
            case _:
                raise TypeError(f"A kernel cannot assign to `{ast.unparse(target)}`")

    def _address(self, array: Any, index: Any) -> Any:
        return self._b.gep(array, [converted(self._b, index, I64)])

    def _joined(self, op: ast.boolop, truths: list[Any]) -> Any:
        return functools.reduce(functools.partial(combined, self._b, _OPERATORS[type(op)]), truths)

    def _branch(self, condition: Any, body: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        if is_constant(condition):
            self.run(body if condition else otherwise)
            return
        with self._b.if_else(truth(self._b, condition)) as branches:
            for branch, statements in zip(branches, (body, otherwise), strict=True):
                with branch:
                    self.run(statements)

    def _count(self, target: ast.expr, body: list[ast.stmt], *bounds: Any) -> None:
        """The step must be positive."""
        b, (start, end, step) = self._b, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        if is_constant(step) and step <= 0:
            raise TypeError(f"A kernel cannot count by {step}")
        start, end, step = (converted(b, bound, I64) for bound in (start, end, step))
        counter = self.stored(None, start).address
        with llvm_ir.while_true(b, lambda: b.icmp_signed("<", b.load(counter), end)):
            self._assign(target, b.load(counter))
            self.run(body)
            b.store(b.add(b.load(counter), step, flags=["nsw"]), counter)

    def _unrolled(self, target: ast.expr, items: ast.expr) -> Iterator[None]:
        for item in self.value(items):
            self._assign(target, item, is_fixed=True)
            yield


def _tuple_like(example: Any, items: Iterator[Any]) -> Any:
    return getattr(example, "_make", tuple)(items)


@functools.cache
def _tree_of(function: Callable[..., Any]) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]


@functools.cache
def _annotations(primitive: Callable[..., Any]) -> list[Any]:
    _, *parameters = inspect.signature(primitive).parameters.values()
    return [parameter.annotation for parameter in parameters]
