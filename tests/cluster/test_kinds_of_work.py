"""Compiled loops, whole calls and training, on both transports."""

import sys
from pathlib import Path

import pytest
import same_calls
import same_loops
import same_training
from launch import EVERYTHING, output, python
from same_bits import compare

import tempe as tp


@pytest.mark.parametrize("check", ["same_loops", "same_calls", "same_training"])
def test_ranks_change_no_bit(check):
    assert output(3, sys.executable, Path(__file__).parent / f"{check}.py", **EVERYTHING) == "same\n"


def test_dask_changes_no_bit(on_dask):
    """Its tasks take long, so it gets one case of each kind."""
    same_loops.check(same_loops.lopsided_with_walls, *same_loops.RANDOM.random((2, 200, 120)), steps=9)
    line = tp.asarray(same_calls.lines()[0])
    compare("sorts", lambda: [tp.argsort(line), tp.sort(line[1:].reshape(50, -1), axis=1)])
    x, net = same_training.X, same_training.load()
    compare("training", lambda: [net.fit(x, x[:, :1], 1, 5, "BSP", "BATCH")])


def test_a_long_stencil_spreads_unasked_and_then_moves_only_halos():
    source = f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from same_loops import jacobi
        from same_calls import moved
        jacobi = tp.jit(jacobi)
        print(moved(lambda: jacobi(np.ones((100, 100)), np.ones((100, 100)), 8)))
        a, b = tp.compute(*(tp.random.default_rng(seed).random((1600, 300)) for seed in (0, 1)))
        print("of halos between" in jacobi.explain(a, b, 200))
        jacobi(a, b, 40)
        print(0 < moved(lambda: jacobi(a, b, 40)) < a.size * 8 / 2)
    """
    assert output(2, *python(source)) == "0\nTrue\nTrue\n"


def test_a_filter_serves_a_rank_whose_cpu_would_lay_it_out_otherwise():
    program = python(
        """
        rng = np.random.default_rng(0)
        x, w = (rng.random(shape, np.float32) for shape in [(8, 48, 16, 16), (48, 48, 4, 4)])
        windows = np.lib.stride_tricks.sliding_window_view(x, (4, 4), axis=(2, 3))
        expected = np.einsum("nchwij,fcij->nfhw", windows, w, optimize=True)
        np.testing.assert_allclose(tp.nn.conv2d(tp.asarray(x), tp.asarray(w)), expected, 1e-4)
        print(tp.traffic().rounds > 0)
        """
    )
    older = ["env", "ONEDNN_MAX_CPU_ISA=SSE41", *program]
    assert output(1, *program, ":", "-n", 1, *older, **EVERYTHING) == "True\n"


def test_explain_gives_the_bytes_of_training(tmp_path):
    source = "print(sum(fit(rand(3000, 50, 0.0, 1.0, 1.0, 1), fill(1.0, 3000, 1), 1, 2, 'BSP', 'BATCH')));"
    (tmp_path / "a.daphne").write_text(same_training.SCRIPT + source.replace("'", '"'))
    plans = output(2, "tempe", "explain", tmp_path / "a.daphne", **EVERYTHING)
    assert "cluster: each round of `paramserv` in 2 parts moves" in plans


def test_one_tile_of_sparse_rows_may_read_what_is_spread():
    source = """
        import scipy.sparse
        a = scipy.sparse.random_array((13034, 3), density=0.01, format="csc", rng=0)
        y, v = np.asfortranarray(np.arange(13034.0).reshape(-1, 2)), np.arange(13034.0)[::-1]
        def product(xp, a):
            x = xp.astype(xp.reshape(xp.arange(13034), y.shape) % 11, "float64")
            outer = xp.outer(xp.ravel(x), xp.ravel(xp.asarray(y, copy=False))[:3])
            return xp.asarray(v, copy=False) @ -(a * outer)
        np.testing.assert_allclose(product(tp, tp.asarray(a)), product(np, a.toarray()))
        print(tp.traffic().rounds > 0)
    """
    assert output(3, *python(source), **EVERYTHING) == "True\n"
