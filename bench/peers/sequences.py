"""Models that use order, timed in this process from ready histories."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from timing import REGISTRY, Bench, Split

from recgrid.cell.fit import fit, prepared
from recgrid.cell.measure import measure
from recgrid.cell.rank import Ranker, Request
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.data.queries import Queries
from recgrid.machine import native_threads

SIZE = {"width": 64, "layers": 1, "window": 32}
"""Both networks have the size that `sasrec` takes on Beauty. Cornac's own default is larger, and slower."""
PEER_EPOCHS, OUR_EPOCHS = 10, (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
SAMPLED_USERS = 200


def _events(histories: Histories) -> Iterator[tuple[int, int, int]]:
    """Each one's person, visit and item."""
    return zip(histories.owners.tolist(), histories.visits.tolist(), histories.items.tolist(), strict=True)


def _same_ids(train: Train) -> dict[int, int]:
    """Has Cornac number the items as recgrid does."""
    return {item: item for item in range(len(train.item_ids))}


def _ndcg(adapter: Adapter, train: Train, queries: Queries) -> float:
    lists = Ranker(adapter, train).answer(Request.of(queries, ["ndcg@10"])).lists
    return measure(lists, np.empty(0), train, queries, ("ndcg@10",)).values["ndcg@10"]


class CornacScores(Adapter):
    """Cornac's SASRec under recgrid's evaluator. This is its `score`, for many histories at once."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def score_histories(self, histories: Histories) -> Array:
        rows = np.full((len(histories), self.model.max_len), self.model.pad_idx)
        for row, items in zip(rows, np.split(histories.items, histories.indptr[1:-1]), strict=True):
            latest = items[-len(row) :]
            row[len(row) - len(latest) :] = latest
        return np.atleast_2d(self.model.model.eval().predict(None, rows))


def _cornac_epochs(train: Train, queries: Queries) -> tuple[list[float], list[float]]:
    """Each epoch's seconds, and its figure, which is measured off the clock."""
    from cornac.data import SequentialDataset
    from cornac.models import SASRec

    events = [(user, item, visit) for user, visit, item in _events(train.histories)]
    data = SequentialDataset.build(events, "SIT", global_iid_map=_same_ids(train))
    size = {"embedding_dim": SIZE["width"], "num_blocks": SIZE["layers"], "max_len": SIZE["window"]}
    model = SASRec(**size, n_epochs=PEER_EPOCHS, model_selection="best", val_eval_every=1, seed=0)
    seconds, figures, started = [], [], time.perf_counter()

    def after_epoch(*_: object, **__: object) -> None:
        nonlocal started
        seconds.append(time.perf_counter() - started)
        figures.append(_ndcg(CornacScores(model), train, queries))
        print(f"cornac, epoch {len(seconds)}: {seconds[-1]:.1f} s ({figures[-1]:.4f})", flush=True)
        started = time.perf_counter()

    with patch("cornac.models.sasrec.recom_sasrec.val_score", after_epoch):
        model.fit(data, val_set=data)
    return seconds, figures


def _our_fits(train: Train, queries: Queries, goal: float) -> list[float]:
    """The seconds of ever longer fits, up to the first that reaches the goal. The schedule spans a whole fit."""
    seconds = []
    for epochs in OUR_EPOCHS:
        adapter = REGISTRY.adapters["sasrec"](**SIZE, epochs=epochs)
        started = time.perf_counter()
        fit(adapter, train, lambda: (train, queries))
        seconds.append(time.perf_counter() - started)
        figure = _ndcg(adapter, train, queries)
        print(f"recgrid, a fit of {epochs} epochs: {seconds[-1]:.2f} s ({figure:.4f})", flush=True)
        if figure >= goal:
            return seconds
    return [*seconds, np.inf]


def sasrec(_: Bench) -> None:
    """By NDCG@10 on Beauty's validation items, on two threads."""
    split = Split("beauty", threads=2, split="last:n=1:context=1")
    train, queries = split.setting.validation(split.fold)
    with prepared(REGISTRY.adapters["sasrec"](), train):
        theirs, figures = _cornac_epochs(train, queries)
        best = int(np.argmax(figures))
        ours = _our_fits(train, queries, figures[best])
    for title, mine, peer in (
        ("one epoch", ours[0], np.median(theirs)),
        (f"to {figures[best]:.4f}", ours[-1], sum(theirs[: best + 1])),
    ):
        print(f"beauty, {title}: recgrid {mine:.2f} s; cornac {peer:.1f} s; ratio {peer / mine:.0f}x")


def _cornac_baskets(split: Split, users: Array) -> tuple[float, Array]:
    """Seconds to fit and to rank for everyone, estimated from these people; and their lists."""
    from cornac.data import BasketDataset
    from cornac.models import TIFUKNN

    events = [(user, (user, visit), item) for user, visit, item in _events(split.train.histories)]
    baskets: dict[int, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for user, basket, item in events:
        baskets[user][basket].append(item)
    data = BasketDataset.build(events, "UBI", global_iid_map=_same_ids(split.train))
    started = time.perf_counter()
    model = TIFUKNN().fit(data)
    fitted = time.perf_counter()
    lists = [model.rank(user, k=10, history_baskets=list(baskets[user].values()))[0][:10] for user in users]
    return fitted - started + (time.perf_counter() - fitted) * len(split.users) / len(users), np.array(lists)


def tifu(bench: Bench) -> None:
    """Fit and the top 10 for every user of TaFeng, on one thread and with Cornac's default settings."""
    split, seconds = Split("tafeng", split="last:unit=visit", seen="allow"), []
    asked = np.linspace(0, len(split.queries) - 1, SAMPLED_USERS).astype(int)
    users, targets = split.queries.users[asked], split.queries.targets

    def recall(lists: Array) -> float:
        wanted = (targets.items[targets.users == query] for query in asked)
        return float(np.mean([np.isin(items, listed).mean() for items, listed in zip(wanted, lists, strict=True)]))

    with native_threads(1):
        for _ in range(bench.runs + 1):
            started = time.perf_counter()
            lists = split.lists(split.fitted("tifu-knn:k=300:groups=7:decay=0.9:group_decay=0.7:alpha=0.7"))
            seconds.append(time.perf_counter() - started)
        peer, peers_lists = _cornac_baskets(split, users)
    mine = np.median(seconds[1:])
    print(f"tafeng: recgrid {mine:.2f} s ({split.figure(lists, 'recall@10')}); cornac {peer:.0f} s, estimated")
    print(
        f"ratio {peer / mine:.0f}x; on the sample, recgrid {recall(lists[users]):.4f}, cornac {recall(peers_lists):.4f}"
    )
