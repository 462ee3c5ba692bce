"""Times Tempe on a GPU beside CuPy, JAX and torch.compile. It needs only those and NumPy.

Each library runs each workload in a process of its own, on several GB that are on the device already.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_cases import CASES, Case, bsc_heat_content, link_rate
from gpu_libraries import Library, library

PEERS = ("cupy", "jax", "torch.compile")
WORKLOADS = ("lm", "kmeans", "logreg", "blackscholes", "softmax", "ohc_memory", "jacobi2d")
WARM_SECONDS = 1.5  # Long enough for `auto` to settle.

type Figures = dict[str, Any]


def best_seconds(call: Callable[[], object], warm: float) -> float:
    call()
    started = time.perf_counter()
    while time.perf_counter() - started < warm:
        call()
    times = []
    for _ in range(5 if warm else 1):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(case: Case, own: Library, scale: float, from_host: bool) -> Figures:
    arrays = case.generate(scale)
    run = case.prepare(own)
    if from_host:

        def call() -> Any:
            return own.get(run(*map(own.borrow, arrays)))
    else:
        placed = [own.put(array) for array in arrays]

        def call() -> Any:
            return own.wait(run(*placed))

    flat = own.get(call()).ravel()
    sample = flat[:: max(1, flat.size // 997)].tolist()
    return {
        "seconds": best_seconds(call, WARM_SECONDS * min(1, int(scale * 100))),
        "bytes": case.bytes(arrays),
        "sample": sample,
    }


def work(name: str, workload: str, scale: float, from_host: bool) -> Figures:
    if workload == "link":
        return {"rate": link_rate(best_seconds)}
    if name == "bsc":
        arrays = CASES[workload].generate(scale)
        return {"seconds": best_seconds(lambda: bsc_heat_content(*arrays), 0)}
    return measure(CASES[workload], library(name), scale, from_host)


def ask(name: str, workload: str, scale: float, from_host: bool = False, **variables: str) -> Figures:
    """Empty if the library is missing or fails."""
    request = json.dumps([name, workload, scale, from_host])
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | variables
    done = subprocess.run(
        [sys.executable, __file__, "--worker", request],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 0:
        return dict(json.loads(done.stdout.splitlines()[-1]))
    print(
        f"{name} failed on {workload}: {(done.stderr.strip() or 'it crashed').splitlines()[-1]}",
        file=sys.stderr,
    )
    return {}


def milliseconds(figures: Figures) -> str:
    return f"{figures['seconds'] * 1e3:.2f}" if figures else "-"


def ratio(slower: Figures, quicker: Figures) -> str:
    return f"{slower['seconds'] / quicker['seconds']:.2f}x" if slower and quicker else "-"


def quickest(*all: Figures) -> Figures:
    return min(filter(None, all), key=lambda figures: figures["seconds"], default={})


def agree(case: Case, own: Figures, peer: Figures) -> bool:
    expected = np.array(peer["sample"])
    return bool(np.allclose(own["sample"], expected, 0, case.tolerance * np.abs(expected).max()))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(options: argparse.Namespace) -> bool:
    tempe = f"tempe:{options.device}"
    copies = [ask(name, "copy", options.scale) for name in (tempe, *options.peers)]
    bandwidth = max(
        (figures["bytes"] / figures["seconds"] for figures in copies if figures), default=float("nan")
    )
    print(f"The quickest copy on the device moves {bandwidth / 1e9:.0f} GB/s. Times are in ms.\n")
    heads = [
        "workload",
        "GB moved",
        "Tempe",
        *options.peers,
        "against the best peer",
        "of the bandwidth",
        "agrees",
    ]
    row(*heads)
    row(*["---"] * len(heads))
    is_right = True
    for workload in options.workloads:
        own = ask(tempe, workload, options.scale)
        peers = [ask(name, workload, options.scale) for name in options.peers]
        agrees = bool(own) and any(agree(CASES[workload], own, peer) for peer in peers if peer)
        is_right &= agrees
        moved = own.get("bytes", float("nan"))
        share = moved / own.get("seconds", 1) / bandwidth
        row(
            workload,
            f"{moved / 1e9:.1f}",
            *map(milliseconds, [own, *peers]),
            ratio(quickest(*peers), own),
            f"{share:.0%}",
            "yes" if agrees else "NO",
        )
    return is_right


def compare_from_host(options: argparse.Namespace) -> None:
    tempe, scale = f"tempe:{options.device}", options.scale
    own, bsc = ask(tempe, "ohc_memory", scale, True), ask("bsc", "ohc_memory", scale)
    print(f"Heat content: {milliseconds(own)} ms, and BSC's way {milliseconds(bsc)} ms: {ratio(bsc, own)}")
    streamed, link = ask(tempe, "sum", scale, True, TEMPE_DEVICE_MEMORY="2G"), ask("cupy", "link", scale)
    if streamed and link:
        rate = streamed["bytes"] / streamed["seconds"]
        print(f"A sum streams at {rate / 1e9:.1f} GB/s: {rate / link['rate']:.0%} of the link")
    print()
    row("from host memory", "cpu", options.device, "auto", "auto against the better")
    row(*["---"] * 5)
    for workload in options.workloads:
        cpu, gpu, auto = (ask(name, workload, scale, True) for name in ("tempe:cpu", tempe, "tempe:auto"))
        row(workload, *map(milliseconds, (cpu, gpu, auto)), ratio(auto, quickest(cpu, gpu)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        default=WORKLOADS,
        metavar="WORKLOAD",
        help="only these (default: %(default)s)",
    )
    parser.add_argument("--device", default="cuda", help="Tempe's (default: %(default)s)")
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=[*PEERS, "numpy"], help="only these")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the data size by this")
    parser.add_argument(
        "--from-host", action="store_true", help="time the copies too: streaming, plain copies and auto"
    )
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(work(*json.loads(options.worker))))
        return 0
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload {unknown.pop()}; there are {', '.join(WORKLOADS)}")
    if options.from_host:
        compare_from_host(options)
        return 0
    return 0 if compare(options) else 1


if __name__ == "__main__":
    sys.exit(main())
