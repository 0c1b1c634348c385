"""From lists and predictions to a cell's figures."""

from dataclasses import dataclass

import numpy as np

from recgrid.cell import metrics as m
from recgrid.cell.result import Result, terms
from recgrid.contract.arrays import Array, pair_keys
from recgrid.contract.train import Train
from recgrid.data.queries import Queries


def measure(lists: Array, predictions: Array, train: Train, queries: Queries, metrics: tuple[str, ...]) -> Result:
    outcomes = _Outcomes(queries, metrics, _hits(lists, queries), _errors(predictions, train, queries))
    everyone = outcomes.terms(np.ones(len(queries.targets), bool))
    for metric in (each for each in metrics if m.kind(each) == m.RATED):
        everyone[metric] = _rated_precision(metric, predictions, train, queries)
    result = Result("ok", users=queries.users, lists=lists, per_query=outcomes.counted(everyone))
    result.values = _diagnostics(lists, predictions, train, queries, metrics) | _figures(result.per_query)

    sizes, new = np.bincount(queries.targets.users), queries.history == 0
    of_users = {"new users": new, "light users": ~new & ~queries.heavy, "heavy users": queries.heavy}
    for name, chosen in of_users.items():
        result.segments[name] = _segment(everyone, np.where(chosen, sizes, 0), queries)
    kinds = {"long-tail items": queries.tail[queries.targets.items]}
    if queries.protocol.seen == "allow":
        kinds |= {"repeat items": queries.repeated, "new items": ~queries.repeated}
    for name, chosen in kinds.items():
        result.segments[name] = _segment(outcomes.counted(outcomes.terms(chosen)), queries.summed(chosen), queries)
    return result


@dataclass(frozen=True)
class _Outcomes:
    queries: Queries
    metrics: tuple[str, ...]
    hits: m.Hits
    errors: Array
    """One for each target, or none."""

    def terms(self, chosen: Array) -> dict[str, Array]:
        """Each query's term in each metric, were the chosen targets its only ones."""
        queries, found = self.queries, {}
        if len(self.errors):
            errors = np.where(chosen, self.errors, 0)
            by_target = {"rmse": errors**2, "mae": abs(errors)}
            found = {name: queries.summed(values) for name, values in by_target.items() if name in self.metrics}
            found["pairs"] = queries.summed(chosen)
        hits, wanted = self.hits.on(chosen), queries.summed(queries.relevant & chosen).astype(np.int64)
        for metric in (each for each in self.metrics if m.kind(each) in m.HITS):
            found[metric] = np.where(wanted > 0, m.from_hits(metric, hits, np.maximum(wanted, 1)), np.nan)
        return found

    def counted(self, found: dict[str, Array]) -> dict[str, Array]:
        """Without the lists of those who are not in the ranking table."""
        lists = (name for name in found if m.kind(name) in m.HITS)
        return found | {name: np.where(self.queries.counted, found[name], np.nan) for name in lists}


def _hits(lists: Array, queries: Queries) -> m.Hits:
    wanted, listed = queries.targets.keys, pair_keys(np.arange(len(lists))[:, None], lists)
    targets = np.minimum(np.searchsorted(wanted, listed), len(wanted) - 1)
    owners, ranks = np.nonzero((wanted[targets] == listed) & (lists >= 0))
    return m.Hits(owners, ranks, targets[owners, ranks]).on(queries.relevant)


def _filled(predictions: Array, train: Train) -> Array:
    return np.where(np.isinf(predictions), train.ratings.data.mean(), predictions)


def _errors(predictions: Array, train: Train, queries: Queries) -> Array:
    if not len(predictions):
        return predictions
    errors: Array = np.clip(_filled(predictions, train), *train.scale) - queries.targets.ratings
    return errors


def _rated_precision(metric: str, predictions: Array, train: Train, queries: Queries) -> Array:
    targets, good = queries.targets, m.RATED_SHARE * train.scale[1]
    assert targets.ratings is not None
    ties = np.random.default_rng(train.seed).random(len(predictions))
    return m.rated_precision(m.length(metric), targets.users, _filled(predictions, train), targets.ratings, good, ties)


def _diagnostics(
    lists: Array, predictions: Array, train: Train, queries: Queries, metrics: tuple[str, ...]
) -> dict[str, float]:
    """The figures that are no mean over queries."""
    values = {}
    if len(predictions):
        values["no_opinion"] = m.mean(np.isinf(predictions))
        of_mean = _errors(np.full(len(predictions), -np.inf), train, queries)
        values |= {"rmse_of_mean": m.mean(of_mean**2) ** 0.5, "mae_of_mean": m.mean(abs(of_mean))}
    if lists.shape[1]:
        lists, users = lists[queries.counted], int((queries.training_sizes > 0).sum())
        for metric in (each for each in metrics if m.kind(each) in m.SPREAD):
            values[metric] = m.from_lists(metric, lists, queries.allowed, queries.holders, users)
        possible = queries.allowed.sum()
        if queries.protocol.seen == "hide" and queries.protocol.split.cold != "items":
            possible -= queries.history[queries.counted]
        values["short_lists"] = m.mean((lists >= 0).sum(axis=1) < np.minimum(possible, lists.shape[1]))
    return values


def _segment(per_query: dict[str, Array], targets: Array, queries: Queries) -> dict[str, float]:
    """`targets` counts each query's targets in the segment."""
    chosen = targets > 0
    sizes = {"users": np.count_nonzero(np.diff(queries.users[chosen], prepend=-1)), "rows": targets.sum()}
    figures = _figures({name: values[chosen] for name, values in per_query.items()})
    return {name: int(size) for name, size in sizes.items()} | figures


def _figures(per_query: dict[str, Array]) -> dict[str, float]:
    return {metric: m.pooled(metric, *terms(metric, per_query)) for metric in per_query if metric != "pairs"}
