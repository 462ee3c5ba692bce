"""A workload's table, in Markdown, and its verdict."""

from common import PEERS, Kind
from measure import Row

COLUMNS = {
    "implementation": "<21",
    "class": "<6",
    "warm s": ">7",
    "min-max s": ">15",
    "cold s": ">7",
    "peak MiB": ">8",
    "x floor": ">7",
    "error": ">5",
    "notes": "",
}


def print_cells(*cells: str) -> None:
    padded = (format(cell, layout) for cell, layout in zip(cells, COLUMNS.values(), strict=True))
    print("|", " | ".join(padded), "|", flush=True)


def print_header() -> None:
    print_cells(*COLUMNS)
    print_cells(*["---"] * len(COLUMNS))


def print_row(row: Row, floor: float | None) -> None:
    if row.problem:
        cells = ["-"] * 6 + [row.problem]
    else:
        below = ["UNDER THE FLOOR"] if floor and row.seconds < floor else []
        cells = [
            f"{row.seconds:.4f}",
            f"{min(row.warm):.4f}-{max(row.warm):.4f}",
            f"{row.cold:.3f}",
            f"{row.peak_rss / 2**20:.0f}" if row.peak_rss else "-",
            f"{row.seconds / floor:.1f}" if floor else "-",
            f"{row.error:.0e}",
            ", ".join(row.notes + below),
        ]
    print_cells(row.name, row.kind, *cells)


def timed(rows: list[Row], name: str) -> Row | None:
    return next((row for row in rows if row.name == name and not row.problem), None)


def best(rows: list[Row], kind: str) -> Row | None:
    """The fastest of that class which has a time."""
    rivals = (row for row in rows if row.kind == kind and not row.problem)
    return min(rivals, key=lambda row: row.seconds, default=None)


def verdict(rows: list[Row], needs: dict[Kind, float | None]) -> tuple[bool, str]:
    """Whether Tempe is as many times faster as needed than the best peer of each class, and a summary."""
    tempe = timed(rows, "tempe")
    parts, short = [], []
    for kind, need in needs.items():
        label = "array peer" if kind == "array" else kind
        peer = best(rows, kind)
        if peer and tempe:
            parts.append(f"tempe is {peer.seconds / tempe.seconds:.2f} x the best {label} ({peer.name})")
        elif peer:
            parts.append(f"the best {label} ({peer.name}) takes {peer.seconds:.3f} s")
        if need is not None and not (peer and tempe and peer.seconds / tempe.seconds >= need):
            short.append(f"short of {need:g} x the best {label}")
    for row in (row for row in rows if not row.problem):
        if row.kind == "dsl" and tempe:
            parts.append(f"DaphneDSL takes {row.seconds / tempe.seconds:.2f} x Python's time")
        elif row.kind not in PEERS:
            parts.append(f"{row.name} takes {1000 * row.seconds:.1f} ms")
    # A peer that broke may be the one that would have won.
    gated = any(need is not None for need in needs.values())
    broken = [row for row in rows if row.problem]
    if broken:
        parts.append(f"no time for {', '.join(row.name for row in broken)}")
    passed = not short and not any(gated or row.kind not in PEERS for row in broken)
    return passed, "; ".join(parts + short)
