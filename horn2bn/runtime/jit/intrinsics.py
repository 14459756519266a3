"""Numba's version of each primitive, in LLVM's vector instructions. Importing registers them.

LLVM does not vectorise the tape's loops by itself: it cannot rule out that tables overlap.
Each rounds exactly as its twin does, so no multiplication is fused with its addition.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model, type_callable

from horn2bn.runtime.jit import primitives
from horn2bn.runtime.jit.primitives import LANES

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(_DOUBLE, LANES)
_SUFFIX = f"v{LANES}f64"


class VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = VectorType("Vector")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _twin(primitive: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    """`emit` takes the builder and the arguments: integers as int64, an array as its pointer."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature(result, *arguments)

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            is_integer = isinstance(kind, types.Integer)
            return context.cast(builder, value, kind, types.int64) if is_integer else value

        emitted = emit(builder, *map(plain, call.args, values, strict=False))
        return context.get_dummy_value() if result is types.void else emitted

    infer_global(primitive)(Typing)
    lower_builtin(primitive, types.VarArg(types.Any))(lower)


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    callee = get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(callee, operands)


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, LANES)(None))


def _masked(builder: Any, arena: Any, index: Any, count: Any) -> tuple[Any, ...]:
    lanes = ir.VectorType(_INT64, LANES)(list(range(LANES)))
    pointer = builder.bitcast(builder.gep(arena, [index]), _DOUBLES.as_pointer())
    return pointer, _INT32(8), builder.icmp_signed("<", lanes, _spread(builder, count))


def _load(builder: Any, arena: Any, index: Any, count: Any) -> Any:
    cells = _masked(builder, arena, index, count)
    return _call(builder, f"masked.load.{_SUFFIX}.p0", _DOUBLES, *cells, _DOUBLES(None))


def _store(builder: Any, arena: Any, index: Any, count: Any, vector: Any) -> None:
    cells = _masked(builder, arena, index, count)
    _call(builder, f"masked.store.{_SUFFIX}.p0", ir.VoidType(), vector, *cells)


def _share(builder: Any, parts: Any, wholes: Any) -> Any:
    is_zero = builder.fcmp_ordered("==", wholes, _DOUBLES(None))
    return builder.select(is_zero, wholes, builder.fdiv(parts, wholes))


def _greater(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _lesser_nonzero(builder: Any, x: Any, y: Any) -> Any:
    lesser = builder.select(builder.fcmp_ordered("<", x, y), x, y)
    is_zero = builder.fcmp_ordered("==", lesser, _DOUBLES(None))
    return builder.select(is_zero, _greater(builder, x, y), lesser)


def _total(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        lanes = (
            ir.VectorType(_INT32, half)(list(range(index, index + half))) for index in (0, half)
        )
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, some) for some in lanes))
    return builder.extract_element(vector, _INT32(0))


@lower_builtin(primitives.row, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _row(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return context.get_function(operator.getitem, call)(builder, values)


type_callable(primitives.row)(lambda context: lambda table, index: table.copy(ndim=1))
_twin(primitives.unsigned, types.uint64, lambda builder, number: number)
_twin(primitives.signed, types.int64, lambda builder, number: number)
_twin(primitives.zeros, _VECTOR, lambda builder: _DOUBLES(None))
_twin(primitives.load, _VECTOR, _load)
_twin(primitives.spread, _VECTOR, lambda b, arena, at: _spread(b, b.load(b.gep(arena, [at]))))
_twin(primitives.store, types.void, _store)
_twin(primitives.add, _VECTOR, lambda builder, x, y: builder.fadd(x, y))
_twin(primitives.multiply_add, _VECTOR, lambda b, x, y, z: b.fadd(b.fmul(x, y), z))
_twin(primitives.share, _VECTOR, _share)
_twin(primitives.greater, _VECTOR, _greater)
_twin(primitives.lesser_nonzero, _VECTOR, _lesser_nonzero)
_twin(primitives.total, types.float64, _total)
