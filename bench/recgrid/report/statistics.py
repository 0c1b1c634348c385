"""Intervals and paired tests for the figures in the tables.

Folds share training data, so they are not independent; users are the unit. A figure is a mean over folds of a
ratio of sums over users (or its root). To first order it is a sum of one term for each user, the user's
influence, and the spread of those terms gives its standard error. Two rows are compared through the
differences of their users' influences.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from recgrid.cell.job import Result
from recgrid.cell.metrics import pooled, sign
from recgrid.contract.arrays import Array

LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    influence: Array
    """One term for each user who counts in some fold."""

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(_critical(len(self.influence)) * _error(self.influence))


def estimate(metric: str, folds: Sequence[Result]) -> Estimate:
    size = max(fold.users.max() for fold in folds) + 1
    influence, counted = np.zeros(size), np.zeros(size, bool)
    for fold in folds:
        sums, counts = fold.terms(metric)
        figure = pooled(metric, sums, counts)
        ratio, slope = (figure**2, 0.5 / figure if figure else 0) if metric == "rmse" else (figure, 1)
        influence[fold.users] += slope * (sums - ratio * counts) / max(counts.sum(), 1) / len(folds)
        counted[fold.users[counts > 0]] = True
    return Estimate(float(np.mean([fold.values[metric] for fold in folds])), influence[counted])


@dataclass(frozen=True)
class Comparison:
    """Rows against the best of them, by label."""

    best: str
    p: dict[str, float]
    """Adjusted by Holm's method over all pairs, since the best was itself chosen from the data."""
    worst_loss: dict[str, float]
    """The far end of the paired 95% interval of the gap to the best."""
    any_difference: bool

    def level(self, label: str) -> bool:
        """Whether a row is not shown to be worse than the best."""
        return label in self.p and not self.p[label] < LEVEL


def compare(metric: str, rows: dict[str, Estimate]) -> Comparison:
    labels = list(rows)
    values = sign(metric) * np.array([row.value for row in rows.values()])
    influences = np.array([row.influence for row in rows.values()])
    users, best = influences.shape[1], int(values.argmax())
    products = influences @ influences.T * users / max(users - 1, 1)
    errors = np.sqrt(np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0))
    gaps = abs(values[:, None] - values)
    with np.errstate(divide="ignore", invalid="ignore"):
        raw = np.nan_to_num(2 * stdtr(users - 1, -np.where(gaps > 1e-12, gaps / errors, 0)), nan=1)
    upper = np.triu_indices(len(labels), 1)
    adjusted = np.ones_like(raw)
    adjusted[upper] = adjusted.T[upper] = holm(raw[upper])
    losses = gaps[best] + _critical(users) * errors[best]
    by_label = (dict(zip(labels, column.tolist(), strict=True)) for column in (adjusted[best], losses))
    return Comparison(labels[best], next(by_label), next(by_label), bool((adjusted < LEVEL).any()))


def holm(p: Array) -> Array:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def _error(influence: Array) -> float:
    return float(np.sqrt(influence @ influence * len(influence) / max(len(influence) - 1, 1)))


def _critical(users: int) -> float:
    return float(stdtrit(users - 1, 1 - LEVEL / 2))
