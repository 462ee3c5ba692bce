"""The progress bar. Each program works until it is interrupted."""

import os
import pty
import re
import select
import signal
import subprocess
import sys

import pytest

ENDLESS = """
import sys, numpy as np, tempe as tp
{}
try:
    np.asarray(tp.sum(tp.sin(tp.arange(10**13))))
except KeyboardInterrupt:
    pass
"""
NOTEBOOK = """
import io
class OutStream(io.TextIOWrapper):
    __module__ = "ipykernel.iostream"
sys.stderr = OutStream(sys.stderr.buffer)
"""
BAR = rb"\rtempe \[[#.]{20}\] +\d+%  step 1 of \d  "


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """What each program writes to standard error. They run side by side, since each takes seconds."""
    script = tmp_path_factory.mktemp("progress") / "endless.daphne"
    script.write_text("print(sum(sin(seq(1.0, 1e13, 1.0))));")
    python, command = [sys.executable, "-c", ENDLESS.format("")], ["tempe", "run", script]
    programs = {
        "python in a pipe": (python, os.pipe),
        "command in a pipe": (command, os.pipe),
        "short work": (
            [sys.executable, "-c", "import tempe as tp; int(tp.arange(10**7).sum())"],
            pty.openpty,
        ),
        "python": (python, pty.openpty),
        "command": (command, pty.openpty),
        "notebook": ([sys.executable, "-c", ENDLESS.format(NOTEBOOK)], os.pipe),
    }
    processes, readers, texts = [], {}, dict.fromkeys(programs, b"")

    def read_until(is_done):
        while readers and not is_done():
            ready = select.select(readers, [], [], 60)[0]
            assert ready, texts
            try:
                text = os.read(ready[0], 4096)
            except OSError:  # A terminal whose other end is closed.
                text = b""
            texts[readers[ready[0]]] += text
            if not text:
                del readers[ready[0]]
                os.close(ready[0])

    try:
        for name, (arguments, connect) in programs.items():
            reader, writer = connect()
            readers[reader] = name
            processes.append(
                subprocess.Popen(
                    arguments,
                    stdout=subprocess.DEVNULL,
                    stderr=writer,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                )
            )
            os.close(writer)
        read_until(lambda: all(b"3 s" in texts[name] for name in ("python", "command", "notebook")))
        for process in processes:
            process.send_signal(signal.SIGINT)
        read_until(lambda: False)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    return texts


@pytest.mark.parametrize("name", ["python", "command", "notebook"])
def test_long_work_shows_a_bar_and_blanks_it(shown, name):
    assert re.fullmatch(rb"%b2 s (%b\d+ s )+\r +\r" % (BAR, BAR), shown[name])


@pytest.mark.parametrize("name", ["python in a pipe", "command in a pipe", "short work"])
def test_there_is_no_bar(shown, name):
    assert shown[name] == b""
