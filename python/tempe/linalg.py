"""Products and linear algebra. Matrices are the last two axes, and the axes before them broadcast.

Decompositions, and whatever is solved with one, are computed at once.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple, overload

from numpy.linalg import LinAlgError

from tempe import _core
from tempe._creation import asarray
from tempe._manipulation import matrix_transpose
from tempe._products import matmul, tensordot, vecdot

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tempe._typing import Array, ArrayLike, Axes, DTypeLike

__all__ = [
    "EigResult",
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

# In the order of `ops::MatrixNorm`.
_MATRIX_NORMS = ("fro", "nuc", 1, -1, inf, -inf, 2, -2)


class EighResult(NamedTuple):
    """Eigenvalues in ascending order, and an eigenvector for each as a column."""

    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    """Complex eigenvalues in no order, and an eigenvector for each as a column."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """Orthonormal columns and an upper triangle, whose product is the matrix."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """The left singular vectors as columns, the values in descending order, and the right vectors as rows."""

    U: Array
    S: Array
    Vh: Array


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Each element of one vector times each of another, as a matrix."""
    x1, x2 = asarray(x1), asarray(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"an outer product needs vectors, not shapes {x1.shape} and {x2.shape}")
    return _core.outer(x1, x2)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along an axis."""
    return _core.cross(x1, x2, axis, axis, axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """The diagonal `offset` places above the main one."""
    return _core.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of the diagonal `offset` places above the main one."""
    return _core.trace(x, offset, -2, -1, dtype)


def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """`x @ x @ ...`, with `n` factors. A negative power is that of the inverse."""
    return _core.matrix_power(x, n)


def multi_dot(arrays: Iterable[ArrayLike]) -> Array:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    return _core.multi_dot(arrays)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The `x` with `x1 @ x == x2`. Raises `LinAlgError` if `x1` is singular to the precision of its type."""
    return _core.solve(x1, x2)


def inv(x: ArrayLike, /) -> Array:
    """The inverse. Raises `LinAlgError` if `x` is singular to the precision of its type."""
    return _core.inv(x)


def det(x: ArrayLike, /) -> Array:
    """The determinant."""
    return _core.det(x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its absolute value, which does not overflow."""
    return SlogdetResult(*_core.slogdet(x))


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` with `L @ conj(L.mT) == x`, or with `upper` its conjugate transpose.

    Reads that triangle of `x` only. Raises `LinAlgError` unless `x` is positive definite.
    """
    return _core.cholesky(x, upper)


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> Array: ...
def qr(x: ArrayLike, /, mode: str = "reduced") -> QRResult | Array:
    """The QR decomposition. `Q` is square in the mode "complete", and the mode "r" gives `R` alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"the mode is 'reduced', 'complete' or 'r', not {mode!r}")
    return _core.qr_r(x) if mode == "r" else QRResult(*_core.qr(x, mode == "complete"))


def _is_upper(triangle: str) -> bool:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO is 'L' or 'U', not {triangle!r}")
    return triangle in "Uu"


def eigh(x: ArrayLike, /, UPLO: str = "L") -> EighResult:
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices, from the triangle "L" or "U"."""
    return EighResult(*_core.eigh(x, _is_upper(UPLO)))


def eigvalsh(x: ArrayLike, /, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of symmetric or Hermitian matrices, from the triangle "L" or "U"."""
    return _core.eigvalsh(x, _is_upper(UPLO))


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues and right eigenvectors of square matrices. Both are complex."""
    return EigResult(*_core.eig(x))


def eigvals(x: ArrayLike, /) -> Array:
    """The complex eigenvalues of square matrices, in no order."""
    return _core.eigvals(x)


@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    x: ArrayLike, /, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> Array: ...
def svd(
    x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """The singular value decomposition, or without `compute_uv` its values. `hermitian` changes nothing.

    `U` and `Vh` are square with `full_matrices`, and else have one vector for each value.
    """
    return SVDResult(*_core.svd(x, full_matrices)) if compute_uv else _core.svdvals(x)


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in descending order."""
    return _core.svdvals(x)


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = 1e-15,
) -> Array:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as zero.

    An `rtol` of None is the greater extent times the type's epsilon. `rcond` is another name for `rtol`, and
    `hermitian` changes nothing.
    """
    return _core.pinv(x, rtol if rcond is None else rcond)


def matrix_rank(
    x: ArrayLike, /, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """The number of singular values above `tol`, or above `rtol` times the largest.

    By default `rtol` is the greater extent times the type's epsilon. `hermitian` changes nothing.
    """
    return _core.matrix_rank(x, rtol, tol)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that minimises `norm(a @ x - b)`.

    Returns it with its squared errors, the rank of `a`, and its singular values. The errors are empty unless
    `a` is tall and of full rank. Singular values up to `rcond` times the largest count as zero; by default
    that is the greater extent times the epsilon of float64.
    """
    return _core.lstsq(a, b, rcond)


def _matrix_norm(order: float | str | None) -> int:
    if order is None or order == "f":
        return 0
    if order not in _MATRIX_NORMS:
        raise ValueError(f"the order of a matrix norm is one of {_MATRIX_NORMS}, not {order!r}")
    return _MATRIX_NORMS.index(order)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` over the axes, or its limit. Order 0 counts what is not zero."""
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector norm is a number, not {ord!r}")
    return _core.vector_norm(x, axis, keepdims, 2 if ord is None else ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """The root of the sum of squares ("fro"), or the sum of the singular values ("nuc").

    Orders 1, 2 and `inf` are the greatest column sum, singular value and row sum; their negatives, the least.
    """
    return _core.matrix_norm(x, _matrix_norm(ord), (-2, -1), keepdims)


def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False
) -> Array:
    """`vector_norm` over one axis, or `matrix_norm` over two. By default, the length of all the elements."""
    if ord is None and axis is None:
        return _core.vector_norm(x, None, keepdims, 2)
    x = asarray(x)
    if axis is None:
        axis = tuple(range(x.ndim))
    if isinstance(axis, tuple) and len(axis) != 1:
        return _core.matrix_norm(x, _matrix_norm(ord), axis, keepdims)
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)  # type: ignore[arg-type]


def cond(x: ArrayLike, p: float | str | None = None) -> Array:
    """The condition number in the matrix norm of order `p`, or 2. It is infinite for a singular matrix."""
    return _core.cond(x, _matrix_norm(2 if p is None else p))
