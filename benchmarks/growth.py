"""Time and memory of each workload at its size and at ten times that: ./dev exec python benchmarks/growth.py

Fails if either grows more than twice as fast as the data.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import machine
import workloads
from common import Data
from measure import HERE, run_worker

FACTOR = 10
MOST_GROWTH = 2 * FACTOR
USUAL = [name for name in workloads.NAMES if name not in ("startup", *workloads.COMMAND)]


def measure(name: str, scale: float) -> tuple[float, int]:
    """The seconds of a warm call, and the peak resident bytes, inputs included."""
    workload = workloads.find(name)
    implementation = next(impl.name for impl in workload.impls if impl.kind == "tempe")
    with tempfile.TemporaryDirectory(dir=machine.cache_dir()) as path:
        folder, scratch = Path(path, "data"), Path(path)
        folder.mkdir()
        workload.generate(Data(folder, folder), scale)
        command = [sys.executable, str(HERE / "worker.py"), name, implementation, str(folder), path]
        if failure := run_worker(command, scratch / "log", dict(os.environ)):
            sys.exit(f"{name} at scale {scale:g}: {failure}")
        report = json.loads((scratch / "report.json").read_text())
    return statistics.median(report["warm"]), report["peak_rss"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL, metavar="WORKLOAD", help="by default, all")
    parser.add_argument("--scale", type=float, default=1.0, help="of the smaller size")
    options = parser.parse_args()
    print("| Workload | ms | At 10x | Growth | MB | At 10x | Growth |\n" + "|---" * 7 + "|")
    worst = 0.0
    for name in options.names:
        (time, memory), (later, more) = (measure(name, options.scale * factor) for factor in (1, FACTOR))
        worst = max(worst, later / time, more / memory)
        times = f"{time * 1e3:,.0f} | {later * 1e3:,.0f} | {later / time:.1f}x"
        print(
            f"| `{name}` | {times} | {memory / 1e6:,.0f} | {more / 1e6:,.0f} | {more / memory:.1f}x |",
            flush=True,
        )
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
