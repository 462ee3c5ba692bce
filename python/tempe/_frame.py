"""The frame type and its relational operations."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, overload

import numpy as np

from tempe import _columns, _core, _hints, _series
from tempe._expression import Expression, col, row_count
from tempe._pickling import letting_dask_work

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from numpy.typing import DTypeLike, NDArray

    from tempe._typing import Array

    type _Named = list[tuple[str, _core.Expression]]
    type _Names = str | Sequence[str]

_JOINS = {"inner": 0, "cross": 0, "left": 1, "full": 2, "outer": 2, "semi": 3, "anti": 4}
_AGGREGATES = ("count", "count_distinct", "sum", "mean", "min", "max", "median", "std", "var", "any", "all")


def _flat(items: Iterable[Any]) -> list[Any]:
    return [part for item in items for part in (item if isinstance(item, list | tuple) else [item])]


def _plain(names: Iterable[str]) -> _Named:
    return [(name, _core.Expression.column(name)) for name in names]


class _Scope:
    """Turns arguments into formulas. Values from elsewhere are first put beside the frame's own columns."""

    def __init__(self, frame: _core.Frame) -> None:
        self.own = self.frame = frame

    def formula(self, value: Any) -> _core.Expression:
        if isinstance(value, Expression) and getattr(value, "_owner", self.own) is self.own:
            return value._formula
        if _columns.is_single(value):
            return _columns.literal(value)
        name = "values"
        while name in self.frame.names():
            name += "_"
        column = column_frame(name, value)
        self.frame.compute()
        if column.rows() != self.frame.rows():
            raise ValueError(
                f"{column.rows():,} values cannot go beside a frame of {self.frame.rows():,} rows"
            )
        self.frame = _core.Frame.concat_columns([self.frame, column])
        return _core.Expression.column(name)

    def columns(self, items: Iterable[Any], named: Mapping[str, Any]) -> _Named:
        """A string names a column."""
        found = []
        for given, item in [*((None, item) for item in _flat(items)), *named.items()]:
            value = col(item) if isinstance(item, str) else item
            if given is None and not isinstance(value, Expression):
                raise TypeError(
                    f"expected a column's name or a formula, not {type(item).__name__}; "
                    "give values as name=values"
                )
            found.append((value.name if given is None else given, self.formula(value)))
        return found

    def aggregate(self, keys: _Named, aggregates: _Named) -> _core.Frame:
        return self.frame.aggregate(keys, aggregates)

    def restored(self, frame: _core.Frame, added: Iterable[str] = ()) -> Frame:
        """Without the values from elsewhere."""
        if self.frame is self.own:
            return Frame(frame)
        return Frame(frame.select(_plain(dict.fromkeys([*self.own.names(), *added]))))


def column_frame(name: str, values: Any) -> _core.Frame:
    """A frame with one column."""
    if isinstance(values, _series.Series):
        return values._column().select([(name, _core.Expression.column(values.name))])
    return _columns.from_values(name, values)


class Frame:
    """An immutable table whose operations are recorded, and run as one query when values are needed.

    Make one with `tempe.read`, `tempe.frame` or `tempe.sql`. `f["x"]` is a `Series`, `f[["x", "y"]]` a frame
    of those columns, and `f[condition]`, `f[10:20]` and `f[positions]` are frames of those rows. Rows have a
    repeatable order, and computed columns are kept.
    """

    __slots__ = ("_frame",)
    __module__ = "tempe"

    def __init__(self, frame: _core.Frame) -> None:
        if not isinstance(frame, _core.Frame):
            raise TypeError("make a frame with tempe.frame, tempe.read or tempe.sql")
        self._frame = frame

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._frame.names()

    @property
    def schema(self) -> dict[str, str]:
        """Each column's type. One that was guessed from the start of a file may widen when it is read."""
        return dict(zip(self.columns, self._frame.types(), strict=True))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return self._frame.rows()

    def __bool__(self) -> NoReturn:
        raise TypeError("a frame is neither true nor false; test len(frame)")

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    @overload
    def __getitem__(self, key: str) -> _series.Series: ...
    @overload
    def __getitem__(self, key: list[Any] | slice | Expression | Array | NDArray[Any]) -> Frame: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) or (isinstance(key, list) and all(isinstance(item, str) for item in key)):
            names = [key] if isinstance(key, str) else key
            if not set(names) <= set(self.columns):
                try:
                    self.select(names)
                except ValueError as error:
                    raise KeyError(*error.args) from None
            return (
                _series.Series(_core.Expression.column(key), key, self._frame)
                if isinstance(key, str)
                else self.select(key)
            )
        if isinstance(key, Expression):
            return self.filter(key)
        if isinstance(key, slice):
            return self._slice(key)
        if isinstance(key, int | tuple):
            raise TypeError('index a frame by "name", ["names"], a condition, a slice or [positions]')
        return Frame(self._frame.take(key))

    def __setitem__(self, name: str, values: object) -> NoReturn:
        raise TypeError(f"a frame cannot be changed; write frame = frame.with_columns({name}=...)")

    def _slice(self, key: slice) -> Frame:
        first, end = operator.index(key.start or 0), 2**62 if key.stop is None else operator.index(key.stop)
        if key.step not in (None, 1):
            return Frame(self._frame.take(np.arange(*key.indices(len(self.compute())))))
        if min(first, end) < 0:
            first, end, _ = key.indices(len(self))
        return Frame(self._frame.limit(min(max(0, end - first), 2**62), min(first, 2**62)))

    def select(self, *columns: str | Expression | Sequence[str | Expression], **named: Any) -> Frame:
        """Those columns and formulas, for each row."""
        scope = _Scope(self._frame)
        chosen = scope.columns(columns, named)
        return Frame(scope.frame.select(chosen))

    def with_columns(self, *columns: Expression | Sequence[Expression], **named: Any) -> Frame:
        """Adds or replaces columns by formulas, single values, or arrays with a value for each row."""
        scope = _Scope(self._frame)
        added = scope.columns(columns, named)
        return scope.restored(scope.frame.with_columns(added), (name for name, _ in added))

    def drop(self, *names: _Names) -> Frame:
        """Without those columns."""
        dropped = set(self[list(dict.fromkeys(_flat(names)))].columns)
        return self.select([name for name in self.columns if name not in dropped])

    def rename(self, names: Mapping[str, str] | Callable[[str], str], /) -> Frame:
        """Renames columns by a dict from old names to new ones, or by a function."""
        changed = (
            {old: names(old) for old in self}
            if callable(names)
            else {old: names[old] for old in self[list(names)]}
        )
        return Frame(
            self._frame.select([(changed.get(name, name), formula) for name, formula in _plain(self.columns)])
        )

    def cast(self, types: Mapping[str, Any], /) -> Frame:
        """Gives those columns other types, as `Expression.cast` does."""
        return self.with_columns([col(name).cast(kind) for name, kind in types.items()])

    def filter(self, *conditions: Any) -> Frame:
        """The rows where all conditions are true. Each is a formula, or an array of booleans."""
        for test in conditions:
            if isinstance(test, str) and test not in self.columns and set(test) & set("<=>"):
                raise ValueError(
                    f"{test!r} is text: write a formula such as tempe.col('x') > 0, or tempe.sql"
                )
        scope = _Scope(self._frame)
        tests = [scope.formula(col(test) if isinstance(test, str) else test) for test in conditions]
        return scope.restored(scope.frame.filter(_core.Expression.call("and", tests))) if tests else self

    def drop_missing(self, *names: _Names) -> Frame:
        """The rows with a value in each of those columns, or in all columns."""
        return Frame(self._frame.drop_missing(_flat(names) if names else self.columns))

    def fill_missing(self, value: Any, /) -> Frame:
        """Fills columns by a dict of values or formulas; or all of numbers, or of text, by one value."""
        if not isinstance(value, dict):
            if not isinstance(value, str | int | float | np.number):
                raise TypeError(
                    "fill_missing takes a number, a string, or a dict with a value for each column"
                )
            kinds = (
                ("string",)
                if isinstance(value, str)
                else ("bool",)
                if isinstance(value, bool)
                else ("int", "uint", "float")
            )
            if isinstance(value, float | np.floating) and float(value) % 1 == 0 and abs(float(value)) < 2**53:
                value = int(value)  # Columns of integers keep their type, and so their digits.
            value = {name: value for name, kind in self.schema.items() if kind.startswith(kinds)}
        return self.with_columns([col(name).fill_missing(filler) for name, filler in value.items()])

    def sort(
        self, *by: str | Expression | Sequence[str | Expression], descending: bool | Sequence[bool] = False
    ) -> Frame:
        """Sorted by columns, formulas or arrays. Ties keep their order, and missing values come last."""
        scope = _Scope(self._frame)
        keys = [scope.formula(col(key) if isinstance(key, str) else key) for key in _flat(by or self.columns)]
        directions = [descending] * len(keys) if isinstance(descending, bool) else list(descending)
        if len(directions) != len(keys):
            raise ValueError(f"descending has {len(directions)} values for {len(keys)} keys")
        return scope.restored(scope.frame.sort(list(zip(keys, directions, strict=True))))

    def distinct(self, *names: _Names) -> Frame:
        """The first of the rows that agree in those columns, or in all."""
        return Frame(self._frame.distinct(_flat(names)))

    def head(self, count: int = 5) -> Frame:
        """The first rows. A file is read no further than they need."""
        return self[:count]

    def tail(self, count: int = 5) -> Frame:
        """The last rows."""
        return self[-count:] if count else self[:0]

    def limit(self, count: int, offset: int = 0) -> Frame:
        """At most `count` rows, after skipping `offset`."""
        return Frame(self._frame.limit(count, offset))

    def group_by(self, *keys: str | Expression | Sequence[str | Expression], **named: Any) -> Groups:
        """The rows grouped by columns or formulas, for `agg`. Missing values form a group too."""
        scope = _Scope(self._frame)
        return Groups(scope, scope.columns(keys, named))

    def agg(self, *aggregates: Any, **named: Any) -> Frame:
        """One row of aggregates over all rows. The arguments are those of `Groups.agg`."""
        return self.group_by().agg(*aggregates, **named)

    def join(
        self,
        other: Frame,
        on: _Names | Expression | None = None,
        how: Literal["inner", "left", "full", "semi", "anti", "cross"] = "inner",
        *,
        left_on: _Names | None = None,
        right_on: _Names | None = None,
        suffix: str = "_right",
    ) -> Frame:
        """Pairs rows with equal keys, or for which the formula `on` is true.

        The pairs go by left row and then by right row. Keys appear once, under their left names, and missing
        keys match nothing. Other right columns whose names are taken get the suffix, by which a formula knows
        them too.
        """
        if not isinstance(other, Frame):
            raise TypeError(f"cannot join a {type(other).__name__}; convert it with tempe.frame")
        if how not in _JOINS:
            raise ValueError(f"how must be inner, left, full, semi, anti or cross, not {how!r}")
        ways = (on is not None) + (left_on is not None or right_on is not None) + (how == "cross")
        if ways != 1 or (left_on is None) != (right_on is None):
            raise TypeError('a join takes either on=, or left_on= and right_on=, or how="cross"')
        if isinstance(on, Expression):
            if isinstance(on, _series.Series):
                raise TypeError("write the condition of a join with tempe.col")
            renamed = other.rename(lambda name: name + suffix if name in self else name)
            return Frame(self._frame.join_where(renamed._frame, on._formula, _JOINS[how]))
        left, right = (
            [] if how == "cross" else _flat([on if names is None else names]) for names in (left_on, right_on)
        )
        if not left and how != "cross":
            raise ValueError("a join needs at least one key")
        return Frame(self._frame.join_on(other._frame, left, right, suffix, _JOINS[how]))

    def union(self, *others: Frame) -> Frame:
        """Its rows and then those of the others, whose columns are matched by name. Repeats stay."""
        return Frame(_core.Frame.concat_rows([frame._frame for frame in (self, *_flat(others))]))

    def with_row_numbers(self, name: str = "row") -> Frame:
        """Adds a column that counts from 0."""
        return Frame(self._frame.with_row_numbers(name))

    def describe(self) -> Frame:
        """A row for each column, from one pass.

        It has the type, the counts of present, missing and distinct values, and the range. `mean` and `std`
        are those of the finite numbers.
        """
        return Frame(self._frame.describe())

    def compute(self) -> Self:
        """Computes all columns now, and keeps them."""
        self._frame.compute()
        return self

    def to_matrix(self) -> Array:
        """All columns, which are numbers or booleans, side by side. Missing values are NaN."""
        return self._frame.to_array(True)

    def to_dict(self) -> dict[str, list[Any]]:
        """Each column as a list of Python's own values, with None where one is missing."""
        self._frame.compute()
        return {name: _columns.to_list(self._frame, i) for i, name in enumerate(self.columns)}

    def rows(self) -> list[tuple[Any, ...]]:
        """Likewise, as a tuple for each row."""
        return list(zip(*self.to_dict().values(), strict=True))

    def to_arrow(self) -> Any:
        """A PyArrow table that shares the columns."""
        import pyarrow as pa

        return pa.table(self)

    def to_pandas(self) -> Any:
        """A pandas frame, by way of PyArrow. Integers and booleans with gaps get nullable types."""
        import pandas as pd

        table = self.to_arrow()
        result = table.to_pandas(date_as_object=False)
        for name, kind in self.schema.items():
            if kind.startswith(("bool", "int", "uint")) and table[name].null_count:
                nullable = "boolean" if kind == "bool" else kind.replace("uint", "UInt").replace("int", "Int")
                result[name] = pd.api.types.pandas_dtype(nullable).__from_arrow__(table[name])
        return result

    def to_polars(self) -> Any:
        """A Polars frame."""
        import polars as pl

        return pl.DataFrame(self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.to_arrow()

    def __tempe_array__(self) -> Array:
        return self.to_matrix()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.to_matrix(), dtype, copy=copy)

    @letting_dask_work()
    def __reduce__(self) -> tuple[Any, ...]:
        return _from_parts, (
            [(name, *self._frame.parts(i)) for i, name in enumerate(self.compute().columns)],
        )

    def __copy__(self) -> Self:
        return self

    def __repr__(self) -> str:
        from tempe import _frame_printing

        return _frame_printing.to_text(self._frame)

    def _repr_html_(self) -> str:
        from tempe import _frame_printing

        return _frame_printing.to_html(self._frame)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            _hints.refuse_in_frame(name, () if name.startswith("_") else self.columns)


def _from_parts(columns: list[tuple[str, str, Any, Any, Any]]) -> Frame:
    return Frame(_core.Frame.concat_columns([_core.Frame.of_parts(*parts) for parts in columns]))


class Groups:
    """What `Frame.group_by` gives."""

    __module__ = "tempe"

    def __init__(self, scope: _Scope, keys: _Named) -> None:
        self._scope = scope
        self._keys = keys

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            _hints.refuse_in_groups(name)

    def agg(self, *aggregates: Any, **named: Any) -> Frame:
        """A row for each group, sorted by the keys.

        An aggregate is a formula such as `total=col("price").sum()`, or as in pandas `total=("price", "sum")`
        or `{"price": "sum"}`.
        """
        found = []
        for item in _flat(aggregates):
            if isinstance(item, dict):
                found += [self._aggregate(name, (name, function)) for name, function in item.items()]
            else:
                found.append(self._aggregate(getattr(item, "name", ""), item))
        found += [self._aggregate(name, item) for name, item in named.items()]
        return Frame(self._scope.aggregate(self._keys, found))

    def count(self, name: str = "count") -> Frame:
        """The keys and the number of rows of each group."""
        return self.agg(row_count().alias(name))

    @staticmethod
    def _aggregate(name: str, item: Any) -> tuple[str, _core.Expression]:
        if isinstance(item, tuple) and len(item) == 2:
            if item[1] not in _AGGREGATES:
                raise ValueError(f"there is no aggregate {item[1]!r}; there are {', '.join(_AGGREGATES)}")
            item = getattr(col(item[0]), item[1])()
        if not isinstance(item, Expression):
            raise TypeError(
                f'an aggregate is a formula such as tempe.col("x").sum(), not a {type(item).__name__}'
            )
        return name, item._formula
