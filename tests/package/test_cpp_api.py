"""The installed tree, as a C++ program of the user's meets it."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized("GCC builds these against the ordinary build")

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(source, prefix, folder):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


def test_the_example_builds_and_finds_its_weights(prefix, tmp_path):
    build(ROOT / "examples" / "cpp", prefix, tmp_path)
    weights = re.findall(r"^weight (.+)", run(tmp_path / "regression", cwd=tmp_path), re.MULTILINE)
    assert [float(weight) for weight in weights] == pytest.approx([1, -2, 0.5], abs=0.01)


def test_the_manual_builds_and_prints_what_it_says(prefix, tmp_path):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "cpp.md").read_text(), re.M | re.S))
    (tmp_path / "CMakeLists.txt").write_text(blocks["cmake"])
    (tmp_path / "main.cpp").write_text(blocks["cpp"])
    build(tmp_path, prefix, tmp_path / "build")
    assert run(tmp_path / "build" / "app") == blocks["output"]


def test_one_header_gives_every_operation(prefix):
    included = re.findall(r'#include "tempe/(.+)"', (prefix / "include/tempe/tempe.h").read_text())
    assert {f"ops/{path.name}" for path in ROOT.glob("src/ops/*.h")} <= set(included)


def test_headers_stay_in_their_folder_and_need_only_fmt(prefix):
    assert [path.name for path in (prefix / "include").iterdir()] == ["tempe"]
    text = "".join(path.read_text() for path in (prefix / "include").rglob("*.*"))
    assert set(re.findall(r'#include [<"](\w+)[/.]', text)) - {"sys"} == {"tempe", "fmt"}


def test_the_command_runs(prefix, tmp_path):
    (tmp_path / "sum.daphne").write_text("print(sum(seq(1, 4, 1)));")
    assert run(prefix / "bin" / "tempe", "run", "sum.daphne", cwd=tmp_path) == "10\n"


def test_the_extensions_are_installed_and_find_their_libraries(prefix):
    for name in ("sql", "netcdf"):
        libraries = run("ldd", prefix / "lib" / f"libtempe_{name}.so")
        assert "not found" not in libraries
        assert f"{prefix}/lib/libtempe_core.so" in libraries
