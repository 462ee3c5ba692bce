"""Products and linear algebra. Matrices are the last two axes, and the axes before them broadcast."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

from tempe import _core
from tempe._manipulation import matrix_transpose

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, Axes, DTypeLike

__all__ = [
    "EighResult",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_transpose",
    "outer",
    "solve",
    "tensordot",
    "trace",
    "vecdot",
]


class EighResult(NamedTuple):
    """Eigenvalues in ascending order, and an eigenvector for each as a column."""

    eigenvalues: Array
    eigenvectors: Array


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`. A vector counts as a row on the left and as a column on the right."""
    return _core.matmul(x1, x2)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | tuple[Axes, Axes] = 2) -> Array:
    """Sums the products over pairs of axes. A number n pairs the last n of `x1` with the first n of `x2`."""
    if not isinstance(axes, SupportsIndex):
        return _core.tensordot(x1, x2, *axes)
    if axes < 0:
        raise ValueError(f"cannot sum over {axes} axes")
    return _core.tensordot(x1, x2, range(-axes, 0), range(axes))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis."""
    return _core.vecdot(x1, x2, axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Each element of `x1` times each of `x2`, as a matrix."""
    return _core.outer(x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """The diagonal `offset` places above the main one."""
    return _core.diagonal(x, offset)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of the diagonal `offset` places above the main one."""
    return _core.trace(x, offset, dtype)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The `x` with `x1 @ x == x2`. It is computed at once, and raises `LinAlgError` if `x1` is singular."""
    return _core.solve(x1, x2)


def inv(x: ArrayLike, /) -> Array:
    """The inverse. It is computed at once, and raises `numpy.linalg.LinAlgError` if there is none."""
    return _core.inv(x)


def eigh(x: ArrayLike, /) -> EighResult:
    """The eigenvalues and eigenvectors of symmetric matrices."""
    return EighResult(*_core.eigh(x))


def eigvalsh(x: ArrayLike, /) -> Array:
    """The eigenvalues of symmetric matrices, in ascending order."""
    return eigh(x).eigenvalues
