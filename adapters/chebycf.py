"""ChebyCF (Kim et al., 2025)."""

from typing import Annotated

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from recgrid import Array, Count, Limit, NonNegative, Positive, Search, Train

from ._filters import GraphFilter


class ChebyCf(GraphFilter):
    """A smooth filter over the graph's whole spectrum, plus your history's part in its smoothest patterns."""

    name = "chebycf"
    order: Annotated[int, Limit(1, 64)] = 8
    """The polynomial's degree. Scoring takes time in proportion."""
    phi: Annotated[Positive, Search(1, 20, log=True)] = 4
    """How flat the filter is in the middle of the spectrum."""
    rank: Annotated[Count | None, Search(4, 1024, log=True)] = None
    """How many patterns. By default it grows with the data, up to 256."""
    alpha: Annotated[NonNegative, Search(0, 0.5)] = 0.2
    """Their weight."""
    beta: Annotated[NonNegative, Search(0, 0.6)] = 0.2
    """How much popular items are favoured."""

    def fit(self, train: Train) -> None:
        self.assemble(train, self._coefficients(), self.alpha, powers=(self.beta, self.beta))

    def _coefficients(self) -> Array:
        """As the authors compute them: the filter's values at one set of points, interpolated at another."""
        places = np.arange(self.order + 1)
        points = np.cos((self.order - places) * np.pi / self.order)
        nodes = np.cos((self.order + 0.5 - places) * np.pi / (self.order + 1))
        plateau = 0.5 - 0.5 * np.sign(points) * abs(points) ** self.phi
        coefficients: Array = 2 / (self.order + 1) * plateau @ chebvander(nodes, self.order)
        coefficients[0] /= 2
        return coefficients
