"""What orders a blend's candidates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from recgrid.blend import trees
from recgrid.blend.candidates import Candidates, Opinion
from recgrid.blend.signals import Signals
from recgrid.blend.softmax import log_chances
from recgrid.contract.arrays import Array
from recgrid.contract.histories import Histories


@dataclass(frozen=True)
class Ranker:
    weights: Array
    trees: str = ""
    """Empty for a linear ranker."""

    def chances(self, candidates: Candidates, features: Array, threads: int) -> Array:
        """Of each candidate being the hit, were exactly one of its query's candidates a hit."""
        logs = log_chances(candidates, features @ self.weights)
        if self.trees:
            logs = log_chances(candidates, trees.corrected(self.trees, features, logs, threads))
        return np.exp(logs, dtype=np.float64)


def features_of(candidates: Candidates, opinions: Iterable[Opinion], signals: Signals, histories: Histories) -> Array:
    """Each member's features in turn, then the signals."""
    return np.hstack([*(each.features(candidates) for each in opinions), signals.features(candidates, histories)])
