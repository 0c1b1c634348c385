"""From lists and predictions to a cell's figures."""

import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.folds import HeldOut
from recgrid.cell.job import Result, terms
from recgrid.cell.scoring import Scored
from recgrid.contract.arrays import Array, among, pair_keys
from recgrid.contract.train import Train


def measure(scored: Scored, train: Train, held: HeldOut, metrics: tuple[str, ...]) -> Result:
    result = Result("ok", users=held.users, lists=scored.lists)
    everyone: dict[str, Array] = {}
    in_tail: dict[str, Array] = {}
    tail_rows = held.tail[held.rows.items]
    if any(map(m.needs_ratings, metrics)):
        everyone, in_tail = _rating_terms(scored.predictions, train, held, metrics, tail_rows)
        result.values["no_opinion"] = m.mean(np.isinf(scored.predictions))
    result.per_user = dict(everyone)
    if any(map(m.needs_lists, metrics)):
        lists = scored.lists
        hits = among(pair_keys(held.users[:, None], lists), held.rows.keys[held.relevant]) & (lists >= 0)
        tail_hits, tail_wanted = (hits & held.tail[lists], held.per_user(held.relevant & tail_rows).astype(np.int64))
        for metric in (each for each in metrics if m.kind(each) in m.HITS):
            everyone[metric] = _hit_terms(metric, hits, held.wanted)
            result.per_user[metric] = np.where(held.counted, everyone[metric], np.nan)
            in_tail[metric] = np.where(held.counted, _hit_terms(metric, tail_hits, tail_wanted), np.nan)
        lists = lists[held.counted]
        for metric in (each for each in metrics if m.kind(each) in m.SPREAD):
            result.values[metric] = m.from_lists(metric, lists, held.allowed, held.holders, held.training_users)
        possible = held.allowed.sum() - held.history[held.counted] * (held.fold.cold != "items")
        result.values["short_lists"] = m.mean((lists >= 0).sum(axis=1) < np.minimum(possible, lists.shape[1]))

    result.values |= _figures(result.per_user, np.ones(len(held.users), bool))
    sizes, heavy = np.bincount(held.owners), held.history > held.median_history
    for name, per_user, rows in (
        ("new users", everyone, sizes * (held.history == 0)),
        ("light users", everyone, sizes * ((held.history > 0) & ~heavy)),
        ("heavy users", everyone, sizes * heavy),
        ("long-tail items", in_tail, held.per_user(tail_rows)),
    ):
        result.segments[name] = {
            "users": int((rows > 0).sum()),
            "rows": int(rows.sum()),
            **_figures(per_user, rows > 0),
        }
    return result


def _hit_terms(metric: str, hits: Array, wanted: Array) -> Array:
    return np.where(wanted > 0, m.from_hits(metric, hits, np.maximum(wanted, 1)), np.nan)


def _rating_terms(
    raw: Array, train: Train, held: HeldOut, metrics: tuple[str, ...], tail_rows: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Per-user terms over all held-out rows, and over those of long-tail items."""
    assert held.rows.ratings is not None
    predicted = np.where(np.isinf(raw), train.ratings.data.mean(), raw)
    errors = np.clip(predicted, *train.scale) - held.rows.ratings
    by_row = {"rmse": errors**2, "mae": abs(errors), "pairs": np.ones(len(errors))}
    by_row = {name: values for name, values in by_row.items() if name in (*metrics, "pairs")}
    everyone = {name: held.per_user(values) for name, values in by_row.items()}
    for metric in (each for each in metrics if m.kind(each) == m.RATED):
        ties, good = np.random.default_rng(train.seed).random(len(raw)), m.RATED_SHARE * train.scale[1]
        everyone[metric] = m.rated_precision(m.length(metric), held.owners, predicted, held.rows.ratings, good, ties)
    return everyone, {name: held.per_user(values * tail_rows) for name, values in by_row.items()}


def _figures(per_user: dict[str, Array], users: Array) -> dict[str, float]:
    chosen = {name: values[users] for name, values in per_user.items()}
    return {metric: m.pooled(metric, *terms(metric, chosen)) for metric in chosen if metric != "pairs"}
