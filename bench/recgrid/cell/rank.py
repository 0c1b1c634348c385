"""Turning scores into lists and predictions, a block at a time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from recgrid import kernels
from recgrid.cell import metrics as m
from recgrid.cell.ensemble import Reranker
from recgrid.cell.score import finite, predict, score_histories, score_users
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, Block, dense
from recgrid.contract.histories import Histories
from recgrid.contract.train import Train
from recgrid.data.events import Events
from recgrid.data.histories import Prefixes
from recgrid.data.queries import Queries
from recgrid.machine import native_threads

CACHED_ENTRIES, MOST_ENTRIES, SPARSE_ENTRIES, LIST_ENTRIES = 200_000, 8_000_000, 500_000, 200_000
FEWEST_PEOPLE, MOST_PEOPLE = 64, 8192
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
    """None where each person's history is the one in training."""
    pairs: Events | None = None
    """Those to predict, sorted, with positions in `users` for users."""

    @classmethod
    def of(cls, queries: Queries, metrics: Iterable[str]) -> "Request":
        top = max((m.length(metric) for metric in metrics if m.needs_lists(metric)), default=0)
        pairs = queries.targets if any(map(m.needs_ratings, metrics)) else None
        return cls(queries.users, queries.allowed, top, queries.protocol.seen == "hide", queries.histories, pairs)

    def take(self, people: Array | slice) -> "Request":
        """For these people's lists."""
        histories = None if self.histories is None else self.histories.take(people)
        return replace(self, users=self.users[people], histories=histories, pairs=None)

    def pasts(self, train: Train) -> Histories:
        """Each person's history, wherever it is kept."""
        return train.histories.take(self.users) if self.histories is None else self.histories


class Ranking:
    """The answer to a request. Its arrays are made at once, so that a model is not charged for their memory."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.top = min(request.top, len(request.allowed))
        self.lists = np.full((len(request.users), self.top), -1, np.int32)
        self.scores = np.full(self.lists.shape, -np.inf)
        self.predictions = np.full(len(request.pairs or ()), -np.inf)

    def fill(self, adapter: Adapter, train: Train) -> "Ranking":
        request = self.request
        if isinstance(adapter, Reranker):
            self.lists[:], self.scores[:] = adapter.rank(replace(request, top=self.top), train)
            return self
        if request.pairs and not self.top and request.histories is None and provides(adapter, "predict"):
            self.predictions = predict(adapter, request.users[request.pairs.users], request.pairs.items)
            return self
        width, threads = len(request.allowed), train.threads if adapter.thread_safe else 1
        size = max(CACHED_ENTRIES // width, min(FEWEST_PEOPLE, MOST_ENTRIES // width), 1)
        first = next(self._blocks(0, size))
        size = self._later_size(size, self._fill_block(adapter, train, first), threads)
        rest = self._blocks(first.stop, size)
        if threads == 1:
            for people in rest:
                self._fill_block(adapter, train, people)
        else:
            with native_threads(1, "blas"), ThreadPoolExecutor(threads) as pool:
                list(pool.map(lambda people: self._fill_block(adapter, train, people), rest))
        finite(self.predictions, "score")
        return self

    def _fill_block(self, adapter: Adapter, train: Train, people: slice) -> int | None:
        """Returns the number of scores, if they are sparse and stay so."""
        request, users = self.request, self.request.users[people]
        block: Block
        if request.histories is None:
            block = score_users(adapter, train, users)
            hidden = (train.seen, users) if request.hide_seen else None
        else:
            is_everyone = len(users) == len(request.users)  # then what has been gathered already serves
            histories = request.histories if is_everyone else request.histories.take(people)
            block = score_histories(adapter, train, histories)
            hidden = (histories.seen, np.arange(len(users))) if request.hide_seen else None
        if self.top:
            ranked = kernels.top_n(block, self.top, train.seed, users, request.allowed, hidden)
            self.lists[people], self.scores[people] = ranked
        if request.pairs:
            own = slice(*np.searchsorted(request.pairs.users, [people.start, people.stop]))
            self.predictions[own] = dense(block)[request.pairs.users[own] - people.start, request.pairs.items[own]]
            return None
        return None if isinstance(block, np.ndarray) else int(block.nnz)

    def _later_size(self, first: int, stored: int | None, threads: int) -> int:
        """The first block shows whether scores are sparse, which sizes the rest."""
        width, fair_share = len(self.request.allowed), len(self.request.users) // (2 * threads)
        size = first
        if stored is not None:
            size = min(SPARSE_ENTRIES * first // (stored + 1), MOST_PEOPLE)
        elif threads > 1:  # larger blocks spend less of their time holding the interpreter
            size = min(4 * first, MOST_ENTRIES // width)
        if self.request.histories is not None:
            size = max(size, min(HISTORY_ENTRIES // width, MOST_PEOPLE))
        size = min(size, fair_share, LIST_ENTRIES // max(self.top, 1))
        return max(first, size - size % FEWEST_PEOPLE)  # kernels that work on many people side by side waste none

    def _blocks(self, start: int, size: int) -> Iterator[slice]:
        count, histories = len(self.request.users), self.request.histories
        events_before = None if histories is None else np.append(0, histories.most_events.cumsum())
        while start < count:
            stop = min(start + size, count)
            if events_before is not None:
                fitting = int(np.searchsorted(events_before, events_before[start] + MOST_EVENTS, "right")) - 1
                stop = min(stop, max(fitting, start + 1))
            yield slice(start, stop)
            start = stop
