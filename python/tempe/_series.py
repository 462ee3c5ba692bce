"""A column that belongs to a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tempe import _columns, _core, _frame, _hints
from tempe._array import Array
from tempe._expression import Expression

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from numpy.typing import DTypeLike, NDArray


def _as_arrays(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_as_arrays, value))
    if not isinstance(value, Series):
        return value
    return value.to_array() if value._holds_numbers() else value.to_numpy()


class Series(Expression):
    """`frame["x"]`: an `Expression` that knows its frame, and so has values.

    With numbers and with columns of the same frame it gives another `Series`. With arrays, and in any array
    function, it is an array, where missing values are NaN. Its own aggregates, such as `mean()`, skip them
    and give a number at once.
    """

    __slots__ = ("_owner", "_values")
    __module__ = "tempe"

    def __init__(self, formula: _core.Expression, name: str, owner: _core.Frame) -> None:
        super().__init__(formula, name)
        self._owner = owner
        self._values: _core.Frame | None = None

    def _with(self, formula: _core.Expression, name: str) -> Self:
        return type(self)(formula, name, self._owner)

    def _is_foreign(self, value: object) -> bool:
        return (
            value._owner is not self._owner
            if isinstance(value, Series)
            else not isinstance(value, Expression)
        )

    def _formula_of(self, value: object) -> _core.Expression:
        if isinstance(value, Series) and self._is_foreign(value):
            raise ValueError(
                f"{self._name!r} and {value._name!r} are columns of different frames; join them first"
            )
        return super()._formula_of(value)

    def _operate(self, function: str, special: str, other: Any) -> Any:
        if _columns.is_single(other) or not self._is_foreign(other):
            return super()._operate(function, special, other)
        return getattr(self.to_array(), special)(_as_arrays(other))

    def _aggregate(self, function: str, *others: object) -> Any:
        own = Expression(_core.Expression.column(self._name), self._name)._call(function, *others)
        return _columns.to_list(self._column().aggregate([], [("", own._formula)]), 0)[0]

    def _column(self) -> _core.Frame:
        """What it reads is kept with its frame, since a series is seldom used only once."""
        if self._values is None:
            read = self._owner.select(
                [(name, _core.Expression.column(name)) for name in dict.fromkeys(self._formula.columns())]
            )
            read.compute()
            self._values = read.select([(self._name, self._formula)])
        return self._values

    def _holds_numbers(self) -> bool:
        return self.type.startswith(("bool", "int", "uint", "float"))

    @property
    def type(self) -> str:
        """The name of its type, such as `"int64"` or `"string"`."""
        return self.to_frame()._frame.types()[0]

    def to_frame(self) -> _frame.Frame:
        """A frame with this one column."""
        return _frame.Frame(
            self._owner.select([(self._name, self._formula)]) if self._values is None else self._values
        )

    def to_array(self) -> Array:
        """Its numbers or booleans. Missing values are NaN, which makes integers and booleans float64."""
        return (self.to_frame()._frame if self._formula.is_column() else self._column()).to_array(False)

    def to_numpy(self) -> NDArray[Any]:
        """Likewise for any type: times are `datetime64`, and strings are objects."""
        column = self._column()
        if column.types()[0] in ("int64", "uint64") and column.parts(0)[2] is not None:
            return np.array(column.to_array(False))  # It refuses an integer that would lose digits.
        return _columns.to_numpy(column, 0)

    def astype(self, dtype: DTypeLike, **options: Any) -> Any:
        """Its values as an array of that type. Integers, booleans and text cannot hold a missing value."""
        target = np.dtype(dtype)
        if target.kind in "biuSU" and self.is_missing().any():
            raise ValueError(f"{self._name!r} has missing values, which {target.name} cannot hold")
        if not self._holds_numbers() or target.kind not in "biufc":
            values = self.to_numpy()
            result = values.astype(dtype, **options)
            if values.dtype.kind == "M" and target.kind in "fc":
                result[np.isnat(values)] = np.nan
            return result
        # Rounding is asked for here, and `to_array` would refuse it.
        rounds = target.kind in "fc" and self.type.endswith("int64")
        series = self.cast(np.zeros(0, dtype).real.dtype) if rounds else self
        return series.to_array().astype(dtype, **options)

    def to_list(self) -> list[Any]:
        """Python's own values, with None where one is missing."""
        return _columns.to_list(self._column(), 0)

    tolist = to_list

    def unique(self) -> Series:
        """Each value once, where it first occurs."""
        return self.to_frame().distinct()[self._name]

    def value_counts(self) -> _frame.Frame:
        """Each value with its `count`, the commonest first."""
        counts = self.to_frame().group_by(self._name).count("rows" if self._name == "count" else "count")
        return counts.sort(counts.columns[1], descending=True)

    def head(self, count: int = 5) -> Series:
        """The first values."""
        return self.to_frame().head(count)[self._name]

    def __len__(self) -> int:
        return self._column().rows()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Expression):
            return (
                _frame.Frame(self._owner)
                .filter(key)
                .select(Expression(self._formula, self._name))[self._name]
            )
        if isinstance(key, int | np.integer):
            return _columns.to_list(self._column().take([int(key)]), 0)[0]
        return (
            self.to_array()[key] if self._holds_numbers() else _frame.Frame(self._column())[key][self._name]
        )

    def __matmul__(self, other: Any) -> Array:
        return self.to_array().__matmul__(_as_arrays(other))

    def __rmatmul__(self, other: Any) -> Array:
        return self.to_array().__rmatmul__(other)

    def __tempe_array__(self) -> Array:
        return self.to_array()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.to_numpy(), dtype, copy=copy)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Any, options: dict[str, Any]
    ) -> Any:
        return function(
            *_as_arrays(arguments), **{name: _as_arrays(value) for name, value in options.items()}
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> Any:
        if (
            method == "__call__"
            and not options
            and len(arguments) == 2
            and isinstance(arguments[0], np.generic)
        ):
            special = _REFLECTED.get(ufunc.__name__)
            if special:
                return getattr(self, special)(arguments[0])
        return getattr(ufunc, method)(
            *_as_arrays(arguments), **{name: _as_arrays(value) for name, value in options.items()}
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or not hasattr(Array, name):
                _hints.refuse_in_series(name)
            return getattr(self.to_array() if self._holds_numbers() else self.to_numpy(), name)

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


# NumPy's scalars hand their operators to a ufunc.
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
    "equal": "__eq__",
    "not_equal": "__ne__",
}
