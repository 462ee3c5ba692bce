"""Times `tempe model`, with the start of its process."""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Algorithms, devices, whether every pair of devices has a link, the share of forks, and the most seconds.
CASES = [
    (79, 2, False, 0.0, 0.1),
    (79, 3, True, 0.2, 0.1),
    (1000, 8, False, 0.0, 1.0),
    (1000, 8, False, 0.2, 1.0),
    (1000, 8, True, 0.0, 1.0),
]


def write_model(path: Path, algorithms: int, devices: int, is_mesh: bool, forks: float) -> None:
    """A chain of which every stage runs on every device. A fork's second result joins it three stages on."""
    rng = random.Random(algorithms + devices)
    names = [f"d{i}" for i in range(devices)]
    sides = {i for i in range(algorithms - 3) if rng.random() < forks}
    types = [f"t{i}" for i in range(algorithms + 1)] + [f"s{i}" for i in sorted(sides)]
    lines = [
        "datatypes:",
        *(f"  {name}: {{size: 4, count: {10 ** rng.uniform(2, 6):.0f}}}" for name in types),
    ]
    lines += [f"devices: {json.dumps(names)}", "interconnects:"]
    for a, b in itertools.combinations(names, 2):
        if is_mesh or a == "d0":
            rate = rng.uniform(1e9, 3e10)
            lines.append(f"  - {{source: {a}, destination: {b}, bandwidth: {rate:.0f}, bidirectional: true}}")
    lines.append("algorithms:")
    for i in range(algorithms):
        inputs = f"t{i}" + (f", s{i - 3}" if i - 3 in sides else "")
        outputs = f"t{i + 1}" + (f", s{i}" if i in sides else "")
        lines += [
            f"  a{i}:",
            f"    in_types: [{inputs}]",
            f"    out_types: [{outputs}]",
            "    implementations:",
        ]
        lines += [f"      - {{device: {name}, throughput: {10 ** rng.uniform(2, 5):.1f}}}" for name in names]
    lines += ["source: {type: t0, device: d0}", f"sink: {{type: t{algorithms}, device: d0}}"]
    path.write_text("\n".join(lines) + "\n")


def timed(path: Path, *flags: str) -> tuple[float, int]:
    """The best of three, and the number of what-ifs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        output = subprocess.run(["tempe", "model", path, "--json", *flags], capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times), len(json.loads(output.stdout)["what_if"])


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(
        "| algorithms | devices | links | forks | no what-ifs | as by default | what-ifs |\n"
        + "|---" * 7
        + "|"
    )
    slow = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.yaml")
        for algorithms, devices, is_mesh, forks, most in CASES:
            write_model(path, algorithms, devices, is_mesh, forks)
            (bare, _), (full, count) = timed(path, "--what-if", "0"), timed(path)
            slow += full > most
            links = "all pairs" if is_mesh else "a star"
            times = f"{bare * 1e3:.0f} ms | {full * 1e3:.0f} ms"
            print(f"| {algorithms} | {devices} | {links} | {forks:.0%} | {times} | {count} |")
    return int(slow > 0)


if __name__ == "__main__":
    sys.exit(main())
