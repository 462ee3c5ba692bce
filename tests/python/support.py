"""What the tests of the Python package share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import tempe as tp

DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "float32",
    "float64",
]

# Less than a vector, and many tiles with a ragged end.
SIZES = [5, 200_003]


def same(actual, expected, rtol=0.0, atol=0.0):
    """The shape, the type and the values are NumPy's."""
    assert isinstance(actual, tp.Array)
    assert (actual.shape, actual.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    if rtol or atol:
        np.testing.assert_allclose(np.asarray(actual), expected, rtol, atol, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def agree(function, *arrays, rtol=0.0, atol=0.0):
    """`function(xp, *arrays)` gives NumPy's result, or raises its exception."""
    try:
        with np.errstate(all="ignore"):
            expected = function(np, *(x.copy() for x in arrays))
    except (TypeError, ValueError, IndexError, OverflowError) as refusal:
        kinds = [
            np.exceptions.AxisError,
            np.linalg.LinAlgError,
            TypeError,
            ValueError,
            IndexError,
            OverflowError,
        ]
        kind = next(kind for kind in kinds if isinstance(refusal, kind))
        try:
            function(tp, *map(tp.asarray, arrays))
        except kind:
            return
        raise AssertionError(f"NumPy refuses this: {refusal}") from None
    same(function(tp, *map(tp.asarray, arrays)), expected, rtol, atol)


def bits(x):
    """The bytes, with every NaN alike."""
    x = np.asarray(x)
    return (np.where(np.isnan(x), np.nan, x) if x.dtype.kind == "f" else x).tobytes()


def extra_memory(function):
    """The result, and the most bytes that Tempe held beyond those at the start."""
    tp.reset_peak_memory()
    before = tp.memory_use().current
    result = function()
    return result, tp.memory_use().peak - before


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def start_python(source, **environment):
    script = "import numpy as np, tempe as tp\n" + textwrap.dedent(source)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=os.environ | environment, **options)


def finish(process):
    """Its standard output, once it has ended cleanly."""
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output


def run_python(source, **environment):
    return finish(start_python(source, **environment))
