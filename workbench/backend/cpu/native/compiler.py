"""Compiles a native kernel to an object file. Only a cache miss imports this, and Numba."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import extending, types

from workbench.backend.cpu.native import language, llvm_ir, target
from workbench.backend.cpu.native.language import Task

_OPTIONS = {"error_model": "numpy", "forceinline": True}  # dividing by zero must not raise
_C_LIBRARY = {"memset", "memcpy", "memmove"}


class _Register(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, llvm_type: Any) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@extending.register_model(_Register)
class _RegisterModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, register: _Register) -> None:
        super().__init__(manager, register, register.llvm_type)


_VECTOR, _MASK = _Register("vector", llvm_ir.VECTOR), _Register("mask", llvm_ir.MASK)
_TYPES = {
    None: types.none,
    int: types.int64,
    float: types.float32,
    language.Floats: types.CPointer(types.float32),
    language.Ints: types.CPointer(types.int64),
    language.Ints32: types.CPointer(types.int32),
    language.Bytes: types.CPointer(types.uint8),
    language.Vector: _VECTOR,
    language.Mask: _MASK,
}


def compile_kernel(kernel: Callable[..., None], symbol: str) -> bytes:
    """Object code for `void symbol(int64 *arguments, int64 task, float *workspace)`."""
    _declare_new_functions()
    body = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(kernel)
    unpack = _unpacker(types.Tuple(_parameter_types(kernel)))

    def entry(arguments: Any, number: int, workspace: Any) -> None:
        body(Task(number, workspace), *unpack(arguments, workspace))

    signature = types.void(_TYPES[language.Ints], types.int64, _TYPES[language.Floats])
    compiled = numba.cfunc(signature, error_model="numpy")(entry)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = symbol
    machine = target.new_machine()
    _keep_only(symbol, module, machine)
    return bytes(machine.emit_object(module))


def _keep_only(symbol: str, module: Any, machine: Any) -> None:
    """Drop Numba's wrappers, and make sure that what remains runs without Numba."""
    for value in (*module.functions, *module.global_variables):
        if value.name != symbol and not value.is_declaration:
            value.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    needed = {function.name for function in module.functions if function.is_declaration}
    if foreign := sorted(name for name in needed - _C_LIBRARY if not name.startswith("llvm.")):
        raise TypeError(f"The kernel {symbol} may raise or allocate: it needs {', '.join(foreign)}")


def _numba_type(annotation: Any) -> Any:
    if annotation in _TYPES:
        return _TYPES[annotation]
    fields = [_numba_type(field) for field in inspect.get_annotations(annotation).values()]
    return types.BaseTuple.from_types(fields, annotation)


def _parameter_types(function: Callable[..., Any]) -> list[Any]:
    """The types after the first parameter, which is a kernel's task or a primitive's builder."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return [_numba_type(parameter.annotation) for parameter in parameters]


def _unpacker(argument_types: Any) -> Any:
    """An intrinsic that reads a kernel's arguments, one 64-bit word for each plain value."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        (words, workspace), position = args, 0

        def read(kind: Any) -> Any:
            nonlocal position
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(b, kind, [read(field) for field in kind])
            word = b.gep(words, [llvm_ir.I64(position)])
            position += 1
            value = b.load(b.bitcast(word, context.get_value_type(kind).as_pointer()))
            if kind != _TYPES[language.Floats]:
                return value
            is_private = b.icmp_signed("<", b.load(word), llvm_ir.I64(0))
            return b.select(is_private, b.gep(workspace, [b.not_(b.load(word))]), value)

        return read(argument_types)

    return extending.intrinsic(
        lambda context, words, workspace: (argument_types(words, workspace), generate)
    )


def _declare_new_functions() -> None:
    while language.HELPERS:
        extending.register_jitable(**_OPTIONS)(language.HELPERS.pop())
    while language.PRIMITIVES:
        emit = language.PRIMITIVES.pop()
        returns = _TYPES[inspect.signature(emit).return_annotation]
        _declare(emit, returns(*_parameter_types(emit)), emit)


def _declare(function: Any, signature: Any, emit: Callable[..., Any], needs: Any = None) -> None:
    """Make calls of `function` emit IR; with `needs`, only if an argument has that type."""

    class Template(numba.core.typing.templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            applies = len(args) == len(signature.args) and (needs is None or needs in args)
            return signature if applies else None

    def lower(context: Any, b: Any, signature: Any, args: Any) -> Any:
        result = emit(b, *map(partial(_opened, b), signature.args, args))
        return context.get_dummy_value() if result is None else result

    numba.core.typing.templates.infer_global(function, types.Function(Template))
    extending.lower_builtin(function, *signature.args)(lower)


def _opened(b: Any, kind: Any, value: Any) -> Any:
    """Give a primitive a named tuple as one of IR values, so that it can use the names."""
    if not isinstance(kind, types.BaseNamedTuple):
        return value
    fields = (_opened(b, field, b.extract_value(value, i)) for i, field in enumerate(kind))
    return kind.instance_class(*fields)


def _declare_vector_operators() -> None:
    def arithmetic(instruction: str) -> Callable[..., Any]:
        # "contract" lets a multiplication and an addition become one instruction.
        return lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"])

    def number_to_vector(context: Any, b: Any, source: Any, _: Any, value: Any) -> Any:
        return llvm_ir.broadcast(b, context.cast(b, value, source, types.float32))

    extending.lower_cast(types.Number, _Register)(number_to_vector)
    for function, returns, emit in [
        (operator.add, _VECTOR, arithmetic("fadd")),
        (operator.sub, _VECTOR, arithmetic("fsub")),
        (operator.mul, _VECTOR, arithmetic("fmul")),
        (operator.truediv, _VECTOR, arithmetic("fdiv")),
        (operator.lt, _MASK, lambda b, x, y: b.fcmp_ordered("<", x, y)),
        (operator.gt, _MASK, lambda b, x, y: b.fcmp_ordered(">", x, y)),
        (operator.ne, _MASK, lambda b, x, y: b.fcmp_unordered("!=", x, y)),
    ]:
        _declare(function, returns(_VECTOR, _VECTOR), emit, needs=_VECTOR)
    _declare(operator.or_, _MASK(_MASK, _MASK), lambda b, x, y: b.or_(x, y), needs=_MASK)


_declare_vector_operators()
