"""The regression of the `lm` workload from a file of ten times the memory budget, against reading it twice.

Both start with the file out of the page cache.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import machine
import tempe as tp
from workloads.lm import COLUMNS, lm

BUFFER = 4 << 20
ROUNDS = 5


def read_twice(path: Path) -> None:
    buffer = bytearray(BUFFER)
    for _ in range(2):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def cold_seconds(path: Path, job: Callable[[], object]) -> float:
    machine.evict(path)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of 100 float64 (default: 2,000,000)")
    rows = parser.parse_args().rows
    folder = machine.cache_dir() / "data" / f"lm_from_disk-{rows}"
    x_path, y_path = folder / "X.npy", folder / "y.npy"
    if not y_path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        tp.write(tp.random.default_rng(1).normal(3, 2, (rows, COLUMNS)), x_path)
        tp.write(tp.read(x_path).sum(axis=1), y_path)
    size = x_path.stat().st_size
    tp.config(memory=size // 10)

    def fit() -> None:
        # y is the sum of the columns, so the weight of each is its standard deviation.
        weights = np.asarray(lm(tp, tp.read(x_path), tp.read(y_path)))
        np.testing.assert_allclose(weights[:-1], 2, rtol=0.05)

    fit()
    machine.reset_peak_rss()
    rounds = [
        (cold_seconds(x_path, lambda: read_twice(x_path)), cold_seconds(x_path, fit)) for _ in range(ROUNDS)
    ]
    reading, fitting = map(statistics.median, zip(*rounds, strict=True))
    peak, ratio = machine.peak_rss(), fitting / reading
    print(f"{size / 1e6:.0f} MB under a budget of {size / 1e7:.0f} MB; peak resident {peak / 1e6:.0f} MB")
    print(f"reading twice {reading:.2f} s, the regression {fitting:.2f} s: {ratio:.2f} times as long")


if __name__ == "__main__":
    main()
