"""Reading a numeric CSV file that is in the page cache. The peers stop at their own tables."""

from collections.abc import Callable
from functools import partial

import numpy as np

from common import Array, Call, Data, Impl, Native, Workload, scaled

COLUMNS, FILE = 20, "X.csv"
Column = Callable[[np.random.Generator, int, int], Array]  # of a generator, a position and a length


def precise(rng: np.random.Generator, position: int, rows: int) -> Array:
    """Up to 17 digits, as a program writes its results."""
    return rng.standard_normal(rows) * 10.0 ** (position % 3)


def short(rng: np.random.Generator, position: int, rows: int) -> Array:
    """Measurements with one to three decimals, and a count in every fourth column."""
    decimals = position % 4
    return rng.integers(-9999, 99999, rows) / 10**decimals if decimals else rng.integers(100, size=rows)


def integers(rng: np.random.Generator, position: int, rows: int) -> Array:
    return rng.integers(10 ** (1 + position % 7), size=rows)


def generate(column: Column, rows: int, data: Data, scale: float) -> str:
    import polars as pl

    rng, n = np.random.default_rng(6), scaled(rows, scale)
    columns = {f"x{j}": column(rng, j, n) for j in range(COLUMNS)}
    pl.DataFrame(columns).write_csv(data.folder / FILE)
    data.save(X=np.column_stack(list(columns.values())).astype(np.float64))
    return f"{n:,} x {COLUMNS} with a header row, {(data.folder / FILE).stat().st_size / 1e6:.0f} MB"


def polars(data: Data) -> Call:
    import polars as pl

    return lambda: Native(pl.read_csv(data.folder / FILE).to_numpy)


def pandas(data: Data) -> Call:
    import pandas as pd

    return lambda: Native(pd.read_csv(data.folder / FILE).to_numpy)


def pyarrow(data: Data) -> Call:
    from pyarrow import csv

    def call() -> Native:
        table = csv.read_csv(data.folder / FILE)
        return Native(lambda: np.column_stack(table.columns))

    return call


def tempe(data: Data) -> Call:
    import tempe as tp

    return lambda: tp.read_matrix(data.folder / FILE)


def reading(column: Column, rows: int) -> Workload:
    return Workload(
        generate=partial(generate, column, rows),
        reference=lambda data: data["X"],
        tolerance=1e-15,  # pandas does not round correctly
        impls=[
            Impl("polars", "array", polars),
            Impl("pyarrow", "array", pyarrow),
            Impl("pandas", "array", pandas),
            Impl("tempe", "tempe", tempe),
        ],
        quick=("polars",),
    )


VARIANTS = {
    "precise": reading(precise, 500_000),
    "short": reading(short, 1_500_000),
    "integers": reading(integers, 1_500_000),
}
