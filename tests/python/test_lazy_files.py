"""`read` and `write`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as hnp
from support import SIZES, bytes_read, extra_memory, same

import tempe as tp


@pytest.mark.parametrize("shape", [(), (0, 2), (300_001,), (700, 600), (5, 70, 3, 600)])
@pytest.mark.parametrize(("dtype", "order"), [("<f8", "C"), (">i2", "F"), ("?", "C"), (">c8", "C")])
def test_any_part_of_a_file_is_read(tmp_path, shape, dtype, order):
    values = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype, order)
    np.save(tmp_path / "x.npy", values)
    values = values.astype(values.dtype.newbyteorder("="))
    same(tp.read(tmp_path / "x.npy"), values)

    @settings(max_examples=12, derandomize=True, deadline=None, database=None)
    @given(hnp.basic_indices(shape, allow_newaxis=True))
    def check(key):
        same(tp.read(tmp_path / "x.npy")[key], values[key])

    check()


def test_a_slice_of_a_huge_file_costs_only_that_slice(tmp_path):
    path = tmp_path / "huge.npy"
    holes = np.lib.format.open_memmap(path, "w+", np.float64, (20_000, 100_000))
    holes[12_345, 7] = 2
    del holes
    x = tp.read(path)

    def work():
        return float((x * 2).sum(axis=1)[12_345]), float(x[::5, 7].sum()), repr(x)

    assert work()[:2] == (4, 2)
    before = bytes_read()
    assert extra_memory(work)[1] < 2 * 10**6
    assert "pipeline" in tp.explain(x.sum())
    assert bytes_read() - before < 2 * 10**6


@pytest.mark.parametrize("size", SIZES)
def test_a_file_can_be_written_while_it_is_read_lazily(tmp_path, size):
    path, values = tmp_path / "x.npy", np.arange(size)
    tp.write(values, path)
    first, second = tp.read(path), tp.read(path)
    tp.write(first[1:] * 2, path)
    np.testing.assert_array_equal(np.load(path), values[1:] * 2)
    same(tp.read(path), values[1:] * 2)
    same(second, values)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("factor", [0, 1, 2])
def test_a_file_that_was_written_to_is_an_error(tmp_path, size, factor):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros(size))
    x = tp.read(path)
    start = x[:2].compute()
    np.save(path, np.ones(size * factor))
    with pytest.raises(OSError, match=r"x\.npy changed"):
        x.sum().compute()
    same(start, np.zeros(2))


def test_assigning_leaves_the_file_alone_and_deleting_leaves_the_array(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros(3))
    x, y = tp.read(path), tp.read(path)
    x[0] = 1
    assert not np.load(path).any()
    path.unlink()
    same(x + y, [1.0, 0, 0])


@pytest.mark.parametrize("length", [0, 5, 20, 130])
def test_a_cut_file_is_refused_at_once(tmp_path, length):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros(3))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(OSError, match=r"x\.npy"):
        tp.read(path)


def test_other_files_get_directions(tmp_path):
    (tmp_path / "x.dat").write_text("1,2\n")
    with pytest.raises(ValueError, match="read_matrix"):
        tp.read(tmp_path / "x.dat")
    with pytest.raises(FileNotFoundError):
        tp.read(tmp_path / "x.npy")
