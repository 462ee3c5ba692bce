"""Frames that run as array operations, against the query engine, which runs them all when fusion is off."""

import numpy as np
import pyarrow as pa
import pytest
from queries import Queries, random_table

import tempe as tp
from tempe import col

REFUSALS = (TypeError, ValueError, OverflowError)


def with_fusion(fuse, make):
    tp.config(fuse=fuse)
    try:
        return make().compute()
    finally:
        tp.config(fuse=True)


def assert_agree(ours, theirs, rounds):
    assert (ours.schema, len(ours)) == (theirs.schema, len(theirs))
    for a, b in zip(ours.to_arrow().columns, theirs.to_arrow().columns, strict=True):
        if not pa.types.is_floating(a.type):
            assert a.equals(b)
            continue
        assert a.is_null().equals(b.is_null())
        x, y = (
            np.nan_to_num(c.fill_null(0).to_numpy(), nan=12345, posinf=np.inf, neginf=-np.inf) for c in (a, b)
        )
        if rounds:
            np.testing.assert_allclose(x, y, 1e-6 if a.type == pa.float32() else 1e-11)
        else:
            assert x.tobytes() == y.tobytes()


def check(seed, rows):
    """Lengthens a query until the engine refuses it. Gives the number of steps that were compared."""
    rng = np.random.default_rng(seed)
    f, g = tp.frame(random_table(rng, rows)), tp.frame(random_table(rng, rng.choice([1, 7, 60])))
    names = {"f": f, "g": g, "col": col, "lit": tp.lit, "np": np, "tp": tp}
    queries, source, schema = Queries(rng), "f", f.schema
    for done in range(4):
        source += "." + queries.step(schema, g.schema)
        try:
            theirs = with_fusion(False, lambda source=source: eval(source, names))
        except REFUSALS:
            return done
        try:
            ours = with_fusion(True, lambda source=source: eval(source, names))
            assert_agree(ours, theirs, ".agg(" in source)
        except Exception as error:
            error.add_note(f"seed {seed}: {source}")
            raise
        if ".agg(" in source:  # Later steps would magnify its rounding.
            names["f"], source = theirs, "f"
        if len(theirs) > 20 * rows + 1000:
            break
        schema = theirs.schema
    return done + 1


@pytest.mark.parametrize(("rows", "count"), [(1, 20), (40, 150), (5003, 40), (70_001, 6)])
def test_random_queries(rows, count):
    assert sum(check(seed, rows) for seed in range(rows, rows + count)) > 2 * count
