"""Fourier transforms agree with NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from support import agree, same

import tempe as tp

NORMS = st.sampled_from([None, "backward", "ortho", "forward"])
TYPES = st.sampled_from(["int32", "float32", "float64", "complex64", "complex128"])
few = settings(max_examples=40, deadline=None, derandomize=True)


def signal(shape, dtype):
    z = np.random.default_rng(0).normal(size=(*shape, 2)) @ [3, 3j]
    return (z if "complex" in dtype else z.real).astype(dtype)


def check(name, x, *arguments):
    error = 1e-3 if x.dtype in (np.float32, np.complex64) else 1e-10
    agree(lambda xp, x: getattr(xp.fft, name)(x, *arguments), x, atol=error)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
@few
@given(st.data(), array_shapes(min_side=2, max_side=19), TYPES, st.none() | st.integers(1, 24), NORMS)
def test_one_axis(name, data, shape, dtype, n, norm):
    check(name, signal(shape, dtype), n, data.draw(st.integers(-len(shape), len(shape) - 1)), norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"])
@few
@given(st.data(), array_shapes(min_dims=2, min_side=2, max_side=7), TYPES, NORMS)
def test_several_axes(name, data, shape, dtype, norm):
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    lengths = st.lists(st.sampled_from([-1, 2, 5, 8]), min_size=len(axes), max_size=len(axes))
    check(name, signal(shape, dtype), data.draw(st.none() | lengths), axes, norm)
    check(name, signal(shape, dtype))


@pytest.mark.parametrize("shape", [(1 << 16,), (2, 70_200), (65_537,), (66_000, 3), (300, 401), (0, 4)])
def test_large_and_strided(shape):
    axis = int(np.argmax(shape))
    for name, dtype in [
        ("fft", "complex128"),
        ("ifft", "complex64"),
        ("rfft", "float64"),
        ("hfft", "complex128"),
    ]:
        x = signal(shape, dtype)
        for view in (lambda x: x, lambda x: x[::-1].T.copy().T[::-1], lambda x: x[..., ::-1]):
            transform = getattr(tp.fft, name)
            with tp.config(num_threads=1):
                alone = transform(view(tp.asarray(x)), None, axis, "ortho")
            expected = getattr(np.fft, name)(view(x), None, axis, "ortho")
            same(alone, expected, atol=50 * np.finfo(dtype).eps)
            with tp.config(num_threads=3):
                same(transform(view(tp.asarray(x)), None, axis, "ortho"), np.asarray(alone))


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies(n):
    agree(lambda xp: xp.fft.fftfreq(n, 0.3))
    agree(lambda xp: xp.fft.rfftfreq(n, d=2))
    for axes in (None, 1, (0, -1)):
        agree(lambda xp, x, axes=axes: xp.fft.fftshift(x, axes), signal((n, 3), "float64"))
        agree(lambda xp, x, axes=axes: xp.fft.ifftshift(x, axes), signal((n, 3), "complex64"))


def test_refusals():
    x = signal((4, 1), "float64")
    for name, *arguments in [
        ("fft", 0),
        ("fft", -1),
        ("irfft",),
        ("fft", None, 0, "none"),
        ("fftn", [2], [0, 1]),
    ]:
        with pytest.raises(ValueError):
            getattr(tp.fft, name)(x, *arguments)
    with pytest.raises(np.exceptions.AxisError):
        tp.fft.fft(x, axis=2)
    with pytest.raises(MemoryError):
        tp.fft.fft(x, 1 << 45)


def test_numpy_hands_its_calls_over():
    assert isinstance(np.fft.rfft(tp.ones(4), n=3), tp.Array)
