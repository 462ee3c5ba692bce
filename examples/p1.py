"""What explains a customer's revenue? From two CSV files, through SQL, to a regression."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import tempe as tp

RIDGE = 1.0  # The columns of each one-hot encoding add up to 1, so the system needs it.
REVENUE = """
    SELECT c_mktsegment, c_nationkey, c_acctbal, sum(o_totalprice) AS revenue
    FROM customer JOIN orders ON c_custkey = o_custkey
    GROUP BY c_custkey, c_mktsegment, c_nationkey, c_acctbal
"""


def make_up_tables(folder: Path, customers: int = 10_000) -> None:
    rng = np.random.default_rng(0)
    segment = rng.integers(3, size=customers)
    buyer = rng.integers(customers, size=10 * customers)
    customer = {
        "c_custkey": np.arange(customers),
        "c_nationkey": rng.integers(5, size=customers),
        "c_acctbal": rng.uniform(-1000, 10_000, customers).round(2),
        "c_mktsegment": np.array(["AUTOMOBILE", "BUILDING", "FURNITURE"])[segment],
    }
    orders = {"o_custkey": buyer, "o_totalprice": rng.normal(100 + 50 * segment[buyer], 10).round(2)}
    tp.write(tp.frame(customer), folder / "customer.csv")
    tp.write(tp.frame(orders), folder / "orders.csv")


def fit(folder: Path) -> None:
    table = tp.sql(REVENUE, customer=tp.read(folder / "customer.csv"), orders=tp.read(folder / "orders.csv"))
    encoder = tp.Encoder(table.drop("revenue"), one_hot=["c_mktsegment", "c_nationkey"])
    Z, y = tp.scale(encoder.transform(table)), table["revenue"].to_array()
    weights = tp.linalg.solve(Z.T @ Z + RIDGE * tp.eye(Z.shape[1]), Z.T @ (y - y.mean()))

    print(f"Revenue of {len(table)} customers")
    print(f"mean: {float(y.mean()):.6g}")
    for name, weight in zip(encoder.feature_names, weights.tolist(), strict=True):
        print(f"{name}: {weight:.6g}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "folder",
    nargs="?",
    type=Path,
    help="of TPC-H's customer.csv and orders.csv, with header rows (default: made up)",
)
if given := parser.parse_args().folder:
    fit(given)
else:
    with tempfile.TemporaryDirectory() as scratch:
        make_up_tables(Path(scratch))
        fit(Path(scratch))
