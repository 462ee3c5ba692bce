"""Times one implementation of one workload: worker.py WORKLOAD IMPLEMENTATION DATA SCRATCH.

Leaves report.json and the first and last results in SCRATCH; the driver checks them.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import machine
import workloads
from common import SCRIPT_ROW, Call, Data, Native, as_arrays
from script import time_script

MIN_CALLS, MAX_CALLS, WARM_SECONDS = 3, 15, 3.0


def time_calls(call: Call, data: Data) -> list[float]:
    """The seconds of each call, the cold one first. Saves the first and last results."""

    def timed() -> tuple[float, Any]:
        start = time.perf_counter()
        result = call()
        if not isinstance(result, Native):
            result = tuple(as_arrays(result))  # waits for lazy and asynchronous results
        return time.perf_counter() - start, result

    def keep(label: str, result: Any) -> None:
        for i, array in enumerate(as_arrays(result)):
            np.save(data.scratch / label / f"{i}.npy", array)

    machine.reset_peak_rss()
    cold, result = timed()
    peak = machine.peak_rss()
    keep("cold", result)
    machine.reset_peak_rss()
    warm: list[float] = []
    while len(warm) < MIN_CALLS or (len(warm) < MAX_CALLS and sum(warm) < WARM_SECONDS):
        del result
        seconds, result = timed()
        warm.append(seconds)
    if data.peak_rss is None:
        data.peak_rss = max(peak, machine.peak_rss())
    keep("warm", result)
    return [cold, *warm]


def main(name: str, implementation: str, folder: str, scratch: str) -> None:
    data = Data(Path(folder), Path(scratch))
    machine.empty_compile_caches(data.scratch)
    for label in ("cold", "warm"):
        (data.scratch / label).mkdir()
    workload = workloads.find(name)
    if workload.script and implementation == SCRIPT_ROW:
        source = Path(workloads.__file__).with_name(f"{name}.daphne")
        cold, *warm = time_script(source, workload.script, data)
    else:
        impl = next(impl for impl in workload.impls if impl.name == implementation)
        cold, *warm = time_calls(impl.prepare(data), data)
    report = {"cold": cold, "warm": warm, "peak_rss": data.peak_rss}
    (data.scratch / "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
