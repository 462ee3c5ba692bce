import subprocess

import pytest


@pytest.fixture
def replay(tmp_path):
    """What a fuzz target says of each input."""

    def run(target, *inputs):
        for number, content in enumerate(inputs):
            (tmp_path / str(number)).write_bytes(content)
        command = ["tempe-replay", f"--target={target}", *map(str, range(len(inputs)))]
        return subprocess.check_output(command, cwd=tmp_path, timeout=120).decode(errors="replace")

    return run
