"""Values to and from NumPy, Python and files."""

import copy
import gc
import io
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


@pytest.mark.parametrize(
    "source", ["text", [None], np.clongdouble(1j), np.ones(2, np.float16), np.datetime64("2020")]
)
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


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", ["bool", "uint16", "int64", "float32"])
def test_dlpack_and_buffers_work_both_ways(size, dtype):
    values = np.arange(2 * size).astype(dtype).reshape(2, size)
    x, expected = tp.asarray(values).T[::-1], values.T[::-1].copy()
    for exported in (np.from_dlpack(x), np.from_dlpack(x, copy=False), np.asarray(memoryview(x))):
        np.testing.assert_array_equal(exported, expected, strict=True)
    assert bytes(memoryview(x)) == expected.tobytes()
    source = values.T[::-1]
    imported = [tp.from_dlpack(source), tp.asarray(OnlyDLPack(source)), tp.asarray(memoryview(source))]
    assert np.shares_memory(np.asarray(tp.from_dlpack(source, copy=False)), values)
    values[...] = 0
    for value in imported:
        same(value, expected)


@pytest.mark.parametrize("size", SIZES)
def test_an_export_and_its_array_never_change_each_other(size):
    x = tp.asarray(np.zeros(size))
    np.from_dlpack(x)[0] = 1
    views = [np.from_dlpack(x, copy=False), np.frombuffer(x)]
    assert memoryview(x).readonly
    assert not any(view.flags.writeable for view in views)
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)  # The first version of DLPack cannot say "read-only".
    with pytest.raises(TypeError):
        io.BytesIO(b"12345678").readinto(x)
    same(x, np.zeros(size))
    x[0] = 2
    assert not any(view.any() for view in views)


def test_copies_stay_lazy_and_pickles_are_values():
    huge = tp.arange(10**15)
    for duplicate in (copy.copy(huge), copy.deepcopy([huge])[0]):
        duplicate += 1
        same(duplicate[:2] - huge[:2], [1, 1])
    buffers = []
    pickled = pickle.dumps(huge[:200_000] * 2, protocol=5, buffer_callback=buffers.append)
    same(pickle.loads(pickled, buffers=buffers), np.arange(200_000) * 2)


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
