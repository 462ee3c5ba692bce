"""Scores a file of ten times the memory budget by `examples/so2sat.py`, and checks the peak memory."""

import argparse
import math
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tempe as tp

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "so2sat.py"
ALLOWANCE = 150 << 20  # for the interpreter and the libraries
PATCH = (32, 32, 10)
# A child's own peak starts at its parent's, so the example runs under a fresh interpreter that reports it.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)
"""


def write_patches(path: Path, size: int) -> tp.Array:
    each = math.prod(PATCH) * (6 if path.suffix == ".csv" else 8)
    count = math.ceil(size / each)
    images, classes = tp.random.default_rng(0).random((count, *PATCH)), tp.arange(count) % 17
    if path.suffix == ".csv":
        tp.write_matrix(tp.column_stack([classes, tp.round(images.reshape(count, -1), 4)]), path)
    else:
        tp.write({"sen2": images, "label": tp.eye(17)[classes]}, path)
    return images


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--memory", type=int, default=100, metavar="MiB", help="the budget (default: %(default)s)"
    )
    parser.add_argument(
        "--format", choices=["h5", "csv"], default="h5", help="of the file (default: %(default)s)"
    )
    parser.add_argument("--folder", type=Path, help="where the file goes meanwhile")
    options = parser.parse_args()
    budget = options.memory << 20
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path, weights = Path(folder, f"patches.{options.format}"), Path(folder, "weights.safetensors")
        images = write_patches(path, 10 * budget)
        learnt, statistics = runpy.run_path(str(EXAMPLE))["new_model"](images[:32], 0)
        tp.nn.save(learnt | statistics, weights)
        command = [
            sys.executable,
            "-c",
            MEASURED,
            EXAMPLE,
            path,
            "--weights",
            weights,
            "--memory",
            str(budget),
        ]
        start = time.perf_counter()
        peak = int(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)
        seconds = time.perf_counter() - start
        print(f"{len(images):,} patches, {path.stat().st_size >> 20} MiB, in {seconds:.1f} s")
    print(f"peak resident memory {peak >> 20} MiB, of {budget >> 20} + {ALLOWANCE >> 20} allowed")
    return int(peak > budget + ALLOWANCE)


if __name__ == "__main__":
    sys.exit(main())
