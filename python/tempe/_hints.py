"""What to write in place of the names and habits that users bring from other libraries."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NoReturn

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

# Each row has names that are missing, and what takes their place. A `{}` stands for the name.
type _Hints = tuple[tuple[str, str], ...]

_PACKAGE: _Hints = (
    ("read_csv read_table read_json read_parquet read_feather scan_csv scan_parquet", "tempe.read(path)"),
    ("loadtxt genfromtxt", "tempe.read_matrix(path)"),
    ("open_dataset", "tempe.read_variables(path)"),
    ("save savetxt", "tempe.write(x, path)"),
    ("DataFrame from_pandas from_arrow", "tempe.frame(data)"),
    ("tensor from_numpy", "tempe.asarray(data)"),
    ("ndarray", "tempe.Array"),
    ("njit", "tempe.jit"),
)
_FRAME: _Hints = (
    ("groupby", "frame.group_by(key).agg(...)"),
    ("sort_values order_by", "frame.sort(name)"),
    ("merge", "frame.join(other, on=name)"),
    ("assign", "frame.with_columns(name=...)"),
    ("query", "frame.filter(tempe.col(name) > 0), or tempe.sql"),
    ("loc iloc", "frame[rows], frame[condition] or frame[names]"),
    ("dropna drop_nulls", "frame.drop_missing()"),
    ("fillna fill_null", "frame.fill_missing(value)"),
    ("drop_duplicates unique", "frame.distinct()"),
    ("astype", "frame.cast({{name: type}})"),
    ("dtypes info", "frame.schema"),
    ("collect", "frame.compute()"),
    ("iterrows itertuples", "frame.rows()"),
    ("values to_numpy", "frame.to_matrix()"),
    ("T", "frame.to_matrix().T"),
    ("to_csv to_parquet to_json write_csv write_parquet", "tempe.write(frame, path)"),
    ("sum mean min max median std var", "frame[name].{}(), or frame.describe()"),
)
_GROUPS: _Hints = (
    ("sum mean min max median std var", "agg(result=tempe.col(name).{}())"),
    ("size", "count()"),
)
_SERIES: _Hints = (
    ("values", "to_numpy()"),
    ("isna isnull is_null", "is_missing()"),
    ("fillna fill_null", "fill_missing(value)"),
    ("isin", "is_in(values)"),
    ("nunique n_unique", "count_distinct()"),
)


def _refuse(owner: str, name: str, hints: _Hints, otherwise: str = "") -> NoReturn:
    found = next((hint.format(name) for names, hint in hints if name in names.split()), otherwise)
    error = AttributeError(f"{owner} has no attribute {name!r}" + (f": use {found}" if found else ""))
    if found:
        error.name = ""  # Or Python would add a guess of its own.
    raise error


def refuse_in_package(name: str) -> NoReturn:
    in_numpy = f"numpy.{name}, since NumPy works with Tempe arrays" if name in np.__all__ else ""
    _refuse("module 'tempe'", name, _PACKAGE, in_numpy)


def refuse_in_frame(name: str, columns: Sequence[str]) -> NoReturn:
    if name in columns:
        _refuse("a Frame", name, (), f"frame[{name!r}]")
    _refuse("a Frame", name, _FRAME)


def refuse_in_groups(name: str) -> NoReturn:
    _refuse("a grouped frame", name, _GROUPS)


def refuse_in_series(name: str) -> NoReturn:
    _refuse("a Series", name, _SERIES)


def explain_query_error(error: ValueError, values: Mapping[str, object]) -> None:
    """Adds a note if a table was not handed to the query."""
    if table := re.match(r"Table with name (\w+) does not exist", str(error)):
        error.add_note(f"A table comes as a keyword: tempe.sql(query, {table[1]}=frame)")
    elif (unused := re.search(r"has no parameter \$(\w+)", str(error))) and isinstance(
        text := values.get(unused[1]), str
    ):
        error.add_note(f"If that is a file, pass {unused[1]}=tempe.read({text!r})")
