"""Fitting one adapter on all the data, and ranking with the evaluator's own code."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgrid import kernels
from recgrid.catalogue.discovery import discover
from recgrid.catalogue.recipe import read_inputs
from recgrid.cell.device import check_device
from recgrid.cell.fit import fit, prepared
from recgrid.cell.rank import Ranking, Request
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, occupied, padded_rows
from recgrid.contract.needs import unmet
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset
from recgrid.data.defaults import choose_seen
from recgrid.data.fold import Fold
from recgrid.data.ordered_splits import Last
from recgrid.data.protocol import Protocol
from recgrid.data.random_splits import Holdout
from recgrid.errors import RecgridError, describe
from recgrid.machine import available_memory, too_big
from recgrid.model import people
from recgrid.model.options import RecommendOptions
from recgrid.model.reasons import Reasons
from recgrid.read.load import load
from recgrid.terminal import say

BATCH_ENTRIES = 100_000
POOL = 10
"""`--explore` draws from this many times the list's length of the best items."""


def recommendations(options: RecommendOptions) -> Iterator[pa.Table]:
    """Batches of entries: user, rank, item, title, score, new, because, basis."""
    adapter = _adapter(options)
    data, protocol = _data(options, adapter)
    users = np.arange(len(data.user_ids))
    if not options.all_users:
        users = people.find_users(data, list(dict.fromkeys(options.user)))
    if options.like:
        data, users = people.with_new_person(data, options.like), np.append(users, len(data.user_ids))
    train = _fit(adapter, Setting.of(data, protocol, options.threads, options.device), Fold.whole(data.events))

    sold = occupied(train.ratings)[1]
    allowed, step = sold | adapter.scores_new_items, max(1, BATCH_ENTRIES // options.top)
    reasons, titles, empty = Reasons(adapter, train), pa.array(people.titles(data), pa.string()), 0
    for part in np.split(users, range(step, len(users), step)):
        with _running(adapter, train):
            length = options.top * POOL if options.explore else options.top
            ranking = Ranking(Request(part, allowed, length, protocol.seen == "hide")).fill(adapter, train)
            lists, scores = _explored(ranking, options) if options.explore else (ranking.lists, ranking.scores)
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


def _adapter(options: RecommendOptions) -> Adapter:
    adapter, *others = discover(options.adapter_dir).resolve(options.adapter)
    if others:
        raise RecgridError("recommend takes one model; give each parameter one value")
    read_inputs(adapter)  # a missing file shows before the data is read
    check_device(options.device, [adapter])
    return copy.copy(adapter)


def _data(options: RecommendOptions, adapter: Adapter) -> tuple[Dataset, Protocol]:
    """The protocol's split serves only to choose a number of epochs."""
    data = load(options, new_stock=adapter.scores_new_items).whole()
    seen, reason = choose_seen(data)
    is_log = data.events.chronology and data.events.ratings is None
    split = Last() if is_log else Holdout(test=0.1)
    protocol = Protocol(split, options.seed, options.relevant, options.seen or seen, options.min_interactions)
    data = protocol.prepare(data)
    for note in (*data.notes, f"{data.name}: {data.summary()}"):
        say(note)
    if seen == "allow" and not options.seen:
        say(f"Defaults: allow seen items, as {reason}. Change with --seen.")
    return data, protocol


def _fit(adapter: Adapter, setting: Setting, everything: Fold) -> Train:
    profile = setting.profile(everything)
    if reason := unmet(adapter, profile):
        raise RecgridError(f"{adapter} {reason}")
    if (need := adapter.memory(profile)) > (room := available_memory()):
        raise RecgridError(f"{adapter} {too_big(need, room, adapter.lighter)}")
    train = setting.train(everything)
    with _running(adapter, train):
        fit(adapter, train, partial(setting.validation, everything))
    return train


@contextmanager
def _running(adapter: Adapter, train: Train) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr), prepared(adapter, train):
            yield
    except Exception as error:
        raise RecgridError(f"{adapter}: {describe(error)}") from error


def _explored(pool: Ranking, options: RecommendOptions) -> tuple[Array, Array]:
    """Each pooled score, scaled to 0..1, is blended with a draw that depends on the seed and the user alone."""
    users, scores = pool.request.users, np.ma.masked_invalid(pool.scores)
    merit = ((scores - scores.min(axis=1, keepdims=True)) / np.ma.ptp(scores, axis=1, keepdims=True)).filled(0)
    draws = np.array([np.random.default_rng([options.seed, user]).random(pool.top) for user in users])
    places = np.where(pool.lists >= 0, np.arange(pool.top), -1)
    blended = padded_rows(places, (1 - options.explore) * merit + options.explore * draws, pool.top)
    chosen, _ = kernels.top_n(blended, min(options.top, pool.top), options.seed, users)
    lists = np.where(chosen >= 0, np.take_along_axis(pool.lists, chosen, 1), -1)
    return lists, np.take_along_axis(pool.scores, chosen, 1)


def _because(found: Array, weights: Array, titles: pa.Array, exact: bool) -> pa.Array:
    names = titles.take(found[found >= 0])
    if exact:
        terms = pa.array([f" ({weight:+.3g})" for weight in weights[found >= 0].tolist()], pa.string())
        names = pc.binary_join_element_wise(names, terms, "")
    offsets = np.concatenate([[0], (found >= 0).sum(axis=1).cumsum()]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, names), "; ")
