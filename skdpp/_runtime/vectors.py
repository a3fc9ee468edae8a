"""Products of short vectors, eight numbers at a time.

The compiler's own vectoriser is built for long loops and spends a row of 8 to 80
numbers in its prologue. Here every row is padded to a multiple of `LANES`, so a
loop is whole registers and nothing else. Rows are float32 or float64; the
arithmetic is always float64. benchmarks/vectors.py times each beside a plain loop;
`dot` and `scale_row` gain nothing, and are plain.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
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


@inline
def copy_row(out: np.ndarray, x: np.ndarray) -> None:
    """out = x"""
    for k in range(0, len(out), LANES):
        _store(out, k, _load(x, k))


@inline
def scale_row(out: np.ndarray, factor: float) -> None:
    """out *= factor"""
    for k in range(len(out)):
        out[k] *= factor


@inline
def dot(x: np.ndarray, y: np.ndarray) -> float:
    """x . y"""
    total = 0.0
    for k in range(len(x)):
        total += np.float64(x[k]) * y[k]
    return total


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
) -> None:
    """out = factor * x + weights[: len(rows)] @ rows"""
    scale, zero = _repeat(factor), _repeat(0.0)
    # Four registers at a time share each weight and hide the adder's latency.
    whole = len(out) - len(out) % (4 * LANES)
    for k in range(0, whole, 4 * LANES):
        a = _multiply_add(scale, _load(x, k), zero)
        b = _multiply_add(scale, _load(x, k + LANES), zero)
        c = _multiply_add(scale, _load(x, k + 2 * LANES), zero)
        d = _multiply_add(scale, _load(x, k + 3 * LANES), zero)
        for index in range(len(rows)):
            weight, row = _repeat(weights[index]), rows[index]
            a = _multiply_add(weight, _load(row, k), a)
            b = _multiply_add(weight, _load(row, k + LANES), b)
            c = _multiply_add(weight, _load(row, k + 2 * LANES), c)
            d = _multiply_add(weight, _load(row, k + 3 * LANES), d)
        _store(out, k, a)
        _store(out, k + LANES, b)
        _store(out, k + 2 * LANES, c)
        _store(out, k + 3 * LANES, d)
    for k in range(whole, len(out), LANES):
        a = _multiply_add(scale, _load(x, k), zero)
        for index in range(len(rows)):
            a = _multiply_add(_repeat(weights[index]), _load(rows[index], k), a)
        _store(out, k, a)


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + n_bytes].view(dtype).reshape(shape)
