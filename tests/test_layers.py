"""The folders under src/ depend on each other one way only."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def preprocess_in(layer, text):
    """Gives `text` to the compiler with the flags that the build uses for that layer."""
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    entry = next(entry for entry in entries if Path(entry["file"]).is_relative_to(ROOT / "src" / layer))
    command = shlex.split(entry["command"])
    command = [*command[: command.index("-o")], "-E", "-x", "c++", "-"]
    return subprocess.run(command, input=text, cwd=entry["directory"], capture_output=True, text=True)


def includes(*folders):
    for folder in folders:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".h", ".cpp", ".def"):
                for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE):
                    yield path.relative_to(ROOT), name


@pytest.mark.parametrize(
    ("layer", "header", "allowed"),
    [
        ("data", "base/shape.h", True),
        ("base", "data/buffer.h", False),
        ("runtime", "data/buffer.h", True),
        ("runtime", "compiler/codegen/target.h", False),
        ("prim", "data/buffer.h", False),
        ("ops", "array/array.h", True),
        ("compiler", "array/array.h", False),
    ],
)
@pytest.mark.unsanitized("it reads the ordinary build's flags")
def test_an_include_compiles_only_the_right_way(layer, header, allowed):
    assert (ROOT / "src" / header).exists()
    result = preprocess_in(layer, f'#include "{header}"\n')
    assert (result.returncode == 0) == allowed, result.stderr


def test_no_include_climbs_out_of_its_layer():
    assert [(path, name) for path, name in includes("src", "python") if ".." in name] == []


def test_only_ir_compiler_and_jit_include_llvm():
    users = {path for path, name in includes("src", "python") if re.match(r"(llvm|mlir)(-c)?/", name)}
    allowed = [Path("src", layer) for layer in ("ir", "compiler", "jit")]
    assert [path for path in users if not any(map(path.is_relative_to, allowed))] == []
