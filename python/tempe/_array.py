"""The array type. Its operators and indexing come from the extension."""

from __future__ import annotations

import functools
import math
import sys
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from tempe import (
    _core,
    _creation,
    _dask_arrays,
    _elementwise,
    _exchange,
    _labels,
    _manipulation,
    _numpy_functions,
    _numpy_ufuncs,
    _printing,
    _products,
    _reductions,
    _searching,
    _shapes,
    sparse,
)
from tempe._numpy_names import NUMPY_KEYWORDS
from tempe._pickling import letting_dask_work

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from concurrent.futures import Future
    from types import ModuleType

    from tempe._typing import ArrayLike, ShapeLike

ARRAY_API_VERSION = "2024.12"


def _method[F: Callable[..., Any]](function: F) -> F:
    """The function as a method, which leaves a call with keywords that only NumPy has to NumPy's function."""
    theirs = getattr(np, function.__name__)

    @functools.wraps(function)
    def method(*arguments: Any, **options: Any) -> Any:
        if not options:
            return function(*arguments)
        return (function if NUMPY_KEYWORDS.isdisjoint(options) else theirs)(*arguments, **options)

    return cast("F", method)


class Array(_core.Variable):
    """An N-dimensional array whose operations are recorded, and run fused when a value is needed.

    Make one with `tempe.asarray`. `numpy.asarray(x)` computes it and gives a read-only view of the result.
    """

    __slots__ = ()
    __module__ = "tempe"

    def __init__(self, *arguments: object) -> None:
        raise TypeError("make an array with tempe.asarray")

    all = _method(_reductions.all)
    any = _method(_reductions.any)
    argmax = _method(_reductions.argmax)
    argmin = _method(_reductions.argmin)
    argsort = _searching.argsort
    astype = _creation.astype
    clip = _method(_elementwise.clip)
    conj = _elementwise.conj
    conjugate = _elementwise.conj
    cumprod = _method(_reductions.cumprod)
    cumsum = _method(_reductions.cumsum)
    diagonal = _products.diagonal
    dot = _method(_products.dot)
    max = _method(_reductions.max)
    mean = _method(_reductions.mean)
    min = _method(_reductions.min)
    nonzero = _searching.nonzero
    prod = _method(_reductions.prod)
    ravel = _shapes.ravel
    repeat = _manipulation.repeat
    round = _method(_elementwise.round)
    searchsorted = _searching.searchsorted
    squeeze = _manipulation.squeeze
    std: Callable[..., Array] = _method(_reductions.std)
    sum = _method(_reductions.sum)
    swapaxes = _shapes.swapaxes
    take = _method(_searching.take)
    to_dask = _dask_arrays.to_dask
    to_scipy = sparse.to_scipy
    trace = _method(_products.trace)
    var: Callable[..., Array] = _method(_reductions.var)

    attrs = property(_labels.attrs)
    coords = property(_labels.coords)
    dims = property(_labels.dims)

    # The base class tries a shortcut before these.
    _array_ufunc = _numpy_ufuncs.array_ufunc
    _array_function = _numpy_functions.array_function
    __array__ = _exchange.array
    __buffer__ = _exchange.buffer
    __release_buffer__ = _exchange.release_buffer
    __dlpack__ = _exchange.dlpack
    __dlpack_device__ = _exchange.dlpack_device
    __str__ = _printing.to_str
    __repr__ = _printing.to_repr

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return self.transpose()

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return _core.matrix_transpose(self)

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements, if they were stored."""
        return self.size * self.itemsize

    @property
    def is_sparse(self) -> bool:
        """Whether it is a sparse matrix: given as one, or made from one and zero where nothing is stored."""
        return _core.is_sparse(self)

    @property
    def nnz(self) -> int:
        """The stored entries of a sparse matrix, or the elements of a dense one that are not zero."""
        return _core.stored_count(self) if self.is_sparse else int(_reductions.count_nonzero(self))

    @property
    def real(self) -> Array:
        """A view of the real part."""
        return _core.part(self, False) if self.dtype.kind == "c" else self[...]

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary part; zeros for a real array."""
        return _core.part(self, True) if self.dtype.kind == "c" else _core.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    @property
    def device(self) -> str:
        """The device that the array, or one that it comes from, was put on; else "cpu"."""
        return _core.home_of(self) or _creation.DEVICE

    def to_device(self, device: str, /, *, stream: None = None) -> Self:
        """The array on that device, computed now. Work on it runs there, whatever the process has chosen."""
        return self if _core.home_of(self) == device else cast("Self", _core.to_device(self, device))

    def compute(self) -> Self:
        """Computes the value, keeps it, and returns this array."""
        _core.compute((self,))
        return self

    def compute_async(self) -> Future[Array]:
        """Computes the present value on another thread. The future gives it, or raises the error."""
        from tempe._futures import submit

        return submit(_core.broadcast_to(self, self.shape))  # A value that later writes leave alone.

    def copy(self) -> Array:
        """The same value, apart from later writes to this array. A lazy value stays lazy."""
        return _core.copy(self)

    def reshape(self, shape: ShapeLike, /, *extents: int, order: str = "C") -> Array:
        """As `tempe.reshape`; the extents may also be separate arguments."""
        return _manipulation.reshape(self, cast("ShapeLike", (shape, *extents)) if extents else shape, order)

    def flatten(self, order: str = "C") -> Array:
        """The elements as a vector that is never a view."""
        return _manipulation.reshape(self, -1, order, copy=True)

    def compress(self, condition: ArrayLike, axis: int | None = None) -> Array:
        """As `tempe.compress`."""
        return _searching.compress(condition, self, axis)

    def fill(self, value: ArrayLike, /) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool = True) -> None:
        """Sorts the array itself along an axis."""
        self[...] = _searching.sort(self, axis)

    def transpose(self, axes: int | Sequence[int] | None = None, /, *more: int) -> Array:
        """A view with the axes in this order, or reversed."""
        if axes is None:
            return _core.permute_dims(self, range(self.ndim - 1, -1, -1))
        return _core.permute_dims(self, (axes, *more) if more else axes)

    def item(self, *position: int) -> Any:
        """The only element, or the one at a row-major or full position, as a Python number."""
        if position:
            return _core.item(self.reshape(-1)[position] if len(position) == 1 else self[position])
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        return _core.item(self)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return _core.to_numpy(self).tolist()

    def tobytes(self) -> bytes:
        """The elements' bytes, in row-major order."""
        return _core.to_numpy(self).tobytes()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (
            None,
            "2021.12",
            "2022.12",
            "2023.12",
            ARRAY_API_VERSION,
        ):
            raise ValueError(f"version {api_version!r} of the Array API is not supported")
        return sys.modules["tempe"]

    def __iter__(self) -> Iterator[Array]:
        positions = range(len(self))
        return map(self.compute().__getitem__, positions)

    def __contains__(self, value: Any) -> bool:
        return bool(_reductions.any(self == value))

    def _number(self) -> Any:
        if self.ndim != 0:
            raise TypeError(f"an array of shape {self.shape} is not a number")
        return _core.item(self)

    def __int__(self) -> int:
        return int(_core.stop_gradient(self)._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __round__(self, digits: int | None = None) -> int | float:
        return round(cast("float", self._number()), digits)

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return math.floor(cast("float", _core.stop_gradient(self)._number()))

    def __ceil__(self) -> int:
        return math.ceil(cast("float", _core.stop_gradient(self)._number()))

    def __hash__(self) -> int:
        # Elements and reductions serve as keys, as NumPy's scalars do.
        return hash(self._number())

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return _elementwise.floor_divide(other, self), _elementwise.remainder(other, self)

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} is not an integer")
        return int(self)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    @letting_dask_work()
    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_sparse:
            return sparse.from_csr, (*map(_core.to_numpy, sparse.to_csr(self)), self.shape)
        return _creation.asarray, (_core.to_numpy(self),)

    def __format__(self, spec: str) -> str:
        return format(_core.to_numpy(_core.stop_gradient(self)), spec) if spec else str(self)


_core.set_array_type(Array)
