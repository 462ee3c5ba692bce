"""Queries against SQLite and Polars; their order, their errors and their life in a process."""

import datetime as dt
import sqlite3

import numpy as np
import polars as pl
import pytest
from support import run_python, same
from tables import assert_same, sales

import tempe as tp


@pytest.fixture(scope="module")
def tables():
    data = {"o": sales(1, 80_000, 500), "c": sales(2, 300, 400)}
    lite = sqlite3.connect(":memory:")
    for name, columns in data.items():
        del columns["d"]
        lite.execute(f"CREATE TABLE {name} (k, n, x, s)")
        lite.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?)", zip(*columns.values(), strict=True))
    yield {name: tp.frame(columns) for name, columns in data.items()}, lite
    lite.close()


# Those in the first group are aggregated by the reader. The others look alike, and must not be.
UNORDERED = [
    "SELECT k, sum(x), count(*), count(n), min(n), max(x) FROM o GROUP BY k",
    "SELECT n, sum(k) FROM o WHERE n > 3 GROUP BY n HAVING count(*) > 750",
    "SELECT c.s, sum(o.x) AS total, count(*) FROM c JOIN o ON c.k = o.k GROUP BY c.s",
    "SELECT c.n, round(avg(o.n), 6) FROM o JOIN c USING (k) WHERE c.x > 0 GROUP BY 1",
    "SELECT count(*), sum(o.n) FROM c, o WHERE c.k = o.k AND c.k > 1000",
    "SELECT c.s, sum(o.x), sum(c.x) FROM c JOIN o ON c.k = o.k GROUP BY c.s",
    "SELECT c.s, sum(o.x) FROM c JOIN o ON c.k = o.k WHERE o.x > 0 GROUP BY c.s",
    "SELECT c.s, count(*), sum(o.x) FROM c LEFT JOIN o ON c.k + 300 = o.k GROUP BY c.s",
    "SELECT k, count(DISTINCT n), sum(x) FILTER (WHERE k > 9), sum(n * 2) FROM o GROUP BY k",
    "SELECT k, sum(k), max(s) FROM o GROUP BY k",
    "SELECT a.k, count(*) FROM c a JOIN c b ON a.k = b.k GROUP BY 1",
    "WITH w AS (SELECT k FROM c UNION SELECT n FROM c) SELECT * FROM w WHERE k IN (SELECT n FROM o)",
    "SELECT DISTINCT s, n > 0 FROM o",
]


@pytest.mark.parametrize("query", UNORDERED)
def test_rows_agree_with_sqlite(tables, query):
    frames, lite = tables

    def in_order(rows):
        return sorted(rows, key=lambda row: [(value is None, value) for value in row])

    assert in_order(tp.sql(query, **frames).rows()) == in_order(lite.execute(query))


@pytest.mark.parametrize(
    ("query", "explicit"),
    [
        ("SELECT * FROM o WHERE n > 47", " ORDER BY rowid"),
        ("SELECT o.*, 1e3 * x FROM o ORDER BY k DESC", ", rowid"),
        ("SELECT k, rank() OVER (ORDER BY k) FROM c", " ORDER BY rowid"),
        ("SELECT k FROM o WHERE n = 1 LIMIT 700 OFFSET 5", ""),
        ("SELECT k FROM c UNION ALL SELECT n FROM o", ""),
        ("SELECT k, count(*) AS m FROM o GROUP BY k ORDER BY m", ", k"),
        ("SELECT count(*), k FROM o GROUP BY k", " ORDER BY 1, 2"),
        ("SELECT * FROM (SELECT DISTINCT k FROM o ORDER BY k DESC)", ""),
    ],
)
def test_order(tables, query, explicit):
    frames, lite = tables
    assert tp.sql(query, **frames).rows() == lite.execute(query + explicit).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT o.s, c.n FROM o JOIN c USING (k)",
        "SELECT k, n FROM o GROUP BY ALL LIMIT 50",
        "SELECT k, first(n), string_agg(s) FROM o GROUP BY k",
        "SELECT row_number() OVER (), * FROM (SELECT k, n FROM o GROUP BY ALL)",
        "SELECT * FROM (SELECT DISTINCT k, n FROM o LIMIT 9) ORDER BY ALL",
    ],
)
def test_order_does_not_depend_on_threads(tables, query):
    results, before = [], tp.config().num_threads
    try:
        for threads in (1, 4):
            tp.config(num_threads=threads)
            results.append(tp.sql(query, **tables[0]).to_arrow())
    finally:
        tp.config(num_threads=before)
    assert results[0].equals(results[1])


def test_a_query_runs_once(tables):
    f = tp.sql("SELECT r AS a, r AS b FROM (SELECT random() AS r FROM o) WHERE r < 0.1", **tables[0])
    first, a = f.head(3)["b"].to_list(), f["a"].to_array()
    same(f[["b"]].to_matrix()[:, 0], np.asarray(a))
    assert first == a[:3].tolist()
    assert 7000 < len(f) < 9000
    g = tp.sql("SELECT k, random() AS r FROM c", **tables[0])
    assert g.filter(tp.col("k") > -9)["r"].to_list() == g["r"].to_list()


def test_queries_and_operations_nest():
    data = sales(3, 5000, 40)
    inner = tp.sql("SELECT k, n + 1 AS n FROM t WHERE x > 0", t=tp.frame(data).sort("d"))
    outer = tp.sql("SELECT * FROM t WHERE n < 9", t=inner.filter(tp.col("k") > 3)).union(inner)
    theirs = (
        pl.DataFrame(data).sort("d", maintain_order=True).filter(pl.col("x") > 0).select("k", pl.col("n") + 1)
    )
    assert_same(outer, pl.concat([theirs.filter(pl.col("k") > 3, pl.col("n") < 9), theirs]))


def test_parameters_stay_values():
    text = "'); DROP TABLE t; --\0"
    f = tp.sql(
        "SELECT $s AS s, $d + 1 AS d, $x AS x, $n AS n, $none AS z",
        s=text,
        d=dt.date(2020, 2, 28),
        x=0.1,
        n=-(2**63),
        none=None,
    )
    assert f.rows() == [(text, dt.date(2020, 2, 29), 0.1, -(2**63), None)]
    assert tp.sql("SELECT c0 FROM t WHERE c0 > ? LIMIT ?;", 1, 2, t=np.arange(9)).rows() == [(2,), (3,)]


def test_predictions_join_to_their_keys():
    keys = tp.frame({"id": ["a", "b"]})
    f = tp.sql("SELECT id, c0 + c1 AS y FROM keys POSITIONAL JOIN p", keys=keys, p=tp.eye(2) * 3)
    assert f.rows() == [("a", 3.0), ("b", 3.0)]


def test_result_types():
    f = tp.sql("SELECT 1.5 a, sum(1) b, INTERVAL 1 DAY c, [1, 2] d, {'x': 1} e, 1 a")
    assert f.schema == {
        "a": "float64",
        "b": "int64",
        "c": "string",
        "d": "list<int32>",
        "e": "string",
        "a_1": "int32",
    }


@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [
        ("SELECT k\nFORM c x", ValueError, r"syntax error(?s:.*)LINE 2: FORM c x\n +\^"),
        ("select k,\n  prise from c", ValueError, r'"prise" not found(?s:.*)LINE 2:   prise from c\n {10}\^'),
        ("SELECT * FROM orders", ValueError, "the tables are c, o"),
        ("SELECT s + 1 FROM c", TypeError, r"LINE 1: SELECT s \+ 1"),
        ("SELECT $p", ValueError, r"\$p has no value"),
        ("SELECT 1; SELECT 2", ValueError, "one SELECT"),
        ("INSTALL httpfs", ValueError, "one SELECT"),
        ("", ValueError, "one SELECT"),
    ],
)
def test_errors_point_into_the_query(tables, query, kind, message):
    with pytest.raises(kind, match=message):
        tp.sql(query, **tables[0])


def test_tables_of_a_duckdb_file(tmp_path):
    path = tmp_path / "it's.duckdb"
    run_python(f"""
        import ctypes, sys
        duck = ctypes.CDLL(sys.prefix + "/lib/libduckdb.so")
        db, connection = ctypes.c_void_p(), ctypes.c_void_p()
        duck.duckdb_open({bytes(path)!r}, ctypes.byref(db))
        duck.duckdb_connect(db, ctypes.byref(connection))
        duck.duckdb_query(connection, b"CREATE TABLE t AS SELECT range AS k FROM range(5); CHECKPOINT", None)
    """)
    assert tp.sql("FROM t", database=path)["k"].to_list() == [0, 1, 2, 3, 4]
    assert tp.sql("FROM t JOIN f USING (k)", database=path, f={"k": [4, 7, 1]}).rows() == [(1,), (4,)]
    with pytest.raises(ValueError, match="does not exist"):
        tp.sql("FROM t")


def test_the_calendar_does_not_follow_the_locale():
    source = """
        import tempe as tp
        print(int(tp.sql("SELECT year(TIMESTAMPTZ '2024-05-01 00:00:00+00') AS y")["y"][0]))
        """
    assert run_python(source, LC_ALL="fa_IR").split() == ["2024"]


def test_small_frames_need_no_engine():
    run_python("""
        import tempe as tp
        f = tp.frame({"a": [1, 2], "s": ["x", "y"]})
        g = f.rename({"a": "b"}).with_columns(c=[3, 4])
        repr(g[1:].union(g)[["b", "c"]].to_matrix())
        repr(f)
        assert "duckdb" not in open("/proc/self/maps").read()
    """)


def test_interrupts_forks_and_threads():
    run_python("""
        import os, signal, warnings
        from concurrent.futures import ThreadPoolExecutor
        import tempe as tp
        warnings.simplefilter("ignore")

        def total(n):
            f = tp.sql("SELECT sum(c0) FROM t GROUP BY c0 < 0", t=tp.arange(n))
            return f.rows() == [(n * (n - 1) // 2,)]

        assert total(5)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        product = "SELECT sum(a.c0 * b.c0) FROM t a, t b"
        barren = "FROM range(1e15::BIGINT) WHERE range < 1500000 OR hash(range) = 1"
        no_pairs = "FROM t a JOIN t b ON a.c0 * b.c0 < 0"
        for query in (product, barren, no_pairs):
            endless = tp.sql(query, t=tp.ones(1_000_000))
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try:
                endless.compute()
                raise AssertionError
            except KeyboardInterrupt:
                pass
        with ThreadPoolExecutor(3) as pool:
            assert all(pool.map(total, range(100_000, 100_009)))
        if os.fork() == 0:
            os._exit(not total(300_000))
        assert os.wait()[1] == 0
    """)


def test_results_beyond_the_budget_spill(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("TEMPE_MEMORY", "16M")
    run_python("""
        import os
        import numpy as np, tempe as tp
        n = 300_000
        f = tp.sql("SELECT i, i * 7919 % $n k, if(i % 9 > 0, i::VARCHAR, NULL) s FROM range($n) t(i)", n=n)
        order = np.argsort(np.arange(n) * 7919 % n)
        g = f.sort("k")
        assert float(tp.sum(g["i"] * tp.arange(n) % 1000)) == (order * np.arange(n) % 1000).sum()
        some = slice(200_000, 200_020)
        assert g[some]["s"].to_list() == [str(i) if i % 9 else None for i in order[some]]
        assert os.listdir(os.environ["TMPDIR"]) == []
    """)


@pytest.mark.unsanitized("a sanitizer has memory of its own")
def test_the_buffers_of_a_query_do_not_stay_with_malloc():
    output = run_python("""
        import ctypes
        class Heap(ctypes.Structure):
            _fields_ = [("held", ctypes.c_size_t), ("rest", ctypes.c_size_t * 9)]
        heap = ctypes.CDLL(None).mallinfo2
        heap.restype = Heap
        np.empty(30 << 20, np.uint8)  # Once this is freed, malloc keeps up to twice as much for each thread.
        query = "SELECT count(*) FROM (SELECT i * 7919 FROM range($n) t(i) GROUP BY ALL)"
        tp.sql(query, n=10).rows()
        before = heap().held
        print(tp.sql(query, n=600_000).rows(), heap().held - before < 8 << 20)
    """)
    assert output == "[(600000,)] True\n"


def test_columns_that_differ_only_in_case_are_not_mixed_up():
    t = {"A": [1], "a": [2], "b": [3]}
    assert tp.sql("SELECT b FROM t", t=t).rows() == [(3,)]
    assert tp.sql("FROM t", t=t).rows() == [(1, 2, 3)]
    for query in ("SELECT a FROM t", "SELECT b FROM t WHERE t.a = 2", "FROM t JOIN t u USING (a)"):
        with pytest.raises(ValueError, match='cannot tell the column "a" from "A"'):
            tp.sql(query, t=t)


def test_an_error_shows_its_place_once_and_nothing_of_the_rewritten_query():
    t = {"k": [2**62, 2**62], "s": ["a", "b"]}
    for query, kind in (("selec 1", ValueError), ("SELECT k + s FROM t", TypeError)):
        with pytest.raises(kind, match=f"LINE 1: {query[:5]}") as caught:
            tp.sql(query, t=t)
        assert len(str(caught.value).splitlines()) == 4
    with pytest.raises(OverflowError, match=r"9223372036854775808 .* INT64$"):
        tp.sql("SELECT sum(k) FROM t", t=t).rows()
    with pytest.raises(ValueError, match=r"x IN \(FROM words\)"):
        tp.sql("FROM t WHERE s IN $words", t=t, words=["a"])
    assert len(tp.sql("FROM t WHERE s IN (FROM words)", t=t, words=["a"])) == 1
