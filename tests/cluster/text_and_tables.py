"""Checks that CSV and Parquet files give the same on the cluster at hand as in one process, errors too."""

import gzip
import json
import tempfile
from pathlib import Path

import tempe as tp  # First, so that the other ranks import nothing more.

# isort: split
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 12_000
RANDOM = np.random.default_rng(1)
X = RANDOM.normal(5, 3, (ROWS, 4))
LINES = [",".join(map(repr, row)) for row in X.tolist()]


def outcome(work):
    try:
        arrays = [np.asarray(y) for x in work() for y in (x.sum(axis=0), x)]
    except (OSError, TypeError, ValueError) as error:
        return f"{type(error).__name__}: {error}"
    return [(x.dtype, x.shape, x.tobytes()) for x in arrays]


def same(work, expected):
    """`expected` is the first array, or a part of the error's message."""
    before = tp.traffic().rounds
    there = outcome(work)
    assert tp.traffic().rounds > before
    with tp.config(cluster=None):
        assert there == outcome(work), there if isinstance(there, str) else "the cluster changes it"
    if isinstance(expected, str):
        assert expected in there, there
    else:
        assert not isinstance(there, str), there
        dtype, shape, data = there[1]
        np.testing.assert_array_equal(np.frombuffer(data, dtype).reshape(shape), expected, strict=True)


def saved(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(end.join(lines).encode())
    return path


def changed(lines, changes):
    return [changes.get(i, line) for i, line in enumerate(lines)]


def check_matrices(folder):
    def check(lines, expected, name="m.csv", end="\n"):
        path = saved(folder / name, lines, end)
        same(lambda: [tp.read_matrix(path)], expected)

    check(["A title", "", "a,b,c,d", *LINES, ""], X, end="\r\n")
    check([",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES], X)
    gaps = np.delete(X, [7000, 11_999], axis=0)
    gaps[70] = np.nan
    check(changed(LINES, {70: ",,,", 7000: " ", 11_999: ",,,"}), gaps)
    check(["1;2"] * 99_000 + ["3;0,5"], np.array([[1, 2]] * 99_000 + [[3, 0.5]]), "m.tsv")
    late = np.column_stack([X, np.full(ROWS, np.nan)])
    late[9000, 4] = 7
    check(changed([line + "," for line in LINES], {9000: LINES[9000] + ",7"}), late)
    check(changed(LINES, {5000: "1,2,x3,4", 11_000: "1,2"}), "m.csv: line 5001, column 3")
    check(changed(LINES, {11_000: "1,2"}), "line 11001")
    check(changed(LINES, {3000: '1,"2,3,4'}), "line 3001")
    (folder / "d.csv.meta").write_text(json.dumps({"numRows": ROWS, "numCols": 4, "valueType": "f64"}))
    check(["0,1,2,3", *LINES], X, "d.csv")
    check(LINES[1:], "d.csv.meta says", "d.csv")
    check(["1,2"], np.array([[1.0, 2]]))


def check_csv_tables(folder):
    numbers = np.arange(ROWS)
    # The notes look like rows, so a worker that starts within one guesses wrongly.
    note = '"' + "7,7.5,x\n" * 3000 + '"'
    lines = [f"{i},{x!r},{note if i % 2000 == 1000 else 'a'}" for i, x in enumerate(X[:, 0].tolist())]
    both = np.column_stack([numbers, X[:, 0]])

    def check(changes, work, expected):
        path = saved(folder / "t.csv", ["n,x,note", *changed(lines, changes)])
        same(lambda: [work(tp.read(path))], expected)

    def first(frame):
        return frame["n"].to_array()

    check({}, lambda f: f[["n", "x"]].to_matrix(), both)
    check({}, first, numbers)
    check({11_500: ",1,a"}, first, np.where(numbers == 11_500, np.nan, numbers))
    check({11_500: "0.5,1,a"}, first, np.where(numbers == 11_500, 0.5, numbers))
    check({11_500: "many,1,a"}, first, 'row 11500 holds "many"')
    check({11_500: "1,2"}, first, "has 2 fields")
    check(
        {},
        lambda f: first(f[(f["n"] > 9000) & (f["note"] == "a")].with_columns(n=tp.col("x") * 2)),
        np.delete(2 * X[9001:, 0], 1999),
    )
    check({}, lambda f: first(f[f["n"] < 0]), numbers[:0])

    rows = [f"{i},{x!r}" for i, x in enumerate(X[:, 0].tolist())]
    saved(folder / "parts/k=1/a.csv", ["n,x", *rows[:100]])
    saved(folder / "parts/k=2/a.csv", ["n,x", *changed(rows, {8000: "0.5,1"})[100:9000]])
    saved(folder / "parts/k=2/b.csv", ["n,x"])
    (folder / "parts/k=3").mkdir()
    (folder / "parts/k=3/a.csv.gz").write_bytes(gzip.compress("\n".join(["n,x", *rows[9000:]]).encode()))
    keys = np.repeat([1, 2, 3], [100, 8900, 3000])
    expected = np.column_stack([np.where(numbers == 8000, 0.5, numbers), keys])
    same(lambda: [tp.read(folder / "parts")[["n", "k"]].to_matrix()], expected)

    wide = RANDOM.integers(100, size=(50, 300))
    path = saved(
        folder / "w.csv", [",".join(f"c{j}" for j in range(300)), *(",".join(map(str, row)) for row in wide)]
    )
    same(lambda: [tp.read(path).to_matrix()], wide)


def check_parquet(folder):
    numbers = np.arange(ROWS, dtype=np.int16)
    gaps = pa.array(numbers, mask=numbers == 11_000)
    table = pa.table({"n": numbers, "gaps": gaps, "x": X[:, 0].astype(np.float32)})
    path = folder / "t.parquet"
    pq.write_table(table, path, row_group_size=1000)
    same(lambda: [tp.read(path)[["n", "x"]].to_matrix()], np.column_stack([numbers, table["x"]]))
    same(lambda: [tp.read(path)["gaps"].to_array()], np.where(numbers == 11_000, np.nan, numbers))
    for key in range(5):
        (folder / f"set/key={key}").mkdir(parents=True)
        pq.write_table(table.slice(2500 * key, 2500), folder / f"set/key={key}/a.parquet", row_group_size=500)

    def some():
        frame = tp.read(folder / "set")
        return [frame[(frame["key"] != 1) & (frame["n"] % 2 == 0)][["n", "key"]].to_matrix()]

    kept = numbers[(numbers // 2500 != 1) & (numbers % 2 == 0)].astype(np.int64)
    same(some, np.column_stack([kept, kept // 2500]))


def main():
    with tempfile.TemporaryDirectory() as folder:
        check_matrices(Path(folder))
        check_csv_tables(Path(folder))
        check_parquet(Path(folder))


if __name__ == "__main__":
    main()
    print("same")
