"""Random programs on sparse matrices agree with SciPy, NumPy and Tempe's dense arrays, in every mode.

The values are small integers, so that every order of summation gives the same bits.
TEMPE_TEST_SEEDS=5000 runs more of them.
"""

import os

import numpy as np
import pytest
import scipy.sparse as sp
from sparse_steps import ENDS, STEPS

import tempe as tp
from programs import updated

SEEDS = range(*map(int, os.environ.get("TEMPE_TEST_SEEDS", "100").split(":")))


class Program:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.extents = [[0, 1, 2, 7], [5, 30, 61], [61, 130, 330]][rng.choice(3, p=[0.25, 0.45, 0.3])]
        self.dtype = rng.choice(["float64", "int64", "int32"], p=[0.6, 0.2, 0.2])
        self.lines = [("s(k, j)",), *(STEPS[i] for i in rng.integers(len(STEPS), size=rng.integers(4)))]
        self.lines.append(ENDS[rng.integers(len(ENDS))])

    def run(self, xp, sparse, dense):
        """`sparse` and `dense` turn SciPy's and NumPy's arrays into the library's own."""
        a = np.zeros((0, 0))
        for number, line in enumerate(self.lines):
            rng = np.random.default_rng([self.seed, number])

            def d(*shape, rng=rng):
                return dense(rng.integers(-2, 3, shape).astype(self.dtype))

            def s(*shape, rng=rng):
                cells = rng.integers(-2, 3, shape) * (rng.random(shape) < rng.choice([0, 0.02, 0.1, 0.9]))
                cells[rng.random(shape[0]) < 0.2] = 0
                return sparse(
                    sp.coo_array(cells.astype(self.dtype)).asformat(rng.choice(["csr", "csc", "coo"]))
                )

            def cut(extent, rng=rng):
                step = int(rng.choice([1, 1, 2, -1, -3]))
                return slice(*sorted(rng.integers(extent + 1, size=2).tolist())[:: np.sign(step)], step)

            def pick(extent, count=None, rng=rng):
                return rng.integers(max(extent, 1), size=count or min(extent, 50))

            (m, n), (k, j) = a.shape, rng.choice(self.extents, 2).tolist()
            names = {"xp": xp, "sp": sp, "updated": updated, "d": d, "s": s, "cut": cut, "pick": pick}
            a = eval(line[-1] if xp is sp else line[0], names | {"a": a, "m": m, "n": n, "k": k, "j": j})
            a = sp.csr_array(a) if sp.issparse(a) and a.ndim == 2 else a
        return a


@pytest.mark.parametrize("seed", SEEDS)
def test_random_sparse_program(seed):
    program = Program(seed)
    source = "; ".join(line[0] for line in program.lines)
    expected = program.run(np, lambda x: x.toarray(), np.asarray)

    def check(result, mode):
        result = result.toarray() if sp.issparse(result) else np.asarray(result)
        assert result.shape == np.shape(expected), f"{mode}: {source}"
        np.testing.assert_allclose(result, expected, 1e-11, 1e-11, err_msg=f"{mode}: {source}")

    in_scipy = all(line[-1] is not None for line in program.lines) and 0 not in program.extents
    if in_scipy:
        check(program.run(sp, sp.csr_array, np.asarray), "SciPy")
    check(program.run(tp, lambda x: tp.asarray(x.toarray()), tp.asarray), "dense")
    for settings in ({}, {"optimise": False}, {"fuse": False}):
        with tp.config(**settings):
            result = program.run(tp, tp.asarray, tp.asarray)
            assert result.dtype == expected.dtype
            if result.ndim == 2:
                assert result.is_sparse or not in_scipy or result.size == 0 or len(program.lines[-1][0]) > 1
                check(result.to_scipy(), f"{settings}, to SciPy")
            check(result, settings)
