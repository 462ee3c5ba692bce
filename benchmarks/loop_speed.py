"""Times scalar loops against C++, and warm calls of `tp.jit`."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import tempe as tp

MOST_RATIO = 1.5
MOST_CALL_SECONDS = 10e-6

# Each loop in DaphneDSL and in C++, with its `n`. Both print one integer.
LOOPS = {
    "series": (
        "s = 0.0; for (i in 1:$n) s = s + 1.0 / as.f64(i * i); print(as.si64(s * 1e9));",
        "double s = 0; for (long i = 1; i <= n; ++i) s += 1.0 / double(i * i); result = s * 1e9;",
        150_000_000,
    ),
    "collatz": (
        """steps = 0;
        for (i in 1:$n) {
          x = i;
          while (x != 1) { if (x % 2 == 0) x = x / 2; else x = 3 * x + 1; steps = steps + 1; }
        }
        print(steps);""",
        """for (long i = 1; i <= n; ++i)
          for (long x = i; x != 1; ++result) x = x % 2 == 0 ? x / 2 : 3 * x + 1;""",
        1_000_000,
    ),
    "escape times": (
        """total = 0;
        for (i in 0:$n - 1) for (j in 0:$n - 1) {
          a = 3.0 * as.f64(i) / as.f64($n) - 2.0; b = 2.0 * as.f64(j) / as.f64($n) - 1.0;
          x = 0.0; y = 0.0; k = 0;
          while (k < 200 && x * x + y * y < 4.0) {
            t = x * x - y * y + a; y = 2.0 * x * y + b; x = t; k = k + 1;
          }
          total = total + k;
        }
        print(total);""",
        """for (long i = 0; i < n; ++i) for (long j = 0; j < n; ++j) {
          double a = 3.0 * i / n - 2.0, b = 2.0 * j / n - 1.0, x = 0, y = 0;
          for (long k = 0; k < 200 && x * x + y * y < 4.0; ++k, ++result) {
            double t = x * x - y * y + a; y = 2.0 * x * y + b; x = t;
          }
        }""",
        1200,
    ),
}
MAIN = """#include <cstdio>
#include <cstdlib>
int main(int, char** argv) {{ long n = atol(argv[1]), result = 0; {} printf("%ld\\n", result); }}
"""


def run(*command: object) -> tuple[float, str]:
    """From start to finish, once the kernel cache is warm."""
    outputs: list[str] = []
    words = list(map(str, command))
    times = timeit.repeat(
        lambda: outputs.append(subprocess.check_output(words, text=True)), number=1, repeat=2
    )
    return min(times), outputs[0]


def add(x: Any, y: Any) -> Any:
    return x + y


def dot(x: Any, y: Any) -> Any:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


def shift(x: Any, y: Any) -> None:
    for i in range(1, len(x)):
        x[i] = y[i - 1]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    misses = 0
    with tempfile.TemporaryDirectory() as name:
        script, source, program = (Path(name) / file for file in ("loop.daphne", "loop.cpp", "loop"))
        for title, (ours, theirs, n) in LOOPS.items():
            script.write_text(ours)
            source.write_text(MAIN.format(theirs))
            subprocess.run(["g++", "-O2", source, "-o", program], check=True)
            (seconds, output), (peer, expected) = run("tempe", "run", script, f"n={n}"), run(program, n)
            note = "" if output == expected else f"  WRONG: {output.strip()} for {expected.strip()}"
            print(f"{title:14} {seconds:.3f} s, C++ {peer:.3f} s: {seconds / peer:.2f} times as long{note}")
            misses += bool(note) or seconds > MOST_RATIO * peer

    vectors = np.ones(10), np.ones(10)
    for function, arguments in ((add, (1, 2.0)), (add, vectors), (dot, vectors), (shift, vectors)):
        names = {"call": tp.jit(function), "x": arguments[0], "y": arguments[1]}
        seconds = min(timeit.repeat("call(x, y)", globals=names, number=5000)) / 5000
        print(f"{function.__name__:6} of two {type(arguments[1]).__name__}s: {seconds * 1e6:.1f} us a call")
        misses += seconds > MOST_CALL_SECONDS
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
