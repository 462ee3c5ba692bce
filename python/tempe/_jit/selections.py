"""Work on the elements that a mask picks, done on whole arrays. `masks` writes the calls."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tempe as tp
from tempe._jit.views import is_dense


def applies(mask: Any, arrays: tuple[Any, ...], numbers: tuple[Any, ...], by_rows: bool) -> bool:
    """Whether the mask picks alike from all the arrays, and the formula's other operands are numbers."""
    return (
        is_dense(mask)
        and mask.dtype == bool
        and (mask.ndim == 1 or not by_rows)
        and all(is_dense(x) and x.shape == arrays[0].shape for x in arrays)
        and arrays[0].shape[: mask.ndim] == mask.shape
        and all(
            isinstance(x, int | float | complex | np.number | np.bool)
            or (isinstance(x, tp.Array) and x.ndim == 0)
            for x in numbers
        )
    )


def _where(mask: Any, x: Any, otherwise: Any) -> Any:
    return tp.where(mask[(..., *[None] * (x.ndim - mask.ndim))], x, otherwise)


def merged(mask: Any, x: Any, old: Any) -> Any:
    return _where(mask, x.astype(old.dtype), old)


def snapshot(x: Any) -> Any:
    return tp.broadcast_to(x, x.shape)  # A value, like `copy`, which would copy lent memory at once.


def length(mask: Any, x: Any, axis: int | None) -> Any:
    return mask.sum()


def size(mask: Any, x: Any, axis: int | None) -> Any:
    return mask.sum() * math.prod(x.shape[mask.ndim :])


def total(mask: Any, x: Any, axis: int | None) -> Any:
    return _where(mask, x, x.dtype.type(0)).sum(axis)


def mean(mask: Any, x: Any, axis: int | None) -> Any:
    terms = x if x.dtype.kind in "fc" else x.astype(np.float64)
    count = (size if axis is None else length)(mask, x, axis)
    return (total(mask, terms, axis) / count).astype(terms.dtype)


FUNCTIONS = (applies, merged, snapshot, length, size, total, mean)
