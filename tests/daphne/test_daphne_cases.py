"""Runs tests/cases/*.test. A case is `case TITLE`, a program, and one of:

---- output    exactly what it prints, and then an empty line if another case follows
---- error     lines that its message contains; it prints nothing else and ends with status 1
"""

import re
from pathlib import Path

import pytest


def read_cases():
    for path in sorted((Path(__file__).parents[1] / "cases").glob("*.test")):
        for case in re.split(r"(?:\A|\n)case ", path.read_text())[1:]:
            title, program, kind, expected = re.fullmatch(
                r"(.*?)\n(.*)---- (output|error)\n(.*)", case, re.DOTALL
            ).groups()
            yield pytest.param(program, kind, expected, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("program", "kind", "expected"), list(read_cases()))
def test_case(script, modes, program, kind, expected):
    for mode, env in modes.items():
        result = script(program, env=env)
        if kind == "output":
            assert (result.returncode, result.stderr, result.stdout) == (0, "", expected), mode
        else:
            assert (result.returncode, result.stdout) == (1, ""), mode
            for line in expected.splitlines():
                assert line in result.stderr, mode
