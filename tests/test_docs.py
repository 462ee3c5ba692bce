"""Runs every `python`, `daphne` and `physl` block of the manual.

An `output` block after one is what it must print. Each block is a program of its own. The blocks of a page
share a working folder.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"python": [sys.executable], "daphne": ["tempe", "run"], "physl": ["tempe", "run"]}


def examples(page):
    text = page.read_text()
    blocks = list(re.finditer(r"^( *)```(\w*)\n(.*?)^\1```$", text, re.MULTILINE | re.DOTALL))
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block[2] in RUNNERS:
            line = text.count("\n", 0, block.start()) + 1
            expected = textwrap.dedent(following[3]) if following and following[2] == "output" else None
            name = f"{page.name}:{line}"
            yield pytest.param(page, block[2], textwrap.dedent(block[3]), expected, id=name)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {page: tmp_path_factory.mktemp(page.stem) for page in PAGES}


@pytest.mark.parametrize(("page", "language", "code", "expected"), [e for p in PAGES for e in examples(p)])
def test_example(page, language, code, expected, folders):
    program = folders[page] / f"example.{language}"
    program.write_text(code)
    command = [*RUNNERS[language], program.name]
    result = subprocess.run(command, cwd=program.parent, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert "DeprecationWarning" not in result.stderr
    if expected is not None:
        assert result.stdout == expected
