"""Where frames come from: other libraries, files and SQL."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tempe import _columns, _core, _hints, _series
from tempe._frame import Frame, column_frame

if TYPE_CHECKING:
    from collections.abc import Sequence

    _Path = str | os.PathLike[str]


def _converted(data: Any) -> _core.Frame:
    if isinstance(data, Frame):
        return data._frame
    if isinstance(data, _series.Series):
        return data.to_frame()._frame
    if hasattr(type(data), "_as_table"):
        return cast("_core.Frame", data._as_table())
    if isinstance(data, Mapping):
        return _core.Frame.concat_columns([column_frame(str(name), values) for name, values in data.items()])
    if "pandas" in sys.modules and isinstance(
        data, sys.modules["pandas"].DataFrame | sys.modules["pandas"].Series
    ):
        table = data.to_frame() if data.ndim == 1 else data
        named = [name for name in table.index.names if name is not None and name not in table.columns]
        data = (table.reset_index(named) if named else table).reset_index(drop=True).rename(columns=str)
    if "polars" in sys.modules and isinstance(data, sys.modules["polars"].LazyFrame):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        return _core.Frame.from_arrow(data.__arrow_c_stream__())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _converted({name: data[name] for name in data.dtype.names})
    if isinstance(data, _core.Variable) or (
        isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and not np.ma.isMaskedArray(data)
    ):
        return _core.Frame.of_array(data, [])
    if not isinstance(data, list | tuple | np.ndarray):
        raise TypeError(f"cannot make a frame from a {type(data).__name__}")
    if len(data) > 0 and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return _converted({name: [row.get(name) for row in data] for name in names})
    rows = data.tolist() if isinstance(data, np.ndarray) else data
    if not rows or not all(isinstance(row, list | tuple) for row in rows):
        return column_frame("c0", data)
    if len(set(map(len, rows))) > 1:
        raise ValueError("the rows have different lengths")
    return _converted({f"c{i}": column for i, column in enumerate(zip(*rows, strict=True))})


def frame(data: Any, /, columns: Sequence[str] | None = None) -> Frame:
    """A frame with the values that `data` has now. `columns` gives it other names.

    It takes a dict of columns, a list of rows or of dicts, an array with one axis or two, whose columns are
    `c0`, `c1`, ..., and anything with Arrow's stream interface, such as a table of pandas, Polars or PyArrow.
    NaN in an array or a list is a missing value. A pandas index becomes a column only if it has a name.
    """
    result = Frame(_converted(data))
    if columns is None:
        return result
    if len(columns) != len(result.columns):
        raise ValueError(f"there are {len(columns)} names for {len(result.columns)} columns")
    return result.rename(dict(zip(result.columns, columns, strict=True)))


def sql(query: str, /, *parameters: Any, database: _Path | None = None, **inputs: Any) -> Frame:
    """One SELECT in DuckDB's dialect, as a lazy frame.

    Each keyword is a table, from anything that `frame` takes, or if it is a single value the parameter
    `$name`. Further arguments are the parameters `?` or `$1`, `$2`, ... `database` is a DuckDB file whose
    tables the query may read.
    """
    if any(isinstance(value, Frame) for value in parameters):
        raise TypeError("a table needs the name that the query has for it: write sql(query, name=frame)")
    values = {str(i): value for i, value in enumerate(parameters, 1)}
    values |= {name: value for name, value in inputs.items() if _columns.is_single(value)}
    tables = {name: _converted(value) for name, value in inputs.items() if name not in values}
    if database is not None:
        os.stat(database)  # noqa: PTH116
    formulas = {name: _columns.literal(value) for name, value in values.items()}
    try:
        return Frame(_core.Frame.sql(query, tables, formulas, "" if database is None else database))
    except ValueError as error:
        _hints.explain_query_error(error, values)
        raise


def read_table(
    paths: Sequence[_Path],
    *,
    types: Mapping[str, Any] | None,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    names: Sequence[str] | None,
    date_format: str | None,
    missing: str | Sequence[str] | None,
    zero_based: bool,
) -> Frame:
    """What `read` does with tables."""
    for name, mark in (("separator", separator), ("decimal", decimal)):
        if mark is not None and len(mark.encode()) != 1:
            raise ValueError(f"{name} must be one ASCII character, not {mark!r}")
    kinds = {name: _columns.type_name(kind) for name, kind in (types or {}).items()}
    spellings = (
        None if missing is None else [missing] if isinstance(missing, str) else list(map(str, missing))
    )
    return Frame(
        _core.Frame.read(
            paths,
            kinds,
            separator,
            decimal,
            header,
            list(names or ()),
            date_format or "",
            spellings,
            zero_based,
        )
    )
