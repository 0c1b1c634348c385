"""Sequential rules (Ludewig and Jannach, 2018)."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Block, Count, Histories, Limit, Profile, Search, Train, kernels

from ._graph import scaled
from ._recency import like_sequence, recent
from ._steps import followers


class Rules(Adapter):
    """The items that came soon after your latest ones, in anyone's history."""

    name = "rules"
    needs = ("order",)
    deterministic = True
    thread_safe = True
    steps: Annotated[Count, Search(1, 50, log=True)] = 10
    """Two likes up to this far apart make a rule, which weighs one over their distance."""
    decay: Annotated[float, Limit(0, 1), Search(0, 0.98)] = 0.6
    """What each of your likes weighs, relative to the next."""
    damping: Annotated[float, Limit(0, 1), Search(0, 1)] = 0.5
    """An item's rules are divided by its likes to this power, so that a popular one does not drown your others."""
    k: Count = 500
    """Each item keeps its k strongest rules, and any that tie with those."""

    def fit(self, train: Train) -> None:
        items, following, _ = like_sequence(train.histories)
        gaps = np.arange(1, min(self.steps, following.max(initial=0)) + 1)
        likes = np.bincount(items, minlength=len(train.item_ids)).clip(1).astype(np.float32)
        self.weights = scaled(_strongest(followers(train.histories, 1 / gaps), self.k), likes**-self.damping)

    def score_histories(self, histories: Histories) -> Block:
        return kernels.Product(recent(histories, self.decay), self.weights)()

    def memory(self, data: Profile) -> float:
        return 30e6 + 100 * data.events + 20 * min(self.steps * data.events, data.items**2)


def _strongest(rules: csr_array, k: int) -> csr_array:
    """A popular item leads to nearly every other, and scoring would spend its time on the weakest of those rules."""
    for item in np.flatnonzero(np.diff(rules.indptr) > k):
        weights = rules.data[rules.indptr[item] : rules.indptr[item + 1]]
        weights[weights < np.partition(weights, -k)[-k]] = 0
    rules.eliminate_zeros()
    return rules
