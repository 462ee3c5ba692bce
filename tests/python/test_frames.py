"""Relational operations against Polars, and frames to and from other libraries."""

import copy
import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import run_python, same
from tables import assert_same, random_table, sales

import tempe as tp
from tempe import col


@pytest.fixture(scope="module", params=[(40, 9), (70_001, 30_000)], ids=["small", "large"])
def pair(request):
    data = sales(1, *request.param)
    return tp.frame(data), pl.DataFrame(data)


FORMULAS = {
    "arithmetic": lambda c: (c("n") * 2 - c("k")) / 4 + c("x"),
    "floor division": lambda c: c("n") // 7 + c("n") // -7 + 100 * (c("n") % 7) + 10_000 * (c("n") % -7),
    "float division": lambda c: c("x") // 1.5 + 100 * (c("x") % -1.5),
    "logic": lambda c: ((c("n") > 0) & ~(c("x") <= 3)) | (c("s") == "O'Neil"),
    "dates": lambda c: (c("d") >= dt.date(2020, 6, 1)) & (c("d").dt.year() + c("d").dt.month() > 2027),
    "counting conditions": lambda c: (c("n") > 0) * 2.5 + (c("x") > 0),
    "membership": lambda c: c("s").is_in(["a", "O'Neil"]),
    "truncation": lambda c: c("x").cast(int),
    "rounding": lambda c: c("x").round(0) + c("x").abs().floor() + c("x").clip(-3, 5),
    "text": lambda c: c("s").str.slice(1, 3),
    "deviation": lambda c: c("n") - c("n").max(),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(pair, name):
    ours, theirs = pair
    assert_same(ours.with_columns(y=FORMULAS[name](col)), theirs.with_columns(y=FORMULAS[name](pl.col)))


def test_filters_limits_and_missing_values(pair):
    ours, theirs = pair
    assert_same(ours.filter(ours["n"] > 45, col("k") != 2), theirs.filter(pl.col("n") > 45, pl.col("k") != 2))
    assert_same(ours[ours["x"] < 0][3:20], theirs.filter(pl.col("x") < 0)[3:20])
    assert_same(ours.filter(col("x") > col("x").mean()), theirs.filter(pl.col("x") > pl.col("x").mean()))
    assert_same(ours.drop_missing(), theirs.drop_nulls())
    assert_same(
        ours.fill_missing({"s": "?", "n": 0}),
        theirs.with_columns(pl.col("s").fill_null("?"), pl.col("n").fill_null(0)),
    )
    assert_same(ours.tail(3), theirs.tail(3))
    assert_same(ours[::-3], theirs[::-3])
    assert_same(ours.filter(col("n") > 99).sort("s"), theirs.clear())
    assert len(ours.filter(col("n") > 0)) == (theirs["n"] > 0).sum()


@pytest.mark.parametrize(
    ("keys", "descending"), [(["x"], False), (["s", "n"], [True, False]), (["d", "x"], True)]
)
def test_sorting_is_stable(pair, keys, descending):
    ours, theirs = pair
    expected = theirs.sort(keys, descending=descending, nulls_last=True, maintain_order=True)
    assert_same(ours.sort(keys, descending=descending), expected)
    assert_same(ours.sort(keys, descending=descending).limit(7, 2), expected.slice(2, 7))


@pytest.mark.parametrize(
    "kind", ["int8", "uint64", "int64", "float32", "float64", "bool", "timestamp_ns", "list<float64>"]
)
def test_sorting_each_type(kind):
    table = random_table(2, 3000)
    expected = pl.DataFrame(table).sort(kind, nulls_last=True, maintain_order=True)
    assert_same(tp.frame(table).sort(kind), expected)


@pytest.mark.parametrize("keys", [["k"], ["n"], ["d"], ["s", "k"]])
def test_groups(pair, keys):
    ours, theirs = pair

    def aggregates(c):
        return [
            c("x").sum(),
            c("n").sum(),
            c("x").min().alias("a"),
            c("n").max().alias("b"),
            c("s").count().alias("c"),
            c("x").mean().alias("m"),
        ]

    expected = theirs.group_by([pl.col(key).alias(f"by {key}") for key in keys]).agg(
        *aggregates(pl.col), count=pl.len()
    )
    grouped = ours.group_by([col(key).alias(f"by {key}") for key in keys]).agg(
        *aggregates(col), tp.row_count()
    )
    assert_same(grouped, expected.sort(expected.columns[: len(keys)], nulls_last=True))


def test_groups_with_extreme_keys_and_sums():
    big = 2**62
    far = tp.frame({"k": [-(2**63), 2**63 - 1, 0, 0], "n": [1, 2, 3, 4]})
    assert far.group_by("k").agg(n=("n", "sum")).rows() == [(-(2**63), 1), (0, 7), (2**63 - 1, 2)]
    cancelling = tp.frame({"k": [1, 1, 1, 1, 2], "n": [big, big, -big, -big + 5, -(2**63)]})
    assert cancelling.group_by("k").agg({"n": "sum"}).rows() == [(1, 5), (2, -(2**63))]
    empty_group = tp.frame({"k": [1, 2], "x": [None, 2.0]})
    assert empty_group.group_by("k").agg({"x": "max"}).rows() == [(1, None), (2, 2.0)]
    with pytest.raises((OverflowError, ValueError), match="out of range"):
        tp.frame({"k": [1, 1], "n": [big, big]}).group_by("k").agg({"n": "sum"}).compute()


@pytest.mark.parametrize("how", ["inner", "left", "full", "semi", "anti"])
def test_joins(pair, how):
    ours, theirs = pair
    other = sales(2, len(theirs) // 2, len(theirs) // 3)
    expected = theirs.join(pl.DataFrame(other), "k", how, coalesce=True, maintain_order="left_right")
    assert_same(ours.join(tp.frame(other), "k", how), expected)


def test_theta_and_cross_joins():
    a, b = sales(3, 30, 9), sales(4, 20, 9)
    product = pl.DataFrame(a).join(pl.DataFrame(b), how="cross")
    assert_same(tp.frame(a).join(tp.frame(b), how="cross"), product)
    assert_same(
        tp.frame(a).join(tp.frame(b), col("n") < col("n_right")),
        product.filter(pl.col("n") < pl.col("n_right")),
    )


def test_distinct_and_union(pair):
    ours, theirs = pair
    assert_same(ours.distinct("s", "n"), theirs.unique(["s", "n"], keep="first", maintain_order=True))
    assert_same(
        ours.sort("x").select("s").distinct(),
        theirs.sort("x", nulls_last=True, maintain_order=True).select("s").unique(maintain_order=True),
    )
    some, same_ones = ours.filter(col("n") > 0), theirs.filter(pl.col("n") > 0)
    assert_same(some.union(ours[ours.columns[::-1]].union(some)), pl.concat([same_ones, theirs, same_ones]))
    assert_same(ours.union(ours), pl.concat([theirs, theirs]))


def test_rounding_keeps_long_integers():
    n = tp.frame({"n": [2**53 + 1]})["n"]
    assert n.round().floor().ceil().to_list() == [2**53 + 1]


def test_long_chains_of_steps():
    f = tp.frame({"a": [0, 1]})
    for _ in range(120):
        f = f.with_columns(a=col("a") + 1)
    assert f["a"].to_list() == [120, 121]
    formula = col("a")
    with pytest.raises(ValueError, match="deep"):
        for _ in range(1000):
            formula += formula


def test_columns_are_array_operands():
    f = tp.frame({"a": [1, 2, None], "b": [0.5, 1.5, 2.5], "s": ["x", "y", "z"]})
    same(tp.asarray(f["a"]), [1, 2, np.nan])
    same(f[["a", "b"]].to_matrix(), [[1, 0.5], [2, 1.5], [np.nan, 2.5]])
    same(tp.ones((2, 3)) @ f["b"], [4.5, 4.5])
    same(tp.ones(3) - f["b"], [0.5, -0.5, -1.5])
    same(np.ones(3) + f["b"] * 2, [2.0, 4.0, 6.0])
    same(tp.arange(3)[f["b"] > 1], [1, 2])
    same(f["b"][:, None], [[0.5], [1.5], [2.5]])
    assert (f["a"].mean(), f["s"].max(), f["b"].shape, float(np.mean(f["b"]))) == (1.5, "z", (3,), 1.5)
    assert f.filter(np.float64(1) < f["b"])["s"].to_list() == ["y", "z"]
    joined = f.with_columns(p=tp.asarray(f["a"]) * 2, t=["u", None, "w"]).filter(
        np.array([False, True, True])
    )
    assert joined[["s", "p", "t"]].rows() == [("y", 4.0, None), ("z", None, "w")]


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_exchange_keeps_every_type(rows):
    table = random_table(5, rows)
    f = tp.frame(table)
    assert list(f.schema.values()) == table.column_names
    assert_same(f, table)
    assert_same(tp.frame(table.slice(rows // 3)), table.slice(rows // 3))
    assert_same(tp.frame(f.to_polars()), table)
    assert_same(tp.sql("FROM t", t=f), table)
    assert_same(pickle.loads(pickle.dumps(f)), table)
    assert_same(copy.deepcopy(f), table)
    if rows > 1:
        assert_same(tp.frame(f.to_dict()), table)
        assert_same(tp.frame(f.drop("date").to_pandas()), table.drop(["date"]))


def test_other_arrow_layouts():
    table = pa.table(
        {
            "coded": pa.array(["a", None, "b", "a"]).dictionary_encode(),
            "money": pa.array([1, 2, None, -4]).cast(pa.decimal128(22, 2)),
            "seconds": pa.array([0, 1, 2, None], pa.timestamp("s")),
            "pairs": pa.array([[1, 2], None, [3, 4], [5, 6]], pa.list_(pa.int32(), 2)),
            "nothing": pa.nulls(4),
        }
    )
    assert tp.frame(table.slice(1)).to_dict() == table.slice(1).to_pydict()
    with pytest.raises(TypeError, match='"blob" has a type'):
        tp.frame(pa.table({"blob": [b"x"]}))


def test_pandas_indices():
    data = pd.DataFrame({"k": pd.Categorical(["a", "b", "a"]), "v": [1.0, np.nan, 3.0]})
    assert tp.frame(data[data.k == "a"]).to_dict() == {"k": ["a", "a"], "v": [1.0, 3.0]}
    assert tp.frame(data.set_index("k")).rows() == [("a", 1.0), ("b", None), ("a", 3.0)]


def test_a_frame_keeps_the_values_it_was_given():
    values = np.arange(100_000)
    f, g = tp.frame({"a": values}), tp.frame(pa.table({"a": values}))
    values[0] = -1
    assert f["a"][0] == g["a"][0] == 0


def test_describe():
    f = tp.frame({"x": [1.0, None, 3.0, np.inf], "s": ["b", "a", "a", None]})
    assert f.describe().rows() == [
        ("x", "float64", 3, 1, 3, "1.0", "inf", 2.0, 2**0.5),
        ("s", "string", 3, 1, 2, "a", "b", None, None),
    ]
    assert len(tp.frame(random_table(6, 50)).describe()) == 17


def test_printing_shows_text_as_text():
    f = tp.frame({"<b>": ["<script>", "\x1b[0m"], "n": [1, None]})
    assert repr(f).splitlines() == [
        "<b>           n",
        "string    int64",
        "<script>      1",
        "\\x1b[0m    null",
        "(2 rows, 2 columns)",
    ]
    assert "<script>" not in f._repr_html_()
    assert "&lt;b&gt;" in f._repr_html_()
    assert repr(tp.frame({})) == "(0 rows, 0 columns)"


def test_names_are_exact_and_stay_text():
    f = tp.frame({"a": [1], "A": [2], "": [3], 'x"; --': [4], "c0": [5], "o0": [6]})
    assert f.filter(col("A") == 2).with_columns(y=col("") + col('x"; --')).rows() == [(1, 2, 3, 4, 5, 6, 7)]


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda f: f["prise"], KeyError, 'did you mean "price"'),
        (lambda f: f.filter(col("name") > 1), TypeError, '"name" is string'),
        (lambda f: f.filter(col("price")), TypeError, "true or false"),
        (lambda f: f.filter(0 < col("price") < 2), TypeError, "neither true nor false"),
        (lambda f: f.select(col("price") & 4), TypeError, "take conditions"),
        (lambda f: f.select("name", "name"), ValueError, "two columns"),
        (lambda f: f.with_columns(y=[1, 2, 3]), ValueError, "3 values"),
        (lambda f: f.group_by("name").agg(col("price")), ValueError, "many values"),
        (lambda f: f.join(f, left_on="name", right_on="price"), TypeError, "cannot join"),
        (lambda f: f.to_matrix(), TypeError, "an array holds numbers"),
        (lambda f: f.cast({"name": int}).compute(), ValueError, "convert"),
        (lambda _: tp.frame({"a": [1], "b": [1, 2]}), ValueError, '"b" has 2 rows'),
        (lambda _: tp.frame({"a": [1, "x"]}), TypeError, "int, str"),
        (lambda _: tp.frame({"a": [2**53 + 1, 0.5]}), TypeError, "no type holds"),
    ],
)
def test_mistakes_are_named(action, kind, message):
    with pytest.raises(kind, match=message):
        action(tp.frame({"name": ["a", "b"], "price": [1.0, 2.0]}))


def test_long_integers_are_not_rounded_among_floats():
    long = tp.frame({"id": [2**53 + 1, None]})
    assert long.fill_missing(0.0).rows() == [(2**53 + 1,), (0,)]
    others = [tp.frame({"id": values}) for values in ([0.5], np.array([1], np.uint64))]
    for rounding in (long.fill_missing(0.5), *map(long.union, others)):
        with pytest.raises(ValueError, match="9007199254740993 would lose digits"):
            rounding.rows()
    short = tp.frame({"id": [2**60, None]})
    assert short.union(others[0]).fill_missing(1.5).rows() == [(2.0**60,), (1.5,), (0.5,)]


def test_keys_that_differ_do_not_match_as_floats():
    wholes, reals = tp.frame({"id": [2**24 + 1, 3]}), tp.frame({"id": np.array([2**24, 3], np.float32)})
    assert wholes.join(reals, on="id")["id"].to_list() == [3]
    with pytest.raises(ValueError, match="9007199254740993 would lose digits"):
        tp.frame({"id": [2**53 + 1]}).join(tp.frame({"id": [2.0**53]}), on="id").rows()


def test_parquet_files_do_not_round_each_others_integers(tmp_path):
    for name, value in [("short", 7), ("real", 0.5), ("long", 2**53 + 1)]:
        tp.write(tp.frame({"id": [value]}), tmp_path / f"{name}.parquet")
    assert tp.read([tmp_path / "short.parquet", tmp_path / "real.parquet"]).rows() == [(7.0,), (0.5,)]
    with pytest.raises(OSError, match=r"long integers in .*long.parquet.*floats in .*real.parquet"):
        tp.read(tmp_path / "*.parquet")


def test_text_is_not_rounded_to_an_integer():
    f = tp.frame({"n": [1, None]})
    for rounding in (lambda: f.filter(col("n") == "1.4"), lambda: f.fill_missing({"n": "2.6"})):
        with pytest.raises(TypeError, match='"n" holds integers'):
            rounding()


def test_a_wide_frame_is_described_in_little_memory(monkeypatch):
    monkeypatch.setenv("TEMPE_MEMORY", "64M")
    run_python("""
        import numpy as np, tempe as tp
        x = np.random.default_rng(0).integers(9, size=(20, 100))
        found = tp.frame(x).describe()
        assert found["distinct"].to_list() == [len(set(column)) for column in x.T]
        assert np.allclose(found["mean"].to_list(), x.mean(axis=0))
    """)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("first", [0.0, -0.0])
def test_the_sign_of_a_zero_key_does_not_depend_on_the_threads(dtype, first):
    x = np.full(400_000, -first, dtype)
    x[:100_000], x[100_000] = 1, first
    frame = tp.frame({"x": x})
    with tp.config(num_threads=4):
        kept = np.asarray(frame.distinct("x")["x"])
        keys = np.asarray(frame.group_by("x").count()["x"])
    assert kept.tobytes() == np.array([1, first], dtype).tobytes()
    assert keys.tobytes() == np.array([0, 1], dtype).tobytes()
