"""Times Tempe beside its peers. `./dev bench` starts it in the peers' environment."""

import argparse
import json
import sys
import time
from dataclasses import asdict

import limits
import machine
import workloads
from common import PEERS, Kind, Workload
from measure import Row, ensure_data, measure
from report import print_header, print_row, verdict


def needs(workload: Workload, options: argparse.Namespace) -> dict[Kind, float | None]:
    """The ratios asked for, against the classes of peer that the workload has."""
    asked: dict[Kind, float | None] = {"array": options.need, "expert": options.need_expert}
    return {kind: need for kind, need in asked.items() if any(impl.kind == kind for impl in workload.impls)}


def run_workload(name: str, options: argparse.Namespace) -> tuple[bool, str]:
    workload = workloads.find(name)
    data = ensure_data(name, workload, options.scale)
    floor, bound = limits.floor(workload.work(data)) if workload.work else (None, "")
    print(f"\n### {name}: {(data.folder / 'size.txt').read_text()}; threads: {options.threads}\n")
    print(f"Tolerance {workload.tolerance:.0e}." + (f" Floor {floor:.3f} s ({bound})." if floor else ""))
    print()
    print_header()
    saved = machine.cache_dir() / "results" / data.folder.name / f"threads-{options.threads}"
    saved.mkdir(parents=True, exist_ok=True)
    rows = []
    for implementation, kind in workload.rows():
        record = saved / f"{implementation}.json"
        if kind not in PEERS:
            if options.only == "peers":
                continue
            row = measure(name, workload, implementation, kind, data)
        elif options.quick and implementation not in workload.quick:
            continue
        elif options.only == "tempe":
            if not record.exists():
                continue
            row = Row(**json.loads(record.read_text()))
            row.notes.append(f"saved {(time.time() - row.taken) / 60:.0f} min ago")
        else:
            row = measure(name, workload, implementation, kind, data)
            record.write_text(json.dumps(asdict(row)))
        print_row(row, floor)
        rows.append(row)
    passed, summary = verdict(rows, needs(workload, options))
    line = f"{name}: {summary}"
    print(f"\n{line}", flush=True)
    return passed, line


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be a positive number")
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Times Tempe against its peers.")
    choices = [*workloads.NAMES, *workloads.GROUPS, "limits"]
    cores = machine.threads()
    add = parser.add_argument
    add("workloads", nargs="+", choices=choices, metavar="WORKLOAD", help=", ".join(choices))
    add("--only", choices=["peers", "tempe"], help="tempe: compare with the peers' saved times")
    add("--scale", type=positive, default=1.0, metavar="S", help="multiply the data size by S")
    add("--threads", type=int, default=min(2, cores), metavar="N", help="use N cores (default: 2)")
    add("--quick", action="store_true", help="only the peers known to be fastest")
    add("--need", type=positive, metavar="R", help="exit 1 below R x the best array peer")
    add("--need-expert", type=positive, metavar="E", help="exit 1 below E x the best expert")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the cores that this process may use")
    machine.confine(options.threads)
    names = list(dict.fromkeys(n for w in options.workloads for n in workloads.GROUPS.get(w, [w])))
    if "limits" in names:
        names.remove("limits")
        print(limits.describe(limits.rates(again=True)), flush=True)
    verdicts = [run_workload(name, options) for name in names]
    if len(verdicts) > 1:  # failures last, so that the last line explains the exit status
        print("", *(line for _, line in sorted(verdicts, key=lambda v: not v[0])), sep="\n")
    return 0 if all(passed for passed, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
