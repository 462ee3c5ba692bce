import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.unsanitized("a sanitizer has memory of its own")
def test_a_billion_parameters_stay_within_the_budget():
    output = run("clicks.py", "--examples", "10000", "--memory", "32M")
    assert float(re.search(r"accuracy on the examples: (\S+)", output)[1]) > 0.8
    assert int(re.search(r"at most (\d+) MB", output)[1]) < 32 + 150


def test_the_recommender_beats_the_mean():
    error, spread = re.search(
        r"ratings: (\S+), against (\S+)", run("recommender.py", "--users", "5000")
    ).groups()
    assert float(error) < float(spread) / 2
