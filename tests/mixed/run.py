"""Checks the mixed programs of a range of seeds, and prints each that disagrees.

./dev exec python tests/mixed/run.py 0:5000 [--on opencl|ranks]
"""

import argparse
import faulthandler
import os
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tempe as tp  # First, so that the other ranks import nothing more.

sys.path += [str(Path(__file__).resolve().parent.parent / name) for name in ("python", "cluster", "device")]

import launch
import numpy as np
from mixed_programs import KINDS, MixedProgram
from modes import check

MOST_CPU_SECONDS = 300  # For one program. More counts as a hang.


def check_seeds(seeds, place, verbose):
    np.seterr(all="ignore")  # Scalars wrap, in loops that run round by round.
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    counts = Counter(programs=0, disagreements=0)
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
        if verbose:
            print(f"# seed {seed}", flush=True)
        program = MixedProgram(seed)
        if verbose:
            print(program.listing(program.outputs), flush=True)
        kinds = program.kinds() & KINDS.keys()
        counts.update(["programs", *kinds], **{"all kinds": kinds == KINDS.keys()})
        counts.update({"large": program.is_large, "from files": program.reads_files})
        if found := check(seed, program, place, counts):
            counts["disagreements"] += 1
            origin = "files" if program.reads_files else "memory"
            print(f"# seed {seed} disagrees, with inputs from {origin}\n{found}\n", flush=True)
    counts["kernels"] = tp.kernel_counts().compiled
    print(
        ", ".join(f"{count:d} {name}" for name, count in counts.items() if count or name == "disagreements")
    )
    return counts["disagreements"] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seeds", help="FIRST:END, or one seed")
    parser.add_argument("--on", choices=["cpu", "opencl", "ranks"], default="cpu")
    parser.add_argument("--ranks", type=int, default=3)
    parser.add_argument("--verbose", action="store_true", help="print each program before it runs")
    options = parser.parse_args()
    if options.on == "ranks" and "OMPI_COMM_WORLD_SIZE" not in os.environ:
        command = ["mpirun", "-n", str(options.ranks), sys.executable, *sys.argv]
        os.execvpe(command[0], command, os.environ | launch.LAUNCHER | launch.EVERYTHING)
    first, _, end = options.seeds.partition(":")
    with tempfile.TemporaryDirectory() as folder:
        if options.on == "opencl" and "OCL_ICD_VENDORS" not in os.environ:
            os.environ.setdefault("TEMPE_DEV_CHECKS", f"{os.environ['TEMPE_DEV_CACHE']}/checks")
            import environments

            os.environ.update(environments.pocl(Path(folder)))
        return check_seeds(range(int(first), int(end or int(first) + 1)), options.on, options.verbose)


if __name__ == "__main__":
    sys.exit(main())
