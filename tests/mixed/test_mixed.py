"""Quick samples of the mixed programs and of the soak run. docs/development.md has the long runs."""

import subprocess
import sys
from pathlib import Path

import pytest


def output(script, *arguments):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("place", "count", "reached"),
    [("cpu", 150, "all kinds"), ("ranks", 25, "reached the ranks"), ("opencl", 3, "reached the device")],
)
def test_mixed_programs_agree(place, count, reached):
    summary = output("run.py", f"0:{count}", "--on", place)
    assert summary.startswith(f"{count} programs, 0 disagreements")
    assert reached in summary
    assert "rounded otherwise" not in summary


def test_a_short_soak_leaves_no_descriptor_buffer_or_file():
    assert output("soak.py", "--minutes", "0.03", "--warm-up", "0").count("flat") == 3
