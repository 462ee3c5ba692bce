"""`./dev fuzz`: runs libFuzzer on each target until it has had so much CPU time since its last finding."""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import seeds

# The targets take turns, and a campaign that is stopped loses at most one.
TURN_SECONDS = 150


def clean_seconds(log, target):
    """What the log credits the target with since its last finding."""
    total = 0
    for name, seconds, _, findings in map(str.split, log.read_text().splitlines()):
        if name == target:
            total = total + int(seconds) if findings == "0" else 0
    return total


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sow(target, corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def take_turn(target, seconds, folder):
    """Gives the CPU seconds, the number of inputs, and the report if there was a finding."""
    command = ["tempe-fuzz", f"--target={target}", f"--seconds={seconds}", f"-artifact_prefix={folder}/"]
    command += ["-max_len=8192", "-malloc_limit_mb=256", "-rss_limit_mb=2500", "-report_slow_units=1000"]
    command += ["-print_final_stats=1", "-print_funcs=0", folder / "corpus"]
    # In memory, since every input becomes a file.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        environment = os.environ | {"TMPDIR": scratch, "XDG_CACHE_HOME": scratch}
        before = child_seconds()
        result = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, check=False)
    text = result.stderr.decode(errors="replace")
    inputs = re.search(r"number_of_executed_units: (\d+)", text)
    report = re.sub(r"(?m)^(#\d+\t|INFO:|stat::|\tNEW_FUNC).*\n", "", text) if result.returncode else None
    return round(child_seconds() - before), int(inputs[1]) if inputs else 0, report


def main():
    known = subprocess.check_output(["tempe-fuzz"], text=True).split()
    parser = argparse.ArgumentParser("./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"all by default: {', '.join(known)}")
    parser.add_argument("--seconds", type=int, default=60, help="CPU time for each target (default: 60)")
    parser.add_argument("--log", type=Path, help="note each turn here, and go on from what it holds already")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(known):
        parser.error(f"unknown target {min(unknown)}; there are {', '.join(known)}")

    cache = Path(os.environ["TEMPE_DEV_CACHE"], "fuzz")
    left = dict.fromkeys(options.targets or known, options.seconds)
    if options.log:
        options.log.touch()
        left = {target: seconds - clean_seconds(options.log, target) for target, seconds in left.items()}
    for target in left:
        sow(target, cache / target / "corpus")

    failed = []
    while waiting := [target for target in left if left[target] > 0 and target not in failed]:
        target = max(waiting, key=left.get)
        seconds, inputs, report = take_turn(target, min(left[target], TURN_SECONDS), cache / target)
        left[target] -= seconds
        line = f"{target} {seconds} {inputs} {int(report is not None)}"
        if options.log:
            with options.log.open("a") as log:
                print(line, file=log)
        print(f"{target}: {inputs:,} inputs in {seconds} s", flush=True)
        if report is not None:
            print(report, flush=True)
            failed.append(target)
    sys.exit(f"findings in {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
