"""A fitted model's lists, from the evaluator's own ranking code, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from recgrid import kernels
from recgrid.cell.rank import Request
from recgrid.cell.result import Answers
from recgrid.contract.adapter import provides
from recgrid.contract.arrays import Array, among, occupied, padded_rows, pair_keys
from recgrid.serving.export import Batch
from recgrid.serving.fitted import Fitted
from recgrid.serving.item_similarity import ItemSimilarity
from recgrid.serving.items import Catalogue
from recgrid.serving.reasons import Link, Reasons
from recgrid.serving.users import QueryBuilder, UserQueries

BATCH_ENTRIES = 100_000
POOL = 10
"""`--explore` draws from this many times the list's length of the best items."""
POPULAR = "popular"


@dataclass(frozen=True)
class ListOptions:
    top: int
    allowed: Array
    hide_seen: bool
    explore: float = 0.0


class Server:
    """Makes a fitted model's lists. What every list needs is made once, so that a single request is quick."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.train = fitted, fitted.train
        self.catalogue, self.query_builder = Catalogue(fitted.data), QueryBuilder(fitted.data, fitted.protocol)
        self.similarity, self.sold = ItemSimilarity(self.train, fitted.data), occupied(self.train.seen)[1]
        self.offered = occupied(self.train.ratings)[1] | all(part.adapter.scores_new_items for part in fitted.parts)
        """The items that a list may hold."""

    def batches(self, groups: Iterable[UserQueries], options: ListOptions) -> Iterator[Batch]:
        """The columns are user, rank, item, title, score, new, because and basis."""
        step = max(1, BATCH_ENTRIES // options.top)
        for queries in groups:
            for start in range(0, len(queries), step):
                part = queries if len(queries) <= step else queries.take(slice(start, start + step))
                yield self._batch(part, options)

    def _batch(self, queries: UserQueries, options: ListOptions) -> Batch:
        request = Request(queries.users, options.allowed, options.top, options.hide_seen, queries.histories)
        with self.fitted.scoring():
            answers = self._answers(request, options.explore)
            is_chosen = (answers.lists >= 0) & ~answers.by_fallback[:, None]
            likes, chosen = request.histories_in(self.train).matrix, answers.lists[is_chosen]
            reasons = Reasons(self.similarity, likes, np.nonzero(is_chosen)[0], chosen)
            texts, bases = reasons.texts(self._links(queries), self.catalogue.titles)
        lists = answers.lists if (answers.lists >= 0).all() else self._filled(answers.lists, request)
        owners, ranks = np.nonzero(lists >= 0)
        items, is_chosen = lists[owners, ranks], is_chosen[owners, ranks]
        because, basis = np.full(len(items), "", object), np.full(len(items), POPULAR, object)
        because[is_chosen], basis[is_chosen] = texts, bases
        return {
            "user": queries.names[owners],
            "rank": ranks + 1,
            "item": self.catalogue.ids[items],
            "title": self.catalogue.titles[items],
            "score": np.where(is_chosen, answers.scores[owners, ranks], np.nan),
            "new": ~self.sold[items],
            "because": because,
            "basis": basis,
        }

    def _answers(self, request: Request, explore: float) -> Answers:
        recommender = self.fitted.for_users if request.histories is None else self.fitted.for_histories
        if not explore:
            return recommender.answer(request)
        pool = recommender.answer(replace(request, top=request.top * POOL))
        return _explored(pool, request, explore, self.train.seed)

    def _links(self, queries: UserQueries) -> Link | None:
        """The terms of the scores, where the model that answers these queries has them."""
        adapter = self.fitted.parts[0].adapter
        answers_itself = queries.histories is None or provides(adapter, "score_histories")
        return adapter.links if answers_itself and provides(adapter, "links") and not self.fitted.blend else None

    def _filled(self, lists: Array, request: Request) -> Array:
        """Short lists go on with the best sellers that they lack."""
        short, length = np.flatnonzero(lists[:, -1] < 0), lists.shape[1]
        popular, _ = self.fitted.fallback.lists(replace(request.take(short), top=2 * length))
        rows = np.arange(len(short))[:, None]
        popular[among(pair_keys(rows, popular), np.sort(pair_keys(rows, lists[short]), axis=None))] = -1
        joined = np.hstack([lists[short], popular])
        filled = lists.copy()
        filled[short] = np.take_along_axis(joined, np.argsort(joined < 0, axis=1, kind="stable")[:, :length], 1)
        return filled


def _explored(pool: Answers, request: Request, explore: float, seed: int) -> Answers:
    """Each pooled score, scaled to 0..1, is blended with a draw that depends on the seed and the user alone.

    A new user's draw depends on their best items.
    """
    users, scores, depth = request.users, np.ma.masked_invalid(pool.scores), pool.lists.shape[1]
    scaled = ((scores - scores.min(axis=1, keepdims=True)) / np.ma.ptp(scores, axis=1, keepdims=True)).filled(0)
    keys = ([user] if user >= 0 else items + 1 for user, items in zip(users, pool.lists, strict=True))
    draws = np.array([np.random.default_rng([seed, *key]).random(depth) for key in keys])
    places = np.where(pool.lists >= 0, np.arange(depth), -1)
    blended = padded_rows(places, (1 - explore) * scaled + explore * draws, depth)
    chosen, _ = kernels.top_n(blended, min(request.top, depth), seed, users)
    lists = np.where(chosen >= 0, np.take_along_axis(pool.lists, chosen, 1), -1)
    return replace(pool, lists=lists, scores=np.take_along_axis(pool.scores, chosen, 1))
