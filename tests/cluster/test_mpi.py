import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from launch import EVERYTHING, mpirun, output, python

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


@pytest.fixture
def matrix(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((4000, 100)))
    return tmp_path / "x.npy"


def failure(*arguments, **options):
    result = mpirun(*arguments, **options)
    assert result.returncode != 0
    return result.stderr


@pytest.mark.parametrize(("ranks", "first"), [(2, 0), (3, 1), (4, 2)])
def test_ranks_change_no_bit(ranks, first):
    """Each takes a third of the formulas."""
    seeds = {"TEMPE_TEST_SEEDS": f"{ranks * 20}:{ranks * 20 + 10}"}
    assert output(ranks, sys.executable, HERE / "same_bits.py", first, 3, **EVERYTHING, **seeds) == "same\n"


@pytest.mark.parametrize(
    ("example", "sizes"), [("regression", [1, 2, 3]), ("kmeans", [3]), ("logistic", [2]), ("pca", [3])]
)
def test_the_examples_print_what_one_process_does(example, sizes):
    command = ["tempe", "run", ROOT / "examples" / f"{example}.daphne"]
    alone = subprocess.check_output(command, text=True)
    for ranks in sizes:
        assert output(ranks, *command, TEMPE_SPREAD="all") == alone


def test_the_program_runs_once(tmp_path):
    source = """
        import os, subprocess
        with open("log", "a") as log:
            print("ran", file=log)
        x = np.random.random((3000, 300))
        print(np.allclose(tp.asarray(x).sum(axis=0), x.sum(axis=0)), tp.traffic().rounds)
        subprocess.run(["tempe", "--version"], check=True, capture_output=True)
        subprocess.run(["tempe", "--version"], check=True, capture_output=True, env=os.environ)
    """
    assert output(3, *python(source), cwd=tmp_path, **EVERYTHING) == "True 1\n"
    assert (tmp_path / "log").read_text() == "ran\n"


def test_ranks_can_be_left_on_their_own():
    assert output(2, *python("print(tp.traffic().rounds, end='')"), TEMPE_CLUSTER="none") == "00"
    assert "would wait for them" in failure("-n", 2, *python("import mpi4py"))


def test_large_work_spreads_unasked_and_small_work_does_not():
    source = """
        x = tp.random.default_rng(0).random((100, 100)).compute()
        float((x * x).sum())
        print(tp.traffic().rounds)
        x = tp.random.default_rng(0).random((100_000, 100)).compute()
        float((x * x).sum())
        print(tp.traffic().rounds, tp.traffic().bytes < x.size)
    """
    assert output(2, *python(source)) == "0\n2 True\n"


def test_data_moves_once_and_stencils_exchange_only_their_edges():
    source = """
        x = tp.asarray(np.ones((3000, 1000)))
        for _ in range(4):
            before = tp.traffic().bytes
            x = tp.concat([x[:1], (x[:-2] + x[2:]) / 2, x[-1:]]).compute()
            print(tp.traffic().bytes - before)
    """
    first, *later = map(int, output(3, *python(source), **EVERYTHING).split())
    assert 15e6 < first < 17e6
    assert all(4 * 8000 < moved < 6 * 8000 for moved in later)


@pytest.mark.parametrize("start", ["tp.read(path)", "tp.read_matrix(path)"])
def test_the_bytes_of_a_regression_do_not_grow_with_the_rows(tmp_path, start):
    source = f"""
        for rows in (20_000, 320_000):
            path = f"{{rows}}.npy"
            np.save(path, np.random.default_rng(0).random((rows, 16)))
            x = {start}
            np.asarray(x.T @ x)  # Rows near an edge may move once.
            before = tp.traffic().bytes
            z = (x - x.mean(axis=0)) / x.std(axis=0)
            np.asarray(z.T @ z)
            print(tp.traffic().bytes - before)
    """
    few, many = map(
        int, output(2, *python(source), cwd=tmp_path, TEMPE_SPREAD="all", TEMPE_PIECE="64K").split()
    )
    assert many < 2 * few < 200_000


def test_explain_foretells_the_bytes(matrix):
    source = """
        x = tp.asarray(np.ones((2048, 2048), "f4"))
        y = (tp.read("x.npy") * 2).compute()
        for z in (x @ tp.asarray(np.ones(x.shape, "f4")), y.T + y.reshape(100, 4000)):
            print(*(line for line in tp.explain(z).splitlines() if line.startswith("cluster")), sep="; ")
            before = tp.traffic().bytes
            z.compute()
            print(tp.traffic().bytes - before)
    """
    lines = output(4, *python(source), cwd=matrix.parent, **EVERYTHING).splitlines()
    assert "4 parts, as 2x2 tiles" in lines[0]
    for plan, moved in zip(lines[::2], lines[1::2], strict=True):
        units = {"B": 1, "KiB": 2**10, "MiB": 2**20}
        foretold = sum(float(number) * units[unit] for number, unit in re.findall(r"([\d.]+) (\w*B)", plan))
        assert foretold == pytest.approx(int(moved), rel=0.05)


def test_results_past_the_budget_wait_in_each_rank_s_scratch_file(matrix):
    source = """
        tp.config(memory="600K")
        y = (tp.read("x.npy") * 2).compute()
        tp.write((y.T + 1).compute() * 3, "y.npy")
    """
    output(3, *python(source), cwd=matrix.parent, **EVERYTHING)
    np.testing.assert_array_equal(np.load(matrix.with_name("y.npy")), (np.load(matrix).T * 2 + 1) * 3)


def test_each_rank_runs_its_pieces_on_its_device(matrix):
    """The kernel's source is left in the folder of the rank that has built it."""
    program = python("print(float(tp.exp(tp.asarray(np.load('x.npy'))).sum()), tp.traffic().rounds)")
    first, second = (["-n", 1, "env", f"TEMPE_KERNELS={name}", *program] for name in ("first", "second"))
    device = {
        "TEMPE_DEVICE": "opencl",
        "OCL_ICD_VENDORS": os.environ["TEMPE_DEV_CHECKS"] + "/etc/OpenCL/vendors",
        "POCL_CACHE_DIR": str(matrix.parent / "pocl"),
    }
    result = mpirun(*first, ":", *second, cwd=matrix.parent, **device, **EVERYTHING)
    total, rounds = result.stdout.split()
    assert (float(total), rounds) == (pytest.approx(np.exp(np.load(matrix)).sum()), "1")
    assert list(matrix.parent.glob("second/*.cl"))


def test_threads_and_forks_keep_working():
    source = """
        import os
        from concurrent.futures import ThreadPoolExecutor
        x = (tp.asarray(np.ones((2000, 500))) * 2).compute()
        with ThreadPoolExecutor(4) as pool:
            print(*pool.map(lambda i: int((x + i).compute()[::-1].sum()) // x.size, range(8)), flush=True)
        y = (x + 1).compute()
        if os.fork() == 0:
            print(int(tp.ones((2000, 500)).sum()), flush=True)
            try:
                np.asarray(y)
            except ValueError as error:
                print("forked process" in str(error), flush=True)
            os._exit(0)
        os.wait()
        print(int(y.sum()))
    """
    printed = output(2, *python(source), PYTHONWARNINGS="ignore", **EVERYTHING)
    assert printed == "2 3 4 5 6 7 8 9\n1000000\nTrue\n3000000\n"


def test_an_error_is_told_once_at_its_line(tmp_path):
    (tmp_path / "bad.daphne").write_text(
        "X = rand(4000, 100, 0.0, 1.0, 1, 1);\nprint(sum(X));\nprint(X @ X);\n"
    )
    errors = failure("-n", 3, "tempe", "run", "bad.daphne", cwd=tmp_path, **EVERYTHING)
    assert errors.count("error:") == errors.count("bad.daphne:3:9: error: cannot multiply") == 1


def test_a_rank_that_lacks_memory_is_named_and_the_file_stays_as_it_was(matrix):
    target = matrix.with_name("y.npy")
    target.write_text("old")
    program = python("tp.write(tp.read('x.npy') + 1, 'y.npy')")
    ranks = ["-n", 1, *program, ":", "-n", 1, "env", "TEMPE_MEMORY=4K", *program]
    errors = failure(*ranks, cwd=matrix.parent, **EVERYTHING)
    assert errors.count("MemoryError: on rank 1: ") == errors.count("Traceback") == 1
    assert target.read_text() == "old"
    assert sorted(path.name for path in matrix.parent.iterdir()) == ["x.npy", "y.npy"]


def test_the_budget_that_an_error_names_is_enough_for_every_pass(tmp_path):
    source = r"""
        import netCDF4, re
        with netCDF4.Dataset("a.nc", "w") as file:
            file.createDimension("i", 300_000)
            for name, chunk in (("small", 5_000), ("large", 300_000)):
                file.createVariable(name, "f8", "i", zlib=True, chunksizes=[chunk])[:] = 2
        def work():
            small, large = (tp.read("a.nc", variable=name) for name in ("small", "large"))
            return float(np.asarray((large - small.max()).compute()[::1000]).max())
        try:
            with tp.config(memory="50K"):
                work()
        except MemoryError as error:
            with tp.config(memory="".join(re.search(r"at least ([\d.]+) (.)iB", str(error)).groups())):
                print(work())
    """
    assert output(2, *python(source), cwd=tmp_path, **EVERYTHING) == "0.0\n"


def test_a_long_sort_keeps_to_a_small_budget(tmp_path):
    x = np.random.default_rng(0).integers(0, 99, 300_000)
    np.save(tmp_path / "x.npy", x)
    source = """
        tp.config(memory="400K")
        tp.write(tp.argsort(tp.read("x.npy") * 2, stable=True), "y.npy")
    """
    output(2, *python(source), cwd=tmp_path, **EVERYTHING)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.argsort(x, stable=True))


def test_a_rank_that_dies_ends_the_job():
    source = """
        import os, pathlib
        siblings = pathlib.Path(f"/proc/{os.getppid()}/task").glob("*/children")
        (other,) = {int(pid) for path in siblings for pid in path.read_text().split()} - {os.getpid()}
        os.kill(other, 9)
        while True:
            float(tp.exp(tp.ones((2000, 500))).sum())
    """
    assert "rank 1" in failure("-n", 2, *python(source), **EVERYTHING)


def test_a_file_that_a_rank_cannot_see_names_the_rank(matrix):
    """Each process has a `/proc/self` of its own."""
    program = python("print(tp.read('/proc/self/cwd/x.npy').sum())")
    elsewhere = matrix.parent / "elsewhere"
    elsewhere.mkdir()
    ranks = ["-n", 2, "--wdir", matrix.parent, *program, ":", "-n", 1, "--wdir", elsewhere, *program]
    assert 'on rank 2: cannot open "/proc/self/cwd/x.npy": No such file' in failure(*ranks, **EVERYTHING)
    np.save(elsewhere / "x.npy", np.ones((4001, 100)))
    assert "on rank 2: " in (errors := failure(*ranks, **EVERYTHING))
    assert "is not the file that the program has opened" in errors


def test_a_file_can_be_replaced_by_what_is_made_of_it(matrix):
    source = """
        x = tp.read("x.npy")
        tp.write(x + 1, "x.npy")
        print(round(float(tp.read("x.npy").mean() - x.mean()), 9))
    """
    assert output(2, *python(source), cwd=matrix.parent, **EVERYTHING) == "1.0\n"


def test_another_build_is_refused(tmp_path):
    build = Path(shutil.which("tempe")).parent.parent
    library = (build / "lib" / "libtempe_core.so").read_bytes()
    note = library.index(b"\x03\0\0\0GNU\0") + 8
    (tmp_path / "libtempe_core.so").write_bytes(library[:note] + b"other" + library[note + 5 :])
    other = ["env", f"LD_PRELOAD={tmp_path / 'libtempe_core.so'}", "tempe", "--version"]
    errors = failure("-n", 1, "tempe", "--version", ":", "-n", 1, *other)
    builds = re.search(
        r"rank 1 has Tempe \S+ \(build (\w+)\).*the program has Tempe \S+ \(build (\w+)\)", errors
    )
    assert builds[1] != builds[2]
