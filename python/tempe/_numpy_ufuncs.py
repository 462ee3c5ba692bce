"""NumPy's ufuncs and their methods on Tempe arrays.

Each lazy form returns None for a call that it does not cover, which then runs in NumPy.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tempe import _core
from tempe._creation import asarray
from tempe._numpy_fallback import run_in_numpy
from tempe._numpy_names import is_plain, namesakes

if TYPE_CHECKING:
    from tempe._typing import Array

REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.fmin: "nanmin",
    np.fmax: "nanmax",
    np.logical_and: "all",
    np.logical_or: "any",
}
_FOLDS = {np.add: "sum", np.subtract: "sum", np.multiply: "prod", np.minimum: "min", np.maximum: "max"}
_SCANS: dict[np.ufunc, str] = {np.add: "cumulative_sum", np.multiply: "cumulative_prod"}
_EXTREMES = {np.minimum: _core.cumulative_min, np.maximum: _core.cumulative_max}


def array_ufunc(self: object, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Stays lazy if Tempe has the ufunc, the method and the keywords; otherwise runs in NumPy."""
    if method in _METHODS and all(map(is_plain, map(type, inputs))) and (found := namesakes(ufunc)):
        # NumPy has more types, and refuses what neither has.
        with suppress(TypeError):
            if method == "__call__" and not options:
                return found[0](*inputs)
            if (result := lazily(ufunc, method, inputs, options)) is not None:
                return result
    if method == "at" and all(map(is_plain, map(type, inputs))) and _at(ufunc, *inputs):
        return None
    targets = inputs[:1] if method == "at" else options.get("out", ())
    return run_in_numpy(getattr(ufunc, method), inputs, options, targets)


def lazily(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Array | None:
    """The result of a ufunc's method, assigned to `out` if that is given."""
    form, keywords = _METHODS[method]
    options = options.copy()
    out, *more = options.pop("out", None) or (None,)
    if more or not options.keys() <= keywords or not (out is None or isinstance(out, _core.Variable)):
        return None
    result: Array | None = form(ufunc, out, *inputs, **options)
    if result is None or out is None:
        return result
    out[...] = result
    return cast("Array", out)


def _mask(where: Any) -> Array:
    mask = asarray(where, bool if isinstance(where, list | tuple | int) else None)
    if mask.dtype != bool:
        raise TypeError(f"`where` must hold bools, not {mask.dtype}")
    return mask


def _call(
    ufunc: np.ufunc, out: Any, *inputs: Any, where: Any = True, dtype: Any = None, casting: Any = "same_kind"
) -> Array | None:
    if ufunc.nout != 1 or (ufunc.signature and where is not True):
        return None
    inputs = tuple(x if type(x) in (int, float, complex) else asarray(x) for x in inputs)
    types = ufunc.resolve_dtypes(
        (*(getattr(x, "dtype", type(x)) for x in inputs), None if out is None else out.dtype),
        signature=(*[None] * ufunc.nin, None if dtype is None else np.dtype(dtype)),
        casting=casting,
    )
    if dtype is not None:
        inputs = tuple(map(asarray, inputs, types))
    result: Array = namesakes(ufunc)[0](*inputs)
    if out is not None:
        result = asarray(result, out.dtype)
    if where is not True:
        result = _core.where(_mask(where), result, _core.full((), 0, result.dtype) if out is None else out)
    if out is None or result.shape == out.shape:
        return result
    return None if ufunc.signature else _core.broadcast_to(result, out.shape)


def _outer(ufunc: np.ufunc, out: Any, x1: Any, x2: Any, **options: Any) -> Array | None:
    x1, x2 = asarray(x1), asarray(x2)
    return _call(ufunc, out, x1.reshape(x1.shape + (1,) * x2.ndim), x2, **options)


def _reduce(
    ufunc: np.ufunc,
    out: Any,
    x: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array | None:
    x = asarray(x)
    if ufunc not in REDUCTIONS or x.ndim == 0 or x.size == 0:
        return None
    if where is not True and ufunc.identity is None and initial is None:
        return None
    reduction = getattr(sys.modules["tempe"], REDUCTIONS[ufunc])
    if dtype is not None:
        x = asarray(x, dtype)
    if where is not True:
        neutral = initial if ufunc.identity is None else ufunc.identity
        x = _core.where(_core.broadcast_to(_mask(where), x.shape), x, asarray(neutral, x.dtype))
    result = asarray(reduction(x, axis=axis, keepdims=keepdims), dtype)
    if initial is not None:
        result = namesakes(ufunc)[0](result, asarray(initial, result.dtype))
    return result if suits(result, out) else None


def _accumulate(ufunc: np.ufunc, out: Any, x: Any, axis: Any = 0, dtype: Any = None) -> Array | None:
    x = asarray(x)
    if x.ndim == 0 or not isinstance(axis, int):
        return None
    if ufunc in _SCANS:
        result: Array = getattr(sys.modules["tempe"], _SCANS[ufunc])(x, axis=axis, dtype=dtype)
    elif ufunc in _EXTREMES and x.dtype.kind in "iuf" and dtype is None:
        result = _EXTREMES[ufunc](x, axis)
    else:
        return None
    return result if suits(result, out) else None


def _at(ufunc: np.ufunc, x: Any, key: Any, value: Any = None) -> bool:
    """Whether it was done here. With values of a wider type, NumPy would cast after each step."""
    if ufunc not in _FOLDS or not isinstance(x, _core.Variable):
        return False
    try:
        value = asarray(value, np.result_type(x.dtype, value) if type(value) in (int, float) else None)
    except (TypeError, OverflowError):
        return False
    # A product of floats could overflow before it meets a zero.
    if x.dtype.kind not in ("iu" if ufunc is np.multiply else "iuf") or not np.can_cast(value.dtype, x.dtype):
        return False
    _core.fold_at(x, key, _FOLDS[ufunc], -asarray(value, x.dtype) if ufunc is np.subtract else value)
    return True


def suits(result: Any, out: Any) -> bool:
    """Whether the result can be assigned as it is. With another type, NumPy would compute in that type."""
    return out is None or (
        isinstance(result, _core.Variable) and (result.shape, result.dtype) == (out.shape, out.dtype)
    )


_METHODS: dict[str, tuple[Any, set[str]]] = {
    "__call__": (_call, {"where", "dtype", "casting"}),
    "outer": (_outer, {"where", "dtype", "casting"}),
    "reduce": (_reduce, {"axis", "dtype", "keepdims", "initial", "where"}),
    "accumulate": (_accumulate, {"axis", "dtype"}),
}
