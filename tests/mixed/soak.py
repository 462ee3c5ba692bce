"""Runs a mixed load in one process, and fails unless what the process holds stays flat.

./dev exec python tests/mixed/soak.py [--minutes 30]
"""

import argparse
import ctypes
import gc
import os
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "python"))
# NumPy computes the expected values. On threads, its BLAS keeps touching new pages of two 128 MB buffers.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from loads import LOADS

import tempe as tp

MIB = 2**20
# By how much the mean of the last third of the samples may pass that of the first third. The caches drop many
# entries at once, so they saw up and down.
SLACK = {
    "resident MiB": 24,
    "heap MiB": 6,
    "Python blocks": 5000,
    "buffers MiB": 1,
    "descriptors": 0.5,
    "threads": 1.5,
    "mappings": 300,
    "code MiB": 6,
    "disk cache MiB": 2,
    "scratch files": 0,
}
# These have their level after a few rounds, and the others once the caches are full.
PROMPT = ["buffers MiB", "descriptors", "scratch files"]


class Heap(ctypes.Structure):
    """glibc's `mallinfo2`."""

    _fields_ = [(name, ctypes.c_size_t) for name in "arena _1 _2 _3 mapped _5 _6 used _8 _9".split()]  # noqa: SIM905


heap = ctypes.CDLL(None).mallinfo2
heap.restype = Heap


def sample(cache, scratch):
    gc.collect()
    blocks = sys.getallocatedblocks()  # First, since the lists below have thousands.
    own = Path("/proc/self")
    mappings = [line.split() for line in (own / "maps").read_text().splitlines()]
    # Without the pages of files: the system may drop those at any time, which would hide growth.
    _, resident, of_files, *_ = map(int, (own / "statm").read_text().split())
    code = [fields[0].split("-") for fields in mappings if fields[1] == "r-xp" and len(fields) == 5]
    return {
        "resident MiB": (resident - of_files) * os.sysconf("SC_PAGE_SIZE") / MIB,
        "heap MiB": (heap().used + heap().mapped) / MIB,
        "Python blocks": blocks,
        "buffers MiB": tp.memory_use().current / MIB,
        "descriptors": len(list((own / "fd").iterdir())),
        "threads": len(list((own / "task").iterdir())),
        "mappings": len(mappings),
        "code MiB": sum(int(end, 16) - int(start, 16) for start, end in code) / MIB,
        "disk cache MiB": sum(path.stat().st_blocks * 512 for path in cache.rglob("*")) / MIB,
        "scratch files": len(list(scratch.iterdir())),
    }


def growing(samples, names):
    """Prints the first and the last third's means, and gives the names of those that have grown."""
    third, grown = max(1, len(samples) // 3), []
    for name in names:
        first, last = (statistics.mean(s[name] for s in part) for part in (samples[:third], samples[-third:]))
        grown += [name] * (last > first + SLACK[name])
        print(f"{name:>16} {first:12.1f} {last:12.1f}  {'GROWS' if name in grown else 'flat'}")
    return grown


class Soak:
    def __init__(self, folder, loads, seed):
        self.cache, self.scratch, self.files = (folder / name for name in ("cache", "scratch", "files"))
        self.scratch.mkdir()
        os.environ.update(XDG_CACHE_HOME=str(self.cache), TMPDIR=str(self.scratch))
        self.loads, self.rng, self.done = loads, np.random.default_rng(seed), Counter()
        self.failures = 0

    def round(self):
        self.files.mkdir()
        for load in self.loads:
            try:
                load(self.rng, self.files)
            except Exception:  # The run has failed, but goes on measuring.
                traceback.print_exc()
                self.failures += 1
            self.done[load.__name__] += 1
        shutil.rmtree(self.files)

    def run(self, seconds, count=300):
        """Gives about `count` samples, and at least two. With few, one brief peak would decide a mean."""
        samples, start = [], time.monotonic()
        print(", ".join(["seconds", "kernels", *SLACK]))
        while len(samples) < 2 or time.monotonic() < start + seconds:
            self.round()
            if (passed := time.monotonic() - start) >= seconds * (len(samples) + 1) / count:
                samples.append(sample(self.cache, self.scratch))
                figures = [passed, tp.kernel_counts().compiled, *samples[-1].values()]
                print(", ".join(f"{round(figure, 1)}" for figure in figures), flush=True)
        return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--warm-up", type=int, default=10_000, help="kernels that first fill the caches")
    parser.add_argument("--only", nargs="+", choices=sorted({load.__name__ for load in LOADS}))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as folder:
        loads = [load for load in LOADS if not options.only or load.__name__ in options.only]
        soak = Soak(Path(folder), loads, options.seed)
        soak.round()
        while tp.kernel_counts().compiled < options.warm_up:
            soak.round()
        soak.done.clear()
        start, kernels = time.process_time(), tp.kernel_counts().compiled
        grown = growing(soak.run(60 * options.minutes), SLACK if options.warm_up else PROMPT)
    print(", ".join(f"{count} {name}" for name, count in [*soak.done.items(), ("failed", soak.failures)]))
    print(f"{time.process_time() - start:.0f} s of CPU, {tp.kernel_counts().compiled - kernels} new kernels")
    return bool(grown or soak.failures)


if __name__ == "__main__":
    sys.exit(main())
