"""Schedulers decide who runs a block, and never a result."""

import itertools
import os
import subprocess

import numpy as np
import pytest
from support import bits, run_python

import tempe as tp

SCHEMES = [
    "stealing",
    "STATIC",
    "MSTATIC",
    "SS",
    "MFSC",
    "AUTO",
    "GSS",
    "PSS",
    "PLS",
    "TSS",
    "TFSS",
    "FAC2",
    "FISS",
    "VISS",
]
QUEUES = ["auto", "CENTRALIZED", "PERGROUP", "PERCPU"]
VICTIMS = ["SEQ", "SEQPRI", "RANDOM", "RANDOMPRI"]


def results(x):
    return [bits(value) for value in tp.compute(tp.exp(x), tp.sum(tp.exp(x)), tp.var(x, axis=0), x.T @ x)]


@pytest.fixture(scope="module")
def table():
    return np.random.default_rng(0).normal(0, 3, (30_011, 9))


@pytest.mark.parametrize("scheduler", SCHEMES)
def test_every_choice_gives_the_same_bits(table, scheduler):
    x = tp.asarray(table)
    assert "1 block" not in tp.explain(tp.sum(tp.exp(x)))
    with tp.config(num_threads=1):
        expected = results(x)
    np.testing.assert_allclose(np.frombuffer(expected[1]), np.exp(table).sum())
    rest = zip(itertools.cycle([2, 3, 7]), itertools.cycle([1, 1, 2, 5, 10**18]))
    for (queues, victims), (threads, grain) in zip(itertools.product(QUEUES, VICTIMS), rest, strict=False):
        with tp.config(scheduler=scheduler, queues=queues, victims=victims, num_threads=threads, grain=grain):
            assert results(x) == expected


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"scheduler": "gs"}, "unknown scheduler `gs`.*gss"),
        ({"queues": "each"}, "unknown queue layout `each`.*percpu"),
        ({"victims": ""}, "unknown choice of victims"),
        ({"grain": 0}, "must be positive"),
        ({"device": "abacus"}, "unknown device `abacus`.*cpu"),
    ],
)
def test_a_bad_setting_changes_nothing(setting, message):
    before = repr(tp.config())
    with pytest.raises(ValueError, match=message):
        tp.config(**{"num_threads": 5, "scheduler": "gss", **setting})
    assert repr(tp.config()) == before


def test_the_environment_chooses():
    assert run_python("print(tp.config().scheduler)", TEMPE_SCHEDULER="Fac2") == "fac2\n"


@pytest.mark.parametrize("machine", [{}, {"HWLOC_SYNTHETIC": "package:2 numa:1 core:1 pu:1"}])
def test_only_pinning_loads_hwloc_and_threads_are_freed_afterwards(machine):
    script = """
        import os
        x = tp.asarray(np.arange(100_000.0))
        expected = float(tp.sum(tp.sin(x)))
        print("hwloc" in open("/proc/self/maps").read())
        allowed = os.sched_getaffinity(0)
        for queues in ("pergroup", "percpu"):
            with tp.config(pin_workers=True, queues=queues, num_threads=3):
                assert float(tp.sum(tp.sin(x))) == expected
        print("hwloc" in open("/proc/self/maps").read())
        assert all(os.sched_getaffinity(int(thread)) == allowed for thread in os.listdir("/proc/self/task"))
    """
    assert run_python(script, **machine) == "False\nTrue\n"


@pytest.mark.unsanitized("a sanitizer needs terabytes of addresses")
def test_threads_that_the_system_refuses_are_done_without():
    """Each thread asks for a stack of 1 GiB, in an address space of 4."""
    script = "print(sum(sin(seq(1.0, 5000000.0, 1.0))));"
    command = "ulimit -s 1048576 -v 4194304; tempe run --num-threads $0 <(echo $1)"
    outputs = [
        subprocess.check_output(["bash", "-c", command, threads, script], env=os.environ, text=True)
        for threads in ("1", "1024")
    ]
    assert outputs[0] == outputs[1]
    assert float(outputs[0]) == pytest.approx(np.sin(np.arange(1, 5_000_001)).sum(), rel=1e-4)
