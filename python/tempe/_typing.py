"""The types in signatures. Only type checkers import this module."""

from collections.abc import Sequence

from numpy.typing import ArrayLike, DTypeLike

from tempe._array import Array

type Axes = int | Sequence[int]
type ShapeLike = int | Sequence[int]

__all__ = ["Array", "ArrayLike", "Axes", "DTypeLike", "ShapeLike"]
