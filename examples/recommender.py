"""A recommender: the factors of a matrix of ratings, in a store that need not fit in memory.

python examples/recommender.py                  makes up ratings
python examples/recommender.py ratings.csv      the columns user, item (both from 0) and rating
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import tempe as tp


def make_up_ratings(users: int) -> tp.Frame:
    rng = np.random.default_rng(0)
    items = users // 50
    user, item = np.repeat(np.arange(users), 20), rng.integers(items, size=20 * users)
    tastes, traits = rng.normal(size=(users, 2)), rng.normal(size=(items, 2))
    rating = 3 + 0.7 * (tastes[user] * traits[item]).sum(axis=1) + rng.normal(0, 0.1, len(user))
    return tp.frame({"user": user, "item": item, "rating": rating})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "ratings", nargs="?", type=Path, help="a file of ratings; without one, they are made up"
    )
    parser.add_argument("--memory", default="1G", help="the budget (default: %(default)s)")
    parser.add_argument("--rank", type=int, default=16, help="of the factors (default: %(default)s)")
    parser.add_argument(
        "--epochs", type=int, default=12, help="passes over the ratings (default: %(default)s)"
    )
    parser.add_argument("--users", type=int, default=50_000, help="how many to make up")
    options = parser.parse_args()
    tp.config(memory=options.memory)

    table = tp.read(options.ratings) if options.ratings else make_up_ratings(options.users)
    pairs = tp.sql("SELECT user, item, avg(rating) AS rating FROM t GROUP BY ALL", t=table)
    user, item, rating = (np.asarray(pairs[name]) for name in ("user", "item", "rating"))
    users, items, mean = int(user.max()) + 1, int(item.max()) + 1, rating.mean()
    held_out = np.random.default_rng(1).random(len(user)) < 0.05
    known = tp.sparse.from_coo(user[~held_out], item[~held_out], rating[~held_out] - mean, (users, items))

    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        tp.store.create(Path(folder, "factors.store"), (users + items, options.rank), scale=0.05) as w,
    ):
        losses = w.train(known, loss="low_rank", rate=0.03, l2=0.02, epochs=options.epochs)
        print("losses:", *(f"{loss:.3f}" for loss in losses))
        guesses = mean + tp.vecdot(w.pull(user[held_out]), w.pull(users + item[held_out]))
        error = float(tp.sqrt(tp.mean((guesses - rating[held_out]) ** 2)))
        print(f"error on held-out ratings: {error:.3f}, against {rating.std():.3f} for the mean")
        scores = np.array(w.array()[users:] @ w.pull(0))
        scores[item[user == 0]] = -np.inf
        print("the best new items for user 0:", *np.argsort(-scores)[:5])


if __name__ == "__main__":
    main()
