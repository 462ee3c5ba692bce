"""Paths that only large or unusual shapes take, on inputs that end where unreadable memory begins."""

import ctypes
import mmap
import sys
from pathlib import Path
from subprocess import run

import numpy as np
import pytest
from support import same

import tempe as tp

CASES = [
    # Results of over 16 MiB are written past the cache, and narrow ones by interleaving their columns.
    ("xp.stack([x, x + 1, x * 2], axis=1)", (733_337,), "float64"),
    ("xp.concat([x[:5] + 1, x * 2, x[:16]])", (2_200_001,), "float64"),
    ("xp.concat([x[:, :8] + 1, x * 2], axis=1)", (70_001, 24), "float64"),
    # Products for BLAS, with ragged tiles.
    ("(x + 1).T @ (x + 1)", (1301, 517), "float64"),
    ("x.T @ x[:, ::-1]", (1301, 217), "float32"),
    ("xp.argmax(x @ x.T, axis=1)", (1301, 217), "float64"),
    ("xp.concat([x @ x[:131], x[:, :1]], axis=1).T @ x", (7001, 131), "float64"),
    # Strided vectors are loaded whole and shuffled, up to the last element and no further.
    *((f"x[::{step}] + 1", (12 * 1024 + 1,), "int8") for step in (2, 3, 4, 5, -1, -2)),
    ("xp.max(x[:, ::2], axis=1)", (301, 129), "int16"),
    ("xp.sum(x * x, axis=0)", (5003, 7), "float64"),
    ("x[xp.argmax(x, axis=1)] + 1", (9001, 3), "int32"),
    # Gathers from large arrays look ahead in their indices, up to the last one and no further.
    *((f"xp.arange(2**20)[x * 1000] + {k}", (40_960 + k,), "int64") for k in (0, 1, 7, 129)),
    ("xp.sum(xp.reshape(xp.arange(2**20), (1024, -1))[x, x[::-1]])", (50_003,), "int32"),
    ("xp.reshape(xp.arange(2**20), (-1, 4)).T[x] * 1", (37,), "int32"),
    ("xp.sum(x[x[x + 9] * 7000][:, None] * x[:5], axis=1)", (200_003,), "int32"),
    ("x[xp.sum(x[:70_001, :1] + x[0], axis=1), 0]", (100_003, 3), "int64"),
    ("xp.bincount(x[:, 1] * x[:, 1] * 50_000, x[:, 0])", (60_001, 2), "int64"),
    ("xp.sum(xp.permute_dims(x, range(15, -1, -1)) + x, axis=(0, 3, 11))", (2,) * 16, "float64"),
]


def fenced(x, at_end):
    """A copy with an unreadable page right after it, or right before it."""
    page = mmap.PAGESIZE
    inside = -(-x.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, inside + 2 * page), np.uint8)
    for fence in (0, page + inside):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), page, 0) == 0
    start = page + (inside - x.nbytes if at_end else 0)
    copy = memory[start : start + x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


@pytest.mark.parametrize(("code", "shape", "dtype"), CASES, ids=[case[0] for case in CASES])
def test_expression(code, shape, dtype):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)
    expected = eval(code, {"xp": np, "x": x})
    for at_end in (True, False):
        same(eval(code, {"xp": tp, "x": tp.asarray(fenced(x, at_end), copy=False)}), expected)


@pytest.mark.parametrize("isa", ["avx2", "portable"])
def test_lesser_cpus_agree_too(monkeypatch, isa):
    monkeypatch.setenv("TEMPE_ISA", isa)
    monkeypatch.setenv("TEMPE_TEST_SEEDS", "30")
    tests = [f"{__file__}::test_expression", Path(__file__).with_name("test_random_programs.py")]
    result = run([sys.executable, "-m", "pytest", "-q", *tests], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
