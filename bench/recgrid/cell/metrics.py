"""The metrics: their names, and their values from hits and errors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError, unknown

ERRORS = ("rmse", "mae")
HITS = ("ndcg", "precision", "recall", "map", "mrr", "hit")
SPREAD = ("coverage", "gini", "novelty")
RATED = "rated-precision"
COSTS = ("fit_s", "score_s", "peak_mb")
KINDS = (*ERRORS, *HITS, *SPREAD, RATED)
TASKS = {"ratings": ERRORS, "ranking": HITS}
RATED_SHARE = 0.8
"""`rated-precision` calls a rating good from this share of the scale's top."""


def resolve_metrics(asked: Iterable[str], tops: Iterable[int]) -> tuple[str, ...]:
    """Full names, such as `ndcg@10`; a name without a length takes each of `tops`."""
    names = []
    texts = [part.strip().lower() for each in asked for part in each.split(",")]
    for text in texts or (*ERRORS, *HITS, *SPREAD):
        name, at, length = text.partition("@")
        if name not in KINDS:
            raise unknown("metric", name, KINDS)
        if at and (name in ERRORS or not re.fullmatch(r"[1-9][0-9]{0,5}", length)):
            raise RecgridError(f"cannot read the metric {text!r}; write it like ndcg@10 or rmse")
        names += [text] if at or name in ERRORS else [f"{name}@{top}" for top in tops]
    return tuple(dict.fromkeys(names))


def kind(metric: str) -> str:
    return metric.partition("@")[0]


def length(metric: str) -> int:
    return int(metric.partition("@")[2] or 0)


def needs_ratings(metric: str) -> bool:
    return kind(metric) in (*ERRORS, RATED)


def needs_lists(metric: str) -> bool:
    return kind(metric) in (*HITS, *SPREAD)


def is_accuracy(metric: str) -> bool:
    return kind(metric) in (*ERRORS, *HITS, RATED)


def sign(metric: str) -> int:
    """1 where higher is better, -1 where lower is."""
    return -1 if kind(metric) in (*ERRORS, "gini") else 1


def worth_of_a_hit(metric: str) -> float:
    """The most that one hit adds to a query's value."""
    return 1 / length(metric) if kind(metric) == "precision" else 1.0


@dataclass(frozen=True)
class Hits:
    """The places in the lists that hold a target, by query and then by rank from 0."""

    queries: Array
    ranks: Array
    targets: Array

    def on(self, chosen: Array) -> "Hits":
        """Only those on the chosen targets."""
        kept = chosen[self.targets]
        return Hits(self.queries[kept], self.ranks[kept], self.targets[kept])


def from_hits(metric: str, hits: Hits, relevant: Array) -> Array:
    """A value for each query, from its hits and its number of relevant items (at least 1)."""
    k = length(metric)
    queries, ranks = hits.queries[hits.ranks < k], hits.ranks[hits.ranks < k]
    reachable = np.minimum(relevant, k)

    def total(weights: Array | None = None) -> Array:
        return np.bincount(queries, weights, len(relevant))

    match kind(metric):
        case "precision":
            return total() / k
        case "recall":
            return total() / relevant
        case "hit":
            return np.minimum(total(), 1.0)
        case "ndcg":
            return total(_discount(ranks)) / ideal_gain(reachable)
    earlier_hits = np.arange(len(queries)) - np.searchsorted(queries, queries)
    if kind(metric) == "map":
        return total((earlier_hits + 1) / (ranks + 1)) / reachable
    return total((earlier_hits == 0) / (ranks + 1)).astype(np.float64)


def ideal_gain(hits: Array) -> Array:
    """The discounted gain of a list that begins with this many hits, at least 1."""
    gains: Array = _discount(np.arange(hits.max(initial=1))).cumsum()[hits - 1]
    return gains


def _discount(ranks: Array) -> Array:
    return 1 / np.log2(ranks + 2.0)


def from_lists(metric: str, lists: Array, allowed: Array, holders: Array, users: int) -> float:
    """How the lists spread over the catalogue. `holders` counts each item's training users, of `users` in all."""
    lists = lists[:, : length(metric)]
    filled = lists >= 0
    if kind(metric) == "novelty":
        surprise = np.append(-np.log2((holders + 1) / (users + 1)), 0)[lists].sum(axis=1)
        return mean(surprise[filled[:, 0]] / filled.sum(axis=1)[filled[:, 0]])
    shown = np.sort(np.bincount(lists[filled], minlength=len(allowed))[allowed])
    if kind(metric) == "coverage":
        return mean(shown > 0)
    n = len(shown)
    return float((2 * np.arange(1, n + 1) - n - 1.0) @ shown / (n * shown.sum())) if shown.any() else np.nan


def rated_precision(k: int, owners: Array, predicted: Array, truth: Array, good: float, ties: Array) -> Array:
    """For each owner: of their k best-predicted held-out items that are predicted good, the share that is."""
    order = np.lexsort((ties, -predicted, owners))
    kept = order[(np.arange(len(owners)) - np.searchsorted(owners, owners) < k) & (predicted[order] >= good)]
    size = owners.max() + 1
    right = np.bincount(owners[kept], truth[kept] >= good, size)
    return right / np.maximum(np.bincount(owners[kept], minlength=size), 1)


def pooled(metric: str, sums: Array, counts: Array) -> float:
    """A figure from per-query sums and counts: squared errors for `rmse`, and a count of 1 or 0 for list metrics."""
    value = float(sums.sum(dtype=np.float64) / counts.sum()) if counts.any() else np.nan
    return float(np.sqrt(value)) if metric == "rmse" else value


def mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan
