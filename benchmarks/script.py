"""Times a workload's DaphneDSL script from inside, with `now()`, which computes whatever is pending."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

from common import Data, Script

WARM_CALLS = 9


def quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def program(source: Path, script: Script, data: Data) -> str:
    """Calls are written out and every result is read, so that none is lifted from a loop or dropped."""
    results = [f"result{i}" for i in range(script.outputs)]
    lines = [source.read_text()]
    lines += [f"{name} = readMatrix({quoted(data.folder / f'{name}.npy')});" for name in script.inputs]
    for label in ["cold", *[""] * (WARM_CALLS - 1), "warm"]:
        lines += ["started = now();", f"{', '.join(results)} = run({', '.join(script.inputs)});"]
        lines += ["ended = now();", 'print("nanoseconds " + (ended - started));']
        for i, result in enumerate(results):
            target = quoted(data.scratch / label / f"{i}.npy")
            lines.append(f"writeMatrix({result}, {target});" if label else f"print(sum({result}));")
    return "\n".join(lines)


def time_script(source: Path, script: Script, data: Data) -> list[float]:
    """The seconds of each call, the cold one first. Saves the first and last results."""
    path = data.scratch / source.name
    path.write_text(program(source, script, data))
    output = data.scratch / "output.txt"
    with output.open("w") as out:
        process = subprocess.Popen(["tempe", "run", path], stdout=out)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"tempe run ended with status {os.waitstatus_to_exitcode(status)}")
    data.peak_rss = 1024 * usage.ru_maxrss
    for result in data.scratch.glob("*/[0-9].npy"):
        if np.load(result, mmap_mode="r").shape[1:] == (1,):  # DaphneDSL's vectors are columns
            np.save(result, np.load(result).ravel())
    return [int(count) / 1e9 for count in re.findall(r"nanoseconds (\d+)", output.read_text())]
