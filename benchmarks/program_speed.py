"""Times whole programs against their peers. `./dev bench programs` starts it in Tempe's environment."""

import argparse
import os
import re
import statistics
import sys
from collections import defaultdict

import machine

SIZES = ("small", "medium", "large")
LEAST_RATIO = 0.9


def report(options: argparse.Namespace) -> int:
    # The libraries read their numbers of threads as they load.
    from program_timing import INTERFACES, measure
    from programs import PROGRAMS

    chosen = [p for p in PROGRAMS if options.pattern.search(p.name) and options.batch in (None, p.batch)]
    if not chosen:
        sys.exit("no program matches")
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    status = 0
    print(f"{'':40}{'fastest peer, ms':>17}", *(f"{name:>10}" for name in INTERFACES), "  first calls, ms")
    for program in chosen:
        for size in options.size:
            timing = measure(program, size, timed=not options.check)
            cells = dict.fromkeys(timing.problems, "WRONG") | timing.lacks
            for name, seconds in timing.warm.items():
                ratios[size, name].append(ratio := timing.peer_seconds / seconds)
                cells[name] = f"{'*' * (ratio < LEAST_RATIO)}{ratio:.2f}x"
            print(
                f"{program.name:33}{size:7}{timing.peer:7}{timing.peer_seconds * 1e3:10.3f}",
                *(f"{cells.get(name, 'right'):>10}" for name in INTERFACES),
                *(
                    f"{timing.first[name] * 1e3:5.0f}" if name in timing.first else " " * 5
                    for name in INTERFACES
                ),
                flush=True,
            )
            for name, problem in timing.problems.items():
                print(f"  {name}: {problem}")
                status = 1
    for (size, name), found in sorted(ratios.items(), reverse=True):
        mean, under = statistics.geometric_mean(found), sum(ratio < LEAST_RATIO for ratio in found)
        losses = f"{under} of {len(found)} under {LEAST_RATIO}x"
        print(f"{size:7}{name:5}{mean:6.2f}x in the geometric mean; {losses}")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench programs",
        description="Times users' programs against NumPy, SciPy, pandas and Polars.",
    )
    cores = machine.threads()
    add = parser.add_argument
    add("pattern", nargs="?", default="", type=re.compile, metavar="PATTERN", help="only names that match")
    add("--batch", type=int, metavar="N", help="only the programs of this batch")
    add("--size", nargs="+", choices=SIZES, default=SIZES, help="only these sizes")
    add("--check", action="store_true", help="compare the results, and time no warm calls")
    add("--threads", type=int, default=min(2, cores), metavar="N", help="use N cores (default: 2)")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the cores that this process may use")
    machine.confine(options.threads)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would hold NumPy to a lesser CPU
        os.environ.pop(name, None)
    return report(options)


if __name__ == "__main__":
    sys.exit(main())
