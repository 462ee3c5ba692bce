"""Times DaphneDSL's built-ins against NumPy and pandas."""

import argparse
import re
import statistics
import sys
import timeit
from collections.abc import Callable

from builtin_cases import CASES, Inputs, Pair

SMALL = (10, 10)
COLUMNS = 500


def seconds(call: Callable[[], object]) -> float:
    """The best of a few rounds, and of fewer the longer they take."""
    first = timeit.timeit(call, number=1)
    count = max(1, int(1e-3 / first))
    return min(
        [first, *(t / count for t in timeit.repeat(call, number=count, repeat=3 if first < 0.05 else 1))]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose source matches")
    parser.add_argument("--megabytes", type=float, default=100, help="of a large matrix")
    parser.add_argument("--worst", type=int, default=15, help="how many cases to list for each size")
    options = parser.parse_args()

    status = 0
    for title, shape in (("Small", SMALL), ("Large", (int(options.megabytes * 1e6 / 8 / COLUMNS), COLUMNS))):
        inputs = Inputs(*shape)
        rows = []
        for source in filter(re.compile(options.pattern).search, CASES):
            pair = Pair(source, inputs)
            if problem := pair.difference():
                print(f"WRONG {source}: {problem}")
                status = 1
                continue
            ours, twin = seconds(pair.ours), seconds(pair.twin)
            rows.append((twin / ours, twin, ours, source))
        mean = statistics.geometric_mean(row[0] for row in rows)
        print(f"{title}, {shape[0]}x{shape[1]}: {mean:.2f}x in the geometric mean of {len(rows)} cases")
        for ratio, twin, ours, source in sorted(rows)[: options.worst]:
            print(f"{ratio:7.2f}x  twin {twin * 1e3:9.3f} ms, Tempe {ours * 1e3:9.3f} ms  {source}")
    return status


if __name__ == "__main__":
    sys.exit(main())
