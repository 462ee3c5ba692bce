import pytest


@pytest.fixture
def physl(tempe, tmp_path):
    """Runs a program that is given as text, in an empty folder, and prints its last value."""

    def run(text, *words, name="program.physl", command="run", env=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        flags = ["--print"] if name.endswith(".physl") else []
        return tempe(command, *flags, name, *words, env=env)

    return run


@pytest.fixture
def output(physl):
    """Likewise for a program that must succeed."""

    def run(*arguments, **options):
        result = physl(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.removesuffix("\n")

    return run
