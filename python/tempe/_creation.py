"""Making arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, ArrayLike, DTypeLike, ShapeLike

DEVICE = "cpu"
DLPACK_CPU, DLPACK_CUDA = 1, 2
DEFAULT_STREAM = 1  # DLPack's name for the stream of CUDA that Tempe's kernels run on.


def check_device(device: str | None) -> None:
    if device is not None and device != DEVICE:
        _core.synchronize(device)


def placed(x: Array, device: str | None) -> Array:
    return x if device is None or x.device == device else _core.to_device(x, device)


def _are_alike(items: Sequence[Any]) -> bool:
    """Whether they are all Tempe's dense arrays, of one shape and type."""
    if not items or not all(isinstance(x, _core.Variable) for x in items):
        return False
    return len({(x.shape, x.dtype) for x in items}) == 1 and not (
        items[0].ndim == 2 and any(map(_core.is_sparse, items))
    )


def asarray(
    obj: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
) -> Array:
    """A Tempe array with the value that `obj` has now. A Tempe array of the right type is returned itself.

    `copy=False` borrows a NumPy array's memory instead. Tempe never writes to it, and you must not change it
    while values that depend on it are still lazy.
    """
    if device is not None:
        return placed(asarray(obj, dtype, copy=copy), device)
    if type(obj) is np.ndarray:
        return _core.from_numpy(obj, dtype, copy is False)
    if not isinstance(obj, _core.Variable):
        if hasattr(obj, "__dlpack__") and (not hasattr(obj, "__array__") or _is_on_cuda(obj)):
            return asarray(from_dlpack(obj, copy=copy), dtype, copy=None if copy else copy)
        if isinstance(obj, list | tuple) and (
            (copy is not False and dtype is None and _are_alike(obj)) or _core.any_is_traced((obj,))
        ):
            # NumPy would compute them one by one, and lose any gradient.
            return _core.stack([asarray(item, dtype) for item in obj], 0)
        return _core.from_numpy(obj, dtype, copy is False)
    x: Array = obj
    if dtype is None or x.dtype == dtype:
        return _core.copy(x) if copy else x
    if copy is False:
        raise ValueError(f"cannot convert {x.dtype} to {dtype!r} without a copy")
    return _core.astype(x, dtype)


def array(
    obj: ArrayLike, /, dtype: DTypeLike | None = None, *, copy: bool | None = True, ndmin: int = 0
) -> Array:
    """As `asarray`, but by default never `obj` itself, and with at least `ndmin` axes."""
    x = asarray(obj, dtype, copy=copy)
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


def copy(x: ArrayLike, /) -> Array:
    """The same value, apart from later writes to `x`. A lazy value stays lazy."""
    return _core.copy(x)


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """The value that another library's array has now. `copy=False` borrows its memory, as in `asarray`."""
    if isinstance(x, _core.Variable):
        return asarray(cast("Array", x), device=device, copy=copy)
    if not _is_on_cuda(x):
        return asarray(np.from_dlpack(x), device=device, copy=copy)
    try:
        capsule = x.__dlpack__(stream=DEFAULT_STREAM, max_version=(1, 0), copy=False)
    except TypeError:  # The first version of DLPack has only the stream.
        capsule = x.__dlpack__(stream=DEFAULT_STREAM)
    return placed(_core.from_cuda(capsule, copy is False), device)


def _is_on_cuda(x: Any) -> bool:
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] == DLPACK_CUDA


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None) -> Array:
    """The elements as another type. A float outside an integer type's range saturates, and NaN becomes 0."""
    result = _core.astype(asarray(x), dtype) if copy else asarray(asarray(x), dtype)
    return result if device is None else placed(result, device)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """An array filled with one value. It takes no memory until it is written to."""
    return placed(_core.full(shape, fill_value, dtype), device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """An array filled with one value, with the shape and by default the type of `x`."""
    x = asarray(x)
    device = device or _core.home_of(x) or None
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=device)


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Array:
    """An array of zeros, by default of float64."""
    return full(shape, 0.0, dtype, device=device)


def zeros_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: str | None = None) -> Array:
    """An array of zeros with the shape and by default the type of `x`."""
    return full_like(x, 0.0, dtype, device=device)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> Array:
    """An array of ones, by default of float64."""
    return full(shape, 1.0, dtype, device=device)


def ones_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: str | None = None) -> Array:
    """An array of ones with the shape and by default the type of `x`."""
    return full_like(x, 1.0, dtype, device=device)


# Zeros cost nothing, so nothing is ever left uninitialised.
empty = zeros
empty_like = zeros_like


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """The numbers from `start` up to but without `stop`; with one argument, from 0 up to it."""
    return placed(
        _core.arange(0, start, step, dtype) if stop is None else _core.arange(start, stop, step, dtype),
        device,
    )


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`, along the first axis if those are arrays."""
    return placed(_core.linspace(start, stop, num, endpoint, dtype), device)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    return asarray(base ** linspace(start, stop, num, endpoint), dtype)


def identity(n: int, dtype: DTypeLike | None = None) -> Array:
    """The square matrix with ones on its diagonal."""
    return eye(n, dtype=dtype)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int) -> Array:
    """Element `[i, *position]` is `position[i]`, for each position of that shape."""
    rank = len(dimensions)
    lines = (arange(n, dtype=dtype).reshape(n, *[1] * (rank - 1 - i)) for i, n in enumerate(dimensions))
    return _core.stack(_core.broadcast_arrays(lines), 0)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Array:
    """A matrix with ones on the diagonal `k` places above the main one."""
    columns = N if M is None else M
    return placed(_core.eye(N, columns, min(max(k, -N), columns), dtype), device)


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
) -> Array:
    """A matrix with ones on and below the diagonal `k` places above the main one."""
    return _core.tri(N, N if M is None else M, k, dtype)


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """The matrices with zeros above the diagonal `k`."""
    return _core.tril(x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """The matrices with zeros below the diagonal `k`."""
    return _core.triu(x, k)


def diag(x: ArrayLike, /, k: int = 0) -> Array:
    """The square matrix with a vector on the diagonal `k`, or that diagonal of a matrix."""
    return _core.diag(x, k)
