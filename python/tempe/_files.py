"""Arrays in files. The extension picks the format."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, cast

from tempe import _core, _tables
from tempe._series import Series

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tempe._frame import Frame
    from tempe._typing import Array, ArrayLike, DTypeLike

    _Path = str | os.PathLike[str]
    _Named = dict[str, ArrayLike] | dict[str, Array]


def _check_exists(path: str | os.PathLike[str]) -> None:
    # Raises FileNotFoundError and its like. Importing pathlib would slow every start.
    try:
        os.stat(path)  # noqa: PTH116
    except FileNotFoundError as error:
        if os.fsdecode(path).startswith("~"):
            error.add_note("Only a shell expands `~`: use os.path.expanduser")
        raise


def _has_suffix(path: _Path, *suffixes: str) -> bool:
    return os.fsdecode(path).lower().endswith(suffixes)


def _patterns(path: _Path | Sequence[_Path]) -> list[_Path]:
    if hasattr(path, "read") and not isinstance(path, os.PathLike):
        raise TypeError("a file is read by its path, and not from a file object")
    patterns = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
    for pattern in patterns:
        if not set(os.fsdecode(pattern)) & set("*?["):
            _check_exists(pattern)
    return patterns


def _read_array(path: _Path | Sequence[_Path], variable: str | None) -> Array:
    patterns = _patterns(path)
    if patterns and _has_suffix(patterns[0], ".xlsx", ".xls", ".ods"):
        raise ValueError("a workbook cannot be read: save its sheet as CSV")
    if len(patterns) == 1 and variable is None and _has_suffix(patterns[0], ".mtx", ".mtx.gz", ".mtx.zst"):
        return _core.read_matrix_market(patterns[0])
    if len(patterns) == 1 and variable is None and _has_suffix(patterns[0], ".dbdf"):
        return _core.read_dbdf(patterns[0])
    return _core.read(patterns, variable or "")


def _with_labels(x: ArrayLike) -> ArrayLike:
    xarray = sys.modules.get("xarray")
    if xarray is None or not isinstance(x, xarray.DataArray):
        return x
    from tempe._xarray import from_data_array

    return from_data_array(x)


def _write_arrays(x: ArrayLike | _Named, path: _Path, variable: str | None, level: int) -> None:
    if isinstance(x, dict) and variable is not None:
        raise TypeError("the keys of a dict name its variables, so it takes no variable=")
    named = x if isinstance(x, dict) else {variable or "": x}
    if _has_suffix(path, ".mtx") and list(named) == [""] and level == 0:
        _core.write_matrix_market(x, path)
    elif _has_suffix(path, ".dbdf") and list(named) == [""] and level == 0:
        _core.write_dbdf(x, path)
    else:
        _core.write([_with_labels(array) for array in named.values()], path, list(named), level)


def read(
    path: _Path | Sequence[_Path],
    /,
    *,
    variable: str | None = None,
    types: Mapping[str, Any] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    names: Sequence[str] | None = None,
    date_format: str | None = None,
    missing: str | Sequence[str] | None = None,
    zero_based: bool = False,
) -> Any:
    """A lazy `Frame` or `Array`, as the extension says.

    CSV, TSV, JSON lines, Parquet and Arrow hold frames; `.npy`, `.mtx`, NetCDF, HDF5 and Zarr hold arrays.
    Only what is used is read, when it is needed. A pattern such as `part-*.csv`, a list or a folder of tables
    joins files. If a file is written to before it is read, that raises `OSError`. `variable` picks one of
    several arrays.

    The other options are for tables, and what is not given is found from the file: the `types` of some
    columns by name, the `separator`, the `decimal` mark, whether there is a `header`, the `names` of all
    columns, a `date_format` as for `strptime`, and the spellings of `missing`.

    A libsvm file (`.svm`) is a frame for `store.examples`. Its indices count from 1, unless it is
    `zero_based`.
    """
    patterns = _patterns(path)
    given = zero_based or any(
        option is not None for option in (types, separator, decimal, header, names, date_format, missing)
    )
    if not given and (variable is not None or not patterns or not _core.Frame.is_table_file(patterns[0])):
        return _read_array(patterns, variable)
    if variable is not None:
        raise TypeError("variable= is for arrays, and the other options are for tables")
    return _tables.read_table(
        patterns,
        types=types,
        separator=separator,
        decimal=decimal,
        header=header,
        names=names,
        date_format=date_format,
        missing=missing,
        zero_based=bool(zero_based),
    )


def read_variables(path: _Path | Sequence[_Path], /) -> dict[str, Array]:
    """Every numeric variable of a NetCDF, HDF5 or Zarr file by its name, each as `read` gives it.

    In a series of files, what does not vary with time comes from the first.
    """
    return _core.read_contents(_patterns(path))[0]


def write(
    x: Frame | ArrayLike | _Named | tuple[ArrayLike, ArrayLike],
    path: _Path,
    /,
    *,
    variable: str | None = None,
    compress: int = 0,
) -> None:
    """Computes `x` and replaces the file, whole or not at all. `x` may be read from that same file.

    A frame goes to CSV, TSV, JSON lines, Parquet or Arrow. NetCDF takes the name of the `variable`, or a dict
    of several that are computed in one pass, and a level to `compress` at, from 0 to 9. A libsvm file
    (`.svm`) takes a matrix and its labels, `(X, y)`.
    """
    if isinstance(x, str | os.PathLike):
        raise TypeError("the data comes first, and then the path: write(x, path)")
    to_table = not os.path.isdir(path) and _core.Frame.is_table_file(path)  # noqa: PTH112
    is_table = to_table and (isinstance(x, dict | Series) or _core.is_libsvm(path))
    if not is_table and not (hasattr(x, "__arrow_c_stream__") and hasattr(x, "columns")):
        _write_arrays(cast("Any", x), path, variable, compress)
    elif variable is not None or compress != 0:
        raise TypeError(
            "a table takes no variable= or compress=; a name that ends in .gz or .zst is compressed"
        )
    elif _core.is_libsvm(path) and not hasattr(x, "columns"):
        if not isinstance(x, tuple) or len(x) != 2:
            raise TypeError("a libsvm file holds a matrix and its labels: write (X, y)")
        _core.write_libsvm(x[0], x[1], path)
    else:
        _tables.frame(x)._frame.write(path)


def read_matrix(
    path: str | os.PathLike[str],
    /,
    *,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Reads a file of numbers now. What is not given is taken from the file and from its `.meta` file."""
    _check_exists(path)
    for name, mark in (("separator", separator), ("decimal", decimal)):
        if mark is not None and len(mark.encode()) != 1:
            raise ValueError(f"{name} must be one ASCII character, not {mark!r}")
    return _core.read_matrix(path, separator, header, decimal, dtype)


def write_matrix(x: ArrayLike, path: str | os.PathLike[str], /, *, meta: bool = False) -> None:
    """Replaces the file whole or not at all. With `meta`, a text file gets a `.meta` file beside it."""
    _core.write_matrix(x, path, meta)
