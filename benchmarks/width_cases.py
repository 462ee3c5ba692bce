"""What the width benchmark times: source that runs with `xp` as NumPy and as Tempe.

`rng` is the library's generator, and `width_timing.Inputs` describes the other names. A case that names
`axis` runs along each axis, and one that names `z` is a statement that writes to it.
"""

import re
from dataclasses import dataclass
from typing import Any

ALL = ("float32", "float64", "int64")
FLOATS = ("float32", "float64")
INTEGERS = ("int64",)
ONCE = ("float64",)  # for a case that has no input of the type


@dataclass(frozen=True)
class Case:
    source: str
    dtypes: tuple[str, ...] = ALL
    axes: tuple[int | None, ...] = (None, 0, 1)
    numpy: str = ""  # NumPy's source, if it lacks the function
    compare: str = "r"  # what must agree, of each result `r`, where several results are right
    blas: bool = False  # whether NumPy runs it on its BLAS threads

    @property
    def is_random(self) -> bool:
        return re.search(r"\brng\.|\bxp\.random\.", self.source) is not None


def calls(names: str, arguments: str, prefix: str = "xp.", **options: Any) -> list[Case]:
    return [Case(f"{prefix}{name}({arguments})", **options) for name in names.split()]


def each(sources: str, **options: Any) -> list[Case]:
    """One case for each part between semicolons or on a line."""
    return [Case(part.strip(), **options) for part in re.split("[;\n]", sources) if part.strip()]


ELEMENTWISE = [
    *calls("abs fabs negative positive sign signbit square conj angle", "x"),
    *calls("ceil floor trunc round rint isfinite isinf isnan isposinf isneginf logical_not", "x"),
    *calls("sin cos tan atan asinh deg2rad rad2deg", "x"),
    *calls("exp expm1 log log1p log2 log10 sqrt sinh cosh tanh acosh reciprocal", "positive"),
    *calls("asin acos atanh", "unit"),
    *calls(
        "add subtract multiply maximum minimum fmax fmin copysign nextafter hypot atan2 logaddexp", "x, y"
    ),
    *calls("equal not_equal less less_equal greater greater_equal", "x, y"),
    *calls("logical_and logical_or logical_xor isclose", "x, y"),
    *calls("allclose array_equal", "x, same"),
    *calls("divide floor_divide remainder fmod divmod", "x, positive"),
    *calls("bitwise_and bitwise_or bitwise_xor", "x, y", dtypes=INTEGERS),
    *calls("bitwise_left_shift bitwise_right_shift", "x, positive", dtypes=INTEGERS),
    Case("xp.bitwise_invert(x)", INTEGERS),
    Case("xp.erf(x)", numpy="special.erf(x)"),
    *each("""
        xp.pow(positive, positive); xp.clip(x, -1, 1); xp.where(mask, x, y); xp.nan_to_num(gappy)
        xp.select([mask, rare], [x, y]); xp.polyval([3, 2, 1, 5], x); xp.astype(x, xp.int32)
        xp.copy(x); xp.array(x); x.flatten(); xp.convolve(v, row[:9]); xp.correlate(v, row[:9])
    """),
]

OPERATORS = [
    *each("x + y; x - 1; x * row; x / positive; x // 7; x % 7; x ** 2; -x; x < y; x == 0; x + column"),
    *each("x & y; x | y; x ^ y; ~x; x << 2; x >> 2", dtypes=INTEGERS),
    *each("mask & rare; ~mask", dtypes=ONCE),
    *each("z += y; z *= -1"),
]

INDEXING = [
    *each("""
        x[mask]; x[rare]; x[row_mask]; x[:, column_mask]; v[positions]; x[rows]; x[:, columns]
        x[row_of, column_of]; xp.take(v, positions); xp.take(x, rows, axis=0); xp.take(x, columns, axis=1)
        xp.take_along_axis(x, row_of, axis=0); xp.take_along_axis(x, column_of, axis=1)
        xp.compress(row_mask, x, axis=0); xp.compress(column_mask, x, axis=1)
        z[1:] = y[1:]; z[:, ::2] = 0; z[mask] = 0; z[mask] = chosen; z[rows] = y; z[:, columns] = y
        z[row_of, column_of] = 1
    """),
    *calls("nonzero flatnonzero argwhere", "sparse"),
    *calls("nonzero flatnonzero", "mask", dtypes=ONCE),
]

CREATION = [
    *calls("ones", "shape, dtype"),
    *calls("ones_like zeros_like tril triu", "x"),
    *calls("eye identity tri", "side, dtype=dtype"),
    *each("""
        xp.full(shape, 7, dtype); xp.full_like(x, 7); xp.arange(n, dtype=dtype); xp.indices(shape, dtype)
        xp.diag(edge); xp.meshgrid(edge, edge)
    """),
    *calls("linspace logspace", "0, 1, n, dtype=dtype", dtypes=FLOATS),
    Case("xp.one_hot(labels, dtype)", numpy="np.eye(10, dtype=dtype).take(labels, axis=0)"),
]

JOINING = [
    *calls("concat concatenate stack", "[top, bottom], axis=axis", axes=(0, 1)),
    *calls("vstack hstack dstack column_stack", "[top, bottom]"),
    *each(
        "xp.append(top, bottom, axis); xp.roll(x, 3, axis); xp.repeat(top, 2, axis); xp.delete(x, 3, axis)"
    ),
    *each("xp.tile(top, (2, 1)); xp.tile(top, (1, 2)); xp.pad(x, 2); xp.pad(x, 2, 'reflect')"),
]

REDUCTIONS = [
    *calls("sum mean var std min max ptp argmin argmax any all count_nonzero cumsum", "x, axis=axis"),
    *calls("prod cumprod", "near_one, axis=axis"),
    *calls("nansum nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax nancumsum", "gappy, axis=axis"),
    *calls("nanprod nancumprod", "near_one, axis=axis"),
    *calls("diff gradient trapezoid cumulative_sum", "x, axis=axis", axes=(0, 1)),
    Case("xp.cumulative_prod(near_one, axis=axis)", axes=(0, 1)),
    Case("xp.average(x, axis, positive)"),
]

ORDER = [
    Case("xp.sort(v)"),
    Case("xp.sort(x, axis=axis)", axes=(0, 1)),
    # NumPy's default is not stable, and is faster than its stable sort.
    Case("xp.argsort(v)", compare="v[r]"),
    Case("xp.argsort(x, axis=axis)", axes=(0, 1), compare="np.take_along_axis(x, r, axis)"),
    *calls("unique_values", "repeats", compare="np.sort(r)"),
    *calls("unique unique_counts unique_inverse unique_all", "repeats"),
    *calls("union1d intersect1d setdiff1d isin", "repeats, few"),
    *each("""
        xp.lexsort(keys); xp.searchsorted(edges, v); xp.digitize(v, edges); xp.interp(v, edges, edges)
        xp.median(x, axis); xp.quantile(x, 0.3, axis); xp.percentile(x, [25, 75], axis)
        xp.nanmedian(gappy, axis); xp.nanquantile(gappy, 0.3, axis); xp.nanpercentile(gappy, [25, 75], axis)
        xp.histogram(v, 50); xp.histogram_bin_edges(v, 50); xp.histogram2d(keys[0], keys[1])
        xp.histogramdd(points); xp.bincount(bins, v)
    """),
    Case("xp.bincount(bins)", INTEGERS),
]

PRODUCTS = [
    *each(
        """
        a @ b; xp.matmul(x, row); xp.dot(column.T, x); xp.dot(v, w); xp.inner(v, w); xp.vdot(v, w)
        xp.tensordot(x, y); xp.einsum('ij,ij->i', x, y); xp.einsum('ij,jk', a, b, optimize=True)
        xp.linalg.multi_dot([a, b, a]); xp.linalg.matrix_power(a, 3); xp.cov(tall.T); xp.corrcoef(tall.T)
        xp.linalg.norm(x, axis=axis); xp.linalg.vector_norm(x, axis=axis); xp.linalg.matrix_norm(x)
        """,
        blas=True,
    ),
    Case("xp.vecdot(x, y, axis=axis)", axes=(0, 1), blas=True),
    *calls("outer linalg.outer", "edge, edge"),
    *calls("cross linalg.cross", "points, points[::-1]"),
    *each("xp.trace(batch, 0, 1, 2); xp.linalg.trace(batch); xp.kron(top, pair); batch @ batch"),
]

DECOMPOSITIONS = [
    *calls("inv det slogdet cholesky eigvalsh svdvals pinv matrix_rank cond", "spd", "xp.linalg.", blas=True),
    *calls("qr eigh svd", "spd", "xp.linalg.", blas=True, compare="np.linalg.norm(r, axis=0)"),
    *calls("eig eigvals", "a[:300, :300]", "xp.linalg.", blas=True, compare="np.sort(abs(r), axis=None)"),
    *each("xp.linalg.solve(spd, b); xp.linalg.lstsq(tall[:50000], tall[:50000, 0] + 1)", blas=True),
]

TRANSFORMS = [
    *calls("fft ifft rfft irfft hfft ihfft", "x, axis=axis", "xp.fft.", axes=(0, 1)),
    *calls("fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn fftshift ifftshift", "x", "xp.fft."),
    *calls("fftfreq rfftfreq", "n", "xp.fft.", dtypes=ONCE),
]

RANDOM = [
    *calls("random standard_normal standard_exponential", "n, dtype", "rng.", dtypes=FLOATS),
    Case("rng.standard_gamma(2.5, n, dtype)", FLOATS),
    *calls("uniform normal lognormal laplace logistic gumbel gamma beta f", "1, 2, n", "rng.", dtypes=ONCE),
    *calls("exponential rayleigh weibull pareto power chisquare", "2.5, n", "rng.", dtypes=ONCE),
    *calls("standard_t poisson", "2.5, n", "rng.", dtypes=ONCE),
    *calls("binomial negative_binomial", "20, 0.3, n", "rng.", dtypes=ONCE),
    *each(
        """
        rng.standard_cauchy(n); rng.triangular(0, 1, 3, n); rng.geometric(0.3, n)
        rng.dirichlet([1, 2, 3, 4], n // 4); rng.multinomial(20, [0.1, 0.2, 0.3, 0.4], n // 4)
        xp.random.rand(n); xp.random.randn(n)
        """,
        dtypes=ONCE,
    ),
    Case("rng.multivariate_normal([1, 2], [[2, 1], [1, 2]], n // 2)", ONCE, blas=True),
    *each("rng.integers(0, 10, n); xp.random.randint(0, 10, n)", dtypes=INTEGERS),
    *each("rng.choice(v, n); rng.permutation(v); rng.shuffle(z)"),
]

CASES = [
    *ELEMENTWISE,
    *OPERATORS,
    *INDEXING,
    *CREATION,
    *JOINING,
    *REDUCTIONS,
    *ORDER,
    *PRODUCTS,
    *DECOMPOSITIONS,
    *TRANSFORMS,
    *RANDOM,
]

# Another name for a function that is timed needs no entry.
LEFT_OUT = {
    "conversions": "asarray from_dlpack label",
    "empty allocations": "empty empty_like zeros",
    "views": """
        array_split atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diagonal expand_dims flip
        fliplr flipud hsplit imag linalg.diagonal matrix_transpose moveaxis permute_dims ravel real reshape
        rot90 sliding_window_view split squeeze swapaxes transpose unstack vsplit
    """,
    "frames, which frames.py times": "col frame lit row_count sql",
    "preparation, which NumPy lacks": "bin impute recode scale train_test_split",
    "files": "federated load read read_matrix read_variables write write_matrix",
    "loops, which npbench_suite.py times": "jit",
    "training, which has workloads of its own": "batches grad stop_gradient value_and_grad",
    "others' work": "as_format call format_of load_extension map_blocks on_device run_ir"
    " synchronize with_kernel",
    "no array work": """
        __array_namespace_info__ broadcast_shapes can_cast compute config explain finfo iinfo isdtype
        kernel_counts memory_use ndim random.default_rng random.seed reset_peak_memory result_type shape size
        traffic
        devices profile
    """,
}
