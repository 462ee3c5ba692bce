"""How the first run of a program grows with its length: ./dev exec python benchmarks/compile_time.py

Each program is random, so that its pieces share no kernel, and runs in a new process with an empty kernel
cache. Its data is small, so its CPU time is that of compiling. Fails if an operation of the long program
costs over twice as much as one of the short.
"""

import argparse
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

MOST_GROWTH = 2.0

Statements = Iterator[str]  # Each has about four operations, and is valid in Python and in DaphneDSL.


def term(draw: random.Random, a: str, b: str) -> str:
    forms = ["{a} * {c} + {b} * {d}", "({a} - {b}) * {c} + {d}", "sqrt(abs({a})) * {c} - {d}"]
    forms += ["{a} / (abs({b}) + 1.5) * {c}", "tanh({a} * {c}) + {b} * {d}"]
    return draw.choice(forms).format(a=a, b=b, c=f"{draw.random() / 2:.3f}", d=f"{draw.random() / 2:.3f}")


def chain(draw: random.Random) -> Statements:
    while True:
        yield f"v0 = {term(draw, 'v0', 'x')}"


def web(draw: random.Random) -> Statements:
    """Sixteen variables that feed each other."""
    while True:
        target, a, b = (f"v{draw.randrange(16)}" for _ in range(3))
        yield f"{target} = {term(draw, a, b)}"


def siblings(draw: random.Random) -> Statements:
    """Sums that depend on the input alone."""
    while True:
        yield f"s = s + sum({term(draw, 'x', 'x')})"


def passes(draw: random.Random) -> Statements:
    """Each statement needs a finished sum of the one before."""
    while True:
        yield f"v0 = {term(draw, 'v0', 'mean(v0)')}"


def scalars(draw: random.Random) -> Statements:
    while True:
        yield f"s = {term(draw, 's', 's')}"


START = ["s = 0.5", *(f"v{i} = x * {i + 1}.0" for i in range(16))]
RESULT = f"s + sum({' + '.join(f'v{i}' for i in range(16))})"
PYTHON = """import numpy as np, tempe as tp
from {module} import abs, mean, sqrt, sum, tanh
{decorator}
def f(x):
{body}
print(float(f({module}.asarray(np.linspace(0.0, 1.0, 10_001)))))
"""


def python(statements: list[str], rounds: int, *, jit: bool) -> tuple[str, str]:
    lines = [*START, f"for i in range({rounds}):", *(f"    {s}" for s in statements), f"return {RESULT}"]
    body = "\n".join(f"    {line}" for line in lines)
    source = PYTHON.format(module="numpy" if jit else "tempe", decorator="@tp.jit" * jit, body=body)
    return "program.py", source.replace("numpy.asarray", "np.asarray").replace("tempe.asarray", "tp.asarray")


def daphne(statements: list[str], rounds: int) -> tuple[str, str]:
    start, body = (";\n".join(lines) + ";" for lines in (START, statements))
    loop = f"for (i in 1:{rounds}) {{\n{body}\n}}"
    return "program.daphne", f"x = seq(0.0, 10000.0, 1.0) / 10000.0;\n{start}\n{loop}\nprint({RESULT});"


LANGUAGES: dict[str, Callable[[list[str], int], tuple[str, str]]] = {
    "Python": lambda statements, rounds: python(statements, rounds, jit=False),
    "tp.jit": lambda statements, rounds: python(statements, rounds, jit=True),
    "DaphneDSL": daphne,
}
SHAPES = {chain: 1, web: 1, siblings: 1, passes: 1, scalars: 3000}  # With the rounds of the loop around it.


def seconds(name: str, source: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(source)
        command = [sys.executable] if path.suffix == ".py" else ["tempe", "run"]
        settings = {"XDG_CACHE_HOME": folder, "TEMPE_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.check_output([*command, str(path)], env=os.environ | settings)
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows that match this")
    parser.add_argument("--operations", type=int, default=10_000, help="in the long program")
    options = parser.parse_args()
    lengths = (options.operations // 10, options.operations)
    print(f"| Program | {lengths[0]:,} operations | {lengths[1]:,} | Growth |\n|---|---|---|---|")
    worst = 0.0
    for shape, rounds in SHAPES.items():
        for language, write in LANGUAGES.items():
            row = f"{shape.__name__}, {language}"
            if not re.search(options.pattern, row) or (rounds > 1 and language == "Python"):
                continue
            statements = shape(random.Random(1))
            least, short, long = (
                seconds(*write([next(statements) for _ in range(length // 4)], rounds))
                for length in (4, *lengths)
            )
            growth = (long - least) / (short - least)
            worst = max(worst, growth)
            print(f"| {row} | {short:.2f} s | {long:.2f} s | {growth:.1f}x |", flush=True)
    return int(worst > 10 * MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
