"""Habits from other libraries get an error that says what to write."""

import copy
import re
import subprocess
import traceback

import pytest

import tempe as tp


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("tp.read_csv", "use tempe.read(path)"),
        ("tp.njit", "use tempe.jit"),
        ("f.area", "use frame['area']"),
        ("f.max", "use frame['max']"),
        ("f.mean", "use frame[name].mean(), or frame.describe()"),
        ("f.dropna", "use frame.drop_missing()"),
        ("f.astype", "use frame.cast({name: type})"),
        ("f.group_by('area').sum", "use agg(result=tempe.col(name).sum())"),
        ("f['area'].values", "use to_numpy()"),
        ("f.colums", "Did you mean: 'columns'?"),
        ("f.filter('area > 50')", "or tempe.sql"),
        ("tp.write('a.csv', f)", "write(x, path)"),
        ("tp.read(__import__('io').StringIO('a,b'))", "and not from a file object"),
        ("tp.read('~/absent.csv')", "use os.path.expanduser"),
        ("tp.read('*.xlsx')", "save its sheet as CSV"),
        ("tp.load('a.csv')", "`read` reads an array or a table"),
        ("tp.sql('FROM flats')", "tempe.sql(query, flats=frame)"),
        ("tp.sql('FROM flats', f)", "write sql(query, name=frame)"),
        ("tp.sql('FROM flats', flats='a.csv')", "pass flats=tempe.read('a.csv')"),
    ],
)
def test_advice_ends_the_message(code, advice):
    with pytest.raises((AttributeError, OSError, TypeError, ValueError)) as caught:
        eval(code, {"tp": tp, "f": tp.frame({"area": [50, 80], "max": [1, 2]})})
    assert "".join(traceback.format_exception(caught.value)).rstrip().endswith(advice)


def test_missing_names_stay_missing():
    f = tp.frame({"area": [50], "a > b": [True]})
    assert not hasattr(f, "area")
    assert copy.deepcopy(f).filter("a > b").rows() == [(50, True)]


def test_a_path_that_has_a_read_method_is_a_path(tmpdir):
    (tmpdir / "t.csv").write("a,b\n1,2\n")
    assert tp.read(tmpdir / "t.csv").rows() == [(1, 2)]


def test_the_version_is_the_command_s():
    assert re.fullmatch(r"\d+\.\d+\.\d+", tp.__version__)
    assert subprocess.check_output(["tempe", "--version"], text=True) == f"tempe {tp.__version__}\n"
