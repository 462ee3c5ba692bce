"""Shapes and graphs that take the compiler down its less common paths."""

import numpy as np
import pytest
from support import agree, bits, extra_memory, same

import tempe as tp


def whole_numbers(*shape, dtype="float64"):
    """Sums and products of these are exact, in any order."""
    return np.random.default_rng(0).integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize("shape", [(5003, 101), (3001, 300), (700, 611), (150, 1100)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_symmetric_product_is_whole_when_it_is_read(shape, dtype):
    x = whole_numbers(*shape, dtype=dtype)
    agree(lambda xp, x: x.T @ x, x)
    agree(lambda xp, x: (z := x + 1).T @ z - 1, x)


@pytest.mark.parametrize(
    ("m", "k", "n"), [(700, 300, 500), (20, 700, 900), (130, 9000, 2300), (900, 50, 700)]
)
def test_large_products_with_lazy_operands_and_readers(m, k, n):
    x, y = whole_numbers(m, k), whole_numbers(n, k)
    agree(lambda xp, x, y: xp.maximum((x + 1) @ (y - 1).T, 0), x, y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_threads_that_share_a_tile_of_a_product_change_no_bit(dtype):
    rng = np.random.default_rng(0)
    x, y = (tp.asarray(rng.random(shape).astype(dtype)) for shape in [(1301, 333), (333, 1103)])
    results = []
    for threads in (1, 8, 64):
        with tp.config(num_threads=threads):
            results.append(bits(x @ y) + bits((y.T + 1) @ x.T))
    assert results[1:] == results[:-1]
    np.testing.assert_allclose(x @ y, np.asarray(x) @ np.asarray(y), rtol=1e-5)


@pytest.mark.parametrize("columns", [2, 3, 5, 8, 9])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_columns_are_interleaved(columns, dtype):
    agree(lambda xp, x: xp.stack(list(x), axis=1), whole_numbers(columns, 10_007, dtype=dtype))


SHORT_ROWS = {
    "scaled": lambda xp, x: x * x[0] - x[:, :1],
    "reversed": lambda xp, x: x[:, ::-1] + x,
    "picked": lambda xp, x: x[:, xp.arange(x.shape[1]) // 2],
    "tiled": lambda xp, x: xp.tile(x, (1, 2)),
    "sums": lambda xp, x: x - xp.sum(x, axis=1, keepdims=True) + xp.sum(x, axis=0),
    "positions": lambda xp, x: xp.argmax(x, axis=1) + xp.argmin(x[:, 1:], axis=1),
    "columns": lambda xp, x: xp.argmax(x, axis=0),
    "product": lambda xp, x: x @ x[: x.shape[1]],
}


@pytest.mark.parametrize("formula", SHORT_ROWS)
@pytest.mark.parametrize(
    ("columns", "dtype"), [(2, np.float64), (3, np.float32), (3, np.uint8), (7, np.int32)]
)
def test_short_rows_are_written_out(formula, columns, dtype):
    agree(SHORT_ROWS[formula], whole_numbers(20_011, columns, dtype=dtype))


@pytest.mark.parametrize("columns", [2, 3])
def test_picked_frames_of_points_beside_the_first(columns):
    def distances(xp, x, picks):
        frames = x + 1
        return xp.sum((frames[picks] - frames[0]) ** 2, axis=2)

    agree(distances, whole_numbers(6, 3000, columns), np.array([3, 1, 5, 2, 4, 4, 1]))


@pytest.mark.parametrize("shape", [(2_200_003,), (4400, 512), (4400, 500)])
def test_results_larger_than_the_caches(shape):
    x = whole_numbers(*shape)
    agree(lambda xp, x: x - xp.max(x, axis=-1, keepdims=True), x)
    agree(lambda xp, x: xp.concat([x[1:], x + 1]), x)


def test_a_sum_over_one_element_beside_a_long_one():
    x = whole_numbers(1, 20_011)
    given = tp.asarray(x)
    columns, largest = tp.compute(given.sum(axis=0), given.max())
    same(columns, x.sum(axis=0))
    same(largest, x.max())


@pytest.mark.parametrize("axis", [0, 1])
def test_very_many_lazy_parts_are_joined(axis):
    agree(lambda xp, x: xp.stack([row * 2 for row in x], axis=axis), whole_numbers(700, 2100))


def test_repeated_halving_does_not_multiply_the_work():
    def pairwise(xp, x):
        while x.size > 1:
            x = x[::2] + x[1::2]
        return x

    agree(pairwise, whole_numbers(1 << 18))


def test_a_running_total_lets_its_terms_go():
    term = np.ones(1_000_000)

    def add_up():
        total = tp.zeros(term.shape)
        for _ in range(60):
            total = total + tp.asarray(term)
        return total.compute()

    total, memory = extra_memory(add_up)
    assert memory < 10 * term.nbytes
    same(total, 60 * term)


def test_a_few_rows_of_a_lazy_matrix_do_not_store_it():
    x, rows = whole_numbers(100_000, 30), np.arange(300) * 7
    given = tp.asarray(x)
    batch, memory = extra_memory(lambda: ((given - given[0]) * 2)[rows].compute())
    assert memory < x.nbytes / 10
    same(batch, ((x - x[0]) * 2)[rows])


def test_a_lazy_standardised_matrix_keeps_its_means():
    x = tp.asarray(whole_numbers(100_000, 30))
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    w = tp.asarray(np.ones(30))
    assert "2 passes over" in tp.explain(z.T @ (z @ w))
    first = (z.T @ (z @ w)).compute()
    assert "1 pass over" in tp.explain(z.T @ (z @ w))
    assert bits(first) == bits(z.T @ (z @ w))


def test_a_formula_too_long_to_stay_lazy_says_so():
    x = tp.arange(30_000_000) * 1.0
    with tp.config(memory="100M"), pytest.raises(MemoryError, match="768 operations"):
        for _ in range(800):
            x = x + 1


def test_a_list_of_lazy_means_lets_its_inputs_go():
    term = np.ones(1_000_000)
    means, memory = extra_memory(lambda: [tp.asarray(term).mean() for _ in range(60)])
    assert memory < 10 * term.nbytes
    same(tp.stack(means), np.ones(60))


def compiled_by(work):
    before = tp.kernel_counts()
    work()
    return sum(tp.kernel_counts()) - sum(before)


def test_a_loop_with_little_memory_to_spare_does_not_compile_every_round():
    def iterate():
        x = tp.asarray(np.zeros(1_000_000))
        for _ in range(200):
            x = x * 0.5 + 1
            total = float(x.sum())
        assert total == 2e6

    with tp.config(memory=tp.memory_use().current + 30_000_000):
        assert compiled_by(iterate) < 30


def test_a_long_costly_chain_runs_as_pieces_of_one_pipeline():
    def chain(xp, x):
        for _ in range(150):
            x = xp.sin(x) + x
        return x

    x = np.linspace(0.1, 3, 5000)
    assert tp.explain(chain(tp, tp.asarray(x))).count("pipeline") == 1
    assert compiled_by(lambda: agree(chain, x, rtol=1e-14)) < 5


def test_repeated_transpositions_do_not_multiply_the_work():
    def mix(xp, x):
        for _ in range(12):
            x = x + xp.permute_dims(x, (1, 2, 3, 4, 5, 0)) + xp.permute_dims(x, (1, 0, 2, 3, 4, 5))
        return x

    agree(mix, whole_numbers(*[4] * 6))


def test_many_columns_are_stacked():
    agree(lambda xp, x: xp.stack([x[:, i] for i in range(251)], axis=1), whole_numbers(3000, 1000))


def test_chained_large_products_are_each_shared_among_threads():
    x = tp.asarray(whole_numbers(600, 600))
    assert "one tile" not in tp.explain(x @ (x @ x))
    agree(lambda xp, x: x @ (x @ x), whole_numbers(600, 600))


@pytest.mark.parametrize("shape", [(700, 5), (300, 37), (40, 1003)])
@pytest.mark.parametrize("replacement", [-np.inf, 2.5, np.inf, np.nan])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_extremes_see_every_nan_or_what_replaces_it(shape, replacement, axis):
    x = np.random.default_rng(1).normal(size=shape)
    x.flat[::211] = np.nan
    x[3] = np.nan
    for name in ("min", "max"):
        agree(lambda xp, x, f=name: getattr(xp, f)(x, axis=axis), x)
        agree(lambda xp, x, f=name: getattr(xp, f)(xp.where(xp.isnan(x), replacement, x), axis=axis), x)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, 1:]], ids=["whole", "sliced"])
def test_a_reshape_of_a_reshape_of_a_transposed_value(part):
    def flattened(x):
        return (x * 2).transpose(2, 0, 1).reshape(30, -1)[part].reshape(-1)

    x = np.random.default_rng(0).random((60, 40, 30))
    np.testing.assert_array_equal(flattened(tp.asarray(x)), flattened(x))
