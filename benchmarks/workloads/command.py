"""The whole life of a `tempe run` process: with the kernel cache filled, and with it empty every time.

The result is every number that the program prints. The reference is a run without fusion on one thread.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import Array, Call, Data, Impl, Native, Workload
from machine import ROOT

ONE_LINE = "print(sum(seq(1, 100, 1)));"
Arguments = Callable[[Data], list[str | Path]]


def numbers(output: str) -> Array:
    return [float(text) for text in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?|-?\b(?:nan|inf)\b", output)]


def reference(arguments: Arguments, data: Data) -> Array:
    env = dict(os.environ, TEMPE_FUSE="0", TEMPE_NUM_THREADS="1")
    return numbers(subprocess.check_output([ROOT / "dev", "run", *arguments(data)], env=env, text=True))


def process(arguments: Arguments, cold: bool, data: Data) -> Call:
    command = ["tempe", "run", *arguments(data)]
    data.peak_rss = 0  # the kernel would report this Python process's, from before the exec

    def call() -> Native:
        env = dict(os.environ, XDG_CACHE_HOME=tempfile.mkdtemp(dir=data.scratch)) if cold else None
        return Native(partial(numbers, subprocess.check_output(command, env=env, text=True)))

    return call


def running(generate: Callable[[Data, float], str], arguments: Arguments) -> Workload:
    return Workload(
        generate=generate,
        reference=partial(reference, arguments),
        tolerance=1e-5,  # six digits are printed
        impls=[
            Impl("tempe", "tempe", partial(process, arguments, False)),
            Impl("tempe-empty-cache", "tempe", partial(process, arguments, True)),
        ],
        quick=(),
        keep_data=False,
    )


def write_one_line(data: Data, scale: float) -> str:
    (data.folder / "line.daphne").write_text(ONE_LINE)
    return f"tempe run of `{ONE_LINE}`, whole process"


VARIANTS = {
    "line": running(write_one_line, lambda data: [data.folder / "line.daphne"]),
    "regression": running(
        lambda data, scale: "tempe run examples/regression.daphne rows=1000, whole process",
        lambda data: [ROOT / "examples" / "regression.daphne", "rows=1000"],
    ),
}
