"""Random programs on files agree with NumPy, and have the same bits at every budget and thread count.

TEMPE_TEST_SEEDS=5000 runs more of them, and TEMPE_TEST_SEEDS=5000:9000 others.
"""

import os

import numpy as np
import pytest
from input_files import Files
from support import bits, same

import programs
import tempe as tp

SEEDS = range(*map(int, os.environ.get("TEMPE_TEST_SEEDS", "40").split(":")))


def run(program, files, written, **settings):
    with tp.config(**settings):
        scope = programs.namespace(tp) | {"data": files}
        exec(program.source(program.outputs), scope)
        results = [scope[value.name] for value in program.outputs]
        if not program.keeps_names:
            scope.clear()
        if written:
            for i, x in enumerate(results):
                tp.write(x, files.folder / f"result{i}.npy")
        else:
            results = tp.compute(*results) if program.computes_together else [x.compute() for x in results]
    if written:
        return [np.load(files.folder / f"result{i}.npy") for i in range(len(results))]
    return [np.asarray(x) for x in results]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("TEMPE_PIECE", ["8K", "32K"][seed % 2])
    program, files, written = programs.Program(seed), Files(tmp_path), seed % 3 == 0
    source = program.source(program.outputs)
    first = run(program, files, written, num_threads=1)
    for value, result in zip(program.outputs, first, strict=True):
        try:
            same(tp.asarray(result), value.array, atol=value.error)
        except AssertionError as failure:
            raise AssertionError(f"\n{source}{value} differs from NumPy{failure}") from None
    for threads, spare in ((3, 10**9), (2, 2_500_000), (5, 800_000)):
        try:
            again = run(program, files, written, num_threads=threads, memory=tp.memory_use().current + spare)
        except MemoryError:
            assert spare < 10**9  # Assignments, for one, need their arrays in memory.
            continue
        for value, one, other in zip(program.outputs, first, again, strict=True):
            assert bits(one) == bits(other), f"\n{source}{spare} bytes and {threads} threads change {value}"
