"""Values to and from NumPy, Python and files."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from support import DTYPES, SIZES, same

import tempe as tp


def unaligned(x):
    records = np.zeros(x.shape, [("pad", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[0], (3, x.shape[1])),
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "empty": lambda x: x[:0],
    "scalar": lambda x: x[1, 1],
}


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_goes_there_and_back(dtype):
    x = np.arange(6).astype(dtype)
    assert tp.asarray(x).dtype == getattr(tp, dtype)
    same(tp.asarray(x), x)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_correctly(size, layout):
    x = LAYOUTS[layout](np.arange(size * 4.0).reshape(4, size))
    same(tp.asarray(x), x.astype(float))


def test_any_byte_but_zero_is_true():
    same(tp.sum(np.array([0, 1, 2, 255], np.uint8).view(bool)), 3)


@pytest.mark.parametrize("size", SIZES)
def test_later_changes_to_the_source_do_not_show(size):
    source = np.arange(size)
    values = [tp.asarray(source), tp.zeros(size, tp.int64) + source, tp.arange(size)[source]]
    source[0] = -1
    for value in values:
        same(value, np.arange(size))


@pytest.mark.parametrize("size", SIZES)
def test_borrowed_memory_is_shared_never_written_and_released(size):
    source = np.zeros(size)
    x = tp.asarray(source, copy=False)
    assert np.shares_memory(np.asarray(x), source)
    assert not np.shares_memory(np.asarray(x.copy()), source)
    x[0] = 1
    assert not source.any()
    x, alive = tp.asarray(source, copy=False) + 1, weakref.ref(source)
    del source
    same(x, np.ones(size))
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("source", [[1, 2], np.ones(3, ">f8"), unaligned(np.ones(3))])
def test_what_cannot_be_borrowed_is_refused(source):
    with pytest.raises(ValueError, match="copy"):
        tp.asarray(source, copy=False)


@pytest.mark.parametrize("source", ["text", [None], 1j, np.ones(2, np.float16), np.datetime64("2020")])
def test_unsupported_types_are_refused(source):
    with pytest.raises(TypeError, match="is not supported"):
        tp.asarray(source)


def test_numpy_gets_a_read_only_view_or_its_own_copy():
    x = tp.arange(5)
    view = np.asarray(x)
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    np.array(x)[0] = 7
    del x
    assert view.tolist() == [0, 1, 2, 3, 4]


def test_numpy_functions_take_tempe_arrays():
    x = tp.arange(4.0)
    same(np.ones(4) - x, [1.0, 0, -1, -2])
    same(np.sqrt(x), np.sqrt(np.arange(4.0)))
    assert (np.sum(x), np.median(x), np.add.reduce(x), np.shape(x)) == (6, 1.5, 6, (4,))
    assert (np.ones(4, complex) + x).dtype == complex
    total = alias = np.ones(4)
    total += x
    assert alias.tolist() == [1, 2, 3, 4]
    for write in (lambda: np.add.at(x, [0], 1), lambda: np.negative(x, out=x)):
        with pytest.raises((TypeError, ValueError)):
            write()
    same(x, np.arange(4.0))


def test_python_protocols():
    x = tp.arange(3)
    assert (len(x), [int(i) for i in x], 2 in x, "abc"[x[1]], f"{x[2] / 3:.2f}") == (
        3,
        [0, 1, 2],
        True,
        "b",
        "0.67",
    )
    assert (str(x), repr(x), x.__array_namespace__()) == ("[0 1 2]", "Array([0, 1, 2])", tp)
    for duplicate in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)):
        duplicate[0] = 5
        same(duplicate - x, [5, 0, 0])
    for refused in (lambda: x + "a", lambda: float(x), lambda: hash(x), lambda: len(x[0]), tp.Array):
        with pytest.raises(TypeError):
            refused()
    with pytest.raises(TypeError, match="expected a number"):
        tp.arange([1, 2])
    assert round(x.mean() / 3, 2) == 0.33
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)


def test_every_public_function_is_documented():
    for module in (tp, tp.linalg, tp.random):
        members = [getattr(module, name) for name in module.__all__]
        assert [member for member in members if callable(member) and not member.__doc__] == []


@pytest.mark.parametrize("name", ["x.csv", "x.npy"])
@pytest.mark.parametrize("size", SIZES)
def test_a_file_can_be_replaced_by_a_result_of_itself(tmp_path, name, size):
    path, values = tmp_path / name, np.random.default_rng(0).normal(size=(size, 2))
    tp.write_matrix(values, path)
    first = tp.read_matrix(path)
    tp.write_matrix(first[1:] * 2, path)
    same(tp.read_matrix(path), values[1:] * 2)
    same(first, values)


def test_file_errors_name_the_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\.csv"):
        tp.read_matrix(tmp_path / "none.csv")
    (tmp_path / "bad.csv").write_bytes(b"1,2\n3,4\n5,\xff\n")
    with pytest.raises((OSError, ValueError), match=r"bad\.csv"):
        tp.read_matrix(tmp_path / "bad.csv")
