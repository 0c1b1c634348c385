"""Asking an adapter for scores in blocks, and turning them into lists and predictions."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse

from recgrid import kernels
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, Block, Distinct, dense
from recgrid.contract.train import Train
from recgrid.errors import AdapterFault
from recgrid.machine import native_threads

CACHED_ENTRIES, MOST_ENTRIES, SPARSE_ENTRIES = 200_000, 8_000_000, 500_000
FEWEST_USERS, MOST_USERS = 64, 8192
"""A matrix product needs some rows at once to run at speed, even where they overflow the cache."""


@dataclass(frozen=True)
class Scored:
    lists: Array
    scores: Array
    """Both users x list length."""
    predictions: Array
    """One for each pair asked for."""


def score_users(
    adapter: Adapter, train: Train, users: Array, allowed: Array, top: int, pairs: tuple[Array, Array] | None = None
) -> Scored:
    """Lists of length `top` (0 for none) and the scores of `pairs`: sorted positions in `users`, and items."""
    owners, items = pairs or (users[:0], users[:0])
    if not top and provides(adapter, "predict"):
        predicted = _checked(adapter.predict(users[owners], items.copy()), items.shape, "predict")
        return Scored(np.empty((len(users), 0), np.int32), np.empty((len(users), 0)), _finite(predicted, "predict"))
    top = min(top, len(allowed))
    scored = Scored(np.empty((len(users), top), np.int32), np.empty((len(users), top)), np.empty(len(items)))

    def work(start: int, stop: int) -> int:
        own = users[start:stop]
        block = checked_score(adapter, own, len(allowed))
        if top:
            ranked = kernels.top_n(block, own, train.ratings, allowed, top, train.seed)
            scored.lists[start:stop], scored.scores[start:stop] = ranked
        if pairs:
            first, last = np.searchsorted(owners, [start, stop])
            scored.predictions[first:last] = dense(block)[owners[first:last] - start, items[first:last]]
        return block.nnz if issparse(block) and not pairs else -1  # type: ignore[union-attr]

    _in_blocks(work, len(users), len(allowed), train.threads if adapter.thread_safe else 1)
    _finite(scored.predictions, "score")
    return scored


def checked_score(adapter: Adapter, users: Array, width: int) -> Block:
    block = adapter.score(users.astype(np.int64))
    if issparse(block) and not isinstance(block, Distinct):
        block = csr_array(block, copy=True)
        block.sum_duplicates()
    return _checked(block, (len(users), width), "score")


def _in_blocks(work: Callable[[int, int], int], count: int, width: int, threads: int) -> None:
    """The first block shows whether scores are sparse (`work` returns their number, else -1), which sizes the rest."""
    size = first = max(CACHED_ENTRIES // width, min(FEWEST_USERS, MOST_ENTRIES // width), 1)
    if (stored := work(0, min(first, count))) >= 0:
        size = max(first, min(SPARSE_ENTRIES * first // (stored + 1), MOST_USERS, count // (2 * threads)))
    elif threads > 1:  # larger blocks spend less of their time holding the interpreter
        size = max(first, min(4 * first, MOST_ENTRIES // width, count // (2 * threads)))
    starts = range(first, count, size)
    stops = [min(start + size, count) for start in starts]
    if threads == 1:
        list(map(work, starts, stops))
    else:
        with native_threads(1, "blas"), ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, starts, stops))


def _checked(scores: Block, shape: tuple[int, ...], method: str) -> Block:
    if scores is None:
        raise AdapterFault(f"{method} returned None, not an array")
    scores = scores if issparse(scores) else np.asarray(scores)
    if scores.shape != shape:
        raise AdapterFault(f"{method} returned shape {scores.shape}, not {shape}")
    if scores.dtype.kind not in "fiub":
        raise AdapterFault(f"{method} returned values of type {scores.dtype}, not numbers")
    return scores


def _finite(values: Array, method: str) -> Array:
    if not (values < np.inf).all():
        raise AdapterFault(f"{method} returned {'NaN' if np.isnan(values).any() else '+inf'}")
    return values.astype(np.float64)
