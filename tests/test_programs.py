"""A sample of the benchmark's programs gives its peers' results through every interface."""

import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).parent.parent / "benchmarks" / "program_speed.py"
SAMPLE = "welch|drawdown|fir_|haar|rotate|julia|epidemic|hops|segment|monthly"


def test_a_sample_of_small_programs_is_right():
    command = [sys.executable, "-B", RUNNER, SAMPLE, "--size", "small", "--check"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" small ") == SAMPLE.count("|") + 1
