"""Devices, without a GPU: OpenCL on PoCL, and CUDA on a mock of NVIDIA's libraries that runs its kernels.

TEMPE_TEST_SEEDS=500 runs more random programs on both.
"""

import ctypes
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import environments
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SEEDS = os.environ.get("TEMPE_TEST_SEEDS")

PREAMBLE = """
import ctypes, os
import numpy as np, tempe as tp

def counts():
    names = ["up", "down", "first", "second", "products", "factorisations"]
    tp.synchronize("cuda")
    return dict(zip(names, (ctypes.c_longlong * 6).in_dll(ctypes.CDLL("libcuda.so.1"), "mock_counts")))

x = np.random.default_rng(0).random((2000, 50))
"""


@pytest.fixture(scope="module")
def opencl(tmp_path_factory):
    return environments.pocl(tmp_path_factory.mktemp("opencl"))


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    return environments.mock_cuda(tmp_path_factory.mktemp("cuda"))


def run(command, variables, succeeds=True):
    done = subprocess.run(
        command,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=None if SEEDS else 900,
        check=False,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def python(source, variables, **more):
    return run([sys.executable, "-c", PREAMBLE + textwrap.dedent(source)], variables | more)


def daphne(tmp_path, text, command, variables, succeeds=True):
    (tmp_path / "script.daphne").write_text(textwrap.dedent(text))
    return run(["tempe", *command.split(), tmp_path / "script.daphne"], variables, succeeds)


def test_opencl_agrees_with_numpy(opencl):
    run([sys.executable, HERE / "checks.py", "opencl"], opencl | {"TEMPE_TEST_SEEDS": SEEDS or "12"})


def test_cuda_agrees_with_numpy_and_nvrtc_compiles_every_kernel(cuda):
    run([sys.executable, HERE / "checks.py", "cuda"], cuda | {"TEMPE_TEST_SEEDS": SEEDS or "12:20"})
    sources = [path.read_bytes() for path in sorted(Path(cuda["TEMPE_KERNELS"]).glob("*.cu"))]
    assert len(sources) > 50
    ctypes.CDLL(next(environments.CHECKS.glob("lib/libnvrtc-builtins.so.*")))
    nvrtc = ctypes.CDLL(environments.CHECKS / "lib/libnvrtc.so.12")
    for architecture in (b"sm_52", b"sm_75", b"sm_80", b"sm_90"):
        text = b"".join(each for each in sources if architecture != b"sm_52" or b"atomicAdd((double" in each)
        assert text
        program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 24)
        assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"all.cu", 0, None, None) == 0
        flags = [b"--gpu-architecture=" + architecture, b"--fmad=false", b"-w"]
        flags += [] if architecture == b"sm_90" else [b"--Ofast-compile=max"]  # It takes a third of the time.
        options = (ctypes.c_char_p * len(flags))(*flags)
        status = nvrtc.nvrtcCompileProgram(program, len(options), options)
        nvrtc.nvrtcGetProgramLog(program, log)
        assert status == 0, log.value.decode()


def test_values_stay_on_the_device_between_steps(cuda):
    python(
        """
        tp.config(device="cuda")
        X = tp.asarray(x)
        for _ in range(5):
            X = (X.T * 2).compute().T[::-1]
        assert (counts()["up"], counts()["down"]) == (x.nbytes, 0)
        assert (np.asarray(X) == x[::-1] * 32).all() and np.asarray(X)[3, 3] == x[-4, 3] * 32
        assert counts()["down"] == x.nbytes

        from checks import jacobi

        A, B = (tp.asarray(x[:200]) * 2).compute(), (tp.asarray(x[:200]) * 3).compute()
        before = counts()
        tp.jit(jacobi)(A, B, 100)
        after = counts()
        assert after["first"] >= before["first"] + 200
        assert (after["up"], after["down"]) == (before["up"], before["down"])
        """,
        cuda,
        PYTHONPATH=os.pathsep.join([str(HERE), os.environ["PYTHONPATH"]]),
    )


def test_another_length_needs_no_new_kernel(cuda, tmp_path):
    source = "for n in range(1900, 2000, 7): tp.sum(tp.exp(tp.asarray(x[:n])) * n, axis=1).compute()"
    python(source, cuda, TEMPE_DEVICE="cuda", TEMPE_KERNELS=str(tmp_path))
    assert len(list(tmp_path.iterdir())) <= 2


def test_large_products_and_factorisations_go_to_the_libraries(cuda):
    python(
        """
        tp.config(device="cuda")
        M = x.reshape(-1)[: 300 * 300].reshape(300, 300)
        A = tp.asarray(M) @ tp.asarray(M).T + 300 * tp.eye(300)
        assert "and cuBLAS" in tp.explain(A)
        result = tp.linalg.solve(A, tp.linalg.cholesky(A))
        a = M @ M.T + 300 * np.eye(300)
        np.testing.assert_allclose(result, np.linalg.solve(a, np.linalg.cholesky(a)), atol=1e-12)
        assert (counts()["products"], counts()["factorisations"]) == (1, 2)
        """,
        cuda,
    )


def test_a_factorisation_whose_room_outgrows_an_int_is_left_to_the_cpu(cuda):
    source = """
        a = x.reshape(-1)[: 300 * 300].reshape(300, 300)
        np.testing.assert_allclose(tp.linalg.solve(tp.asarray(a), tp.asarray(a)), np.eye(300), atol=1e-9)
        assert counts()["factorisations"] == 0
        """
    python(source, cuda, TEMPE_DEVICE="cuda", MOCK_CUDA_ROOM="-2147000000")


@pytest.mark.parametrize(("work", "left"), [("a @ a", 3 << 20), ("a - 1", 0)])
def test_kernels_and_libraries_get_room_on_a_device_that_others_have_filled(cuda, work, left):
    source = f"""
        cu, context, free = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), (ctypes.c_size_t * 2)()
        work = lambda a: {work}
        a = x.reshape(-1)[: 300 * 300].reshape(300, 300)
        A = tp.asarray(a)
        held = [(A * k).compute() for k in range(2, 22)]
        cu.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cu.cuCtxPushCurrent_v2(context)
        cu.cuMemGetInfo_v2(free, ctypes.byref(free, 8))
        assert cu.cuMemAlloc_v2(ctypes.byref(context), ctypes.c_size_t(free[0] - {left})) == 0
        for _ in range(2):
            before = counts()
            np.testing.assert_allclose(work(A), work(a))
        assert counts()["first"] + counts()["products"] > before["first"] + before["products"]
        assert (np.asarray(held[0]) == a * 2).all()
        """
    python(source, cuda, TEMPE_DEVICE="cuda:0", MOCK_CUDA_MEBIBYTES="32")


def test_a_full_device_gives_up_what_it_used_longest_ago(cuda):
    python(
        """
        X = tp.asarray(x)
        results = [(X * k).compute() for k in range(2, 12)]
        assert counts()["first"] == 10 and counts()["down"] >= 6 * x.nbytes and counts()["up"] == x.nbytes
        for k, result in enumerate(results, 2):
            assert (np.asarray(result * 2) == x * k * 2).all()
        """,
        cuda,
        TEMPE_DEVICE="cuda",
        TEMPE_DEVICE_MEMORY="3M",
    )


def test_what_outgrows_a_device_streams_through_all_of_them(cuda):
    python(
        """
        X = tp.asarray(x)
        result = X - tp.mean(X, axis=0)
        assert "pass 2 of" in tp.explain(result)
        np.testing.assert_allclose(result, x - x.mean(axis=0), atol=1e-12)
        assert min(counts()["first"], counts()["second"]) > 40, counts()
        """,
        cuda,
        TEMPE_DEVICE="cuda",
        TEMPE_DEVICE_MEMORY="700K",
    )


def test_auto_leaves_work_to_the_cpu_if_the_device_is_slower_or_absent(cuda):
    source = """
        X = tp.asarray(x)
        result = tp.sum(tp.exp(X))
        assert "pipeline 1 on cpu:" in tp.explain(result)
        np.testing.assert_allclose(result, np.exp(x).sum())
        print(tp.explain(tp.sum(tp.exp(X))))
        """
    assert "it would take longer there" in python(
        source, cuda, TEMPE_DEVICE="auto", TEMPE_DEVICE_MEMORY="1200K"
    )
    python(source, cuda, TEMPE_DEVICE="auto", MOCK_CUDA_HAS_NO_DEVICE="1")


def test_dlpack_exchanges_memory_of_the_device(cuda):
    python(
        """
        class Foreign:
            def __init__(self, array):
                self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        X = (tp.asarray(x, device="cuda:1") * 2).compute()[::-2, 1:]
        before = counts()
        assert X.__dlpack_device__() == (2, 1)
        shared = tp.from_dlpack(Foreign(X), copy=False)
        assert counts() == before
        copied = tp.asarray(Foreign(X))
        del X
        results = tp.compute(shared * 2, copied * 2)
        assert (counts()["up"], counts()["down"]) == (before["up"], before["down"])
        for result in results:
            assert result.device == "cuda:1" and (np.asarray(result) == x[::-2, 1:] * 4).all()
        assert (np.from_dlpack(copied, device="cpu") == x[::-2, 1:] * 2).all()
        """,
        cuda,
    )


def test_memory_that_was_lent_waits_for_its_borrowers_stream(cuda):
    python(
        """
        cu, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
        context, stream, seen = handle(), handle(), np.zeros_like(x)
        cu.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cu.cuCtxPushCurrent_v2(context)
        cu.cuStreamCreate(ctypes.byref(stream), 1)
        X = tp.asarray(x, device="cuda")
        capsule = X.__dlpack__(stream=stream.value)
        (content := ctypes.pythonapi.PyCapsule_GetPointer).restype = handle
        data = handle.from_address(content(ctypes.py_object(capsule), b"dltensor"))
        cu.cuMemcpyDtoHAsync_v2(handle(seen.ctypes.data), data, ctypes.c_size_t(x.nbytes), stream)
        del capsule
        others = [np.asarray(y) for y in [(X * k).compute() for k in (2, 3, 4)]]
        cu.cuStreamSynchronize(stream)
        assert (seen == x).all()
        """,
        cuda,
    )


def test_the_pool_does_not_grow_with_sizes_that_change(cuda):
    python(
        """
        cu, context, free = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), (ctypes.c_size_t * 2)()
        tp.config(device="cuda")
        for rows in np.geomspace(2**16, 2**19, 40).astype(int):
            (tp.asarray(np.zeros(rows))[:5000] * 2).compute()
        cu.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cu.cuCtxPushCurrent_v2(context)
        cu.cuMemGetInfo_v2(free, ctypes.byref(free, 8))
        assert free[1] - free[0] < 2**25
        """,
        cuda,
    )


def test_a_device_that_other_programs_have_taken_is_passed_over(cuda):
    source = """
        tp.config(device="auto")
        X = tp.asarray(x)
        print(tp.explain(tp.sum(tp.exp(X))))
        assert [bool(d.memory) for d in tp.devices() if "cuda" in d.name] == [False, True]
        """
    assert "not on cuda:1" in python(source, cuda, MOCK_CUDA_TAKEN="0", TEMPE_DEVICE_MEMORY="1200K")
    source = "np.testing.assert_allclose(tp.sum(tp.asarray(x)), x.sum())"
    python(source, cuda, TEMPE_DEVICE="cuda", MOCK_CUDA_TAKEN="1", TEMPE_DEVICE_MEMORY="700K")


def test_an_old_gpu_gets_machine_code_from_nvrtc_12_and_errors_have_a_line(cuda, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(Path(cuda["LD_LIBRARY_PATH"]) / "libcuda.so.1")
    (tmp_path / "libnvrtc.so.13").write_text("")
    variables = {
        "LD_LIBRARY_PATH": str(tmp_path),
        "CUDA_HOME": str(environments.CHECKS),
        "MOCK_CUDA_VERSION": "13000",
        "MOCK_CUDA_MAJOR": "7",
    }
    script = "x = seq(1.0, 5000.0, 1.0);\nprint(sum(x * x));\n"
    output = daphne(tmp_path, script, "run --device cuda", variables, succeeds=False)
    assert "the mock runs no machine code" in output and "script.daphne:2:" in output


def test_a_process_waits_for_its_devices_before_it_ends(cuda):
    source = """
        import atexit, ctypes
        waiting = ctypes.c_longlong.in_dll(ctypes.CDLL("libcuda.so.1"), "mock_waiting")
        atexit.register(lambda: print(waiting.value))
        import tempe as tp
        tp.arange(5000, device="cuda:1")
        """
    assert run([sys.executable, "-c", textwrap.dedent(source)], cuda) == "0\n"


def test_a_forked_child_has_the_values_and_the_cpu(cuda):
    python(
        """
        tp.config(device="cuda")
        X = (tp.asarray(x) * 2).compute()
        if (child := os.fork()) == 0:
            try:
                (X * 2).compute()
            except ValueError as error:
                tp.config(device="auto")
                os._exit("spawn" not in str(error) or not np.array_equal(X * 2, x * 4))
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0 and (np.asarray(X * 2) == x * 4).all()
        """,
        cuda,
    )


def test_a_missing_device_is_an_error_but_for_daphnes_flag(cuda, opencl, tmp_path):
    absent = cuda | {"MOCK_CUDA_HAS_NO_DEVICE": "1", "OCL_ICD_VENDORS": str(tmp_path)}
    for flags, variables, cause in (
        ("--device cuda", absent, "there is no cuda device: no CUDA-capable device is detected"),
        ("--device opencl", absent, "there is no opencl device"),
        ("--device cuda:2", cuda, "this machine has cuda:0, cuda:1"),
    ):
        assert cause in daphne(tmp_path, "print(1);", f"run {flags}", variables, succeeds=False)
    output = daphne(tmp_path, "print(42);", "run --cuda", absent)
    assert "42" in output and "warning: there is no cuda device" in output


def test_a_loop_on_a_device_names_the_line_of_a_bad_index(cuda, tmp_path):
    script = """\
        index = seq(0, 4999, 1) * 2;
        x = seq(1.0, 5000.0, 1.0); y = x * 0.0;
        for (i in 0:4999)
          y[i, 0] = x[as.si64(as.scalar(index[i, 0])) / DIVISOR, 0];
        print(sum(y));
        """
    assert "on cuda: 1 kernel" in daphne(
        tmp_path, script.replace("DIVISOR", "2"), "explain --device cuda", cuda
    )
    assert "script.daphne:4:" in daphne(
        tmp_path, script.replace("DIVISOR", "1"), "run --device cuda", cuda, succeeds=False
    )


COMPILE_AHEAD = """
cl, size, handle = ctypes.CDLL(LOADER), ctypes.c_size_t(), ctypes.c_void_p
cl.clCreateContextFromType.restype = cl.clCreateProgramWithSource.restype = handle
platform = handle()
cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
properties = (handle * 3)(0x1084, platform, 0)
context = cl.clCreateContextFromType(properties, ctypes.c_uint64(0xFFFFFFFF), None, None, None)
text = "".join(open(f"{FOLDER}/{name}").read() for name in os.listdir(FOLDER))
text = ctypes.c_char_p(text.replace("x * y", "x + y").encode())
program = handle(cl.clCreateProgramWithSource(handle(context), 1, ctypes.byref(text), None, None))
assert cl.clBuildProgram(program, 0, None, b"-w", None, None) == 0
cl.clGetProgramInfo(program, 0x1165, ctypes.c_size_t(8), ctypes.byref(size), None)
binary = ctypes.create_string_buffer(size.value)
cl.clGetProgramInfo(program, 0x1166, ctypes.c_size_t(8), ctypes.byref(ctypes.cast(binary, handle)), None)
open(f"{FOLDER}/all.bin", "wb").write(binary.raw)
"""


def test_kernels_go_out_as_source_and_come_back_as_a_binary(opencl, tmp_path):
    variables = opencl | {"TEMPE_DEVICE": "opencl", "TEMPE_KERNELS": str(tmp_path)}
    program = "n = tp.arange(5000); print(*(float(y.compute()[10]) for y in (n * 3.0, n // 2)))"
    assert python(program, variables) == "30.0 5.0\n"
    # The binary adds where the source multiplies, which shows that it is the one that runs.
    python(
        f"FOLDER, LOADER = {str(tmp_path)!r}, {sys.prefix + '/lib/libOpenCL.so.1'!r}\n{COMPILE_AHEAD}", opencl
    )
    assert python(program, variables) == "13.0 5.0\n"
    (tmp_path / "all.bin").write_text("rubbish")
    assert 'all.bin" is no binary for opencl:0' in run(
        [sys.executable, "-c", PREAMBLE + program], variables, succeeds=False
    )


def test_the_benchmark_runs(cuda):
    table = run(
        [sys.executable, ROOT / "benchmarks/gpu.py", "--scale=1e-5", "lm", "jacobi2d", "--peers", "numpy"],
        cuda,
    )
    assert table.count("| yes |") == 2


def test_a_profile_holds_work_to_its_device_and_copies_to_the_link(opencl, tmp_path):
    source = """
        import re

        @tp.jit
        def double(a):
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    a[i, j] = a[i, j] * 2

        a = tp.asarray(x)
        with tp.profile() as profile:
            np.asarray(tp.exp(a))
            tp.sort(a).compute()
        rows = {(row.kind, row.name): row for row in profile.rows}
        assert (rows["pipeline", "exp"].device, rows["call", "sort"].device) == ("opencl:0", "cpu")
        for name in ("from the host", "to the host"):
            copy = rows["copy", name]
            assert (copy.device, copy.bytes, copy.limit) == ("opencl:0", x.nbytes, "link")
        assert ("compile", "building kernels for a device") in rows
        rate = re.search(r"pipeline exp:.*?opencl:0, throughput: ([^}]+)", profile.model(), re.S)[1]
        assert np.isclose(1 / float(rate), rows["pipeline", "exp"].seconds)
        with tp.profile() as profile:
            double(x)
        assert [row.device for row in profile.rows if row.kind == "loop"] == ["opencl:0"]
        assert re.search(r'id="roofline".*>opencl:0 [\\d.]+ .B/s<', profile.html())
    """
    (tmp_path / "program.py").write_text(PREAMBLE + textwrap.dedent(source))
    run([sys.executable, tmp_path / "program.py"], opencl | {"TEMPE_DEVICE": "opencl"})
