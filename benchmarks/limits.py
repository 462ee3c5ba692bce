"""This machine's physical limits on the cores in use, and the floor they put under a workload."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import machine
from common import Array, Work

LABELS = {
    "read": "read-only bandwidth, GB/s",
    "copy": "copy bandwidth (bytes read + written), GB/s",
    "fresh_copy": "copy into newly allocated memory (read + written), GB/s",
    "dgemm": "dgemm, GFLOP/s",
    "sgemm": "sgemm, GFLOP/s",
}


def fastest(call: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure() -> dict[str, float]:
    from simd import Kernel, parallel, prange

    @parallel
    def read(a: Array) -> float:  # a[thread, stream, :]; a core needs several streams to reach its limit
        total = 0.0
        for t in prange(a.shape[0]):
            for s in range(0, a.shape[1], 8):
                for i in range(a.shape[2]):
                    low = a[t, s, i] + a[t, s + 1, i] + a[t, s + 2, i] + a[t, s + 3, i]
                    high = a[t, s + 4, i] + a[t, s + 5, i] + a[t, s + 6, i] + a[t, s + 7, i]
                    total += low + high
        return total

    @parallel
    def copy(out: Array, a: Array) -> None:
        for t in prange(a.shape[0]):
            for s in range(0, a.shape[1], 4):
                for i in range(a.shape[2]):
                    out[t, s, i], out[t, s + 1, i] = a[t, s, i], a[t, s + 1, i]
                    out[t, s + 2, i], out[t, s + 3, i] = a[t, s + 2, i], a[t, s + 3, i]

    def memcpy(out: np.ndarray, a: np.ndarray) -> None:  # uses non-temporal stores
        with ThreadPoolExecutor(machine.threads()) as pool:
            list(pool.map(np.copyto, out, a))

    a = np.ones((machine.threads(), 8, 8_000_072))
    out = np.ones_like(a)
    copies: list[Kernel] = [copy, memcpy]
    reads: list[Kernel] = [read, lambda a: np.vdot(a, a)]

    def copy_to_new(f: Kernel) -> None:
        f(np.empty_like(a), a)

    found = {
        "read": a.nbytes / min(fastest(partial(f, a)) for f in reads),
        "copy": 2 * a.nbytes / min(fastest(partial(f, out, a)) for f in copies),
        "fresh_copy": 2 * a.nbytes / min(fastest(partial(copy_to_new, f)) for f in copies),
    }
    for name, dtype in (("dgemm", np.float64), ("sgemm", np.float32)):
        x, y, z = np.random.default_rng(0).random((3, 3072, 3072), dtype)
        found[name] = 2 * len(x) ** 3 / fastest(partial(np.matmul, x, y, out=z))
    return found


def saved_rates() -> Path:
    return machine.cache_dir() / f"limits-{machine.threads()}.json"


def rates(again: bool = False) -> dict[str, float]:
    """Bytes or flops per second, measured once in a process of its own and then cached."""
    saved = saved_rates()
    if again or not saved.exists():
        subprocess.run([sys.executable, "-B", "-E", "-s", __file__], check=True)
    rate: dict[str, float] = json.loads(saved.read_text())
    return rate


def floor(work: Work) -> tuple[float, str]:
    """The least seconds for `work`, and what sets them."""
    rate = rates()
    copied = min(work.read, work.written)
    memory = 2 * copied / rate["copy"] + abs(work.read - work.written) / rate["read"]
    compute = work.flops / rate[work.gemm]
    moved = f"{(work.read + work.written) / 1e9:.2f} GB: {memory:.3f} s"
    return max(memory, compute), f"{moved}; {work.flops / 1e9:.1f} GFLOP: {compute:.3f} s"


def describe(rate: dict[str, float]) -> str:
    rows = [f"| {label} | {rate[name] / 1e9:.1f} |" for name, label in LABELS.items()]
    return "\n".join([f"| limit with {machine.threads()} threads | best of 7 |", "| --- | --- |", *rows])


if __name__ == "__main__":
    saved_rates().write_text(json.dumps(measure()))
