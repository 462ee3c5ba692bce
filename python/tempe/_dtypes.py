"""Element types. They are NumPy's own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tempe import _core

if TYPE_CHECKING:
    import builtins

    from tempe._typing import Array, DTypeLike

bool = np.bool
int8 = np.int8
int16 = np.int16
int32 = np.int32
int64 = np.int64
uint8 = np.uint8
uint16 = np.uint16
uint32 = np.uint32
uint64 = np.uint64
float32 = np.float32
float64 = np.float64
complex64 = np.complex64
complex128 = np.complex128


def _dtype_of(x: Array | DTypeLike) -> np.dtype[Any]:
    return x.dtype if isinstance(x, _core.Variable | np.ndarray | np.generic) else np.dtype(x)


def _operand(x: Any) -> Any:
    is_number = isinstance(x, int | float | complex) and not isinstance(x, np.generic)
    return x if is_number else _core.full((), 0, _dtype_of(x))


def result_type(*arrays_and_dtypes: Array | DTypeLike | complex) -> np.dtype[Any]:
    """The type that these arrays, types and Python numbers are promoted to."""
    return _core.result_type(map(_operand, arrays_and_dtypes))


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> builtins.bool:
    """Whether promotion takes the first type to the second."""
    return result_type(from_, to) == _dtype_of(to)


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether the type is `kind`: a type, a name such as "integral" or "real floating", or a tuple."""
    return np.isdtype(np.dtype(dtype), kind)


class FloatInfo(NamedTuple):
    """The limits of a floating-point type, as Python's numbers. `tiny` is `smallest_normal`."""

    dtype: np.dtype[Any]
    bits: int
    eps: float
    epsneg: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    resolution: float
    precision: int
    nmant: int
    minexp: int
    maxexp: int


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """The limits of a floating-point type, or of the parts of a complex one."""
    info = np.finfo(_dtype_of(type))
    return FloatInfo(info.dtype, *(np.asarray(getattr(info, name)).item() for name in FloatInfo._fields[1:]))


def iinfo(type: Array | DTypeLike, /) -> np.iinfo[Any]:
    """The limits of an integer type."""
    return np.iinfo(_dtype_of(type))
