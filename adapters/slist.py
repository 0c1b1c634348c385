"""SLIST (Choi et al., 2021), solved by a polynomial, so that it needs no items x items matrix."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.polynomial.chebyshev import chebfit, chebpts1, chebtrim

from recgrid import Adapter, Array, Histories, Limit, Positive, Profile, Search, Train, kernels

from ._graph import PLAIN, degrees, filter_memory, scaled
from ._recency import likes_back, recent, weighted
from ._steps import followers

PRECISION, MOST_TERMS = 1e-3, 200
"""Weights, and terms of the polynomial, below this share of the first are left out."""


class Slist(Adapter):
    """Ridge regression in which a history predicts itself, and each item predicts those that soon follow it."""

    name = "slist"
    default_rows = ()
    needs = ("order",)
    deterministic = True
    thread_safe = True
    reg: Annotated[Positive, Search(1, 1000, log=True)] = 30
    alpha: Annotated[float, Limit(0, 1), Search(0, 0.9)] = 0.2
    """The weight of whole histories; steps from item to item have the rest."""
    reach: Annotated[Positive, Search(0.5, 16, log=True)] = 4
    """Over this many steps, what an item says of a later one falls by a factor of e."""
    fade: Annotated[Positive, Search(0.5, 16, log=True)] = 2
    """The same for the items of the history that is scored."""

    def fit(self, train: Train) -> None:
        """The weights are (I + D^-1 H'H)^-1 D^-1 T, for a diagonal D, histories H over their lengths, and targets T."""
        likes, lengths, histories = train.matrix, degrees(train.matrix, 0), train.histories
        step_counts = weighted(histories, likes_back(histories) > 0).sum(axis=0)
        shrink = 1 / (self.reg + (1 - self.alpha) * step_counts)
        gaps = np.arange(1 - int(self.reach * np.log(PRECISION)))
        self.follows = scaled(followers(histories, np.exp(-gaps / self.reach)), (1 - self.alpha) * shrink)
        self.likes, self.weighed = likes, scaled(likes, self.alpha / lengths, shrink)
        # No eigenvalue of D^-1 H'H exceeds its largest row sum, and 1 / (1 + t) is smooth from 0 to there.
        self.bound = max(float(self.weighed.sum(axis=0).max()), PRECISION)
        points = chebpts1(MOST_TERMS)
        terms = chebfit(points, 1 / (1 + self.bound * (1 - points) / 2), MOST_TERMS - 1)
        self.coefficients = chebtrim(terms, PRECISION * terms[0])

    @cached_property
    def steps(self) -> "kernels.Times":
        return kernels.Times(self.follows)

    @cached_property
    def sets(self) -> "kernels.Chebyshev":
        return kernels.Chebyshev(self.weighed.T, self.likes)

    @cached_property
    def inverse(self) -> "kernels.Chebyshev":
        return kernels.Chebyshev(scaled(self.weighed, 1 / degrees(self.likes, 0)).T, self.likes)

    def score_histories(self, histories: Histories) -> Array:
        solved = self.inverse(recent(histories, np.exp(-1 / self.fade)), self.coefficients, self.bound)
        return self.sets(solved, PLAIN, onto=self.steps(solved))

    def memory(self, data: Profile) -> float:
        return filter_memory(data, 0) + 100 * data.events + 20 * min(7 * self.reach * data.events, data.items**2)
