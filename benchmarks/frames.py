"""Each table format and relational operation, against Polars and DuckDB.

Every engine starts from its own table in memory, or from the same file, and ends with all rows in memory in
the same order. DuckDB runs in the peers' environment, so `./dev bench` must have installed that.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sized
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import machine

type Jobs = dict[str, Callable[[], object]]

THREADS = machine.threads()
FORMATS = ("csv", "parquet", "jsonl", "arrow")
PAIR = "FROM orders o {} JOIN customers c USING (customer) ORDER BY o.rowid, c.rowid"
QUERIES = {
    "filter": "FROM orders WHERE price > 500",
    "computed column": "SELECT id, price * quantity AS total FROM orders",
    "fill missing": "SELECT id, coalesce(rebate, 0) FROM orders",
    "drop missing": "FROM orders WHERE rebate IS NOT NULL",
    "inner join": PAIR.format("INNER"),
    "left join": PAIR.format("LEFT"),
    "semi join": "FROM orders SEMI JOIN customers USING (customer) ORDER BY orders.rowid",
    "theta join": "FROM customers c JOIN bands b ON balance >= low AND balance < high "
    "ORDER BY c.rowid, b.rowid",
    "cross join": "FROM customers c, bands b ORDER BY c.rowid, b.rowid",
    "group by integer": "SELECT customer, sum(price), count(*) FROM orders GROUP BY 1 ORDER BY 1",
    "group by text": "SELECT status, sum(price), count(*) FROM orders GROUP BY 1 ORDER BY 1",
    "group by two keys": "SELECT day, status, avg(price) FROM orders GROUP BY 1, 2 ORDER BY 1, 2",
    "sort by number": "FROM orders ORDER BY price, rowid",
    "sort by text": "FROM orders ORDER BY clerk, rowid",
    "distinct": "SELECT customer, status FROM orders GROUP BY ALL ORDER BY min(rowid)",
    "union": "FROM orders WHERE quantity < 20 UNION ALL FROM orders WHERE quantity > 40",
    "top 100": "FROM orders ORDER BY price DESC, rowid LIMIT 100",
}


def generate(folder: Path, rows: int) -> None:
    rng, people = np.random.default_rng(0), rows // 10

    def pick(values: list[str], count: int) -> pl.Series:
        return pl.Series(values).gather(rng.integers(len(values), size=count))

    orders = pl.DataFrame(
        {
            "id": np.arange(rows),
            "customer": rng.integers(people, size=rows),
            "price": rng.integers(100_000, size=rows) / 100,
            "quantity": rng.integers(1, 51, rows),
            "rebate": pl.Series(
                np.where(rng.random(rows) < 0.2, np.nan, rng.integers(30, size=rows) / 100), nan_to_null=True
            ),
            "day": np.datetime64("2020-01-01") + rng.integers(1500, size=rows),
            "status": pick(["open", "shipped", "returned"], rows),
            "clerk": pick([f"Clerk number {i}" for i in range(3000)], rows),
        }
    )
    for name in FORMATS:
        polars_method(orders, "write", name)(folder / f"orders.{name}")
    keys = rng.permutation(people)[: people * 3 // 4]
    customers = {
        "customer": keys,
        "balance": rng.random(len(keys)) * 1000,
        "region": pick(list("NESW"), len(keys)),
    }
    pl.DataFrame(customers).write_parquet(folder / "customers.parquet")
    pl.DataFrame({"low": np.arange(10) * 100.0, "high": np.arange(10) * 100.0 + 150}).write_parquet(
        folder / "bands.parquet"
    )


def polars_method(owner: object, verb: str, name: str) -> Any:
    return getattr(owner, f"{verb}_{ {'jsonl': 'ndjson', 'arrow': 'ipc'}.get(name, name) }")


def tempe_jobs(folder: Path) -> Jobs:
    import tempe as tp

    tp.config(num_threads=THREADS)
    o, c, b = (tp.read(folder / f"{name}.parquet").compute() for name in ("orders", "customers", "bands"))
    col, totals = tp.col, [tp.col("price").sum(), tp.row_count()]
    lazy: dict[str, Callable[[], tp.Frame]] = {
        "filter": lambda: o.filter(col("price") > 500),
        "computed column": lambda: o.select("id", total=col("price") * col("quantity")),
        "fill missing": lambda: o.select("id", col("rebate").fill_missing(0)),
        "drop missing": lambda: o.drop_missing("rebate"),
        "inner join": lambda: o.join(c, "customer"),
        "left join": lambda: o.join(c, "customer", "left"),
        "semi join": lambda: o.join(c, "customer", "semi"),
        "theta join": lambda: c.join(b, (col("balance") >= col("low")) & (col("balance") < col("high"))),
        "cross join": lambda: c.join(b, how="cross"),
        "group by integer": lambda: o.group_by("customer").agg(totals),
        "group by text": lambda: o.group_by("status").agg(totals),
        "group by two keys": lambda: o.group_by("day", "status").agg(col("price").mean()),
        "sort by number": lambda: o.sort("price"),
        "sort by text": lambda: o.sort("clerk"),
        "distinct": lambda: o.select("customer", "status").distinct(),
        "union": lambda: o.filter(col("quantity") < 20).union(o.filter(col("quantity") > 40)),
        "top 100": lambda: o.sort("price", descending=True).head(100),
        **{f"read {name}": partial(tp.read, folder / f"orders.{name}") for name in FORMATS},
    }
    writes: Jobs = {f"write {name}": partial(tp.write, o, folder / f"out.{name}") for name in FORMATS}
    return {name: partial(lambda make: make().compute(), make) for name, make in lazy.items()} | writes


def polars_jobs(folder: Path) -> Jobs:
    o, c, b = (pl.read_parquet(folder / f"{name}.parquet") for name in ("orders", "customers", "bands"))
    col, totals = pl.col, [pl.col("price").sum(), pl.len()]
    within = (col("balance") >= col("low")) & (col("balance") < col("high"))
    return {
        "filter": lambda: o.filter(col("price") > 500),
        "computed column": lambda: o.select("id", total=col("price") * col("quantity")),
        "fill missing": lambda: o.select("id", col("rebate").fill_null(0)),
        "drop missing": lambda: o.drop_nulls("rebate"),
        "inner join": lambda: o.join(c, "customer", maintain_order="left_right"),
        "left join": lambda: o.join(c, "customer", "left", maintain_order="left_right"),
        "semi join": lambda: o.join(c, "customer", "semi", maintain_order="left"),
        "theta join": lambda: c.join(b, how="cross", maintain_order="left_right").filter(within),
        "cross join": lambda: c.join(b, how="cross", maintain_order="left_right"),
        "group by integer": lambda: o.group_by("customer").agg(totals).sort("customer"),
        "group by text": lambda: o.group_by("status").agg(totals).sort("status"),
        "group by two keys": lambda: (
            o.group_by("day", "status").agg(col("price").mean()).sort("day", "status")
        ),
        "sort by number": lambda: o.sort("price", maintain_order=True),
        "sort by text": lambda: o.sort("clerk", maintain_order=True),
        "distinct": lambda: o.select("customer", "status").unique(maintain_order=True),
        "union": lambda: pl.concat([o.filter(col("quantity") < 20), o.filter(col("quantity") > 40)]),
        "top 100": lambda: o.lazy().sort("price", descending=True, maintain_order=True).head(100).collect(),
        **{
            f"read {name}": partial(polars_method(pl, "read", name), folder / f"orders.{name}")
            for name in FORMATS
        },
        **{
            f"write {name}": partial(polars_method(o, "write", name), folder / f"out.{name}")
            for name in FORMATS
        },
    }


def duckdb_jobs(folder: Path) -> Jobs:
    import duckdb

    db = duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})
    for name in ("orders", "customers", "bands"):
        db.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(folder / f"{name}.parquet")])

    def fetch(query: str) -> object:
        return db.sql(query).to_arrow_table()

    known = [name for name in FORMATS if name != "arrow"]
    queries = QUERIES | {f"read {name}": f"FROM '{folder}/orders.{name}'" for name in known}
    writes: Jobs = {
        f"write {name}": partial(db.execute, f"COPY orders TO '{folder}/out.{name}'") for name in known
    }
    return {name: partial(fetch, query) for name, query in queries.items()} | writes


ENGINES = {"Tempe": tempe_jobs, "Polars": polars_jobs, "DuckDB": duckdb_jobs}


def measure(job: Callable[[], object], repeats: int) -> tuple[float, int | None]:
    """The best time, and the number of rows."""
    best, rows = float("inf"), None
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        best = min(best, time.perf_counter() - start)
        rows = len(result) if isinstance(result, Sized) else None
        del result
    return best, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the jobs whose names match")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the table (default: %(default)s)")
    parser.add_argument(
        "--repeats", type=int, default=3, help="calls, of which the best counts (default: %(default)s)"
    )
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        jobs = ENGINES[options.worker[0]](Path(options.worker[1]))
        chosen = {name: job for name, job in jobs.items() if re.search(options.pattern, name)}
        print(json.dumps({name: measure(job, options.repeats) for name, job in chosen.items()}))
        return

    peers = machine.cache_dir() / "env" / "bin" / "python"
    environment = os.environ | {"POLARS_MAX_THREADS": str(THREADS)}
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder), options.rows)
        for engine in ENGINES:
            command = [
                peers if engine == "DuckDB" else sys.executable,
                __file__,
                *sys.argv[1:],
                "--worker",
                engine,
                folder,
            ]
            results[engine] = json.loads(subprocess.check_output(command, env=environment))

    print(
        f"{options.rows:,} rows, {THREADS} threads\n\n"
        "| Job | Tempe ms | Polars ms | DuckDB ms | DuckDB / Tempe |\n|---|--:|--:|--:|--:|"
    )
    for name, (ours, rows) in results["Tempe"].items():
        found = {engine: results[engine][name] for engine in ENGINES if name in results[engine]}
        if any(count != rows for _, count in found.values()):
            sys.exit(f"the engines give different numbers of rows for {name}")
        times = (f"{1e3 * found[engine][0]:.0f}" if engine in found else "" for engine in ENGINES)
        ratio = f"{found['DuckDB'][0] / ours:.2f}" if "DuckDB" in found else ""
        print(f"| {name} | {' | '.join(times)} | {ratio} |")


if __name__ == "__main__":
    main()
