"""Puts a run of the headline workloads into the manual: the README's chart and means, and their table."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import chart
from common import PEERS, SCRIPT_ROW
from measure import BUSY, Row
from report import best, timed
from workloads import HEADLINE

HEAD = "| Workload | Tempe | Best array peer | Speed-up | Best expert | Speed-up | DaphneDSL's time |\n"
TITLES = ("Speed-up over the best array library", "Over the best expert's code")
SPELLINGS = {"jax": "JAX", "numpy": "NumPy", "netcdf4": "netCDF4", "onnxruntime": "ONNX Runtime"} | {
    name.lower(): name for name in ("Numba", "Polars", "GraphBLAS", "DuckDB", "PyTorch")
}


def spelt(peer: Row) -> str:
    return re.sub(r"\w+", lambda word: SPELLINGS.get(word[0], word[0]), peer.name)


def milliseconds(row: Row) -> str:
    return f"{1000 * row.seconds:,.{1 if row.seconds < 0.1 else 0}f}"


def contest(name: str, rows: list[Row]) -> tuple[Row, list[Row]]:
    """Tempe's row, and the best peer of each class."""
    tempe, peers = timed(rows, "tempe"), [peer for kind in PEERS if (peer := best(rows, kind))]
    if tempe is None or len(peers) < len(PEERS):
        raise SystemExit(f"bench: nothing is published, since {name} lacks a time")
    return tempe, peers


def table(results: dict[str, list[Row]], means: list[float]) -> Iterator[str]:
    yield HEAD + "|---" * 7 + "|\n"
    for name in HEADLINE:
        tempe, peers = contest(name, results[name])
        cells = [f"`{name}`", milliseconds(tempe)]
        for peer in peers:
            cells += [f"{milliseconds(peer)}, {spelt(peer)}", f"{peer.seconds / tempe.seconds:.2f}x"]
        script = timed(results[name], SCRIPT_ROW)
        cells.append(f"{script.seconds / tempe.seconds:.2f}x" if script else "")
        yield f"| {' | '.join(cells)} |\n"
    yield f"| Geometric mean | | | {means[0]:.2f}x | | {means[1]:.2f}x | |\n"


def rewrite(page: Path, pattern: str, parts: list[str]) -> None:
    """Puts the parts in the places of the pattern's matches."""
    between = re.split(pattern, page.read_text())
    if len(between) != len(parts) + 1:
        raise SystemExit(f"bench: {page} should have {len(parts)} of {pattern}, but has {len(between) - 1}")
    page.write_text("".join(text + part for text, part in zip(between, [*parts, ""], strict=True)))


def publish(results: dict[str, list[Row]], threads: int, root: Path) -> None:
    bars = {}
    for name, label in HEADLINE.items():
        tempe, peers = contest(name, results[name])
        bars[label] = [chart.Bar(peer.seconds / tempe.seconds, spelt(peer)) for peer in peers]
    means = [geometric_mean(bar.ratio for bar in panel) for panel in zip(*bars.values(), strict=True)]
    bars["Geometric mean"] = [chart.Bar(mean) for mean in means]

    note = f"Warm calls on {threads} cores. The dotted lines mark equal speed."
    if busy := [name for name in HEADLINE if any(BUSY in row.notes for row in results[name])]:
        print(f"bench: warning: the machine was busy during {', '.join(busy)}", file=sys.stderr)
    (root / "docs/speed.svg").write_text(chart.draw(TITLES, bars, note))
    rewrite(root / "docs/performance.md", re.escape(HEAD) + r"(?:\|.*\n)+", ["".join(table(results, means))])
    rewrite(root / "README.md", r"\*\*[\d.]+x\*\*", [f"**{mean:.2f}x**" for mean in means])
