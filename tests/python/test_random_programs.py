"""Random programs agree with NumPy, fused and unfused, and have the same bits on any number of threads.

TEMPE_TEST_SEEDS=5000 runs more of them, and TEMPE_TEST_SEEDS=5000:9000 others.
"""

import os

import numpy as np
import pytest
from support import bits, same

import tempe as tp
from programs import Program

SEEDS = range(*map(int, os.environ.get("TEMPE_TEST_SEEDS", "300").split(":")))


def run(program, outputs, **settings):
    with tp.config(**settings):
        results, _held = program.record(tp, outputs)
        return tp.compute(*results) if program.computes_together else [x.compute() for x in results]


def check(program, outputs):
    unfused = run(program, outputs, fuse=False)
    fused = run(program, outputs, fuse=True, num_threads=1)
    for value, alone, together in zip(outputs, unfused, fused, strict=True):
        for mode, result in (("unfused", alone), ("fused", together)):
            try:
                same(result, value.array, atol=value.error)
            except AssertionError as failure:
                raise AssertionError(f"{value} differs from NumPy when {mode}{failure}") from None
        assert not value.elementwise or bits(alone) == bits(together), f"fusing changes {value}"
    for threads in (2, 5):
        again = run(program, outputs, fuse=True, num_threads=threads)
        for value, first, second in zip(outputs, fused, again, strict=True):
            assert np.asarray(first).tobytes() == np.asarray(second).tobytes(), (
                f"{threads} threads change {value}"
            )


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    program = Program(seed)
    try:
        check(program, program.outputs)
    except Exception:
        # Report the shortest part of the program that fails too.
        for outputs in [*([value] for value in program.needed(program.outputs)), program.outputs]:
            try:
                check(program, outputs)
            except Exception as failure:
                names = ", ".join(map(format, outputs))
                pytest.fail(f"\n{program.source(outputs)}compute({names})\n{failure!r:.600}", pytrace=False)
        raise
