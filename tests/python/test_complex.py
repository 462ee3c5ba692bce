"""Complex arrays: their values, special cases, promotion and views are NumPy's."""

import operator
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DTYPES, agree, extra_memory, same

import tempe as tp

COMPLEX = ["complex64", "complex128"]
FUNCTIONS = "sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh abs angle"
SHAPES = [(3, 5), (67, 45)]  # Computed at once, and recorded.


def numbers(shape, dtype="complex128", seed=0):
    return (np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]).astype(dtype)


def grid(values, dtype):
    values = np.concatenate([values, np.negative(values)])
    z = np.empty((len(values), len(values)), dtype)
    z.real, z.imag = values[:, None], values
    return z.ravel()


def edges(dtype):
    info = np.finfo(dtype)
    limit = np.log(info.max)
    tiny, huge = [info.smallest_subnormal, info.tiny, 1e-30, 1e-9], [limit + 0.2, 1e5, 1e25, info.max]
    return grid([0.0, *tiny, 0.3, 1, 1 + info.eps, 2, 15, 50, *huge, np.inf, np.nan], dtype)


def assert_close(actual, expected, z, units=8):
    """Infinities and NaN are in the same parts, and the rest is within a few units of the larger part."""
    actual, info = np.asarray(actual), np.finfo(expected.dtype)
    assert actual.dtype == expected.dtype
    size = np.maximum(*(np.where(np.isfinite(x), abs(x), 0) for x in (expected.real, expected.imag)))
    for ours, theirs in ((actual.real, expected.real), (actual.imag, expected.imag)):
        # The sign of a part is open where the argument has a NaN or no angle.
        open_sign = ~np.isfinite(z) & ~np.isfinite(expected) | np.isnan(z)
        ours, theirs = (np.where(open_sign, abs(x), x) for x in (ours, theirs))
        good = (ours == theirs) | np.isnan(ours) & np.isnan(theirs)
        good |= abs(ours - theirs) <= units * (info.eps * size + info.smallest_subnormal)
        good &= (np.signbit(ours) == np.signbit(theirs)) | ~np.isfinite(z) | np.isnan(theirs)
        assert good.all(), list(zip(z[~good], actual[~good], expected[~good], strict=True))[:6]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_functions_with_their_special_cases(name, dtype):
    z = np.concatenate([edges(dtype), 3 * numbers((200,), dtype)])
    if name == "acosh":  # The standard knows the angle of NaN times i, and some C libraries do not.
        z = z[(z.real != 0) | ~np.isnan(z.imag)]
    assert_close(getattr(tp, name)(z), getattr(np, name)(z), z)


def test_functions_that_stay_accurate_near_zero():
    z = numbers((50,))
    for name, sign in (("expm1", 1), ("log1p", -1)):
        same(getattr(tp, name)(z), getattr(np, name)(z), rtol=1e-13)
        same(getattr(tp, name)(z * 1e-10), z * 1e-10 + sign * (z * 1e-10) ** 2 / 2, rtol=1e-15)
    same(tp.expm1([complex(-np.inf, 1), complex(np.inf, 0)]), np.array([-1, np.inf], complex))


@pytest.mark.parametrize(
    "name", ["isnan", "isinf", "isfinite", "conj", "real", "imag", "negative", "round", "logical_not"]
)
def test_exact_functions(name):
    agree(lambda xp, z: getattr(xp, name)(z), edges("complex128"))


def test_sorting_puts_nan_last():
    agree(lambda xp, z: xp.argsort(z), np.array([2, complex(0, np.nan), 1 + 1j, 1 - 1j]))


def test_sign_and_division_do_not_overflow():
    z = grid([5e-324, 1e-200, 3.0, 1e200, 1.7e308], "complex128")
    same(tp.asarray(z) / z, np.ones_like(z), atol=1e-15)
    same(abs(tp.sign(z)), np.ones(len(z)), rtol=1e-15)
    agree(lambda xp, z: xp.sign(z), np.array([0, 3 - 4j, complex(np.inf, 1), np.nan]), rtol=1e-15)
    agree(lambda xp, z: z / 0, np.array([0, 1, -2j, 1 - 1j]))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "eq", "ne"])
def test_operators_promote(name):
    apply = getattr(operator, name)
    for dtype in COMPLEX:
        z = numbers((4,), dtype)
        for other in [*(np.arange(1, 5).astype(t) for t in DTYPES + COMPLEX), 2, -3, 0, 0.5, 1.5, 2 - 1j]:
            agree(lambda xp, z, other=other: apply(z, other), z, rtol=1e-5 * (name not in ("eq", "ne")))
            agree(lambda xp, z, other=other: apply(other, z), z, rtol=1e-5 * (name not in ("eq", "ne")))
    for dtype in DTYPES:
        agree(lambda xp, x: apply(x, 2j), np.ones(2, dtype), rtol=1e-5 * (name not in ("eq", "ne")))


PROGRAMS = """
z.T[::-2, 1:].reshape(-1)
xp.concat([z, z[:2] * 2j, z.real])
xp.stack([z, z], axis=-1)
xp.where(z.real > 0, z, 1j)
z[z.imag > 0]
z[[2, 0, 0], 1:]
z[1, 2]
xp.roll(z, 2, axis=1) + xp.tril(z)
z.astype("complex64").astype("complex128")
z.astype(bool)
xp.sum(z, axis=0) + xp.mean(z)
xp.prod(z / abs(z), axis=1, keepdims=True) * xp.prod(z[:0]) * xp.prod(z / abs(z))
xp.var(z, axis=1) + xp.std(z, ddof=1)
xp.cumulative_sum(z, axis=1, include_initial=True)
xp.cumulative_prod(z / abs(z), axis=0)
xp.count_nonzero(xp.round(z)) + xp.any(z, axis=0)
z @ z.T.conj()
z[:2] @ z.T + z[:2].real @ z.T + z[:2] @ z.T.imag
z @ z[0]
xp.stack([z, -z]) @ z.T
xp.vecdot(z, z[0])
xp.tensordot(z, z, axes=2)
xp.sort(xp.round(z), axis=0)
xp.sqrt(xp.exp(z) / (1 + z**2))
xp.linspace(1j, 2, z.size) + xp.full(z.size, 2j) + xp.eye(1, dtype=complex) + xp.zeros(1, "complex64")
"""


@pytest.mark.parametrize("source", PROGRAMS.strip().splitlines())
def test_programs_on_stored_and_lazy_arrays(source):
    for shape in SHAPES:
        for start in (operator.pos, operator.neg):
            tolerance = 0 if "astype(bool" in source or "count" in source else 1e-11
            agree(
                lambda xp, z, start=start: eval(source, {"xp": xp, "z": start(z)}),
                numbers(shape),
                rtol=tolerance,
                atol=tolerance,
            )


STEPS = """
z[1:, ::2] = 3j
z[0] = z[1]
z[[0, 2], [1, 1]] = [1j, 2]
z[z.real > 0] = -1j
z *= 1j
z = z.conj()
z = z[::-1]
z.real[1, 1:] = 7
z.imag[[0, 2]] = 4
z.T.imag = 2
z[1:].real += 1
xp.imag(z).T[0] -= z.real.T[1]
"""


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(STEPS.strip().splitlines()), max_size=6), st.sampled_from(SHAPES))
def test_writes_show_through_views(steps, shape):
    def program(xp, z):
        names, part = {"xp": xp, "z": z}, z.imag
        exec("\n".join(steps), names)
        return names["z"] + part

    agree(program, numbers(shape))


def test_views_and_updates_copy_nothing():
    z = tp.asarray(numbers((500, 500)))

    def work():
        z[3:5] = 1j
        return tp.compute(z.T, z.real, z[::2].imag, z.reshape(-1))

    assert extra_memory(work)[1] < 10_000
    total, used = extra_memory(lambda: complex(tp.sum(z * z.conj() + 1)))
    assert used < z.size and total == pytest.approx(np.sum(abs(np.asarray(z)) ** 2 + 1))


@pytest.mark.parametrize(
    "source",
    [
        "z<z",
        "z//2",
        "z%2",
        "z&z",
        "~z",
        "tp.floor(z)",
        "tp.max(z)",
        "tp.argmin(z)",
        "tp.clip(z,0,1)",
        "tp.erf(z)",
        "tp.signbit(z)",
        "tp.hypot(z,1)",
        "z.astype(float)",
        "float(z[0])",
        "tp.full(2,1j,float)",
        "tp.arange(3j)",
        "tp.ones(2).__iadd__(z)",
        "tp.ones(2).__setitem__(0,1j)",
    ],
)
def test_what_needs_real_numbers_refuses(source):
    with pytest.raises(TypeError, match="complex"):
        eval(source, {"tp": tp, "z": tp.asarray([1j, 2])})


def test_numpy_layouts():
    records = np.zeros(5, [("z", "c16"), ("gap", "f8")])
    records["z"] = numbers((5,))
    same(tp.asarray(records["z"]), records["z"])
    for z in (numbers((60, 70)).T[::-1], numbers((3,)).astype(">c8")):
        same(tp.asarray(z), z.astype(z.dtype.newbyteorder("=")))
    assert tp.asarray(1 - 2j).item() == 1 - 2j
    assert tp.finfo(tp.complex64).dtype == tp.float32


@pytest.mark.parametrize("dtype", ["<c8", ">c16"])
def test_files(tmp_path, dtype):
    z, path = numbers((70, 50), dtype), tmp_path / "z.npy"
    np.save(path, np.asfortranarray(z))
    z = z.astype(z.dtype.newbyteorder("="))
    same(tp.read(path)[3:9, ::4], z[3:9, ::4])
    same(tp.read(path).imag, z.imag)
    tp.write(tp.read(path).T[::2], tmp_path / "copy.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "copy.npy"), z.T[::2], strict=True)
    with pytest.raises(TypeError, match="text file needs real numbers"):
        tp.write(z, tmp_path / "z.csv")
    (tmp_path / "read.daphne").write_text('print(readMatrix("z.npy"));')
    run = subprocess.run(
        ["tempe", "run", "read.daphne"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert run.returncode == 1 and "needs real numbers" in run.stderr
