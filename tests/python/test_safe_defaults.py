"""With no option set, nothing gives a wrong result, loses data, leaks it or crashes."""

import csv
import gzip
import operator
import os
import random
import signal
import stat
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tempe as tp


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(code):
    return [sys.executable, "-c", "import tempe as tp\n" + textwrap.dedent(code)]


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


SHUFFLES = {
    "numpy": lambda x: np.random.RandomState(1).shuffle(x),
    "generator": lambda x: np.random.default_rng(1).shuffle(x),
    "python": lambda x: random.Random(1).shuffle(x),
}


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("shape", [(50,), (50, 3), (20, 2, 2500)])
@pytest.mark.parametrize("name", SHUFFLES)
def test_a_shuffle_keeps_every_row(name, shape):
    a = np.arange(np.prod(shape)).reshape(shape)
    order = list(range(len(a) - 2))
    SHUFFLES[name](order)
    x = tp.asarray(a)
    SHUFFLES[name](x[2:])
    assert_array_equal(x, np.concatenate([a[:2], a[2:][order]]))


def swap(a, pairs):
    for i, j in pairs:
        a[i], a[j] = a[j], a[i]


@pytest.mark.parametrize("shape", [(4,), (4, 3)])
@pytest.mark.parametrize("function", [swap, tp.jit(swap)], ids=["plain", "jit"])
def test_a_swap_does_what_it_does_in_numpy(function, shape):
    a = np.arange(np.prod(shape)).reshape(shape)
    x = tp.asarray(a)
    function(x, [(0, 2), (3, 1), (1, 1)])
    swap(a, [(0, 2), (3, 1), (1, 1)])
    assert_array_equal(x, a)


def test_a_formula_of_two_rows_is_not_taken_for_a_swap():
    a = np.arange(12.0).reshape(4, 3) - 5
    x = tp.asarray(a)
    for y in (a, x):
        operator.setitem(y, 2, abs(y[0] * 2 + y[2]))
    assert_array_equal(x, a)


@pytest.mark.parametrize("view", [np.asarray, lambda x: np.asarray(x[::-1])[1:], np.frombuffer])
def test_numpy_cannot_write_through_a_view(view):
    x = tp.asarray(np.zeros(5000))
    pending = x + 1
    with pytest.raises(ValueError, match="read-only view of a Tempe array"):
        np.add.at(view(x), [0, 1], 5)
    assert (float(x.sum()), float(pending.sum())) == (0, 5000)
    copy = np.array(x)
    np.add.at(copy, [0, 0], 5)
    np.add.at(x, [0, 0], 5)
    assert_array_equal(x, copy)


def test_a_buffer_keeps_its_elements():
    x = tp.asarray(np.zeros(5000))
    view = np.frombuffer(x)
    x[0] = 1
    assert not view.any()


NUMBERS = {"i": [1, 2], "f": [1.4, 2.0], "s": ["1.4", "1"]}


@pytest.mark.parametrize(
    "test",
    [
        "i = '1.4'",
        "'14e-1' >= i",
        "i IN ('7', ' 1.4 ')",
        "i BETWEEN '1.4' AND '3'",
        "i + '0.4' = 1",
        "coalesce(NULL::INT, '.5') = i",
        "EXISTS (FROM t u WHERE u.i = '1.4')",
        "f::DECIMAL(3, 1) = '1.44'",
    ],
)
def test_sql_rounds_no_quoted_number(test):
    with pytest.raises(TypeError, match="would be rounded"):
        tp.sql(f"SELECT i FROM t WHERE {test}", t=NUMBERS)


@pytest.mark.parametrize(
    "formula", [tp.col("i") * 2 == "2.4", tp.col("i") + "0.4" > 1, tp.col("i") == "14e-1"]
)
def test_a_formula_rounds_no_quoted_number(formula):
    with pytest.raises(TypeError, match="holds integers"):
        tp.frame(NUMBERS).filter(formula).rows()


def test_sql_rounds_no_parameter():
    with pytest.raises(TypeError, match="would be rounded"):
        tp.sql("SELECT i FROM t WHERE i = $x", t=NUMBERS, x="1.4")


@pytest.mark.parametrize(
    "test",
    ["f = '1.4'", "s = '1.4'", "i = '1.0'", "i = '0.1e1'", "i = '1.4'::INT", "f::DECIMAL(3, 1) = '1.40'"],
)
def test_sql_takes_a_quoted_number_that_fits(test):
    assert tp.sql(f"SELECT i FROM t WHERE {test}", t=NUMBERS).rows() == [(1,)]


def test_a_query_that_cannot_spill_gets_more_of_the_budget():
    with tp.config(memory="256M"):
        assert tp.sql("SELECT len(list(i)) FROM range(8000000) t(i)").rows() == [(8_000_000,)]


@pytest.mark.parametrize("convert", [tp.Series.to_array, tp.Series.to_numpy, np.asarray])
def test_integers_beside_a_missing_value_keep_their_digits(convert):
    assert_array_equal(convert(tp.frame({"id": [2**60, None]})["id"]), [2.0**60, np.nan])
    with pytest.raises(ValueError, match=f"cannot hold {2**60 + 1}"):
        convert(tp.frame({"id": [2**60 + 1, None]})["id"])


@pytest.mark.parametrize("dtype", [float, np.float32, complex])
def test_a_series_may_be_asked_to_round(dtype):
    found = tp.frame({"id": [2**60 + 1, None]})["id"].astype(dtype)
    assert_array_equal(np.asarray(found), np.array([2.0**60, np.nan], dtype), strict=True)


@pytest.mark.parametrize("dtype", [int, bool])
@pytest.mark.parametrize("value", [1, True, 1.0])
def test_a_cast_makes_no_value_of_a_missing_one(value, dtype):
    series = tp.frame({"k": [value, None]})["k"]
    with pytest.raises(ValueError, match="'k' has missing values"):
        series.astype(dtype)
    assert series.fill_missing(value).astype(dtype).tolist() == [1, 1]


@pytest.mark.parametrize("dtype", [int, bool, str])
@pytest.mark.parametrize("values", [["1", None], np.array([1, "NaT"], "M8[us]"), np.array([1, np.nan])])
def test_a_cast_keeps_what_is_missing_in_any_column(values, dtype):
    series = tp.frame({"k": values})["k"]
    with pytest.raises(ValueError, match="'k' has missing values"):
        series.astype(dtype)
    assert_array_equal(np.asarray(series.astype(float)), [1, np.nan])
    assert series.astype(object).shape == (2,)


def test_a_quoted_fraction_may_meet_an_infinity():
    query = "FROM unnest([0, 'inf'::DOUBLE, '-inf'::DOUBLE]) t(e) WHERE e > '1.5'"
    assert tp.sql(query).rows() == [(np.inf,)]


def test_a_number_beyond_float64_in_a_query_is_named():
    with pytest.raises(ValueError, match="too large for float64"):
        tp.sql("SELECT 1e400").rows()


def test_integers_stay_integers_in_rows_with_no_missing_value():
    ids = {"id": [2**60 + 1, None, 2**60 + 3]}
    tp.write(ids, "t.csv")
    for f in [tp.frame(ids), tp.read("t.csv")]:
        assert f.head(1)["id"].to_array().tolist() == [2**60 + 1]
        assert f[2:]["id"].to_array().tolist() == [2**60 + 3]


@pytest.mark.parametrize("rows", [8, 200_000])
@pytest.mark.parametrize("header", [True, False])
def test_a_row_of_only_separators_is_a_row(header, rows):
    a = np.arange(3 * rows).reshape(rows, 3) + 0.5
    a[0] = a[3] = a[rows // 2 + 1 : -1] = np.nan
    text = pd.DataFrame(a, columns=[*"abc"]).to_csv(index=False, header=header)
    # A spreadsheet may leave empty rows below the table.
    for padding in ["", ",,\r\n" * rows + "\n"]:
        Path("t.csv").write_text(text + padding)
        Path("t.csv.gz").write_bytes(gzip.compress((text + padding).encode(), 1))
        for x in [tp.read_matrix("t.csv"), tp.read("t.csv").to_matrix(), tp.read("t.csv.gz").to_matrix()]:
            assert_array_equal(x, a)


def test_a_last_row_of_missing_values_comes_back():
    tp.write({"a": [1.0, None], "b": [2.0, None]}, "t.csv")
    for x in [tp.read_matrix("t.csv"), tp.read("t.csv").to_matrix()]:
        assert_array_equal(x, [[1, 2], [np.nan, np.nan]])


def test_a_spreadsheet_runs_no_cell():
    formulas = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "+A1", '+HYPERLINK ("x")', "\t=A1", "-2+3|x", "'=A1"]
    plain = ["-5", "+49 30 1234", "-1.5", "-", "---", "a=b", "'tis"]
    tp.write({"=A1": formulas + plain}, "t.csv")
    with Path("t.csv").open(newline="") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["'" + text for text in ["=A1", *formulas]] + plain
    assert tp.read("t.csv").to_dict() == {"=A1": formulas + plain}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_process_that_is_ended_leaves_no_draft(ending):
    Path("x.npy").write_text("old")
    code = f"""
        import os
        def stop(block):
            if block.size > 0 and block[0] > 0:
                os.kill(os.getpid(), {ending.value})
            return block
        tp.write(tp.map_blocks(stop, tp.arange(5e6), dtype=float, row_shape=()), "x.npy")
    """
    assert subprocess.run(python(code), check=False).returncode == -ending
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"x.npy": "old"}


def test_what_a_query_spills_is_private_and_goes_with_the_process(tmp_path):
    code = 'tp.sql("SELECT sum(x) FROM (SELECT DISTINCT hash(i) AS x FROM range(10000000000) t(i))").rows()'
    with subprocess.Popen(
        python(code), env={**os.environ, "TMPDIR": tmp_path, "TEMPE_MEMORY": "100M"}
    ) as run:
        while not (spilled := list(tmp_path.glob("*/*"))) and run.poll() is None:
            time.sleep(0.01)
        mode = mode_of(spilled[0].parent)
        run.terminate()
    assert (mode, run.returncode, list(tmp_path.iterdir())) == (0o700, -signal.SIGTERM, [])


@pytest.mark.parametrize("name", ["x.npy", "x.csv", "x.parquet", "x.nc", "x.safetensors"])
def test_a_file_that_is_replaced_keeps_its_permissions(name):
    value = tp.ones((2, 2)) if name == "x.npy" else {"a": tp.ones(2)}
    tp.write(value, name)
    Path("plain").touch()
    assert mode_of(name) == mode_of("plain")
    Path(name).chmod(0o640)
    tp.write(value, name)
    assert mode_of(name) == 0o640


def test_the_kernel_cache_is_private(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": tmp_path}
    subprocess.run(python("print(tp.ones(3).sum())"), env=environment, umask=0, check=True)
    assert {mode_of(path) for path in tmp_path.rglob("*")} == {0o700, 0o600}


def test_a_checkpoint_is_as_private_as_its_store():
    with tp.store.create("w.store", 10) as w:
        Path("w.store").chmod(0o600)
        w.checkpoint("copy.store")
    assert mode_of("copy.store") == 0o600


def test_changes_to_a_store_are_not_dropped_in_silence(capfd):
    w = tp.store.create("w.store", 10)
    w.push([1], 1.0)
    del w
    assert "never committed" in capfd.readouterr().err


DEEP = f"def f(x) {{ return {'(' * 190}x{')' * 190}{' + 1' * 1900}; }} print(f(1));"
LARGE = "X = fill(1.0, 3000, 300) + seq(0, 2999); print(aggMin(t(X) @ X) > 0);"


def test_the_command_needs_no_large_stack(tmp_path):
    Path("s.daphne").write_text(DEEP + LARGE)
    command = f"ulimit -s 64; XDG_CACHE_HOME='{tmp_path}' exec tempe run --num-threads 1024 s.daphne"
    assert subprocess.check_output(["bash", "-c", command], text=True) == "1901\n1\n"


@pytest.mark.unsanitized("it cannot follow a change of stacks", only="thread")
def test_a_thread_needs_no_large_stack(tmp_path):
    Path("s.daphne").write_text(DEEP)
    code = """
        import threading
        def work():
            formula = tp.col("a")
            for _ in range(190):
                formula += 1
            print(tp.ones(3).sum(), tp.abs(tp.arange(1e6)).max(), tp.load("s.daphne").f(2))
            print(tp.frame({"a": [1]}).select(b=formula).rows(), tp.sql("SELECT 1" + " + 1" * 200).rows())
        threading.stack_size(64 << 10)
        threading.Thread(target=work).start()
    """
    printed = subprocess.check_output(python(code), env={**os.environ, "XDG_CACHE_HOME": tmp_path}, text=True)
    assert printed == "1901\n3.0 999999.0 1902\n[(191,)] [(201,)]\n"
