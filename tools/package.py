"""Builds a wheel in dist/ that holds its libraries and their licences. The arguments are for CMake."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
ENVIRONMENT = Path(sys.prefix)
PLATFORM = f"manylinux_2_35_{platform.machine()}"  # Ubuntu 22.04: glibc 2.35 and the libstdc++ of GCC 12.


def libraries() -> list[str]:
    """The packages under the heading `# Libraries` of environment.yml."""
    section = (ROOT / "environment.yml").read_text().split("\n  # Libraries")[1].split("\n  #")[0]
    return [name for name in re.findall(r"^  - ([\w.-]+)", section, re.MULTILINE) if name != "numpy"]


def licences(package: str) -> Path:
    """Conda leaves them in its package cache, which may be emptied, so the environment keeps a copy."""
    (record,) = (
        path for path in ENVIRONMENT.glob("conda-meta/*.json") if path.stem.rsplit("-", 2)[0] == package
    )
    kept = ENVIRONMENT / "share" / "package-licenses" / record.stem / package
    if not kept.exists():
        source = Path(json.loads(record.read_text())["extracted_package_dir"], "info", "licenses")
        if not source.exists():
            sys.exit(f"dev: {source} is missing\nhelp: delete {ENVIRONMENT} to install it again")
        shutil.copytree(source, kept)
    return kept


def build(folder: Path, cmake_arguments: list[str]) -> Path:
    settings = [
        f"build-dir={folder}",
        f"cmake.define.TEMPE_LICENSES={';'.join(str(licences(name)) for name in libraries())}",
        *(f"cmake.args={argument}" for argument in cmake_arguments),
    ]
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*command, *(f"-C{line}" for line in settings), "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def repair(wheel: Path) -> Path:
    repaired = wheel.parent / "repaired"
    # The core library is in the wheel already, but not yet where the command will look for it.
    command = ["auditwheel", "repair", "--strip", f"--plat={PLATFORM}", "--exclude=libtempe_core.so"]
    variables = os.environ | {"LD_LIBRARY_PATH": str(ENVIRONMENT / "lib")}
    subprocess.run([*command, "-w", repaired, wheel], env=variables, check=True)
    return next(repaired.iterdir())


def main() -> int:
    # Beside build/, the compiler's relative paths are the same, so ccache has every object.
    with tempfile.TemporaryDirectory(prefix="build.", dir=ROOT) as folder:
        try:
            wheel = repair(build(Path(folder), sys.argv[1:]))
        except subprocess.CalledProcessError as error:
            return error.returncode
        DIST.mkdir(exist_ok=True)
        for old in DIST.glob("tempe-*.whl"):
            old.unlink()
        print(shutil.move(wheel, DIST))
    return 0


if __name__ == "__main__":
    sys.exit(main())
