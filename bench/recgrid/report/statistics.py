"""Intervals and paired tests for the figures in the tables.

A figure is a mean over cells of a ratio of sums over queries (or its root). To first order it is a sum of one
term for each user, the user's influence, and the spread of those terms is its variance over draws of users.
Where items are drawn too, the spread of the folds is added, and with several runs, the spread of the runs.
Two rows are compared through the differences of their terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from recgrid.cell import metrics as m
from recgrid.cell.result import Result, terms
from recgrid.contract.arrays import Array
from recgrid.data.split import Split

LEVEL = 0.05
FEWEST_USERS = 20
"""With fewer, no difference is called real."""
UNSEEN_HITS = 2
"""A few hits show too little spread, and none show none. The variance of this many more makes up for it."""


@dataclass(frozen=True)
class Design:
    """What a protocol's folds mean for the variance."""

    inflation: float
    """The users' terms show the luck of the held-out events. This factor adds the luck of the training events."""
    draws_items: bool = False

    @classmethod
    def of(cls, split: Split, counts: Sequence[dict[str, int]]) -> "Design":
        """Nadeau and Bengio's factor; but where folds swap sides, two events meet twice, which at most doubles it."""
        held = sum(fold["held-out rows"] for fold in counts)
        training = np.mean([fold["training rows"] for fold in counts])
        return cls(2.0 if split.crossed else 1 + float(held / training), split.cold == "items")


@dataclass(frozen=True)
class Variation:
    """What one source of chance adds to the variance of a figure, or of each gap between figures."""

    variance: Array | float
    freedom: Array | int


@dataclass(frozen=True)
class Estimate:
    value: float
    by_user: Array
    by_fold: Array
    by_run: Array
    """Each holds a term for each thing drawn, scaled so that their squares sum to the variance; or none."""
    least_variance: float

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        variations = [Variation(each @ each, len(each) - 1) for each in (self.by_user, self.by_fold, self.by_run)]
        error, freedom = _combined(variations, self.least_variance)
        return float(_critical(freedom) * error)


def estimate(metric: str, runs: Sequence[Sequence[Result]], design: Design) -> Estimate:
    """From the cells of each run, by fold."""
    figures = np.array([[cell.values[metric] for cell in run] for run in runs])
    cells = [cell for run in runs for cell in run]
    size = max(cell.users.max() for cell in cells) + 1
    influence, counted = np.zeros(size), np.zeros(size)
    for cell in cells:
        sums, counts = terms(metric, cell.per_query)
        influence += np.bincount(cell.users, _influences(metric, sums, counts), size) / len(cells)
        counted += np.bincount(cell.users, counts, size) / len(runs)
    by_fold = figures.mean(axis=0) if design.draws_items else np.empty(0)
    one_hit = 0.0 if metric in m.ERRORS else m.worth_of_a_hit(metric) / max(counted.sum(), 1)
    return Estimate(
        value=float(figures.mean()),
        by_user=_scaled(influence[counted > 0]) * np.sqrt(design.inflation),
        by_fold=_scaled(by_fold / figures.shape[1]),
        by_run=_scaled(figures.mean(axis=1) / len(runs)),
        least_variance=UNSEEN_HITS * one_hit**2,
    )


@dataclass(frozen=True)
class Comparison:
    """Every row against every other, on one metric."""

    labels: list[str]
    signed: Array
    """The figures, signed so that higher is better."""
    adjusted: Array
    """The p of each row (first axis) against each reference (second axis); NaN if the users are too few.

    A reference is named beforehand, so its comparisons take Holm's correction. The best is chosen from the data,
    so its comparisons take the stricter `eliminate`.
    """
    margins: Array
    """Half the width of each gap's 95% interval."""
    users: int

    @property
    def best(self) -> str:
        return self.labels[_best(self.signed)]

    @property
    def too_few(self) -> bool:
        return self.users < FEWEST_USERS

    def p(self, label: str) -> float:
        """Against the best."""
        return float(self.adjusted[self._pair(label, self.best)])

    def shown_worse(self, label: str, than: str) -> bool:
        return self._significant_gap(label, than) < 0

    def shown_better(self, label: str, than: str) -> bool:
        return self._significant_gap(label, than) > 0

    def level(self, label: str) -> bool:
        """Whether a row competes, and is not shown to be worse than the best."""
        return label in self.labels and not self.shown_worse(label, self.best)

    def worst_loss(self, label: str) -> float:
        """The far end of the 95% interval of its gap to the best."""
        row, best = self._pair(label, self.best)
        return float(self.signed[best] - self.signed[row] + self.margins[row, best])

    def _significant_gap(self, label: str, reference: str) -> float:
        """A row's lead over the reference; 0 if it could be chance, or if either does not compete."""
        if label not in self.labels or reference not in self.labels:
            return 0
        row, other = self._pair(label, reference)
        return float(self.signed[row] - self.signed[other]) if self.adjusted[row, other] < LEVEL else 0

    def _pair(self, first: str, second: str) -> tuple[int, int]:
        return self.labels.index(first), self.labels.index(second)


def compare(metric: str, rows: dict[str, Estimate]) -> Comparison:
    estimates = list(rows.values())
    signed = m.sign(metric) * np.array([each.value for each in estimates])
    # Users and folds are the same for both rows of a pair, but each has runs of its own.
    variations = [_paired([each.by_user for each in estimates]), _paired([each.by_fold for each in estimates])]
    of_runs = np.array([each.by_run @ each.by_run for each in estimates])
    freedom_of_runs = np.array([len(each.by_run) - 1 for each in estimates])
    variations += [Variation(of_runs, freedom_of_runs), Variation(of_runs[:, None], freedom_of_runs[:, None])]
    errors, freedom = _combined(variations, estimates[0].least_variance)

    gaps, users = abs(signed[:, None] - signed), len(estimates[0].by_user)
    with np.errstate(divide="ignore", invalid="ignore"):
        raw = np.nan_to_num(2 * stdtr(freedom, -np.where(gaps > 1e-12, gaps / errors, 0)), nan=1)
    adjusted = _adjusted(raw, _best(signed)) if users >= FEWEST_USERS else np.where(np.eye(len(rows)), 1, np.nan)
    return Comparison(list(rows), signed, adjusted, _critical(freedom) * errors, users)


def holm(p: Array) -> Array:
    return _step_down(p, tests=np.arange(len(p), 0, -1))


def eliminate(p: Array) -> Array:
    """From every other row's p against the best, its p in a model confidence set (Hansen, Lunde and Nason).

    Rows leave one by one, the most clearly worse first. Any row that is left might have come first, so each step
    takes Bonferroni's correction over all pairs of those rows. A row that has left costs the rest nothing.
    """
    rivals = np.arange(len(p), 0, -1)
    return _step_down(p, tests=rivals * (rivals + 1) // 2)


def _step_down(p: Array, tests: Array) -> Array:
    """The least p is corrected for `tests[0]` tests, the next for `tests[1]`, and none falls below an earlier one."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * tests), 1)
    return adjusted


def _adjusted(raw: Array, best: int) -> Array:
    adjusted = np.ones_like(raw)
    for reference in range(len(raw)):
        others, correct = np.arange(len(raw)) != reference, eliminate if reference == best else holm
        adjusted[others, reference] = correct(raw[others, reference])
    return adjusted


def _best(signed: Array) -> int:
    return int(np.nan_to_num(signed, nan=-np.inf).argmax())


def _influences(metric: str, sums: Array, counts: Array) -> Array:
    """Each query's term in one cell's figure."""
    total = max(counts.sum(), 1)
    ratio = sums.sum(dtype=np.float64) / total
    slope = 0.5 / np.sqrt(ratio) if metric == "rmse" and ratio else 1
    influences: Array = slope * (sums - ratio * counts) / total
    return influences


def _scaled(parts: Array) -> Array:
    """From the independent parts of a sum, terms whose squares add up to an unbiased estimate of its variance."""
    if len(parts) < 2:
        return np.zeros(len(parts))
    scaled: Array = (parts - parts.mean()) * np.sqrt(len(parts) / (len(parts) - 1))
    return scaled


def _paired(rows: list[Array]) -> Variation:
    stacked = np.array(rows)
    products = stacked @ stacked.T
    return Variation(np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0), len(rows[0]) - 1)


def _combined(variations: list[Variation], least_variance: float) -> tuple[Array, Array]:
    """The standard error, and its degrees of freedom by Welch and Satterthwaite. That of the users comes first."""
    variance = np.asarray(sum(variation.variance for variation in variations))
    doubt = np.asarray(sum(variation.variance**2 / np.maximum(variation.freedom, 1) for variation in variations))
    freedom = np.where(doubt > 0, variance**2 / np.where(doubt > 0, doubt, 1), variations[0].freedom)
    return np.sqrt(variance + least_variance), freedom if variations[0].freedom else np.zeros_like(freedom)


def _critical(freedom: Array) -> Array:
    critical: Array = stdtrit(freedom, 1 - LEVEL / 2)
    return critical
