"""Products of short vectors, eight numbers at a time.

The compiler's own vectoriser is built for long loops and spends a row of 8 to 80
numbers in its prologue. Here every row is padded to a multiple of `LANES`, so a
loop is whole registers and nothing else. Rows are float32 or float64; the
arithmetic is always float64.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from skdpp._runtime.compiler import inline

LANES = 8
_REGISTER = ir.VectorType(ir.DoubleType(), LANES)
_FLAGS = ("contract", "reassoc")


def padded(length: int) -> int:
    """The least positive multiple of `LANES` that holds ``length`` numbers."""
    return max(-(-length // LANES), 1) * LANES


class _RegisterType(types.Type):
    pass


_register = _RegisterType("Float64x8")


@register_model(_RegisterType)
class _RegisterModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _REGISTER)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """A pointer to ``vector[start:start + LANES]``, and the type that lies there."""
    vector = signature.args[0]
    stored = ir.VectorType(context.get_value_type(vector.dtype), LANES)
    data = context.make_array(vector)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), stored.as_pointer()), stored


@intrinsic
def _load(_: Any, vector: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, stored = _address(context, builder, signature, args)
        value = builder.load(address, align=4)
        return value if stored == _REGISTER else builder.fpext(value, _REGISTER)

    if vector.layout == "C":
        return _register(vector, types.intp), emit


@intrinsic
def _store(_: Any, vector: Any, start: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, stored = _address(context, builder, signature, args)
        value = args[2] if stored == _REGISTER else builder.fptrunc(args[2], stored)
        builder.store(value, address, align=4)

    if vector.layout == "C":
        return types.void(vector, types.intp, _register), emit


@intrinsic
def _repeat(_: Any, scalar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        first = builder.insert_element(_REGISTER(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, zeros)

    return _register(types.float64), emit


@intrinsic
def _multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=_FLAGS)
        return builder.fadd(product, args[2], flags=_FLAGS)

    return _register(_register, _register, _register), emit


@intrinsic
def _sum(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.DoubleType()
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(double, [double, _REGISTER]),
            f"llvm.vector.reduce.fadd.v{LANES}f64",
        )
        return builder.call(reduce, [double(-0.0), args[0]], fastmath=_FLAGS)

    return types.float64(_register), emit


@inline
def copy_row(out: np.ndarray, x: np.ndarray) -> None:
    """out = x"""
    for k in range(0, len(out), LANES):
        _store(out, k, _load(x, k))


@inline
def scale_row(out: np.ndarray, factor: float) -> None:
    """out *= factor"""
    for k in range(0, len(out), LANES):
        _store(out, k, _multiply_add(_repeat(factor), _load(out, k), _repeat(0.0)))


@inline
def dot(x: np.ndarray, y: np.ndarray) -> float:
    """x . y"""
    total = _repeat(0.0)
    for k in range(0, len(x), LANES):
        total = _multiply_add(_load(x, k), _load(y, k), total)
    return _sum(total)


@inline
def add_multiple(out: np.ndarray, factor: float, x: np.ndarray) -> None:
    """out += factor * x"""
    repeated = _repeat(factor)
    for k in range(0, len(out), LANES):
        _store(out, k, _multiply_add(repeated, _load(x, k), _load(out, k)))


@inline
def combine(
    out: np.ndarray,
    factor: float,
    x: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    first: int,
    last: int,
) -> None:
    """out = factor * x + weights[first:last] @ rows[first:last]"""
    for k in range(0, len(out), LANES):
        total = _multiply_add(_repeat(factor), _load(x, k), _repeat(0.0))
        for row in range(first, last):
            total = _multiply_add(_repeat(weights[row]), _load(rows[row], k), total)
        _store(out, k, total)


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + n_bytes].view(dtype).reshape(shape)
