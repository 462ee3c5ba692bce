"""Frames that run as array operations, against the query engine, which runs them all when fusion is off."""

import datetime as dt
import operator

import numpy as np
import pyarrow as pa
import pytest
from queries import Queries, random_table
from support import extra_memory

import tempe as tp
from tempe import col

REFUSALS = (TypeError, ValueError, OverflowError)


def with_fusion(fuse, make):
    with tp.config(fuse=fuse):
        return make().compute()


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


@pytest.fixture(scope="module")
def orders():
    k = np.arange(70_001)
    return tp.frame({"k": k * 7 % 1000, "x": k / 8, "s": np.array(["7", "", "12"], object)[k % 3]})


@pytest.mark.parametrize(
    "source",
    [
        "f.filter((col('x') > 3) & (col('s') != '')).with_columns(y=(col('x') / 3).round(2), z=col('k') % 7)",
        "f.group_by('s', band=col('x') // 100).agg(a=col('x').median(), b=col('k').count_distinct())",
        "f.join(f.group_by('k').agg(mean=col('x').mean()), 'k', 'left').sort('mean', 'x').head(3)",
        "f.head(1500).join(f.head(2500), 'k')",
        "f.filter(col('x') > col('x').mean()).distinct('k')",
    ],
)
def test_common_queries_need_no_engine(orders, source):
    def make():
        return eval(source, {"f": orders, "col": col})

    results = []
    for fuse in (True, False):
        with tp.profile() as profile:
            results.append(with_fusion(fuse, make))
        assert any(row.kind == "sql" for row in profile.rows) != fuse
    assert_agree(*results, rounds=True)


def test_a_false_condition_guards_the_rest(orders):
    guard = col("s").str.len() > 0
    assert len(orders.filter(guard & (col("s").cast("int64") > 8))) == 23_333
    assert orders.filter(guard).select(n=col("s").cast("int64"))["n"].max() == 12
    with pytest.raises(ValueError, match="Could not convert string ''"):
        orders.select(n=col("s").cast("int64")).compute()


@pytest.mark.parametrize("formula", [col("k") * 2**62, (col("k") + 2**62).sum(), -(col("k") * 0 - 2**62) * 2])
def test_an_overflow_is_an_error(orders, formula):
    with pytest.raises(OverflowError):
        orders.select(y=formula).compute()


def test_an_unsigned_difference_cannot_wrap():
    f = tp.frame({"a": np.array([2**63], "u8"), "b": np.array([2**63 + 1], "u8")})
    with pytest.raises(OverflowError):
        f.select(col("a") - col("b")).compute()


@pytest.mark.parametrize("zone", [None, dt.UTC, dt.timezone(dt.timedelta(hours=-3.5))])
@pytest.mark.parametrize(
    "start", [(1969, 12, 31, 23, 59, 59, 999_999), (2024, 2, 29), (1, 1, 2, 5, 0, 0, 10)]
)
def test_times_compare_with_literals(start, zone):
    moment = dt.datetime(*start, tzinfo=zone)
    times = [moment + dt.timedelta(microseconds=step) for step in (-1, 0, 1)]
    f = tp.frame(pa.table({"t": times, "i": [0, 1, 2]}))
    found = [f.filter(test(col("t"), moment))["i"].to_array().tolist() for test in (operator.lt, operator.eq)]
    assert found == [[0], [1]]


@pytest.mark.parametrize(
    ("step", "bytes_per_row"),
    [
        ("f.filter(col('k') != i)", 40),
        ("f.filter(col('k') != i).select('x', 'k')", 30 * 20),
        ("f.with_columns(x=col('x') + 1).filter(col('x') != i + 2)", 40 * 20),
    ],
)
def test_a_chain_keeps_no_more_than_a_few_values_for_each_step(orders, step, bytes_per_row):
    def make():
        f = orders
        for i in range(20):
            f = eval(step, {"f": f, "col": col, "i": i})
        return f.agg(col("x").sum())

    ours, memory = extra_memory(lambda: with_fusion(True, make))
    assert memory < bytes_per_row * len(orders)
    assert_agree(ours, with_fusion(False, make), rounds=False)


@pytest.mark.parametrize("narrow", ["f.filter(col('i') != i)", "f.distinct('i')", "f.join(keys, on='i')"])
def test_a_chain_that_adds_columns_and_drops_rows_takes_linear_memory(narrow):
    start = tp.frame({"i": np.arange(50_000), "c0": np.ones(50_000)}).compute()

    def make():
        f = start
        for i in range(14):
            f = f.with_columns(**{f"c{i + 1}": col(f"c{i}") + 1})
            f = eval(narrow, {"f": f, "col": col, "i": i, "keys": start.select("i")})
        return f

    ours, memory = extra_memory(lambda: with_fusion(True, make))
    assert memory < 4 * 16 * 8 * len(start)
    assert_agree(ours, with_fusion(False, make), rounds=False)


def test_a_chain_of_new_columns_and_sorts_takes_linear_memory():
    rng = np.random.default_rng(0)
    keys = {f"k{i}": rng.permutation(50_000) for i in range(23)}
    start = tp.frame({"c0": np.ones(50_000), **keys}).compute()

    def make():
        f = start
        for i, key in enumerate(keys):
            f = f.with_columns(**{f"c{i + 1}": col(f"c{i}") + col(key)}).sort(key)
        return f

    ours, memory = extra_memory(lambda: with_fusion(True, make))
    assert memory < 4 * 47 * 8 * len(start)
    assert_agree(ours, with_fusion(False, make), rounds=False)


def memory_without_engine(make):
    with tp.profile() as profile:
        ours, memory = extra_memory(lambda: with_fusion(True, make))
    assert all(row.kind != "sql" for row in profile.rows)
    assert_agree(ours, with_fusion(False, make), rounds=False)
    return memory


@pytest.mark.parametrize(
    "step",
    [
        "f.sort(key)",
        "f.filter(col(key) != 5).sort(key)",
        "f.join(lookup.select(**{key: col('k'), f'of_{key}': col('k') }), on=key)",
    ],
)
def test_a_chain_of_steps_with_a_key_each_takes_linear_memory(step):
    rng = np.random.default_rng(0)
    start = tp.frame({f"k{i}": rng.permutation(20_000) for i in range(24)}).compute()
    lookup = tp.frame({"k": np.arange(1, 20_000)}).compute()

    def make(steps):
        f = start
        for key in start.columns[:steps]:
            f = eval(step, {"f": f, "col": col, "key": key, "lookup": lookup})
        return f.select(*(name for name in f.columns if name == "k0" or name.startswith("of_")))

    assert memory_without_engine(lambda: make(24)) < 5 * memory_without_engine(lambda: make(6))


def test_later_filters_share_a_run_of_new_columns():
    start = tp.frame({"i": np.arange(50_000), "x": np.ones(50_000)}).compute()

    def make():
        f = start
        for _ in range(20):
            f = f.with_columns(x=col("x") + col("i"))
        f = f.filter(col("i") != 0)
        for i in range(1, 12):
            f = f.select("i", "x").filter(col("x") != 1 + 20 * i)
        return f

    # Two values for each formula, and four for each filter.
    assert memory_without_engine(make) < (2 * 20 + 4 * 12) * 8 * len(start)


def test_many_new_columns_before_few_filters_need_no_engine():
    start = tp.frame({"i": np.arange(50_000), "c0": np.ones(50_000)}).compute()

    def make():
        f = start
        for i in range(21):
            f = f.with_columns(**{f"c{i + 1}": col(f"c{i}") + col("i")})
            f = f.filter(col("i") != i) if i % 7 == 6 else f
        return f

    assert memory_without_engine(make) < 4 * 23 * 8 * len(start)


@pytest.mark.parametrize("fuse", [False, True])
def test_a_literal_with_a_zone_needs_its_seconds(orders, fuse):
    with pytest.raises(ValueError, match="01:02"):
        with_fusion(fuse, lambda: orders.select(t=tp.lit("2024-02-29T01:02+05:30").cast("timestamp_utc")))


def test_a_few_keys_far_apart_need_no_long_tables(orders):
    sums = {f"s{i}": (col("x") + i).sum() for i in range(20)}

    def make():
        return orders.group_by(key=col("k") % 2 * 250_000).agg(**sums)

    ours, memory = extra_memory(lambda: with_fusion(True, make))
    assert memory < 128 * len(orders)
    assert_agree(ours, with_fusion(False, make), rounds=False)


def test_sums_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    f, results = tp.frame({"k": rng.integers(9, size=300_007), "x": rng.random(300_007)}), []
    for threads in (1, 2, 5):
        with tp.config(num_threads=threads):
            results.append(f.group_by("k").agg(col("x").sum()).rows())
    assert results[0] == results[1] == results[2]


def test_filters_that_are_too_deep_together_run_apart():
    deep = col("k")
    for _ in range(198):
        deep = deep.abs()
    f = tp.frame({"k": [1, 2, 3]})
    assert f.filter(deep > 1).filter(deep < 3).rows() == [(2,)]
