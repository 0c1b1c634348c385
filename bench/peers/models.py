"""Single models, timed in this process from a ready matrix to the last list or prediction."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import similaripy
from implicit.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits
from timing import Bench, Split, race

from recgrid.cell.measure import measure
from recgrid.cell.metrics import HITS
from recgrid.cell.rank import Ranker, Request
from recgrid.contract.arrays import Array, row_of_entries

IRSPACK_ENTRIES = 25_000_000
SPARSE = "demo:users=50000:items=100000:rows=1000000"
warnings.simplefilter("ignore")


def ours(text: str, split: Split, top: int = 10) -> Array:
    return split.lists(split.fitted(text), top)


def as_lists(result: Any, top: int = 10) -> Array:
    """similaripy's lists come as an unordered matrix; ordering it is not charged."""
    if isinstance(result, np.ndarray):
        return result
    result = result.tocsr()
    result.eliminate_zeros()
    rows = row_of_entries(result)
    order, lists = np.lexsort((-result.data, rows)), np.full((result.shape[0], top), -1)
    lists[rows, np.arange(len(rows)) - result.indptr[rows]] = result.indices[order]
    return lists


def irspack_lists(model: Any, split: Split, top: int = 10) -> Array:
    from irspack.utils.id_mapping import retrieve_recommend_from_score

    count, ranked = len(split.users), []
    step = max(1, IRSPACK_ENTRIES // split.likes.shape[1])
    for start in range(0, count, step):
        scores = model.get_score_remove_seen_block(start, min(start + step, count))
        ranked += retrieve_recommend_from_score(scores, [], top, split.train.threads)
    return np.array([[item for item, _ in pairs] for pairs in ranked])


def _ndcg(split: Split, result: Any) -> str:
    return split.figure(as_lists(result))


def _similaripy(split: Split, by_user: bool, k: int) -> Any:
    likes, options = split.likes, {"verbose": False, "num_threads": split.train.threads, "format_output": "csr"}
    nearest = similaripy.cosine(likes if by_user else likes.T, k=k + 1, **options)  # its k counts the row itself
    return similaripy.dot_product(
        *((nearest, likes) if by_user else (likes, nearest)), k=10, filter_cols=likes, **options
    )


def _implicit(split: Split, by_user: bool, k: int) -> Any:
    likes, threads = split.likes, split.train.threads
    model = CosineRecommender(K=k + 1, num_threads=threads)
    model.fit(likes.T.tocsr() if by_user else likes, show_progress=False)
    if by_user:  # it has no user-based scorer, so it borrows one
        return similaripy.dot_product(
            model.similarity, likes, k=10, filter_cols=likes, verbose=False, num_threads=threads
        )
    return model.recommend(split.users, likes.astype(np.float64), N=10)[0]


def cosine(bench: Bench) -> None:
    sets = {"ml-100k": bench.ml_100k, "ml-1m": bench.ml_1m, "steam-200k": bench.steam, "sparse demo": SPARSE}
    for name, dataset in sets.items():
        for threads in (1, 2) if dataset else ():
            split = Split(str(dataset), threads, "user=1,item=2" if name == "steam-200k" else None)
            for text, k in ((text, k) for text in ("itemcf:neighbours=history", "usercf") for k in (20, 200)):
                entrants = {
                    "recgrid": partial(ours, f"{text}:k={k}", split),
                    "similaripy": partial(_similaripy, split, text == "usercf", k),
                    "implicit": partial(_implicit, split, text == "usercf", k),
                }
                race(f"{name}, {text[:6]}, k={k}, {threads} threads", entrants, partial(_ndcg, split), bench.runs)


def ease(bench: Bench) -> None:
    from irspack import DenseSLIMRecommender

    def theirs(split: Split) -> Array:
        return irspack_lists(DenseSLIMRecommender(split.likes, reg=500).learn(), split)

    for name, dataset in (("ml-100k", bench.ml_100k), ("ml-1m", bench.ml_1m)):
        for threads in (1, 2):
            split = Split(dataset, threads)
            with threadpool_limits(threads):
                entrants = {"recgrid": partial(ours, "ease", split), "irspack": partial(theirs, split)}
                race(f"{name}, {threads} threads", entrants, split.figure, bench.runs)


def knn(bench: Bench) -> None:
    """User-based Pearson with mean-centring, the one form that all three have."""
    import cornac
    import pandas as pd
    import surprise

    split = Split(bench.ml_1m)
    queries, ratings = split.queries, split.train.ratings
    held = queries.targets
    rows = pd.DataFrame({"user": row_of_entries(ratings), "item": ratings.indices, "rating": ratings.data})
    pairs = list(zip(queries.users[held.users].tolist(), held.items.tolist(), strict=True))
    for_cornac = cornac.data.Dataset.from_uir(list(rows.itertuples(index=False)))
    for_surprise = surprise.Dataset.load_from_df(rows, surprise.Reader()).build_full_trainset()

    def with_recgrid() -> Any:
        adapter = split.fitted("knn:sim=pearson:center=mean")
        return Ranker(adapter, split.train).answer(Request.of(queries, ["rmse"])).predictions

    def with_cornac() -> Any:
        model = cornac.models.UserKNN(k=40, similarity="pearson", num_threads=1, verbose=False).fit(for_cornac)
        users, items = for_cornac.uid_map, for_cornac.iid_map
        return [float(np.squeeze(model.rate(users[u], items[i]))) if i in items else -np.inf for u, i in pairs]

    def with_surprise() -> Any:
        model = surprise.KNNWithMeans(sim_options={"name": "pearson"}, verbose=False).fit(for_surprise)
        return [model.predict(*pair).est for pair in pairs]

    def rmse(found: Any) -> str:
        predicted = np.where(np.isinf(found), ratings.data.mean(), found).clip(*split.train.scale)
        return f"{np.sqrt(np.mean((predicted - held.ratings) ** 2)):.4f}"

    with threadpool_limits(1):
        race("ml-1m", {"recgrid": with_recgrid, "cornac": with_cornac}, rmse, min(bench.runs, 3))
        race("ml-1m", {"recgrid": with_recgrid, "surprise": with_surprise}, rmse, min(bench.runs, 3), warm=False)


def evaluator(bench: Bench) -> None:
    from irspack import BaseRecommender, Evaluator

    for threads in (1, 2):
        split = Split(bench.ml_1m, threads)
        with threadpool_limits(threads):
            _evaluators(split, bench.runs, BaseRecommender, Evaluator)


def _evaluators(split: Split, runs: int, base: Any, irspack_evaluator: Any) -> None:
    adapter, queries, threads = split.fitted("implicit-als"), split.queries, split.train.threads
    held, metrics = queries.targets, tuple(f"{name}@10" for name in HITS)
    test = csr_matrix((np.ones(len(held)), (queries.users[held.users], held.items)), shape=split.likes.shape)
    model: AlternatingLeastSquares = adapter.model

    class Factors(base):  # type: ignore[misc]
        def _learn(self) -> None: ...

        def get_score(self, users: Array) -> Any:
            return model.user_factors[users] @ model.item_factors.T

        def get_score_block(self, begin: int, end: int) -> Any:
            return model.user_factors[begin:end] @ model.item_factors.T

    def with_recgrid() -> Any:
        ranking = Ranker(adapter, split.train).answer(Request.of(queries, metrics))
        return measure(ranking.lists, ranking.predictions, split.train, queries, metrics).values["ndcg@10"]

    factors, theirs = Factors(split.likes), irspack_evaluator(test, cutoff=10, n_threads=threads)
    entrants = {
        "recgrid": with_recgrid,
        "irspack": lambda: theirs.get_score(factors)["ndcg"],
        "implicit": lambda: ranking_metrics_at_k(model, split.likes, test, 10, False, threads)["ndcg"],
    }
    race(f"ml-1m, {threads} threads", entrants, "{:.4f}".format, 3 * runs)
