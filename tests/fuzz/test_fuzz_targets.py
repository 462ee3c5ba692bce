"""The fuzz targets still reach their parsers."""

import subprocess

import pytest
from seeds import seeds

TARGETS = subprocess.check_output(["tempe-replay"], text=True).split()


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_are_accepted(replay, target):
    assert ": accepted\n" in replay(target, *seeds(target)[:12])
