"""Checks that work has the same bits on the cluster at hand as in one process. It runs under mpirun too."""

import os
import sys
import tempfile
from pathlib import Path

import tempe as tp  # First, so that the other ranks import nothing more.

sys.path.insert(0, str(Path(__file__).parent.parent / "python"))

import numpy as np
import scipy.sparse
from netcdf_files import save
from support import bits

import programs

SEEDS = range(*map(int, os.environ.get("TEMPE_TEST_SEEDS", "25").split(":")))
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(5, 3, (6000, 100))


def regression(x):
    z = (x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)
    return tp.linalg.solve(z.T @ z, z.T @ x[:, 0])


def kmeans(x):
    centres = x[:7].compute()
    for _ in range(4):
        nearest = (tp.sum(centres * centres, axis=1) - 2 * x @ centres.T).argmin(axis=1)
        chosen = tp.astype(nearest[:, None] == tp.arange(7), x.dtype)
        centres = (chosen.T @ x / chosen.sum(axis=0)[:, None]).compute()
    return centres


def smoothed(x):
    for _ in range(4):
        x = tp.concat([x[:1], (x[:-2] + x[1:-1] + x[2:]) / 3, x[-1:]]).compute()
    return x


def smoothed_in_place(x):
    x = x.copy()
    for step in range(3):
        x[1:-1, 1:-1] = 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])
        x[-1 - step, 3] = float(x[-7, 5])
    return x


def repartitioned(x):
    y = tp.exp(x / 10).compute()
    z = (y.T.reshape(600, 1000) + 1).compute()
    return (z.T * z.T[::-1]).compute() @ z[:, :3]


def gradient(x):
    def loss(w):
        return tp.mean((tp.tanh(x[:, 1:] @ w[0]) @ w[1] - x[:, 0]) ** 2)

    return tp.grad(loss)([tp.asarray(X[:99, :40] / 500), tp.asarray(X[0, :40])])[0]


def network(x):
    """The extents of one call's arrays multiply to more than 2**64."""
    images = tp.astype(x, np.float32).reshape(-1)[: 32 << 14].reshape(32, 16, 32, 32).compute()
    weights = np.float32(X.ravel()[:4608] - 5).reshape(32, 16, 3, 3)
    down = tp.nn.conv2d(images, weights, weights[:, 0, 0, 0], stride=2, padding=1)
    return tp.nn.relu(down + tp.nn.conv2d(images, weights[:, :, :1, :1].copy(), stride=2))


FORMULAS = {
    "regression": regression,
    "kmeans": kmeans,
    "halos": smoothed,
    "assignments": smoothed_in_place,
    "repartitioning": repartitioned,
    "gradient": gradient,
    "square product": lambda x: x[:700] @ x[-900:].T,
    "long product": lambda x: x.reshape(200, 3000) @ x.reshape(3000, 200),
    "gram": lambda x: x.reshape(1500, 400).T @ x.reshape(1500, 400),
    "wide sums": lambda x: x.reshape(20, 30_000).var(axis=0),
    "positions": lambda x: tp.concat([tp.floor(x).argmax(axis=0), tp.floor(x).T.argmin()[None]]),
    "least with a gap": lambda x: tp.where(x == X[5900, 3], np.nan, x).min(axis=0),
    "sorted rows": lambda x: tp.sort(x * 2, axis=1) + 1,
    "long scan": lambda x: tp.cumsum((x + 1).compute().reshape(-1)) / 2,
    "picked rows": lambda x: (x * 2).compute()[np.arange(0, 6000 * 7, 13) % 6000] + 1,
    "filtered rows": lambda x: x[x[:, 0] > 4].sum(axis=0),
    "complex": lambda x: x * (1 + 2j),
    "few rows": lambda x: tp.exp(x.reshape(2, -1) / 10).sum(axis=1),
    "network": network,
}


def graph():
    """One row has most entries, so it spans several workers, and others start no row."""
    n = 20_000
    rows = np.concatenate([RANDOM.integers(n, size=5 * n), np.full(30 * n, 7)])
    columns = np.concatenate([RANDOM.integers(n, size=5 * n), np.arange(30 * n)])
    return scipy.sparse.csr_array((RANDOM.random(35 * n), (rows, columns)), (n, 30 * n))


def compare(name, work, must_spread=True):
    before = tp.traffic().rounds
    there = [bits(x) for x in work()]
    assert not must_spread or tp.traffic().rounds > before, f"{name} did not reach the cluster"
    with tp.config(cluster=None):
        assert there == [bits(x) for x in work()], f"the cluster changes {name}"


def check_formulas(folder, chosen):
    np.save(folder / "x.npy", X)
    np.save(folder / "columns.npy", np.asfortranarray(X))
    save(folder / "x.nc", X, zlib=True, complevel=1, chunksizes=(64, 30))
    files = ["x.npy", "x.nc", "columns.npy"]
    for i, (name, formula) in list(enumerate(FORMULAS.items()))[chosen]:
        path = folder / files[(i + i // 3) % 3]

        def written(formula=formula, path=path):
            tp.write(formula(tp.read(path)), folder / "out.npy")
            return [np.load(folder / "out.npy")]

        compare(name, lambda formula=formula: [formula(tp.asarray(X))])
        compare(f"{name} of {path.name}", lambda formula=formula, path=path: [formula(tp.read(path))])
        if i % 4 == 2:
            compare(f"{name}, written", written)
    planes = save(folder / "planes.nc", X.reshape(6, 200, 500), zlib=True, chunksizes=(1, 200, 500))
    compare("parts that lie in the same chunks", lambda: [tp.sort(tp.read(planes)[1:, 3:], axis=0)])
    compare("a matrix file", lambda: [regression(tp.read_matrix(folder / "x.npy"))])


def check_sparse():
    pattern = graph()
    v, w = RANDOM.random(pattern.shape[1]), RANDOM.random((pattern.shape[1], 3))

    def products():
        g = tp.asarray(pattern)
        return [g @ v, g @ w, tp.max(g * v[None, :], axis=1), g.T @ (g @ v), (g * g).sum(axis=0)]

    compare("sparse products", products)


def check_random_programs(folder):
    def from_file(*arguments):
        path = folder / f"{abs(hash(arguments))}.npy"
        if not path.exists():
            np.save(path, programs.data(*arguments))
        return tp.read(path)

    for seed in SEEDS:
        program = programs.Program(seed)
        source = program.source(program.outputs)
        for data in (lambda *arguments: tp.asarray(programs.data(*arguments), copy=None), None, from_file):

            def work(program=program, source=source, data=data):
                scope = programs.namespace(tp) | ({"data": data} if data else {})
                exec(source, scope)
                return tp.compute(*(scope[value.name] for value in program.outputs))

            compare(f"seed {seed}:\n{source}", work, must_spread=False)


def main(chosen):
    with tempfile.TemporaryDirectory() as folder:
        check_formulas(Path(folder), chosen)
        check_sparse()
        check_random_programs(Path(folder))


if __name__ == "__main__":
    first, step = map(int, sys.argv[1:] or (0, 1))  # Which formulas.
    main(slice(first, None, step))
    print("same")
