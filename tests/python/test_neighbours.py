"""Compiled loops that load several neighbours in a row give NumPy's bits, and stay within the array."""

import ctypes
import mmap

import numpy as np
import pytest

import tempe as tp

PAGE = mmap.PAGESIZE


def fenced(values, *, at_end):
    """A copy that touches memory which may not be read."""
    memory = mmap.mmap(-1, 3 * PAGE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for fence in (start, start + 2 * PAGE):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(PAGE), 0) == 0
    offset = 2 * PAGE - values.nbytes if at_end else PAGE
    copy = np.frombuffer(memory, values.dtype, len(values), offset)
    copy[:] = values
    return copy


def three(x, y, n):
    for _ in range(2):
        y[1 : n + 1] += x[:n] - 2 * x[1 : n + 1] + 3 * x[2 : n + 2]


def ahead(x, y, n):
    for _ in range(2):
        y[:n] += x[1 : n + 1] - 2 * x[2 : n + 2] + 3 * x[9 : n + 9] - x[17 : n + 17] * x[19 : n + 19] + x[:n]


def behind(x, y, n):
    for _ in range(2):
        y[19 : n + 19] += x[:n] - 2 * x[3 : n + 3] + 3 * x[11 : n + 11] - x[16 : n + 16]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize(("loop", "span"), [(three, 2), (ahead, 19), (behind, 16)])
def test_every_length_gives_the_bits_of_numpy(loop, span, dtype):
    compiled, rng = tp.jit(loop), np.random.default_rng(span)
    for n in [*range(1, 40), 95, 96, 97, 131, 400]:
        values = (rng.random(440) * 100).astype(dtype)[: n + span]
        expected = np.zeros(440, dtype)
        loop(values, expected, n)
        for at_end in (False, True):
            y = np.zeros(440, dtype)
            compiled(fenced(values, at_end=at_end), y, n)
            np.testing.assert_array_equal(y, expected)
    assert "vectors" in compiled.explain(values, y, n)
