"""Arrays in files. The extension picks the format: .csv, .tsv or .npy."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tempe import _core

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, DTypeLike


def _check_exists(path: str | os.PathLike[str]) -> None:
    # Raises FileNotFoundError and its like. Importing pathlib would slow every start.
    os.stat(path)  # noqa: PTH116


def read(path: str | os.PathLike[str], /) -> Array:
    """The array in a `.npy` file, of which only what is used is read, when it is needed.

    If the file is written to before then, that raises `OSError`. Replacing it, as `write` does, or deleting
    it leaves the array its old contents. For a CSV file, use `read_matrix`.
    """
    _check_exists(path)
    return _core.read(path)


def write(x: ArrayLike, path: str | os.PathLike[str], /) -> None:
    """Computes the array and replaces the file, whole or not at all. `x` may be read from that same file."""
    write_matrix(x, path)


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
