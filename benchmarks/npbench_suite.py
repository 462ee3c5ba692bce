"""NPBench's NumPy kernels under `tp.jit`, beside NumPy and Numba.

The checkout is a copy of spcl/npbench. Each implementation of each kernel runs in a process of its own, with
empty caches. A result that fails NPBench's own validation gets no time.
"""

import argparse
import copy
import importlib
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
NUMBA_VARIANTS = ("numba_n", "numba_np", "numba_npr")
SECONDS = 0.3  # Of repeats, after the first call.


def read_info(checkout: Path, name: str) -> dict[str, Any]:
    return dict(json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"])


def load(checkout: Path, name: str, preset: str, variant: str) -> tuple[Callable[..., Any], list[Any]]:
    info = read_info(checkout, name)
    sys.path.insert(0, str(checkout))
    stem = f"npbench.benchmarks.{info['relative_path'].replace('/', '.')}.{info['module_name']}"
    function = getattr(importlib.import_module(f"{stem}_{variant}"), info["func_name"])
    values = dict(info["parameters"][preset])
    if init := info.get("init"):
        made = getattr(importlib.import_module(stem), init["func_name"])(
            *(values[a] for a in init["input_args"])
        )
        values |= zip(init["output_args"], made if len(init["output_args"]) > 1 else [made], strict=True)
    return function, [values[a] for a in info["input_args"]]


def is_valid(expected: Any, result: Any, info: dict[str, Any]) -> bool:
    """With NPBench's tolerances, which it widens for a few chaotic kernels."""
    if np.shape(expected) != np.shape(result):
        return False
    close = np.allclose(
        expected, result, rtol=info.get("rtol", 1e-5), atol=info.get("atol", 1e-8), equal_nan=True
    )
    return bool(
        close or np.linalg.norm(expected - result) < info.get("norm_error", 1e-5) * np.linalg.norm(expected)
    )


def work(checkout: Path, name: str, preset: str, variant: str, reference: Path) -> dict[str, Any]:
    function, arguments = load(checkout, name, preset, "numpy" if variant == "tempe" else variant)
    if variant == "tempe":
        import tempe as tp

        function = tp.jit(function)
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < SECONDS and len(times) < 30):
        given = copy.deepcopy(arguments)
        start = time.perf_counter()
        result = function(*given)
        times.append(time.perf_counter() - start)
    # What it returns, and the arguments that it has changed.
    outputs = dict(enumerate(() if result is None else result if isinstance(result, tuple) else (result,)))
    changed = {-1 - i: a for i, a in enumerate(given) if not np.array_equal(a, arguments[i])}
    if variant == "numpy":
        reference.write_bytes(pickle.dumps(outputs | changed))
    outputs |= {-1 - i: a for i, a in enumerate(given)}
    expected = pickle.loads(reference.read_bytes())
    info = read_info(checkout, name)
    if not all(key in outputs and is_valid(value, outputs[key], info) for key, value in expected.items()):
        return {"error": "wrong result"}
    warm = statistics.median(times[1:])
    return {"warm": warm, "compile": max(0.0, times[0] - warm)}


def measure(options: argparse.Namespace, name: str, variant: str, folder: str) -> dict[str, Any]:
    python = [str(ROOT / "dev"), "exec", "python"] if variant == "tempe" else [sys.executable]
    command = [
        *python,
        "-B",
        __file__,
        options.checkout,
        name,
        "--preset",
        options.preset,
        "--worker",
        variant,
        folder,
    ]
    caches = {"XDG_CACHE_HOME": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/numba"}
    try:
        run = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | caches, timeout=options.limit
        )
    except subprocess.TimeoutExpired:
        return {"error": "too slow"}
    if run.returncode != 0:
        return {"error": (run.stderr.strip().splitlines() or [f"status {run.returncode}"])[-1][:100]}
    return dict(json.loads(run.stdout.splitlines()[-1]))


def compare(options: argparse.Namespace, name: str) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        row = {variant: measure(options, name, variant, folder) for variant in ("numpy", "tempe")}
        variants = [measure(options, name, v, folder) for v in NUMBA_VARIANTS if "numba" in options.peers]
    row["numba"] = min(variants, key=lambda m: m.get("warm", np.inf), default={})
    return row


def report(rows: list[dict[str, dict[str, Any]]]) -> None:
    valid = [row for row in rows if "warm" in row["tempe"]]
    print(f"{len(valid)} of {len(rows)} validate")
    for peer in ("numpy", "numba"):
        if ratios := [row[peer]["warm"] / row["tempe"]["warm"] for row in valid if "warm" in row[peer]]:
            mean = statistics.geometric_mean(ratios)
            print(
                f"against {peer}: {mean:.2f}x in geometric mean of {len(ratios)}, at least {min(ratios):.2f}x"
            )
    for who in ("tempe", "numba"):
        if seconds := [row[who]["compile"] for row in valid if "compile" in row[who]]:
            print(f"{who} compiles in {statistics.median(seconds):.3f} s at the median")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench npbench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path, help="NPBench's folder")
    parser.add_argument("kernels", nargs="*", help="only these")
    parser.add_argument("--preset", default="M", help="NPBench's size of the data (default: %(default)s)")
    parser.add_argument("--peers", default="numpy,numba", help="set off by commas (default: %(default)s)")
    parser.add_argument(
        "--limit", type=float, default=120, help="seconds for one process (default: %(default)s)"
    )
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        variant, folder = options.worker
        print(
            json.dumps(
                work(
                    options.checkout, options.kernels[0], options.preset, variant, Path(folder) / "reference"
                )
            )
        )
        return
    rows = []
    print(f"{'kernel':26}{'tempe, ms':>10}{'compile':>9}{'x numpy':>9}{'x numba':>9}")
    for name in options.kernels or sorted(
        path.stem for path in (options.checkout / "bench_info").glob("*.json")
    ):
        rows.append(row := compare(options, name))
        ours = row["tempe"]
        if "error" in ours:
            print(f"{name:26}{ours['error']}", flush=True)
            continue
        ratios = "".join(
            f"{row[peer].get('warm', np.nan) / ours['warm']:9.2f}" for peer in ("numpy", "numba")
        )
        print(f"{name:26}{1e3 * ours['warm']:10.2f}{1e3 * ours['compile']:9.0f}{ratios}", flush=True)
    report(rows)


if __name__ == "__main__":
    main()
