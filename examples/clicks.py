"""Logistic regression with a billion parameters, 8 GB of them, in a gigabyte of memory.

python examples/clicks.py --memory 1G                       makes up clicks, and keeps nothing
python examples/clicks.py clicks.svm clicks.store --epochs 5    run it again after Ctrl-C, and it goes on
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import tempe as tp

FIELDS = 16


def make_up_clicks(path: Path, examples: int, dimensions: int) -> None:
    """Each field, such as the user or the page, has one of many values, of which a few are common."""
    rng = np.random.default_rng(0)
    per_field = dimensions // FIELDS
    columns = np.arange(FIELDS) * per_field + (rng.zipf(1.25, (examples, FIELDS)) - 1) % per_field
    clicked = rng.logistic(size=examples) < np.sin(columns * 1.7).sum(axis=1)
    x = tp.sparse.from_csr(np.arange(examples + 1) * FIELDS, columns.ravel(), 1.0, (examples, dimensions))
    tp.write((x, np.where(clicked, 1, -1)), path)


def train(data: Path, model: Path, dimensions: int, epochs: int) -> None:
    x, y = tp.store.examples(tp.read(data), dimensions)
    with tp.store.open(model, "r+") if model.exists() else tp.store.create(model, dimensions) as w:
        for epoch in range(1, epochs + 1):
            for loss in w.train(x, y, rate=0.05, epochs=epoch, resume=True):
                print(f"epoch {epoch}: loss {loss:.4f}")
        print(f"accuracy on the examples: {float(tp.mean((x @ w > 0) == (y > 0))):.3f}")
        print(f"{w.stats['pages_read']:,} pages read and {w.stats['pages_written']:,} written")
    resident = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    print(f"{dimensions:,} parameters; {model.stat().st_blocks * 512 / 1e6:,.0f} MB on disk")
    print(f"at most {resident / 1e6:,.0f} MB in memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, help="a libsvm file")
    parser.add_argument("model", nargs="?", type=Path, help="a store, which is made if it is not there")
    parser.add_argument("--memory", default="1G", help="the budget (default: %(default)s)")
    parser.add_argument(
        "--dimensions", type=int, default=1_000_000_000, help="of the model (default: %(default)s)"
    )
    parser.add_argument("--epochs", type=int, default=3, help="in all (default: %(default)s)")
    parser.add_argument("--examples", type=int, default=200_000, help="how many to make up")
    options = parser.parse_args()
    tp.config(memory=options.memory)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        data = options.data or Path(folder, "clicks.svm")
        if not options.data:
            make_up_clicks(data, options.examples, options.dimensions)
        train(data, options.model or Path(folder, "clicks.store"), options.dimensions, options.epochs)


if __name__ == "__main__":
    main()
