"""What `./dev bench --publish` writes, from made-up times."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def publish(monkeypatch, tmp_path):
    """Every workload has these times, into a copy of the manual."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from measure import Row
    from publish import HEADLINE, publish

    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/performance.md"):
        shutil.copy(ROOT / page, tmp_path / page)

    def run(tempe_problem=""):
        rows = [
            Row("numpy", "array", warm=[9.0]),
            Row("jax", "array", warm=[1.0, 1.25, 7.0]),
            Row("torch.compile", "array", "wrong"),
            Row("numba", "expert", warm=[0.125]),
            Row("tempe", "tempe", tempe_problem, warm=[0.25]),
        ]
        publish(dict.fromkeys(HEADLINE, rows), 2, tmp_path)

    return run


def test_the_chart_the_table_and_the_readme_agree(publish, tmp_path):
    publish()
    table = (tmp_path / "docs/performance.md").read_text()
    assert "| `lm` | 250 | 1,250, JAX | 5.00x | 125, Numba | 0.50x |  |\n" in table
    assert "| Geometric mean | | | 5.00x | | 0.50x | |\n\n" in table
    assert re.findall(r"\*\*(.*?x)\*\*", (tmp_path / "README.md").read_text()) == ["5.00x", "0.50x"]
    chart = ElementTree.parse(tmp_path / "docs/speed.svg")
    widths = [float(bar.get("width")) for bar in chart.findall(".//{*}g/{*}rect")]
    assert widths[0] == 10 * widths[1]


def test_a_wrong_result_publishes_nothing(publish, tmp_path):
    with pytest.raises(SystemExit, match="lm lacks a time"):
        publish("wrong")
    assert not (tmp_path / "docs/speed.svg").exists()
    assert (tmp_path / "README.md").read_text() == (ROOT / "README.md").read_text()
