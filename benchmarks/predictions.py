"""Predicted against measured time on the workloads, and what profiling adds to it."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import tempe as tp
import workloads
from common import Call, Data, Native, as_arrays

USUAL = [*workloads.COMPUTE, *workloads.SPARSE, *workloads.OCEAN, *workloads.LOOPS, *workloads.CSV, "p1"]
USUAL += ["resnet20", *workloads.TRAIN]
FEWEST_PAIRS = 5


def timed(call: Call) -> float:
    start = time.perf_counter()
    if not isinstance(result := call(), Native):
        as_arrays(result)
    return time.perf_counter() - start


def measure(call: Call, seconds: float) -> tuple[float, float, tp.Profile]:
    """The median time of warm calls, the median share that profiling adds to a call, and the last profile."""
    timed(call)
    pairs: list[tuple[float, float]] = []
    while len(pairs) < FEWEST_PAIRS or sum(map(sum, pairs)) < seconds:
        before = timed(call)
        with tp.profile() as profile:
            profiled = timed(call)
        pairs.append((before, profiled))
    plain = statistics.median(before for before, _ in pairs)
    return plain, statistics.median(profiled / before for before, profiled in pairs) - 1, profile


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL, help="only these of `./dev bench`'s workloads")
    parser.add_argument(
        "--scale", type=float, default=0.25, help="multiply the data size by this (default: %(default)s)"
    )
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="how long to time each (default: %(default)s)"
    )
    parser.add_argument("--verbose", action="store_true", help="print each profile")
    options = parser.parse_args()
    print(
        "| workload | measured | predicted | ratio | limit of the longest part | profiling adds |\n"
        + "|---" * 6
        + "|"
    )
    misses = 0
    for name in options.names:
        workload = workloads.find(name)
        with tempfile.TemporaryDirectory() as folder:
            data = Data(Path(folder), Path(folder))
            workload.generate(data, options.scale)
            impl = next(impl for impl in workload.impls if impl.kind == "tempe")
            seconds, added, profile = measure(impl.prepare(data), options.seconds)
        ratio, top = profile.predicted_seconds / seconds, profile.rows[0]
        misses += not 0.5 <= ratio <= 2
        limit = f"{top.kind}, {top.reached:.0%} of {top.limit}" if top.limit else top.kind
        times = f"{seconds * 1e3:.1f} ms | {profile.predicted_seconds * 1e3:.1f} ms"
        print(f"| `{name}` | {times} | {ratio:.2f} | {limit} | {added:+.1%} |", flush=True)
        if options.verbose:
            print(profile)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
