"""Times Tempe beside its peers. `./dev bench` starts it in the peers' environment."""

import argparse
import json
import sys
import textwrap
import time
from dataclasses import asdict

import limits
import machine
import workloads
from common import PEERS, Kind, Workload
from measure import Row, ensure_data, measure
from publish import publish
from report import print_header, print_row, verdict


def needs(workload: Workload, options: argparse.Namespace) -> dict[Kind, float | None]:
    """The ratios asked for, against the classes of peer that the workload has."""
    asked: dict[Kind, float | None] = {"array": options.need, "expert": options.need_expert}
    return {kind: need for kind, need in asked.items() if any(impl.kind == kind for impl in workload.impls)}


def run_workload(name: str, workload: Workload, options: argparse.Namespace) -> list[Row]:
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
    return rows


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be a positive number")
    return float(text)


def listing() -> str:
    groups = {group: names for group, names in workloads.GROUPS.items() if group != "all"}
    grouped = {name for names in groups.values() for name in names}
    groups["(no group)"] = [name for name in workloads.NAMES if name not in grouped]
    lines = ["groups and their workloads:"]
    for group, names in groups.items():
        start = f"  {group:<12}"
        layout = textwrap.TextWrapper(100, start, " " * len(start), break_on_hyphens=False)
        lines.append(layout.fill(" ".join(names)))
    return "\n".join([*lines, "", "See also `./dev bench width --help` and `./dev bench npbench --help`."])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Tempe beside its peers, and checks every result.",
        epilog=listing(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    choices = [*workloads.NAMES, *workloads.GROUPS, "limits"]
    cores = machine.threads()
    add = parser.add_argument
    meaning = "a workload or a group; `all`; or `limits`, for this machine's rates"
    add("workloads", nargs="+", choices=choices, metavar="WORKLOAD", help=meaning)
    add(
        "--only",
        choices=["peers", "tempe"],
        help="time one side; Tempe is set against the peers' saved times",
    )
    add("--scale", type=positive, default=1.0, metavar="S", help="multiply the data size by S")
    add("--threads", type=int, default=min(2, cores), metavar="N", help="use N cores (default: %(default)s)")
    add("--quick", action="store_true", help="only the peers known to be fastest")
    add("--need", type=positive, metavar="R", help="exit 1 below R x the best array peer")
    add("--need-expert", type=positive, metavar="E", help="exit 1 below E x the best expert")
    add("--publish", action="store_true", help="put the `headline` group's results into the README and docs/")
    options = parser.parse_args()
    options.names = list(dict.fromkeys(n for w in options.workloads for n in workloads.GROUPS.get(w, [w])))
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the cores that this process may use")
    is_whole = set(options.names) >= set(workloads.HEADLINE) and options.scale == 1 and not options.only
    if options.publish and not is_whole:
        parser.error("--publish needs a run of `headline` or `all`, with neither --only nor --scale")
    return options


def main() -> int:
    options = parse_options()
    machine.confine(options.threads)
    if "limits" in options.names:
        options.names.remove("limits")
        print(limits.describe(limits.rates(again=True)), flush=True)
    results, verdicts = {}, []
    for name in options.names:
        workload = workloads.find(name)
        results[name] = run_workload(name, workload, options)
        passed, summary = verdict(results[name], needs(workload, options))
        verdicts.append((passed, f"{name}: {summary}"))
        print(f"\n{name}: {summary}", flush=True)
    if len(verdicts) > 1:  # failures last, so that the last line explains the exit status
        print("", *(line for _, line in sorted(verdicts, key=lambda v: not v[0])), sep="\n")
    if options.publish:
        publish(results, options.threads, machine.ROOT)
    return 0 if all(passed for passed, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
