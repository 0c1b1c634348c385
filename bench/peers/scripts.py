"""The jobs as a peer's user would script them. Each runs as a process of its own and prints its accuracy."""

import sys
import time
from typing import Any


def _surprise_rows() -> list[Any]:
    from surprise import NMF, SVD, KNNBasic

    measures = ("pearson", "cosine", "msd", "pearson_baseline")
    options = ({"name": name, "user_based": by_user} for by_user in (True, False) for name in measures)
    return [SVD(), NMF(), *(KNNBasic(sim_options=each, verbose=False) for each in options)]


def _surprise_data(path: str) -> Any:
    from surprise import Dataset, Reader

    return Dataset.load_from_file(path, Reader("ml-100k"))


def cross_validate(path: str) -> None:
    from surprise.model_selection import cross_validate

    data = _surprise_data(path)
    errors = [
        cross_validate(row, data, ["rmse", "mae"], cv=5, n_jobs=2)["test_rmse"].mean() for row in _surprise_rows()
    ]
    print(f"SVD RMSE {errors[0]:.4f}")


def every_pair(path: str) -> None:
    """Seconds to fit and predict every unseen pair in five folds on two cores, from 20 users of one fold."""
    from surprise.model_selection import KFold

    train, _ = next(KFold(5, random_state=0).split(_surprise_data(path)))
    sample = range(0, train.n_users, train.n_users // 20)
    unseen = ((u, set(train.all_items()) - {item for item, _ in train.ur[u]}) for u in sample)
    pairs = [(train.to_raw_uid(u), train.to_raw_iid(i)) for u, items in unseen for i in items]
    total = 0.0
    for row in _surprise_rows():
        started = time.perf_counter()
        row.fit(train)
        fitted = time.perf_counter()
        for pair in pairs:
            row.predict(*pair)
        total += fitted - started + (time.perf_counter() - fitted) * train.n_users / len(sample)
    print(total * 5 / 2)


def irspack(path: str) -> None:
    """It is free to use every core."""
    import irspack
    import numpy as np
    import pandas as pd
    from scipy.sparse import csr_matrix

    rows = pd.read_csv(path, sep="\t" if path.endswith("u.data") else ":", header=None).dropna(axis=1)
    users, items = (pd.factorize(rows.iloc[:, column])[0] for column in (0, 1))
    folds, shape = np.random.default_rng(0).permutation(len(rows)) % 5, (users.max() + 1, items.max() + 1)
    found: dict[str, list[float]] = {}
    for fold in range(5):
        sides = (folds != fold, folds == fold)
        train, test = (csr_matrix((np.ones(side.sum()), (users[side], items[side])), shape) for side in sides)
        evaluator = irspack.Evaluator(test, cutoff=10)
        models = {
            "popularity": irspack.TopPopRecommender(train),
            "usercf": irspack.CosineUserKNNRecommender(train, normalize=True, top_k=20),
            "itemcf": irspack.CosineKNNRecommender(train, normalize=True, top_k=20),
            "ease": irspack.DenseSLIMRecommender(train, reg=500),
            # implicit-als's objective at its defaults: weight 4 on likes, 1 elsewhere, regularisation 40.
            "implicit-als": irspack.IALSRecommender(
                3 * train, 64, alpha0=1, reg=40, nu=0, loss_type="ORIGINAL", train_epochs=15
            ),
        }
        for name, model in models.items():
            found.setdefault(name, []).append(evaluator.get_score(model.learn())["ndcg"])
    print("\n" + " ".join(f"{np.mean(values):.3f}" for values in found.values()))


def read_with_pandas(path: str) -> None:
    import pandas as pd

    started = time.perf_counter()
    pd.read_csv(path, dtype={"user": str, "item": str})
    print(time.perf_counter() - started)


def read_with_recgrid(path: str) -> None:
    import pandas  # noqa: F401 (imports are not timed on either side)

    from recgrid.data.protocol import Protocol
    from recgrid.data.random_splits import KFold
    from recgrid.options import Options
    from recgrid.read.load import load

    started = time.perf_counter()
    Protocol(KFold()).folds(load(Options(dataset=path)))
    print(time.perf_counter() - started)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
