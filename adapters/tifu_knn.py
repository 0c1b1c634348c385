"""TIFU-KNN (Hu et al., 2020), for the next basket."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array, eye_array

from recgrid import (
    Adapter,
    Array,
    Count,
    Histories,
    Limit,
    Profile,
    Search,
    Train,
    kernels,
    padded_rows,
    row_of_entries,
)

from ._recency import first_in_visit, weighted

DISTANCES_AT_ONCE = 1_000_000
Share = Annotated[float, Limit(0, 1)]


class TifuKnn(Adapter):
    """How often and how lately you chose each item, mixed with the same for the k users nearest in that."""

    name = "tifu-knn"
    default_rows = ()
    needs = ("order",)
    deterministic = True
    thread_safe = True
    k: Annotated[Count | None, Search(10, 1000, log=True)] = None
    """By default 300, or a tenth of the users if that is fewer."""
    groups: Annotated[Count, Search(1, 20, log=True)] = 7
    """A user's baskets are cut into this many runs, and averaged within each."""
    decay: Annotated[Share, Search(0.7, 1)] = 1
    """What each basket weighs, relative to the next."""
    group_decay: Annotated[Share, Search(0.3, 1)] = 0.7
    """The same for each run."""
    alpha: Annotated[Share, Search(0.05, 0.95)] = 0.3
    """The share of your own habits in the score."""

    def fit(self, train: Train) -> None:
        self.seed, self.habits = train.seed, self._habits(train.histories)
        self.k = self.k or usual_k(len(train.user_ids))
        self.by_item = self.habits.T.tocsr()
        squares = self.habits.power(2).sum(axis=1)
        self.half_squares = np.where(squares > 0, squares / 2, np.inf)  # a user without likes is near to nobody
        self.selves = eye_array(len(squares) + 1, len(squares), k=-1, format="csr")  # row 0 is for strangers

    def score_histories(self, histories: Histories) -> Array:
        habits = self._habits(histories)
        scores = _product(self._neighbours(habits, histories.users), self.habits)
        scores[row_of_entries(habits), habits.indices] += self.alpha * habits.data
        scores[np.diff(habits.indptr) == 0] = -np.inf
        return scores

    def _habits(self, histories: Histories) -> csr_array:
        """users x items: the weighted mean over the groups, of the weighted mean over each group's baskets."""
        back = histories.visits_back
        baskets = histories.visits + back + 1
        groups = np.minimum(baskets, self.groups)
        size, larger = np.divmod(baskets, groups)  # the latest groups, this many, take one more basket
        in_larger = back < larger * (size + 1)
        groups_back = np.where(in_larger, back // (size + 1), (back - larger) // size)
        weights = self.decay**back / np.where(in_larger, size + 1, size) * self.group_decay**groups_back / groups
        return weighted(histories, np.where(first_in_visit(histories), weights, 0))

    def _neighbours(self, habits: csr_array, users: Array) -> csr_array:
        """users x users: each of the k nearest by Euclidean distance, with its share in the score."""
        count = len(self.half_squares)
        assert self.k is not None
        k = min(self.k, count)
        step, found = max(1, DISTANCES_AT_ONCE // count), []
        for start in range(0, len(users), step):
            part = slice(start, start + step)
            nearness = _product(habits[part], self.by_item)
            nearness -= self.half_squares  # half the squared distance, negated, but for a constant of each row
            hidden = self.selves, users[part] + 1
            found.append(kernels.top_n(nearness, k, self.seed, users[part], hidden=hidden)[0])
        nearest = np.vstack(found)
        shares = (1 - self.alpha) / (nearest >= 0).sum(axis=1, keepdims=True).clip(1)
        return padded_rows(nearest, np.broadcast_to(shares, nearest.shape), count)

    def memory(self, data: Profile) -> float:
        return 150 * data.events + 12 * DISTANCES_AT_ONCE


def usual_k(users: int) -> int:
    return min(300, users // 10 + 1)


def _product(left: csr_array, right: csr_array) -> Array:
    """Of two matrices without negative values, with zeros where no term exists."""
    block = kernels.Product(left, right)()
    product: Array = np.maximum(block, 0, out=block) if isinstance(block, np.ndarray) else block.toarray()
    return product
