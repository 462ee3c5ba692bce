import os
import signal
import subprocess

import pytest

# A shell's background job starts with Ctrl-C ignored, and the tests that interrupt a loop would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def tempe(tmp_path):
    """Runs the command in an empty folder."""

    def run(*words, env=None, stdout=subprocess.PIPE):
        return subprocess.run(
            ["tempe", *words],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )

    return run


def pytest_runtest_setup(item):
    sanitizer = os.environ.get("TEMPE_SANITIZER")
    for mark in item.iter_markers("unsanitized"):
        if sanitizer and mark.kwargs.get("only", sanitizer) == sanitizer:
            pytest.skip(mark.args[0])
