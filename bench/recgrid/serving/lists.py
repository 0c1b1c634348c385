"""A fitted model's lists, from the evaluator's own ranking code, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recgrid import kernels
from recgrid.cell.rank import Ranking, Request
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, among, occupied, padded_rows, pair_keys
from recgrid.contract.histories import Histories
from recgrid.serving.export import Batch
from recgrid.serving.fallbacks import Popular, for_strangers
from recgrid.serving.fitted import Fitted
from recgrid.serving.item_similarity import ItemSimilarity
from recgrid.serving.items import Stock
from recgrid.serving.reasons import Reasons
from recgrid.serving.users import Audience, People

BATCH_ENTRIES = 100_000
POOL = 10
"""`--explore` draws from this many times the list's length of the best items."""
POPULAR = "popular"


@dataclass(frozen=True)
class Wish:
    """What the lists should be like."""

    top: int
    allowed: Array
    hide_seen: bool
    explore: float = 0.0


class Lister:
    """It keeps what every list needs, so that a single one is quick."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.train = fitted, fitted.train
        self.stock, self.audience = Stock(fitted.data), Audience(fitted.data, fitted.protocol)
        self.similarity, self.sold = ItemSimilarity(self.train), occupied(self.train.ratings)[1]
        self.offered = self.sold | fitted.adapter.scores_new_items
        """The items that a list may hold."""

    @cached_property
    def for_strangers(self) -> Adapter:
        return for_strangers(self.fitted.adapter, self.train)

    def batches(self, groups: Iterable[People], wish: Wish) -> Iterator[Batch]:
        """The columns are user, rank, item, title, score, new, because and basis."""
        step = max(1, BATCH_ENTRIES // wish.top)
        for people in groups:
            for start in range(0, len(people), step):
                yield self._batch(people if len(people) <= step else people.take(slice(start, start + step)), wish)

    def _batch(self, people: People, wish: Wish) -> Batch:
        request = Request(people.users, wish.allowed, wish.top, wish.hide_seen, people.histories)
        histories, adapter = request.pasts(self.train), self.fitted.adapter
        is_blank = self._is_blank(people, histories)
        if people.histories is not None and not is_blank.all():
            adapter = self.for_strangers
        with self.fitted.scoring():
            lists, scores = self._ranked(adapter, request, is_blank, wish.explore)
            owners, ranks = np.nonzero(lists >= 0)
            reasons = Reasons(adapter, self.similarity, histories.matrix, owners, lists[owners, ranks])
            texts, bases = reasons.texts(people.users, self.stock.titles)
        is_own = lists >= 0
        if not is_own.all():
            lists = self._topped_up(lists, request)
            owners, ranks = np.nonzero(lists >= 0)
        items, is_own = lists[owners, ranks], is_own[owners, ranks]
        because, basis = np.full(len(items), "", object), np.full(len(items), POPULAR, object)
        because[is_own], basis[is_own] = texts, bases
        return {
            "user": people.names[owners],
            "rank": ranks + 1,
            "item": self.stock.ids[items],
            "title": self.stock.titles[items],
            "score": np.where(is_own, scores[owners, ranks], np.nan),
            "new": ~self.sold[items],
            "because": because,
            "basis": basis,
        }

    def _is_blank(self, people: People, histories: Histories) -> Array:
        """For whom the model has nothing to go on. Of its own users, it may know more than their likes."""
        adapter = self.fitted.adapter
        if people.histories is None and not provides(adapter, "links"):
            return np.zeros(len(people), bool)
        is_blank: Array = np.diff((histories.ratings if adapter.predicts_ratings else histories.matrix).indptr) == 0
        return is_blank

    def _ranked(self, adapter: Adapter, request: Request, is_blank: Array, explore: float) -> tuple[Array, Array]:
        ranking = Ranking(replace(request, top=request.top * POOL) if explore else request)
        if not is_blank.all():
            ranking.fill(adapter, self.train).lists[is_blank] = -1
        if explore:
            return _explored(ranking, request.top, explore, self.train.seed)
        return ranking.lists, ranking.scores

    def _topped_up(self, lists: Array, request: Request) -> Array:
        """Short lists go on with the most popular items that they lack."""
        short, length = np.flatnonzero(lists[:, -1] < 0), lists.shape[1]
        popular = Ranking(replace(request.take(short), top=2 * length)).fill(self._popular, self.train).lists
        people = np.arange(len(short))[:, None]
        popular[among(pair_keys(people, popular), np.sort(pair_keys(people, lists[short]), axis=None))] = -1
        joined = np.hstack([lists[short], popular])
        filled = lists.copy()
        filled[short] = np.take_along_axis(joined, np.argsort(joined < 0, axis=1, kind="stable")[:, :length], 1)
        return filled

    @cached_property
    def _popular(self) -> Popular:
        return Popular(self.train)


def _explored(pool: Ranking, top: int, explore: float, seed: int) -> tuple[Array, Array]:
    """Each pooled score, scaled to 0..1, is blended with a draw that depends on the seed and the user alone.

    A stranger's draw depends on their best items.
    """
    users, scores = pool.request.users, np.ma.masked_invalid(pool.scores)
    merit = ((scores - scores.min(axis=1, keepdims=True)) / np.ma.ptp(scores, axis=1, keepdims=True)).filled(0)
    keys = ([user] if user >= 0 else own + 1 for user, own in zip(users, pool.lists, strict=True))
    draws = np.array([np.random.default_rng([seed, *key]).random(pool.top) for key in keys])
    places = np.where(pool.lists >= 0, np.arange(pool.top), -1)
    blended = padded_rows(places, (1 - explore) * merit + explore * draws, pool.top)
    chosen, _ = kernels.top_n(blended, min(top, pool.top), seed, users)
    lists = np.where(chosen >= 0, np.take_along_axis(pool.lists, chosen, 1), -1)
    return lists, np.take_along_axis(pool.scores, chosen, 1)
