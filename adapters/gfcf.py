"""GF-CF (Shen et al., 2021)."""

from typing import Annotated

from recgrid import Count, NonNegative, Search, Train

from ._filters import GraphFilter
from ._graph import PLAIN


class GfCf(GraphFilter):
    """One step through the normalised graph, plus your history's part in the graph's smoothest patterns."""

    name = "gfcf"
    rank: Annotated[Count | None, Search(4, 512, log=True)] = None
    """How many patterns. By default it grows with the data, up to 256."""
    alpha: Annotated[NonNegative, Search(0, 1)] = 0.3
    """Their weight."""

    def fit(self, train: Train) -> None:
        self.assemble(train, PLAIN, self.alpha, powers=(0, 0.5))
