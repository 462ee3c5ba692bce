"""A query that runs again, by the plan that was kept, sees its new tables."""

import numpy as np
import pandas as pd
import pytest

import tempe as tp
from tempe import col


def test_the_same_steps_on_other_frames():
    rng = np.random.default_rng(0)
    for rows, kind in [
        (100, "i8"),
        (101, "i8"),
        (0, "i8"),
        (102, "i8"),
        (103, "f8"),
        (9000, "i8"),
        (104, "i8"),
    ]:
        left = pd.DataFrame(
            {"k": rng.integers(rows, 2 * rows + 1, rows).astype(kind), "x": rng.permutation(rows)}
        )
        right = pd.DataFrame({"k": rng.permutation(2 * rows)[:rows].astype(kind), "y": rng.permutation(rows)})
        joined, want = tp.frame(left).join(tp.frame(right), on="k"), left.merge(right, on="k")
        totals = joined.group_by("k").agg(x=col("x").sum())
        assert totals.rows() == list(want.groupby("k").x.sum().items())
        top = tp.frame(left).sort("x", descending=True).head(3)
        assert top.rows() == list(left.nlargest(3, "x").itertuples(index=False))


def test_a_kept_plan_that_fails_leaves_the_next_run_alone():
    def doubled(number):
        return tp.frame({"n": [number]}).select(col("n") * 2).rows()

    assert doubled(1) == [(2,)]
    with pytest.raises(OverflowError):
        doubled(2**62)
    assert doubled(3) == [(6,)]


def test_queries_go_on_when_duckdb_is_opened_again():
    """That happens every 2,048 uses."""
    table = tp.frame({"k": [0, 1, 0], "x": [1, 2, 3]})
    for _ in range(2100):
        assert table.group_by("k").agg(x=col("x").sum()).rows() == [(0, 4), (1, 2)]
    assert tp.sql("SELECT sum(x), current_setting('TimeZone') FROM t", t=table).rows() == [(6, "UTC")]
