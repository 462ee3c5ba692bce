"""Seeded random loop nests with overlapping slices give NumPy's bits."""

import os
import random
import runpy

import numpy as np
import pytest
from nests import SIDE, Writer

import tempe as tp

FIRST, _, LAST = os.environ.get("TEMPE_TEST_SEEDS", "0:40").partition(":")


@pytest.mark.parametrize("optimise", [True, False])
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST)))
def test_agrees_with_numpy(tmp_path, seed, optimise):
    source = Writer(seed).source()
    (tmp_path / "nest.py").write_text(source)
    function = runpy.run_path(str(tmp_path / "nest.py"))["f"]
    rng = np.random.default_rng(seed)
    theirs, positions = rng.random((2, SIDE, SIDE)), rng.integers(SIDE, size=SIDE)
    ours = theirs.copy()
    # Every fourth case passes one array twice, the second time transposed.
    pick = (lambda x: (x[0], x[0].T)) if seed % 4 == 0 else tuple
    expected = function(*pick(theirs), positions, 8, np.float64(0.5))
    with tp.config(optimise=optimise):
        assert tp.jit(function)(*pick(ours), positions, 8, np.float64(0.5)) == expected, source
    np.testing.assert_array_equal(ours, theirs, source)


def sweep(seed):
    """Statements on planes, with temporaries. Most keep to their rows, so that they can be fused."""
    rng = random.Random(seed)
    names = []

    def plane():
        rows, columns = (rng.choice(["1:11"] * 12 + ["0:10", "10:0:-1", "k:k + 10"]) for _ in range(2))
        return f"{rng.choice('AB')}[{rows}, {columns}, {rng.choice(['k', 'k', 'k + 1', '0'])}]"

    def operand():
        if names and rng.random() < 0.5:
            return rng.choice(names) + rng.choice([""] * 8 + [".T", "[::-1]", "[k]"])
        return rng.choice([plane()] * 9 + ["B[2, 3, k]"])

    lines = ["def f(A, B):", "    for k in range(4):"]
    for number in range(rng.randint(2, 6)):
        formula = f"({plane()} - {operand()}) * 0.5"
        target = rng.choice([f"t{number} =", f"{plane()} =", f"{rng.choice([*names, plane()])} -="])
        names += [f"t{number}"] * target.startswith(f"t{number}")
        lines.append(f"        {target} {formula}")
    return "\n".join([*lines, ""])


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST)))
def test_sweeps_agree_with_numpy(tmp_path, seed):
    (tmp_path / "sweep.py").write_text(sweep(seed))
    function = runpy.run_path(str(tmp_path / "sweep.py"))["f"]
    theirs = np.random.default_rng(seed).random((2, 14, 14, 5))
    ours = theirs.copy()
    function(*theirs)
    tp.jit(function)(*ours)
    np.testing.assert_array_equal(ours, theirs, sweep(seed))
