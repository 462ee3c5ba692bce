"""The products and diagonals of the main namespace, with NumPy's signatures."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tempe._typing import Array, ArrayLike, Axes, DTypeLike

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`. A vector counts as a row on the left and as a column on the right."""
    return _core.matmul(x1, x2)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | tuple[Axes, Axes] = 2) -> Array:
    """Sums the products over pairs of axes. A number n pairs the last n of `x1` with the first n of `x2`."""
    try:
        count = operator.index(axes)  # type: ignore[arg-type]
    except TypeError:
        x1_axes, x2_axes = axes  # type: ignore[misc]
        return _core.tensordot(x1, x2, x1_axes, x2_axes)
    if count < 0:
        raise ValueError(f"cannot sum over {count} axes")
    return _core.tensordot(x1, x2, range(-count, 0), range(count))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis. Those of `x1` are conjugated."""
    return _core.vecdot(x1, x2, axis)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """Sums the products over the last axis of `a` and the last but one of `b`, or its only one."""
    return _core.dot(a, b)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums the products over the last axis of each."""
    return _core.inner(a, b)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of all the elements. Those of `a` are conjugated."""
    return _core.vdot(a, b)


def outer(a: ArrayLike, b: ArrayLike) -> Array:
    """Each element of `a` times each of `b`, as a matrix."""
    return _core.outer(a, b)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`."""
    return _core.kron(a, b)


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross products of vectors of three elements. `axis` stands for all three other axes."""
    return _core.cross(a, b, axisa, axisb, axisc) if axis is None else _core.cross(a, b, axis, axis, axis)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal of two axes, `offset` places above the main one, as the last axis."""
    return _core.diagonal(a, offset, axis1, axis2)


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sum of the diagonal of two axes, `offset` places above the main one."""
    return _core.trace(a, offset, axis1, axis2, dtype)


def _spelt(labels: Iterable[Any]) -> str:
    def letter(label: int) -> str:
        if not 0 <= label < len(_LETTERS):
            raise ValueError(f"a label is from 0 to {len(_LETTERS) - 1}, not {label}")
        return _LETTERS[label]

    return "".join("..." if label is ... else letter(operator.index(label)) for label in labels)


def einsum(*operands: Any, dtype: DTypeLike | None = None, optimize: object = True) -> Array:
    """Multiplies, and sums over the labels that the output lacks: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    Without the arrow, the output has the labels that occur once, in alphabetical order. `...` stands for the
    axes without a label, and a label that is repeated in one operand takes its diagonal. Labels may also be
    numbers, in a list after each operand: `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    The operands are multiplied two at a time, in an order that Tempe picks whatever `optimize` says.
    """
    if operands and isinstance(operands[0], str):
        return _core.einsum(operands[0], operands[1:], dtype)
    paired = len(operands) // 2 * 2
    subscripts = ",".join(map(_spelt, operands[1:paired:2]))
    if paired < len(operands) and paired > 0:
        subscripts += "->" + _spelt(operands[-1])
    return _core.einsum(subscripts, operands[:paired:2], dtype)
