"""Fitting one adapter on all the data, and ranking with the evaluator's own code."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from recgrid import kernels
from recgrid.catalogue.discovery import discover
from recgrid.cell.folds import Setting
from recgrid.cell.run import prepared
from recgrid.cell.scoring import score_users
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, occupied, padded_rows
from recgrid.contract.needs import unmet
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset
from recgrid.data.splits import Fold
from recgrid.errors import RecgridError, describe
from recgrid.execute.local import too_big
from recgrid.experiment.plan import read_data
from recgrid.experiment.row import resolve
from recgrid.machine import available_memory
from recgrid.model import people
from recgrid.model.reasons import Reasons
from recgrid.options import RecommendOptions
from recgrid.terminal import say

BATCH_ENTRIES = 100_000
POOL = 10
"""`--explore` draws from this many times the list's length of the best items."""


def recommendations(options: RecommendOptions) -> Iterator[pa.Table]:
    """Batches of rows: user, rank, item, title, score, new, because, basis."""
    adapter, *others = resolve([options.adapter], discover(options.adapter_dir))
    if others:
        raise RecgridError("recommend takes one row; give each parameter one value")
    data = read_data(options, new_stock=adapter.scores_new_items)
    users = (
        np.arange(len(data.user_ids))
        if options.all_users
        else people.find_users(data, list(dict.fromkeys(options.user)))
    )
    if options.like:
        data, users = people.with_new_person(data, options.like), np.append(users, len(data.user_ids))
    train = _train(adapter, data, options)
    sold = occupied(train.ratings)[1]
    allowed, step = sold | adapter.scores_new_items, max(1, BATCH_ENTRIES // options.top)
    reasons, titles, empty = Reasons(adapter, train), pa.array(people.titles(data), pa.string()), 0
    with _running(adapter, train):
        adapter.fit(train)
    for part in np.split(users, range(step, len(users), step)):
        with _running(adapter, train):
            lists, scores = _lists(adapter, train, part, allowed, options)
            owners, ranks = np.nonzero(lists >= 0)
            items = lists[owners, ranks]
            because = _because(*reasons(part[owners], items), titles, reasons.exact)
        empty += int((lists[:, 0] < 0).sum())
        yield pa.table(
            {
                "user": pa.array(data.user_ids[part[owners]], pa.string()),
                "rank": ranks + 1,
                "item": pa.array(data.item_ids[items], pa.string()),
                "title": titles.take(items),
                "score": scores[owners, ranks],
                "new": ~sold[items],
                "because": because,
                "basis": pa.repeat(reasons.basis, len(items)),
            }
        )
    if empty:
        say(f"{adapter} has nothing to recommend to {empty:,} of {len(users):,} users")


def _train(adapter: Adapter, data: Dataset, options: RecommendOptions) -> Train:
    setting = Setting.of(data, options.relevant, options.seed, options.threads)
    everything = Fold(data.pairs, np.zeros(len(data.pairs), bool))
    profile = setting.profile(everything)
    if reason := unmet(adapter, profile):
        raise RecgridError(f"{adapter} {reason}")
    if (need := adapter.memory(profile)) > (room := available_memory()):
        raise RecgridError(f"{adapter} {too_big(need, room, adapter.lighter)}")
    return setting.train(everything)


@contextmanager
def _running(adapter: Adapter, train: Train) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr), prepared(adapter, train):
            yield
    except Exception as error:
        raise RecgridError(f"{adapter}: {describe(error)}") from error


def _lists(
    adapter: Adapter, train: Train, users: Array, allowed: Array, options: RecommendOptions
) -> tuple[Array, Array]:
    pool = score_users(adapter, train, users, allowed, options.top * (POOL if options.explore else 1))
    if not options.explore:
        return pool.lists, pool.scores
    # Each pooled score, scaled to 0..1, is blended with a draw that depends on the seed and the user alone.
    scores = np.ma.masked_invalid(pool.scores)
    merit = ((scores - scores.min(axis=1, keepdims=True)) / np.ma.ptp(scores, axis=1, keepdims=True)).filled(0)
    draws = np.array([np.random.default_rng([train.seed, user]).random(merit.shape[1]) for user in users])
    places = np.where(pool.lists >= 0, np.arange(merit.shape[1]), -1)
    blended = padded_rows(places, (1 - options.explore) * merit + options.explore * draws, merit.shape[1])
    nothing, anywhere = csr_array(train.matrix.shape), np.ones(merit.shape[1], bool)
    chosen, _ = kernels.top_n(blended, users, nothing, anywhere, min(options.top, merit.shape[1]), train.seed)
    return np.where(chosen >= 0, np.take_along_axis(pool.lists, chosen, 1), -1), np.take_along_axis(
        pool.scores, chosen, 1
    )


def _because(found: Array, weights: Array, titles: pa.Array, exact: bool) -> pa.Array:
    names = titles.take(found[found >= 0])
    if exact:
        terms = pa.array([f" ({weight:+.3g})" for weight in weights[found >= 0].tolist()], pa.string())
        names = pc.binary_join_element_wise(names, terms, "")
    offsets = np.concatenate([[0], (found >= 0).sum(axis=1).cumsum()]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, names), "; ")
