import pytest

MODES = {
    "fused, one thread": {"TEMPE_FUSE": "1", "TEMPE_NUM_THREADS": "1"},
    "fused, three threads": {"TEMPE_FUSE": "1", "TEMPE_NUM_THREADS": "3"},
    "unfused, one thread": {"TEMPE_FUSE": "0", "TEMPE_NUM_THREADS": "1"},
    "unfused, three threads": {"TEMPE_FUSE": "0", "TEMPE_NUM_THREADS": "3"},
}


@pytest.fixture
def modes():
    """The environments under which a program must give the same results."""
    return MODES


@pytest.fixture
def script(tempe, tmp_path):
    """Runs a program that is given as text."""

    def run(text, *words, command="run", **options):
        (tmp_path / "script.daphne").write_text(text)
        return tempe(command, "script.daphne", *words, **options)

    return run
