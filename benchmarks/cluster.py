"""Times Tempe on MPI ranks and on Dask, counts the bytes that move, and projects larger clusters."""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import tempe as tp
from common import Backend, Call, Data, as_arrays
from measure import ensure_data
from workloads import find, kmeans, lm, ohc_file

ON_RANKS = ["lm", "kmeans", "components", "jacobi2d", "ohc_memory", "ohc_file"]
ON_DASK = {"lm": 5, "kmeans": 5, "ohc_file": 3}  # With the speed-up that each should have.
STEPS: dict[str, tuple[int, Callable[[Any], Any]]] = {  # Columns, and the work between two merges.
    "lm": (lm.COLUMNS, lambda x: lm.lm(tp, x, x[:, 0])),
    "kmeans": (kmeans.COLUMNS, lambda x: kmeans.step(tp, x, tp.asarray(np.asarray(x[: kmeans.K])))),
}

# What the projection assumes.
ROWS, LINK, HANDLING = 10**9, 12.5e9, 50e-6


def median_seconds(call: Call, calls: int = 7, cold: int = 3) -> float:
    times = []
    for _ in range(cold + calls):
        start = time.perf_counter()
        result = call()
        if not hasattr(result, "to_numpy"):
            as_arrays(result)
        times.append(time.perf_counter() - start)
    return statistics.median(times[cold:])


def tempe_call(name: str, data: Data) -> Call:
    return next(impl for impl in find(name).impls if impl.name == "tempe").prepare(data)


def checked(name: str, data: Data, call: Call) -> Call:
    workload = find(name)
    for found, wanted in zip(as_arrays(call()), as_arrays(workload.reference(data)), strict=True):
        if not np.nanmax(np.abs(found - wanted)) <= workload.tolerance * np.nanmax(np.abs(wanted)):
            sys.exit(f"{name} gave a wrong result")
    return call


@contextlib.contextmanager
def generated(name: str, scale: float) -> Iterator[Data]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        yield Data(ensure_data(name, find(name), scale).folder, Path(scratch))


def launch(ranks: int, threads: int, *arguments: object, **variables: str) -> Any:
    """Runs one of the `inside_` functions, and gives its result."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, sys.executable, __file__, "inside", *map(str, arguments)]
    environment = os.environ | variables | {"TEMPE_NUM_THREADS": str(threads)}
    return json.loads(subprocess.check_output(command, env=environment))


def inside_time(name: str, folder: str, scratch: str) -> tuple[float, int]:
    call = tempe_call(name, Data(Path(folder), Path(scratch)))
    seconds, before = median_seconds(call), tp.traffic().bytes
    as_arrays(call())
    return seconds, tp.traffic().bytes - before


def inside_step(name: str, path: str) -> tuple[float, int, int]:
    x = tp.read(path).compute()
    seconds = median_seconds(lambda: STEPS[name][1](x), calls=3)
    before = tp.traffic()
    np.asarray(STEPS[name][1](x))
    return seconds, tp.traffic().bytes - before.bytes, tp.traffic().rounds - before.rounds


def inside_memory(reader: str, path: str) -> list[list[int]]:
    x = getattr(tp, reader)(path).compute()
    np.asarray(lm.lm(tp, x, x[:, 0]))
    lists = Path(f"/proc/{os.getppid()}/task").glob("*/children")
    ranks = [Path("/proc", pid) for file in lists for pid in file.read_text().split()]

    def field(file: Path, name: str) -> int:
        return int(file.read_text().split(name)[1].split()[0])

    return [[field(rank / "status", "VmHWM:") << 10, field(rank / "io", "rchar:")] for rank in ranks]


def ranks(names: list[str], scale: float) -> bool:
    print("workload     2 threads   2 ranks   ratio   moved in a call")
    ratios = []
    for name in names or ON_RANKS:
        with generated(name, scale) as data:
            # They take turns, since the machine's speed drifts.
            runs = [
                [launch(n, 3 - n, "time", name, data.folder, data.scratch) for n in (1, 2)] for _ in range(3)
            ]
        alone, spread = (min(run[i][0] for run in runs) for i in (0, 1))
        ratios.append(spread / alone)
        print(
            f"{name:12} {alone * 1e3:6.1f} ms {spread * 1e3:6.1f} ms {ratios[-1]:7.2f} {runs[0][1][1]:14,} B"
        )
    return bool(max(ratios) <= 1.15)


def dask_call(name: str, data: Data, chunks: int) -> Call:
    """The same source on `dask.array`, with its inputs persisted. Small results come back to NumPy."""
    import dask
    import dask.array as da

    if name == "ohc_file":

        def call() -> Any:
            with ohc_file.dask_layers(data, scheduler=None) as result:
                result.compute().to_netcdf(data.scratch / "ohc.nc")
            return ohc_file.written(data)

        return call

    def put(x: np.ndarray) -> Any:
        return x if len(x) < 1000 else da.from_array(x, chunks=(-(-len(x) // chunks), *x.shape[1:])).persist()

    def solve(*operands: Any) -> Any:
        return np.linalg.solve(*dask.compute(*operands))

    names = {
        "concat": da.concatenate,
        "eye": np.eye,
        "arange": np.arange,
        "linalg": SimpleNamespace(solve=solve),
    }
    xp = SimpleNamespace(**vars(da) | names | {"astype": lambda x, dtype: x.astype(dtype)})
    backend = Backend(xp, put, lambda f: lambda *arrays: np.asarray(f(*arrays)))
    return {"lm": lm, "kmeans": kmeans}[name].array(backend, data)  # type: ignore[no-any-return]


def on_dask(names: list[str], scale: float) -> bool:
    from distributed import Client

    os.environ["TEMPE_SPREAD"] = "all"  # Or this process would do some of the work.
    warnings.filterwarnings("ignore", "Sending large graph")
    print("workload     dask.array      Tempe   speed-up")
    is_met = True
    for name in names or ON_DASK:
        options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": 40}
        with generated(name, scale) as data, Client(**options) as client:
            sizes = [0] if name == "ohc_file" else [2, 16]
            peer = min(median_seconds(checked(name, data, dask_call(name, data, n)), 3, 0) for n in sizes)
            with tp.config(cluster=client):
                own = median_seconds(checked(name, data, tempe_call(name, data)))
        is_met &= peer / own >= ON_DASK[name]
        print(f"{name:12} {peer * 1e3:7.0f} ms {own * 1e3:7.0f} ms {peer / own:9.1f}x")
    return is_met


@contextlib.contextmanager
def matrix_file(rows: int, columns: int, suffix: str = ".npy") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = Path(folder, "x" + suffix)
        tp.write(tp.random.default_rng(0).random((rows, columns)), path)
        yield path


def memory(_: list[str], scale: float) -> bool:
    rows = round(1_000_000 * scale)
    print(f"{rows * lm.COLUMNS * 8e-6:.0f} MB on four ranks: peak resident MB, and share of the file read")
    for reader, suffix in (("read", ".npy"), ("read_matrix", ".npy"), ("read_matrix", ".csv")):
        with matrix_file(rows, lm.COLUMNS, suffix) as path:
            found = launch(4, 1, "memory", reader, path)
            cells = (f"{peak / 1e6:5.0f} {read / path.stat().st_size:4.0%}" for peak, read in found)
            print(f"{reader:12}{suffix:5}", *cells, sep="   ")
    return True


def projected(seconds: float, moved: float, rounds: int, nodes: int) -> tuple[float, float]:
    """Seconds for a step: the throughput model's bound, and with no overlap of its three parts."""
    times = {"work": seconds / nodes, "merge": rounds * (nodes - 1) * HANDLING}
    model = {
        "datatypes": {
            name: {"size": 1, "count": round(moved * (nodes - 1))} for name in ("rows", "parts", "sum")
        },
        "devices": ["nodes", "first"],
        "interconnects": [{"source": "nodes", "destination": "first", "bandwidth": LINK}],
        "algorithms": {
            name: {
                "in_type": a,
                "out_type": b,
                "implementations": [{"device": at, "throughput": 1 / times[name]}],
            }
            for name, a, b, at in (("work", "rows", "parts", "nodes"), ("merge", "parts", "sum", "first"))
        },
        "source": {"type": "rows", "device": "nodes"},
        "sink": {"type": "sum", "device": "first"},
    }
    return 1 / tp.throughput.solve(model).throughput_hz, sum(times.values()) + moved * (nodes - 1) / LINK


def traffic(names: list[str], scale: float) -> bool:
    is_met = True
    for name in names or STEPS:
        sizes, counts = [round(n * scale) for n in (125_000, 500_000, 2_000_000)], []
        for rows in sizes:
            with matrix_file(rows, STEPS[name][0]) as path:
                _, moved, rounds = launch(4, 1, "step", name, path, TEMPE_SPREAD="all")
                seconds = launch(1, 2, "step", name, path)[0]
            counts.append(moved / 3)
            print(f"{name}: {rows:9,} rows, {counts[-1]:7,.0f} B for each other rank in {rounds} rounds")
        is_met &= counts[-1] <= counts[0] * math.log2(2 * sizes[-1] / sizes[0])
        for nodes in (16, 128, 1024):
            growth = max(1, math.log2(2 * ROWS / nodes / (sizes[-1] / 4)))
            work = seconds * ROWS / sizes[-1]
            bound, serial = projected(work, max(counts) * growth, rounds, nodes)
            print(
                f"  projection, {ROWS:.0e} rows on {nodes:4} nodes: {bound:.2f} to {serial:.2f} s,"
                f" {work / nodes / serial:.0%} of a perfect speed-up"
            )
    return is_met


def main() -> int:
    if sys.argv[1:2] == ["inside"]:
        print(json.dumps(globals()[f"inside_{sys.argv[2]}"](*sys.argv[3:])))
        return 0
    parts = {"ranks": ranks, "dask": on_dask, "memory": memory, "traffic": traffic}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, help="what to measure; benchmarks/README.md describes each")
    parser.add_argument("workloads", nargs="*", help="only these of the part's workloads")
    parser.add_argument("--scale", type=float, default=1, help="multiply the data size by this")
    arguments = parser.parse_args()
    return 0 if parts[arguments.part](arguments.workloads, arguments.scale) else 1


if __name__ == "__main__":
    sys.exit(main())
