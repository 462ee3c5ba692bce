"""The width benchmark times every public function, or says why not."""

import operator
import re
import runpy
from pathlib import Path

import tempe as tp

TABLE = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "width_cases.py"))


def find(name):
    return operator.attrgetter(name)(tp)


def test_every_public_function_is_timed_or_left_out():
    sources = " ".join(case.source for case in TABLE["CASES"])
    listed = re.findall(r"\bxp\.([\w.]+)\(", sources) + " ".join(TABLE["LEFT_OUT"].values()).split()
    known = [find(name) for name in listed]
    methods = re.findall(r"\brng\.(\w+)", sources)
    known += [getattr(tp.random, name, None) for name in methods]
    modules = {"": tp, "fft.": tp.fft, "linalg.": tp.linalg, "random.": tp.random}
    public = [prefix + name for prefix, module in modules.items() for name in module.__all__]
    functions = [name for name in public if callable(find(name)) and not isinstance(find(name), type)]
    assert [name for name in functions if find(name) not in known] == []
