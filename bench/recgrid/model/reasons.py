"""Which of a person's items lie behind each recommendation."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from recgrid import kernels
from recgrid.contract.adapter import Adapter, provides
from recgrid.contract.arrays import Array, Distinct, columns_of, dense, occupied, row_of_entries, with_data
from recgrid.contract.features import incidence, words
from recgrid.contract.train import Train

SHOWN = 3
BLOCK_ENTRIES = 4_000_000


class Reasons:
    def __init__(self, adapter: Adapter, train: Train) -> None:
        self.adapter, self.train = adapter, train
        self.exact = provides(adapter, "explain")
        self.basis = "contributions" if self.exact else "most similar"
        self.liked = occupied(train.matrix)[1]

    def __call__(self, users: Array, items: Array) -> tuple[Array, Array]:
        """For each (user, item), users in runs: the strongest of the user's likes (-1 pads), and their weights."""
        found, weights = np.full((len(users), SHOWN), -1), np.zeros((len(users), SHOWN))
        if self.exact:
            for own in np.split(np.arange(len(users)), np.flatnonzero(np.diff(users)) + 1) if len(users) else []:
                terms = np.asarray(self.adapter.explain(int(users[own[0]]), items[own]))
                best = np.argsort(-terms, axis=1, kind="stable")[:, :SHOWN]
                found[own, : best.shape[1]] = columns_of(self.train.matrix, users[own[0]])[best]
                weights[own, : best.shape[1]] = np.take_along_axis(terms, best, axis=1)
        else:
            step = max(1, BLOCK_ENTRIES // len(self.liked))
            for has_likes in np.unique(self.liked[items]):
                distinct = np.unique(items[self.liked[items] == has_likes])
                for part in np.split(distinct, range(step, len(distinct), step)):
                    own = np.flatnonzero(np.isin(items, part))
                    cosines = dense((self._by_audience if has_likes else self._by_content)(part))
                    found[own], weights[own] = self._nearest(users[own], cosines, np.searchsorted(part, items[own]))
        return np.where(weights > 0, found, -1), weights

    def _nearest(self, users: Array, cosines: Array, places: Array) -> tuple[Array, Array]:
        likes = self.train.matrix[users]
        block = Distinct(with_data(likes, cosines[places[row_of_entries(likes)], likes.indices]))
        return kernels.top_n(block, SHOWN, self.train.seed, users)

    @cached_property
    def _by_audience(self) -> "kernels.Product":
        return _cosines(self.train.matrix.T.tocsr())

    @cached_property
    def _by_content(self) -> "kernels.Product":
        """For new stock, which has no audience."""
        features = self.train.item_features
        return _cosines(hstack([features.indicators(), incidence(map(words, features.documents()))], format="csr"))


def _cosines(vectors: csr_array) -> "kernels.Product":
    units = (diags_array(np.maximum(vectors.sum(axis=1), 1) ** -0.5) @ vectors).tocsr()
    return kernels.Product(units, units.T.tocsr())
