"""`X @ w` and one epoch on a model larger than memory, beside numpy.memmap, DuckDB and an LRU cache of pages.

Each measurement has a process of its own, and starts with the files out of the page cache. Tempe and the
LRU cache bypass that cache. No cgroup holds the others to the budget, so `memmap` is timed twice: with all
the cache that it wants, and with its pages dropped whenever they exceed the budget. `memmap sorted` is
Tempe's own method in NumPy. A time with a ~ is scaled up from the first examples. The peers only multiply,
which an epoch must do too. DuckDB's limit is doubled until it finishes. It runs in the peers' environment,
so `./dev bench` must have installed that.
"""

import argparse
import collections
import json
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import machine

PAGE = 4096
PER_PAGE = PAGE // 8
SLOW_PEER_SECONDS = 1.0
Result = dict[str, Any]


def make_examples(kind: str, rows: int, per_row: int, n: int) -> Any:
    rng = np.random.default_rng(0)
    shape = (rows, per_row)
    if kind == "uniform":
        columns = rng.integers(n, size=shape)
    elif kind == "zipf":  # The exponent is 1, and a multiplication scatters the ranks.
        columns = (n ** rng.random(shape)).astype(np.int64) * 2_654_435_761 % n
    else:  # Shuffled groups of 20 examples share twice as many pages as an example has entries.
        pages = rng.integers(n // PER_PAGE, size=(rows // 20 + 1, 2 * per_row))
        chosen = pages[rng.permutation(rows)[:, None] // 20, rng.integers(2 * per_row, size=shape)]
        columns = chosen * PER_PAGE + rng.integers(PER_PAGE, size=shape)
    parts = (rng.normal(size=columns.size) / per_row**0.5, columns.ravel(), np.arange(rows + 1) * per_row)
    x = scipy.sparse.csr_array(parts, (rows, n))
    x.sum_duplicates()
    if max(n, x.nnz) < 2**31:
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return x


def weights(index: Any) -> Any:
    return (index % 1009 + 1) / 1e4


def labels(x: Any) -> Any:
    return np.where(x @ np.cos(np.arange(x.shape[1])) > 0, 1.0, -1.0)


def disk_bytes() -> Any:
    fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(fields["read_bytes"]), int(fields["write_bytes"])])


def measure(x: Any, job: Callable[[], Any]) -> Result:
    """The job gives the products of the first examples, or None if it trains."""
    machine.reset_peak_rss()
    memory, moved, start = machine.peak_rss(), disk_bytes(), time.perf_counter()
    products = job()
    seconds, (read, written) = time.perf_counter() - start, disk_bytes() - moved
    growth, share = machine.peak_rss() - memory, 1.0
    if products is not None:
        part = x[: len(products)]
        part.data *= weights(part.indices)
        np.testing.assert_allclose(products, part.sum(axis=1), 1e-9, 1e-12)
        share = len(products) / x.shape[0]
    pages = read / PAGE / share
    return {
        "seconds": seconds / share,
        "share": share,
        "pages": pages,
        "written": int(written),
        "peak": growth,
    }


def run_tempe(folder: Path, x: Any, budget: int, job: str) -> Result:
    import tempe as tp

    task, _, option = job.partition(" ")
    reorder: Any = option or None
    y, path = np.load(folder / "y.npy"), folder / "w.store"
    if task == "epoch":
        path = folder / "trained.store"
        tp.store.open(folder / "w.store").checkpoint(path)
    tp.config(memory=budget)
    w = tp.store.open(path, "r+")

    def work() -> Any:
        if task == "epoch":
            w.train(x, y, reorder=reorder)
            return None
        if not reorder:
            return np.asarray(x @ w)
        products = np.empty(x.shape[0])
        for rows, p in w.dots(x, reorder=reorder):
            products[rows] = p
        return products

    before = w.stats["pages_read"]
    result = measure(x, work) | {"counted": w.stats["pages_read"] - before}
    w.close()
    (folder / "trained.store").unlink(missing_ok=True)
    return result


def run_memmap(folder: Path, x: Any, budget: int, job: str) -> Result:
    path = folder / "w.f64"
    machine.evict(path)
    if job == "unlimited":
        return measure(x, lambda: x @ np.memmap(path, np.float64, "r"))
    file = path.open("rb")
    pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    model = np.frombuffer(pages)

    def drop() -> None:
        pages.madvise(mmap.MADV_DONTNEED)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def in_order_of_pages() -> Any:
        """Three quarters of the budget hold entries, at 24 bytes each, and the rest a part of the model."""
        parts, step = [], max(1, budget // 32 * x.shape[0] // x.nnz)
        for first in range(0, x.shape[0], step):
            part = x[first : first + step]
            order = np.argsort(part.indices)
            ends = np.searchsorted(part.indices[order], np.arange(0, len(model), budget // 32))
            for entries in np.split(order, ends[1:]):
                part.data[entries] *= model[part.indices[entries]]
                drop()
            parts.append(part.sum(axis=1))
        return np.concatenate(parts)

    if job == "sorted":
        return measure(x, in_order_of_pages)
    pages.madvise(mmap.MADV_RANDOM)  # Reading ahead would fill the budget within a few examples.

    def work() -> Any:
        parts, start, dropped_at = [], time.perf_counter(), disk_bytes()[0]
        for first in range(0, x.shape[0], 256):
            parts.append(x[first : first + 256] @ model)
            if disk_bytes()[0] - dropped_at > budget:
                drop()
                dropped_at = disk_bytes()[0]
                if time.perf_counter() - start > SLOW_PEER_SECONDS:
                    break
        return np.concatenate(parts)

    return measure(x, work)


def run_lru(folder: Path, x: Any, budget: int, _: str) -> Result:
    """Counts the misses, and times as many direct reads."""
    cache: collections.OrderedDict[int, None] = collections.OrderedDict()
    misses = []
    for page in (x.indices // PER_PAGE).tolist():
        if page in cache:
            cache.move_to_end(page)
            continue
        misses.append(page)
        cache[page] = None
        if len(cache) > budget // PAGE:
            cache.popitem(last=False)
    descriptor, frame = os.open(folder / "w.f64", os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, PAGE)
    timed, start = misses[:5000], time.perf_counter()
    for page in timed:
        os.preadv(descriptor, [frame], page * PAGE)
    share = len(timed) / len(misses)
    return {"seconds": (time.perf_counter() - start) / share, "share": share, "pages": len(misses)}


def run_duckdb(folder: Path, x: Any, budget: int, _: str) -> Result:
    import duckdb

    path = folder / "w.duckdb"
    entries = {"example": x.tocoo().row, "dimension": x.indices.astype(np.int64), "value": x.data}
    with duckdb.connect(path) as db:
        db.register("given", entries)
        db.execute("CREATE OR REPLACE TABLE x AS FROM given")
        model = "SELECT range AS dimension, (range % 1009 + 1) / 1e4 AS value FROM range(?)"
        db.execute(f"CREATE TABLE IF NOT EXISTS w AS {model}", [x.shape[1]])
    machine.evict(path)
    db = duckdb.connect(path, config={"memory_limit": f"{budget}B"})
    query = "SELECT example, sum(x.value * w.value) AS p FROM x JOIN w USING (dimension) GROUP BY example"

    def work() -> Any:
        found, products = db.execute(query).fetchnumpy(), np.zeros(x.shape[0])
        products[found["example"]] = found["p"]
        return products

    try:
        return measure(x, work)
    except duckdb.OutOfMemoryException:
        return {}


ENGINES = {"tempe": run_tempe, "memmap": run_memmap, "lru": run_lru, "duckdb": run_duckdb}
ROWS = ["tempe dot", "tempe dot lsh", "tempe dot radix"]
ROWS += ["lru", "memmap", "memmap sorted", "memmap unlimited", "duckdb"]
ROWS += ["tempe epoch", "tempe epoch lsh", "tempe epoch radix"]


def make_model(folder: Path, n: int) -> None:
    import tempe as tp

    with (
        tp.config(memory="200M"),
        tp.store.create(folder / "w.store", n) as w,
        (folder / "w.f64").open("wb") as raw,
    ):
        for first in range(0, n, 1 << 22):
            index = np.arange(first, min(n, first + (1 << 22)))
            w.push(index, weights(index), add=False)
            raw.write(weights(index).tobytes())


def report(folder: Path, budget: int, row: str) -> None:
    python = machine.cache_dir() / "env" / "bin" / "python" if row == "duckdb" else sys.executable
    r: Result = {}
    limit = budget // 2
    while not r:
        limit = max(budget, 2 * limit)
        command = [str(python), __file__, "--worker", str(folder), str(limit), row]
        r = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    line = f"  {row:18}{'~' if r['share'] < 1 else ' '}{r['seconds']:8.2f} s {r['pages']:12,.0f} pages read"
    if "peak" in r:
        line += f" {r['written'] / 1e6:8.0f} MB written {r['peak'] / 1e6:6.0f} MB more resident"
    if limit > budget:
        line += f"  (it needs a limit of {limit / 1e6:.0f} MB)"
    print(line + (f"  (it counts {r['counted']:,})" if "counted" in r else ""), flush=True)


def against_scikit_learn(folder: Path, rows: int, per_row: int) -> None:
    """One epoch of the same steps on a model that fits, with Tempe's commit."""
    from sklearn.linear_model import SGDClassifier

    import tempe as tp

    for kind, n in (("uniform", 1 << 14), ("zipf", 1 << 20), ("uniform", 1 << 20), ("zipf", 1 << 24)):
        x = make_examples(kind, rows, per_row, n)
        y, times = labels(x), collections.defaultdict(list)
        for _ in range(3):
            for shuffle in (True, False):
                peer = SGDClassifier("log_loss", penalty=None, learning_rate="constant", eta0=0.1, max_iter=1)
                peer.set_params(tol=None, shuffle=shuffle, fit_intercept=False)
                start = time.perf_counter()
                peer.fit(x, y)
                times["scikit-learn" if shuffle else "unshuffled"].append(time.perf_counter() - start)
            with tp.store.create(folder / "fits.store", n) as w:
                start = time.perf_counter()
                w.train(x, y)
                times["Tempe"].append(time.perf_counter() - start)
                losses = [np.logaddexp(0, -y * np.asarray(p)).mean() for p in (x @ w, x @ peer.coef_[0])]
            (folder / "fits.store").unlink()
        best = ", ".join(f"{name} {min(seconds):.3f} s" for name, seconds in times.items())
        print(f"{kind}, {n:,} dimensions: {best}; losses {losses[0]:.6f} and {losses[1]:.6f}")


def main() -> None:
    if sys.argv[1:2] == ["--worker"]:
        folder, (engine, _, job) = Path(sys.argv[2]), sys.argv[4].partition(" ")
        x = scipy.sparse.load_npz(folder / "x.npz")
        print(json.dumps(ENGINES[engine](folder, x, int(sys.argv[3]), job)))
        return
    kinds = ["uniform", "zipf", "clustered"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dimensions", type=int, default=40_000_000, help="of the model, in float64 (default: %(default)s)"
    )
    parser.add_argument("--examples", type=int, default=200_000, help="how many (default: %(default)s)")
    parser.add_argument("--entries", type=int, default=20, help="of each example (default: %(default)s)")
    parser.add_argument(
        "--budgets",
        type=float,
        nargs="+",
        default=[1, 10, 100],
        help="in percent of the model (default: %(default)s)",
    )
    parser.add_argument(
        "--data", nargs="+", choices=kinds, default=kinds, help="how their dimensions are spread"
    )
    parser.add_argument(
        "--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help="only these rows: %(choices)s"
    )
    parser.add_argument(
        "--fits", action="store_true", help="time a model that fits against scikit-learn instead"
    )
    parser.add_argument(
        "--folder",
        default="/var/tmp",
        help="on the disk to measure; it needs five times the model (default: %(default)s)",
    )
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="big-model-", dir=options.folder))
    try:
        if options.fits:
            return against_scikit_learn(folder, options.examples, options.entries)
        make_model(folder, options.dimensions)
        for kind in options.data:
            x = make_examples(kind, options.examples, options.entries, options.dimensions)
            scipy.sparse.save_npz(folder / "x.npz", x, compressed=False)
            np.save(folder / "y.npy", np.random.default_rng(1).choice([-1.0, 1.0], options.examples))
            for percent in options.budgets:
                budget = int(8 * options.dimensions * percent / 100)
                print(f"{kind}, {x.nnz:,} entries, a budget of {percent:g}% ({budget / 1e6:.0f} MB)")
                for row in options.only:
                    report(folder, budget, row)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
