"""The examples and a probe, built outside the tree against the installed headers."""

import json
import os
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import tempe as tp

pytestmark = pytest.mark.unsanitized("GCC builds these against the ordinary build")

rng = np.random.default_rng(0)


@pytest.fixture(scope="module", autouse=True)
def built(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={folder}"]
    subprocess.run(
        ["cmake", "-S", Path(__file__).parent / "probe", "-B", folder, "-G", "Ninja", *options], check=True
    )
    subprocess.run(["cmake", "--build", folder, "-j", "2"], check=True)
    for name in ("smooth", "dictionary", "idx", "timed", "probe"):
        tp.load_extension(folder / f"lib{name}.so")
    return folder


def smoothed(x, alpha):
    return lfilter([alpha], [1, alpha - 1], x, axis=1, zi=(1 - alpha) * x[:, :1])[0]


def tempe(folder, script, *flags, **environment):
    (folder / "script.daphne").write_text(script)
    command = ["tempe", "run", *flags, "script.daphne"]
    result = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == (1 if result.stderr else 0)
    return result.stdout + result.stderr


# Operations


@pytest.mark.parametrize("shape", [(3, 4), (20_011, 37), (1, 5000), (70_001, 1), (9, 70_001)])
@pytest.mark.parametrize("order", "CF")
def test_an_operation_fuses_with_its_neighbours(shape, order):
    data = np.asarray(rng.normal(size=shape), order=order)
    x = tp.asarray(data, copy=False)
    assert_allclose(tp.call("smooth", x, 0.25), smoothed(data, 0.25), atol=1e-12)
    assert_allclose(tp.call("smooth", x[::-1, ::2], 0.5)[1:], smoothed(data[::-1, ::2], 0.5)[1:], atol=1e-12)
    twice = tp.sum(tp.call("smooth", tp.call("smooth", tp.exp(x), 0.5) - x, 0.25) ** 2, axis=0)
    assert_allclose(twice, (smoothed(smoothed(np.exp(data), 0.5) - data, 0.25) ** 2).sum(axis=0))


def test_a_fused_operation_stores_nothing():
    x = tp.asarray(rng.normal(size=(50_000, 40)))
    total = tp.sum(tp.call("smooth", tp.exp(x), 0.25) * x)
    plan = tp.explain(total)
    assert "fuses   exp, smooth, mul, sum" in plan
    assert "pipeline 2" not in plan
    tp.reset_peak_memory()
    before = tp.memory_use().current
    total.compute()
    assert tp.memory_use().peak - before < x.nbytes / 10


@pytest.mark.parametrize("fuse", [True, False])
def test_splits_along_other_axes(fuse):
    a, b, wide = rng.normal(size=(700, 3)), rng.normal(size=(2500, 3)), rng.normal(size=(7, 30_001))
    with tp.config(fuse=fuse):
        far = tp.call("distances", tp.asarray(a) * 2, -tp.asarray(b))
        assert_array_equal(far, cdist(a * 2, -b, "chebyshev"))
        assert_array_equal(tp.min(tp.call("distances", a, b), axis=0), cdist(a, b, "chebyshev").min(axis=0))
        assert_array_equal(tp.call("upside_down", tp.asarray(wide) * 2), wide[::-1] * 2)
        # The second call needs whole rows of the first, and the third whole columns of the second.
        mixed = tp.call("upside_down", tp.call("smooth", tp.call("upside_down", wide), 0.5))
        assert_allclose(mixed, smoothed(wide, 0.5), atol=1e-12)


def test_mistakes_in_a_call():
    with pytest.raises(TypeError, match="smooth takes a matrix"):
        tp.call("smooth", [1.0], 0.5)
    with pytest.raises(ValueError, match=r"unknown operation `sort`.*smooth"):
        tp.call("sort", [[1.0]])
    with pytest.raises(ValueError, match="`askew` is faulty"):
        tp.call("askew", np.ones((3, 5000)))
    with pytest.raises(ValueError, match="13 is unlucky"):
        tp.call("upside_down", tp.arange(90_000.0).reshape(3, -1)).compute()


def test_a_script_calls_an_operation(built):
    script = "print(sum(smooth(fill(2.0, 1000, 30), 0.5)));"
    assert tempe(built, script, "--kernel-ext", "libsmooth.so") == "60000\n"
    assert tempe(built, script, TEMPE_EXTENSIONS="libtimed.so:3:libsmooth.so") == "60000\n"
    script = "X = reshape(seq(1.0, 9000.0, 1.0), 3, 3000);\nY = upside_down(X);\nprint(sum(Y));"
    assert "script.daphne:2:" in tempe(built, script, "--kernel-ext", "libprobe.so")


# Kernels


def test_a_hint_picks_a_kernel():
    hard = np.tile([1e100, 1.0, -1e100], (3000, 2, 1))
    assert_array_equal(tp.with_kernel("compensated", tp.sum, hard, axis=(0, 2)), [3000, 3000])
    assert tp.with_kernel("compensated", tp.sum, hard[0]) == 2
    x = tp.asarray(rng.normal(size=(300, 300)))
    for name, function in [("add", tp.add), ("matmul", tp.matmul), ("solve", tp.linalg.solve)]:
        assert_array_equal(tp.with_kernel(f"seven_{name}", function, x, x) - 1, np.full(x.shape, 6))
        assert not tp.any(function(x, x) == 7)


def test_hints_in_a_script(built):
    script = """
        X = reshape(seq(0, 89999) % 3, 300, 300);
        hard = X == 0 ? 1e100 : (X == 1 ? 1.0 : -1e100);
        print(sum::compensated(hard));
        print(aggMax(hard +::seven_add hard));
        D = asFormat(X, "dictionary");
        print(formatOf(D) + " " + sum(D) + " " + formatOf(asFormat(D, "dense")));
        print(sum(onDevice(X * 2, "backwards")));"""
    libraries = "libsmooth.so:libprobe.so:libdictionary.so"
    assert tempe(built, script, TEMPE_EXTENSIONS=libraries) == "30000\n7\ndictionary 90000 dense\n180000\n"
    refused = tempe(built, "X = [1.0];\nprint(X *::seven_add X);", TEMPE_EXTENSIONS=libraries)
    assert "script.daphne:2:" in refused
    assert "computes `add`, which is not done here" in refused


def test_a_hint_that_cannot_be_followed_is_an_error():
    with pytest.raises(ValueError, match=r"unknown kernel `seven`.*seven_add"):
        tp.with_kernel("seven", tp.sqrt, [1.0])
    with pytest.raises(ValueError, match="computes `add`, which is not done here"):
        tp.with_kernel("seven_add", tp.sqrt, [1.0])
    with pytest.raises(TypeError, match="does not take 1 float32"):
        tp.with_kernel("seven_sqrt", tp.sqrt, np.ones(1, "float32"))


def test_priorities_and_catalogs(built):
    entry = {
        "opMnemonic": "ewSqrt",
        "kernelFuncName": "seven_sqrt",
        "backend": "CPP",
        "libPath": "libprobe.so",
    }
    (built / "kernels.json").write_text(json.dumps([entry]), encoding="utf-8-sig")
    script = "X = [4.0, 9.0]; print(sum(sqrt(X))); print(sum(X + X)); print(sum(X +::seven_add X));"
    assert tempe(built, script, "--kernel-ext", "kernels.json") == "5\n26\n14\n"
    assert tempe(built, script, "--kernel-ext", "kernels.json:1") == "14\n26\n14\n"
    assert tempe(built, script, "--kernel-ext", "libprobe.so:2") == "14\n14\n14\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("liboutdated.so", None, "built for interface version -1"),
        ("missing.so", None, "No such file"),
        ("examples", None, "Is a directory"),
        ("text.so", b"hello" * 100, "invalid ELF header"),
        ("half.so", lambda built: (built / "libtimed.so").read_bytes()[:9000], "cut short"),
        ("plain.so", lambda _: Path(sys.prefix, "lib", "libz.so").read_bytes(), "not a Tempe extension"),
        ("a.json", b"[\n{,]", "line 2: this is not valid JSON"),
        ("b.json", b"{}", "must be a list"),
        ("c.json", b'[{"kernelFuncName": "k"}]', 'kernel 1 needs the text "libPath"'),
        ("d.json", b'[{"kernelFuncName": "k", "libPath": "libtimed.so"}]', "lists the kernel `k`"),
        pytest.param("e.json", b"[" * 100_000, "nested more than", id="deep"),
    ],
)
def test_what_is_no_extension_is_refused(built, name, content, message):
    if content:
        (built / name).write_bytes(content(built) if callable(content) else content)
    with pytest.raises((OSError, ValueError), match=message):
        tp.load_extension(built / name)


# Data types


@pytest.mark.parametrize("shape", [(4, 3), (3001, 70)])
def test_a_data_type_behaves_as_its_values(shape):
    data = rng.choice([-0.0, 0.0, 0.5, 2.0, -7.25], shape)
    x = tp.as_format(data, "dictionary")
    kept = [x * 2 + 1, tp.exp(x), x[1:, ::2], x > 0, x.astype("float32"), tp.where(x[:2] > 0, 1, 5)]
    assert [tp.format_of(y) for y in kept] == ["dictionary"] * len(kept)
    for function in [
        lambda xp, x: xp.signbit(x),
        lambda xp, x: xp.sum(xp.exp(x)),
        lambda xp, x: xp.sum(x[1:, ::2] > 0),
        lambda xp, x: xp.var(x, axis=0),
        lambda xp, x: x.T @ x,
        lambda xp, x: xp.sort(x * x, axis=0),
        lambda xp, x: xp.concatenate([x, x + data])[[0, -1]],
    ]:
        assert_allclose(function(tp, x), function(np, data), atol=1e-9)
    assert tp.format_of(tp.as_format(x, "dense")) == "dense"
    x[0, 0] = data[0, 0] = 99
    assert_allclose(tp.sum(x), data.sum())


def test_a_data_type_stays_small():
    data = rng.integers(0, 100, (20_000, 50)).astype(float)
    before = tp.memory_use().current
    x = tp.as_format(data, "dictionary")
    tp.reset_peak_memory()
    for _ in range(4):
        assert_allclose(tp.log(x + 1) @ np.ones(50), np.log(data + 1).sum(axis=1))
    assert tp.memory_use().peak - before < data.nbytes / 4


def test_mistakes_in_a_format_hint():
    with pytest.raises(ValueError, match=r"unknown format `dict`.*dictionary"):
        tp.as_format([1], "dict")
    with pytest.raises(ValueError, match="at most 256 values"):
        tp.as_format(np.arange(257), "dictionary")


# Formats


def test_a_format_reads_and_writes(tmp_path):
    images = rng.integers(0, 256, (500, 28, 28), "uint8")
    content = b"\0\0\x08\x03" + struct.pack(">3I", *images.shape) + images.tobytes()
    tp.write(tp.asarray(images.T.copy()).T, tmp_path / "images.idx")
    assert (tmp_path / "images.idx").read_bytes() == content
    assert_array_equal(tp.read(tmp_path / "images.idx")[5::7, 3, 1::2], images[5::7, 3, 1::2])
    (tmp_path / "short.idx").write_bytes(content[:-1])
    with pytest.raises(OSError, match="does not hold the 500x28x28 bytes"):
        tp.read(tmp_path / "short.idx")


def test_ranks_leave_a_format_that_they_lack_to_the_program(built, tmp_path):
    launch = runpy.run_path(str(Path(__file__).parent.parent / "cluster" / "launch.py"))
    tp.write(np.ones((500, 28, 28), "uint8"), tmp_path / "images.idx")
    program = launch["python"](f"tp.load_extension('{built}/libidx.so'); print(tp.read('images.idx').sum())")
    assert launch["output"](2, *program, cwd=tmp_path, **launch["EVERYTHING"]) == "392000\n"


# Schedulers and devices


@pytest.fixture
def total():
    data = rng.normal(size=200_000)
    x = tp.asarray(data)
    assert_allclose(tp.sum(tp.sin(x)), np.sin(data).sum())
    return lambda: tp.sum(tp.sin(x))


def test_a_scheduler_changes_no_bit(total):
    expected = float(total())
    with tp.config(scheduler="timed", num_threads=3):
        assert float(total()) == expected


@pytest.mark.parametrize(
    ("name", "fault"), [("forgetful", "never dealt"), ("eager", "does not exist"), ("stuck", "dealt twice")]
)
def test_a_faulty_scheduler_is_caught(total, name, fault):
    with tp.config(scheduler=name), pytest.raises(ValueError, match=f"`{name}` is faulty: block .*{fault}"):
        total().compute()


@pytest.mark.parametrize("choice", ["backwards", "auto"])
def test_a_device_takes_pipelines_or_declines(total, choice):
    expected = float(total())
    with tp.config(device=choice):
        assert "pipeline 1 on backwards" in tp.explain(total())
        assert "pipeline 1 on cpu" in tp.explain(tp.arange(3000) + 1)
        assert float(total()) == expected
        assert float(tp.on_device(total(), "cpu")) == expected
    assert tp.call("jobs")[0] == 1
    assert float(tp.on_device(total(), choice)) == expected
    assert tp.call("jobs")[0] == 1


def test_the_command_takes_a_device(built):
    script = "print(sum(seq(1, 3000000, 1))); n, zero = jobs(); print(n);"
    expected = "4500001500000\n1\n"
    assert tempe(built, script, "--kernel-ext", "libprobe.so", "--device", "backwards") == expected
    assert tempe(built, script, TEMPE_EXTENSIONS="libprobe.so", TEMPE_DEVICE="backwards") == expected
    script = "print(sum(seq(1, 3000000, 1)));"
    assert "TEMPE_DEVICE: unknown device `backwards`" in tempe(built, script, TEMPE_DEVICE="backwards")
