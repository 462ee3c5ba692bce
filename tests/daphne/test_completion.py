"""Tab in real shells, and the help that comes from the same table of flags."""

import contextlib
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

CHECKS = Path(os.environ["TEMPE_DEV_CHECKS"]) / "bin"
MANUAL = (Path(__file__).resolve().parents[2] / "docs" / "command.md").read_text()

# What is typed before a Tab, and what the last word is after it.
LINES = {
    "tempe ru": "run",
    "tempe help pro": "profile",
    "tempe --ver": "--version",
    "tempe store ex": "export",
    "tempe store info --mem": "--memory",
    "tempe run --num": "--num-threads",
    "tempe run --device cu": "cuda",
    "tempe run --device=op": "--device=opencl",
    "tempe run fit.daphne --partitioning ste": "stealing",
    "tempe explain --after fu": "fuse",
    "tempe completion z": "zsh",
    "tempe run fi": "fit.daphne",
    "tempe run --num-threads 2 --timing fi": "fit.daphne",
    "tempe run fit.daphne data=ho": "data=houses.csv",
    "tempe profile --json ho": "houses.csv",
    "tempe profile --json=ho": "--json=houses.csv",
    "tempe run --memory ho": "ho",
    "tempe model fit.daphne ho": "ho",
    "tempe run --ht": "--ht",
    "tempe ho": "ho",
}


@pytest.fixture
def environment(tmp_path):
    for name in ("fit.daphne", "houses.csv"):
        (tmp_path / name).touch()
    return {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "dumb"}


@pytest.mark.parametrize(
    ("shell", "start"),
    [
        (["bash", "--norc", "--noprofile"], "source <(tempe completion bash)"),
        ([CHECKS / "zsh", "-f"], "autoload compinit; compinit -u; source <(tempe completion zsh)"),
        ([CHECKS / "zsh", "-f"], "tempe completion zsh >_tempe; fpath+=~; autoload compinit; compinit -u"),
    ],
    ids=["bash", "zsh", "zsh from a file"],
)
def test_tab_at_a_terminal(shell, start, environment, tmp_path):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(["setsid", "--ctty", *shell], cwd=tmp_path, env=environment, **streams) as process:
        os.close(theirs)
        # Ctrl-A goes to the start of the completed line, which is then echoed and not run.
        keys = "".join(f"{line}\t\x01echo >>.lines \n" for line in LINES)
        os.write(ours, f"set -o emacs; {start}\n{keys}exit\n".encode())
        with contextlib.suppress(OSError):  # The shell has closed the terminal.
            while select.select([ours], [], [], 60)[0] and os.read(ours, 4096):
                pass
        os.close(ours)
        process.kill()
    completed = (line.split()[-1] for line in (tmp_path / ".lines").read_text().splitlines())
    assert dict(zip(LINES, completed, strict=True)) == LINES


def test_fish(environment, tmp_path):
    script = "tempe completion fish | source; for line in $argv; echo (complete -C $line); end"
    command = [CHECKS / "fish", "--no-config", "-c", script, *LINES]
    offers = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()
    completed = (offer.split("\t")[0] or line.split()[-1] for line, offer in zip(LINES, offers, strict=True))
    assert dict(zip(LINES, completed, strict=True)) == LINES


def test_each_flag_is_in_the_help_and_the_manual(tempe):
    def offers(*words):
        return [line.split("\t")[0] for line in tempe("complete", *words).stdout.splitlines()]

    commands = [[name] for name in offers("")] + [["store", name] for name in offers("store", "")]
    assert ["store", "export"] in commands
    for command in [[], *commands]:
        shown = tempe(*command, "--help")
        assert f"Usage: {' '.join(['tempe', *command])} " in shown.stdout
        flags = offers(*command, "-")
        assert [flag for flag in flags if not re.search(rf"{flag}\b", shown.stdout)] == []
        assert [flag for flag in flags if not re.search(rf"{flag}\b", MANUAL)] == []
