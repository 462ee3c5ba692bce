"""Generates a workload's data, runs one implementation in a process of its own, and checks its results."""

import hashlib
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import machine
from common import PEERS, Data, Kind, Workload, as_arrays

HERE = Path(__file__).parent
TIMEOUT_SECONDS = 300
BUSY = "MACHINE WAS BUSY"


@dataclass
class Row:
    name: str
    kind: Kind
    problem: str = ""  # why there is no time: "failing ..." or "wrong ..."
    warm: list[float] = field(default_factory=list)
    cold: float = 0.0
    peak_rss: int = 0
    error: float = 0.0
    notes: list[str] = field(default_factory=list)
    taken: float = field(default_factory=time.time)

    @property
    def seconds(self) -> float:
        return statistics.median(self.warm)


def ensure_data(name: str, workload: Workload, scale: float) -> Data:
    """Inputs and reference results, generated once for each version of the generator."""
    source = (HERE / "workloads" / f"{name.partition('-')[0]}.py").read_text()
    for imported in re.findall(r"from workloads\.(\w+)", source):
        source += (HERE / "workloads" / f"{imported}.py").read_text()
    stem = f"{name}-{scale:g}"
    folder = machine.cache_dir() / "data" / f"{stem}-{hashlib.sha256(source.encode()).hexdigest()[:8]}"
    data = Data(folder, folder)
    if not (workload.keep_data and (folder / "size.txt").exists()):
        print(f"bench: generating {name}", file=sys.stderr)
        for stale in folder.parent.glob(f"{stem}-*"):
            shutil.rmtree(stale)
        (folder / "reference").mkdir(parents=True)
        size = workload.generate(data, scale)
        for i, array in enumerate(as_arrays(workload.reference(data))):
            np.save(folder / "reference" / f"{i}.npy", array)
        os.sync()  # no write-back while timing
        (folder / "size.txt").write_text(size)
    return data


def load_results(folder: Path) -> list[np.ndarray]:
    return [np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))]


def relative_error(results: list[np.ndarray], references: list[np.ndarray]) -> float:
    """The largest max|result - reference| / max|reference|; NaN if a result holds one."""
    shapes, expected = [r.shape for r in results], [r.shape for r in references]
    if shapes != expected:
        raise ValueError(f"shapes {shapes}, expected {expected}")
    errors, block = [], 1 << 16
    for result, reference in zip(results, references, strict=True):
        got, want = np.asarray(result).ravel(), np.asarray(reference).ravel()
        parts = [slice(i, i + block) for i in range(0, want.size, block)]
        gap = np.max([np.abs(got[part] - want[part]).max() for part in parts])
        errors.append(gap / max(want.max(), -want.min()))
    return float(np.max(errors))


def run_worker(command: list[str], log: Path, env: dict[str, str]) -> str:
    """Returns what went wrong, or nothing."""
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, env=env, start_new_session=True)
    try:
        status = process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"no result after {TIMEOUT_SECONDS} s"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if status == 0 and (log.parent / "report.json").exists():
        return ""
    lines = log.read_text(errors="replace").strip().splitlines()
    print(*lines[-25:], sep="\n", file=sys.stderr)
    return f"exit {status}: {lines[-1][:160] if lines else 'no output'}"


def measure(name: str, workload: Workload, implementation: str, kind: Kind, data: Data) -> Row:
    row, env = Row(implementation, kind), dict(os.environ)
    temporary = machine.cache_dir() / "tmp"
    temporary.mkdir(exist_ok=True)
    if kind in PEERS:
        python, env["TMPDIR"] = [sys.executable, "-E", "-s"], str(temporary)
    else:
        python = [str(machine.ROOT / "dev"), "exec", "python"]
    if machine.busy_cores() > 0.4 and machine.busy_cores(1) > 0.4:
        row.notes.append(BUSY)
    with tempfile.TemporaryDirectory(dir=temporary) as path:
        scratch = Path(path)
        command = [*python, str(HERE / "worker.py"), name, implementation, str(data.folder), path]
        if failure := run_worker(command, scratch / "log", env):
            return Row(implementation, kind, f"failing ({failure})")
        report = json.loads((scratch / "report.json").read_text())
        references = load_results(data.folder / "reference")
        for label in ("cold", "warm"):
            try:
                error = relative_error(load_results(scratch / label), references)
            except (ValueError, TypeError, LookupError, OSError) as reason:
                return Row(implementation, kind, f"wrong ({label} call: {reason})")
            if not error <= workload.tolerance:
                detail = f"error {error:.1e}, tolerance {workload.tolerance:.0e}"
                return Row(implementation, kind, f"wrong ({label} call: {detail})")
            row.error = max(row.error, error)
    row.warm, row.cold, row.peak_rss = report["warm"], report["cold"], report["peak_rss"]
    return row
