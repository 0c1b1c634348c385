"""From a fitted model to lists and predictions. The evaluator and a saved model both answer through this."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from recgrid import kernels
from recgrid.cell import metrics as m
from recgrid.cell.result import Answers
from recgrid.cell.score import finite, predict, score_histories, score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, Block, dense
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.data.events import Events
from recgrid.data.histories import Prefixes
from recgrid.data.queries import Queries

CACHED_ENTRIES, MOST_ENTRIES, SPARSE_ENTRIES, LIST_ENTRIES = 200_000, 8_000_000, 500_000, 200_000
FEWEST_AT_ONCE, MOST_AT_ONCE = 64, 8192
"""A matrix product needs some rows at once to run at speed, even where they overflow the cache."""
HISTORY_ENTRIES, MOST_EVENTS = 2_000_000, 500_000
"""Blocks of histories are larger, as gathering each has a cost; but they hold a bounded number of events."""


@dataclass(frozen=True)
class Request:
    """Whom to score, and what to keep of the scores."""

    users: Array
    allowed: Array
    top: int
    """The lists' length; 0 for none."""
    hide_seen: bool = True
    histories: Prefixes | None = None
    """None where each user's history is the one in training."""
    pairs: Events | None = None
    """Those to predict, sorted, with positions in `users` for users."""
    places: Array | None = None
    """Each query's position in its fold, by which stored answers are looked up."""

    @classmethod
    def of(cls, queries: Queries, metrics: Iterable[str]) -> "Request":
        top = max((m.length(metric) for metric in metrics if m.needs_lists(metric)), default=0)
        pairs = queries.targets if any(map(m.needs_ratings, metrics)) else None
        hide_seen = queries.protocol.seen == "hide"
        return cls(queries.users, queries.allowed, top, hide_seen, queries.histories, pairs, np.arange(len(queries)))

    def take(self, queries: Array | slice) -> "Request":
        """For the lists of these queries."""
        histories = None if self.histories is None else self.histories.take(queries)
        places = None if self.places is None else self.places[queries]
        return replace(self, users=self.users[queries], histories=histories, pairs=None, places=places)

    def histories_in(self, train: Train) -> Histories:
        """Each query's history, wherever it is kept."""
        return train.histories.take(self.users) if self.histories is None else self.histories

    def empty_answers(self) -> Answers:
        lists = np.full((len(self.users), min(self.top, len(self.allowed))), -1, np.int32)
        predictions = np.full(len(self.pairs or ()), -np.inf)
        return Answers(lists, np.full(lists.shape, -np.inf), predictions, np.full(len(lists), False))


class Recommender(Protocol):
    """A fitted model or a blend."""

    def answer(self, request: Request, into: Answers | None = None) -> Answers:
        """`into` are the request's empty answers, for a caller that must not charge the model for their memory."""


class Fallback:
    """The list for a user with no history: the recent best sellers, or the most popular where there is no order."""

    def __init__(self, train: Train) -> None:
        self.train = train

    @cached_property
    def scores(self) -> Array:
        histories = self.train.histories
        return histories.trend() if histories.has_order else np.asarray(self.train.matrix.sum(axis=0))

    def lists(self, request: Request) -> tuple[Array, Array]:
        """With their scores."""
        hidden = (request.histories_in(self.train).seen, np.arange(len(request.users))) if request.hide_seen else None
        block = np.broadcast_to(self.scores, (len(request.users), len(self.scores)))
        top = min(request.top, len(request.allowed))
        return kernels.top_n(block, top, self.train.seed, request.users, request.allowed, hidden)

    def fill(self, answers: Answers, request: Request) -> Answers:
        """Give its list to each query that `answers.by_fallback` marks."""
        if (marked := np.flatnonzero(answers.by_fallback)).size:
            answers.lists[marked], answers.scores[marked] = self.lists(request.take(marked))
        return answers


def needs_history(adapter: Adapter) -> bool:
    """Whether the fallback answers a user who has none."""
    return adapter.personalised and not adapter.scores_new_users


class Ranker:
    """The recommender of one fitted adapter. It scores a block of queries at a time."""

    def __init__(self, adapter: Adapter, train: Train, fallback: Fallback | None = None) -> None:
        self.adapter, self.train, self.fallback = adapter, train, fallback or Fallback(train)

    def answer(self, request: Request, into: Answers | None = None) -> Answers:
        adapter, answers = self.adapter, into or request.empty_answers()
        if request.pairs and not request.top and request.histories is None and provides(adapter, "predict"):
            answers.predictions[:] = predict(adapter, request.users[request.pairs.users], request.pairs.items)
            return answers
        width, threads = len(request.allowed), self.train.threads if adapter.thread_safe else 1
        size = max(CACHED_ENTRIES // width, min(FEWEST_AT_ONCE, MOST_ENTRIES // width), 1)
        first = next(_blocks(request, 0, size))
        size = _later_size(request, size, self._answer_block(request, first, answers), threads)
        rest = _blocks(request, first.stop, size)
        if threads == 1:
            for queries in rest:
                self._answer_block(request, queries, answers)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(lambda queries: self._answer_block(request, queries, answers), rest))
        finite(answers.predictions, "score")
        return self.fallback.fill(answers, request)

    def _answer_block(self, request: Request, queries: slice, answers: Answers) -> int | None:
        """Returns the number of scores, if they are sparse and stay so."""
        adapter, train, users = self.adapter, self.train, request.users[queries]
        known: Train | Histories
        block: Block
        if request.histories is None:
            known, rows, block = train, users, score_users(adapter, train, users)
        else:
            is_everyone = len(users) == len(request.users)  # then what has been gathered already serves
            known = request.histories if is_everyone else request.histories.take(queries)
            rows, block = np.arange(len(users)), score_histories(adapter, train, known)
        if top := answers.lists.shape[1]:
            hidden = (known.seen, rows) if request.hide_seen else None
            ranked = kernels.top_n(block, top, train.seed, users, request.allowed, hidden)
            answers.lists[queries], answers.scores[queries] = ranked
            if needs_history(adapter):
                starts = (known.ratings if adapter.predicts_ratings else known.matrix).indptr
                answers.by_fallback[queries] = starts[rows + 1] == starts[rows]
        if pairs := request.pairs:
            within = slice(*np.searchsorted(pairs.users, [queries.start, queries.stop]))
            answers.predictions[within] = dense(block)[pairs.users[within] - queries.start, pairs.items[within]]
            return None
        return None if isinstance(block, np.ndarray) else int(block.nnz)


def _later_size(request: Request, first: int, stored: int | None, threads: int) -> int:
    """The first block shows whether scores are sparse, which sizes the rest."""
    width, fair_share = len(request.allowed), len(request.users) // (2 * threads)
    size = first
    if stored is not None:
        size = min(SPARSE_ENTRIES * first // (stored + 1), MOST_AT_ONCE)
    elif threads > 1:  # larger blocks spend less of their time holding the interpreter
        size = min(4 * first, MOST_ENTRIES // width)
    if request.histories is not None:
        size = max(size, min(HISTORY_ENTRIES // width, MOST_AT_ONCE))
    size = min(size, fair_share, LIST_ENTRIES // max(min(request.top, width), 1))
    return max(first, size - size % FEWEST_AT_ONCE)  # kernels that work on many users side by side waste none


def _blocks(request: Request, start: int, size: int) -> Iterator[slice]:
    count, histories = len(request.users), request.histories
    events_before = None if histories is None else np.append(0, histories.most_events.cumsum())
    while start < count:
        stop = min(start + size, count)
        if events_before is not None:
            fitting = int(np.searchsorted(events_before, events_before[start] + MOST_EVENTS, "right")) - 1
            stop = min(stop, max(fitting, start + 1))
        yield slice(start, stop)
        start = stop
