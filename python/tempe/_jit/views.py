"""NumPy's functions that give views where Tempe's give values. In a compiled function they give views too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import tempe as tp
from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Callable

type Function = Callable[..., Any]


def is_dense(x: Any) -> bool:
    return isinstance(x, tp.Array) and x.ndim > 0 and not x.is_sparse


def _view(x: tp.Array, take: Function) -> Any:
    """What `take` shows of `x`.

    NumPy works that out: on a stand-in that moves along one axis only, the strides and the start of its
    result say how the view moves along that axis.
    """
    line = np.empty(max(x.shape), np.uint8)
    rows = []
    for axis in range(x.ndim):
        part = take(as_strided(line, x.shape, [int(other == axis) for other in range(x.ndim)]))
        steps = [stride * (extent > 1) for stride, extent in zip(part.strides, part.shape, strict=True)]
        rows.append([*steps, part.ctypes.data - line.ctypes.data])
    return _core.mapped(x, part.shape, rows, not part.flags.writeable)


def _viewing(function: Function, applies: Function = lambda *_, **__: True) -> Function:
    """For a function that gives a view of its first argument, if `applies` to them all."""

    def call(*arguments: Any, **options: Any) -> Any:
        if not (arguments and is_dense(arguments[0]) and applies(*arguments, **options)):
            return function(*arguments, **options)
        return _view(arguments[0], lambda x: function(x, *arguments[1:], **options))

    return call


def _einsum(*arguments: Any, **options: Any) -> Any:
    match arguments:
        case str(labels), x if is_dense(x) and options.keys() <= {"optimize"}:
            result = np.einsum(labels, x, **options)
            small = np.zeros((1,) * x.ndim)
            is_view = np.shares_memory(np.einsum(labels, small), small)
            return _view(x, lambda x: np.einsum(labels, x)) if is_view else result
    return np.einsum(*arguments, **options)


_broadcast_to = _viewing(np.broadcast_to)


def _broadcast_arrays(*arrays: Any, **options: Any) -> tuple[Any, ...]:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(
        x if is_dense(x) and x.shape == shape else _broadcast_to(x, shape, **options) for x in arrays
    )


def _unchanged(function: Function, applies: Function) -> Function:
    """For a function that gives its first argument itself, if `applies` to them all."""

    def call(*arguments: Any, **options: Any) -> Any:
        is_same = arguments and is_dense(arguments[0]) and applies(*arguments, **options)
        return arguments[0] if is_same else function(*arguments, **options)

    return call


def _is_real(x: tp.Array, *_: Any, **__: Any) -> bool:
    return x.dtype.kind != "c"


def _has_type(x: tp.Array, dtype: Any = None) -> bool:
    return dtype is None or x.dtype == dtype


METHODS: dict[str, Function] = {
    "diagonal": _viewing(np.diagonal),
    "conj": _unchanged(np.conj, _is_real),
    "conjugate": _unchanged(np.conj, _is_real),
}

READ_ONLY: dict[Any, Function] = {
    np.broadcast_to: _broadcast_to,
    np.diag: _viewing(np.diag, lambda x, *_, **__: x.ndim == 2),
    **{function: _viewing(function) for function in (np.diagonal, np.linalg.diagonal, sliding_window_view)},
}

FUNCTIONS: dict[Any, Function] = {
    np.broadcast_arrays: _broadcast_arrays,
    np.rollaxis: _viewing(np.rollaxis),
    np.diff: _unchanged(np.diff, lambda _, n=1, *__, **___: n == 0),
    np.einsum: _einsum,
    np.real_if_close: _unchanged(np.real_if_close, _is_real),
}

# What these give depends on how the argument is stored.
LAYOUTS: dict[Any, Function] = {
    np.asanyarray: _unchanged(
        np.asanyarray, lambda x, dtype=None, *more, **options: _has_type(x, dtype) and not (more or options)
    ),
    np.ascontiguousarray: _unchanged(
        np.ascontiguousarray, lambda x, dtype=None, **_: _has_type(x, dtype) and _core.is_contiguous(x)
    ),
    np.asfortranarray: _unchanged(
        np.asfortranarray, lambda x, dtype=None, **_: _has_type(x, dtype) and _core.is_contiguous(x.T)
    ),
}
