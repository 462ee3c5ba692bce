"""Times every public function against NumPy. `./dev bench width` starts it in Tempe's environment."""

import argparse
import os
import re
import statistics
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import machine
from width_cases import ALL, CASES

LEAST_LARGE_RATIO = 0.9


@dataclass(frozen=True)
class Row:
    label: str
    large: bool
    numpy: float
    tempe: float
    problem: str

    @property
    def ratio(self) -> float:
        return self.numpy / self.tempe

    def __str__(self) -> str:
        scale, unit = (1e3, "ms") if self.large else (1e6, "us")
        times = f"NumPy {self.numpy * scale:8.2f} {unit}, Tempe {self.tempe * scale:8.2f} {unit}"
        outcome = f"  WRONG: {self.problem}" if self.problem else ""
        return f"{self.ratio:7.2f}x  {times}  {self.label}{outcome}"


def run(options: argparse.Namespace) -> Iterator[Row]:
    # The libraries read their numbers of threads as they load.
    from width_timing import SMALL, Inputs, measure

    for large in {None: (False, True), "small": (False,), "large": (True,)}[options.size]:
        for dtype in [options.dtype] if options.dtype else ALL:
            count = int(options.megabytes * 1e6) // (4 if dtype == "float32" else 8)
            inputs = Inputs(dtype, count if large else SMALL)
            for case in CASES:
                if dtype not in case.dtypes or not re.search(options.pattern, case.source):
                    continue
                along = re.search(r"\baxis\b(?!=)", case.source) is not None
                for axis in case.axes if along else [None]:
                    label = f"{dtype} {case.source}" + (f", axis {axis}" if along else "")
                    timing = measure(case, inputs, axis)
                    yield Row(label, large, timing.numpy, timing.tempe, timing.problem)


def summarise(rows: list[Row], worst: int) -> None:
    lines = []
    for large in (False, True):
        right = sorted((r for r in rows if r.large == large and not r.problem), key=lambda r: r.ratio)
        if not right:
            continue
        mean = statistics.geometric_mean(row.ratio for row in right)
        under = sum(row.ratio < LEAST_LARGE_RATIO for row in right) if large else 0
        print(f"\nThe worst {'large' if large else 'small'} cases:", *right[: max(worst, under)], sep="\n")
        if large:
            lines.append(f"large: {mean:.2f}x NumPy's speed, {under} under {LEAST_LARGE_RATIO}x")
        else:
            lines.append(f"small: {1 / mean:.2f}x NumPy's time")
        lines[-1] += f" (geometric mean of {len(right)} cases)"
    print("", *lines, *(row for row in rows if row.problem), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench width", description="Times every function against NumPy."
    )
    cores = machine.threads()
    add = parser.add_argument
    add("pattern", nargs="?", default="", type=re.compile, metavar="PATTERN", help="only sources that match")
    add("--dtype", choices=ALL, help="only this type")
    add("--size", choices=["small", "large"], help="only this size")
    add("--megabytes", type=int, default=100, metavar="M", help="of a large array (default: 100)")
    add("--threads", type=int, default=min(2, cores), metavar="N", help="use N cores (default: %(default)s)")
    add("--worst", type=int, default=15, metavar="N", help="list the N worst cases (default: 15)")
    add("--verbose", action="store_true", help="print every case as it ends")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the cores that this process may use")
    if options.megabytes < 1:
        parser.error("--megabytes must be at least 1")
    machine.confine(options.threads)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would hold NumPy to a lesser CPU
        os.environ.pop(name, None)
    if machine.busy_cores() > 0.4:
        print("MACHINE WAS BUSY")
    warnings.simplefilter("ignore", RuntimeWarning)
    rows = []
    for row in run(options):
        rows.append(row)
        if options.verbose:
            print(row, flush=True)
    if not rows:
        parser.error("no case matches")
    summarise(rows, options.worst)
    return 1 if any(row.problem for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
