"""Rating prediction from neighbours, shared by every rating kNN."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Array, Count, Search, Train, kernels, occupied, row_of_entries, with_data

BLOCK_ENTRIES, SLAB_ENTRIES = 500_000, 25_000_000


class Neighbourhood:
    """Weighted means of `values` (users x items) over the k most similar users or items; NaN where there are none.

    `similar(chosen)` gives the chosen users' or items' similarities to all, so no n x n matrix is needed.
    """

    def __init__(self, values: csr_array, by_user: bool, k: int, similar: Callable[[Array], Array]) -> None:
        self.values, self.by_user, self.k, self.similar = values, by_user, k, similar
        self.step = max(1, BLOCK_ENTRIES // values.shape[0 if by_user else 1])
        self.start, self.slab = 0, np.empty((0, values.shape[1]))

    def rows(self, users: Array) -> Array:
        if self.by_user:
            blocks = (kernels.neighbour_means(self.similar(part), self.values, self.k) for part in self._parts(users))
            return np.vstack(list(blocks))
        return np.array([self._slab_row(user) for user in users])

    def pairs(self, users: Array, items: Array) -> Array:
        targets, columns = (users, items) if self.by_user else (items, users)
        holders = self.values.T.tocsr() if self.by_user else self.values
        means, order = np.empty(len(users)), np.argsort(targets, kind="stable")
        ascending = targets[order]
        for part in self._parts(np.unique(targets)):
            in_part = order[np.searchsorted(ascending, part[0]) : np.searchsorted(ascending, part[-1], "right")]
            places = np.searchsorted(part, targets[in_part])
            means[in_part] = kernels.neighbour_means_at(self.similar(part), holders, places, columns[in_part], self.k)
        return means

    def _slab_row(self, user: int) -> Array:
        """One pass over the items serves any number of users, so it serves as many as fit, and they are kept."""
        if not 0 <= user - self.start < len(self.slab):
            width = self.values.shape[1]
            size = max(1, SLAB_ENTRIES // width)
            self.start = user - user % size
            by_item = self.values[self.start : self.start + size].T.tocsr()
            self.slab = np.empty((by_item.shape[1], width))
            for part in self._parts(np.arange(width)):
                self.slab[:, part[0] : part[-1] + 1] = kernels.neighbour_means(self.similar(part), by_item, self.k).T
        return np.array(self.slab[user - self.start])

    def _parts(self, targets: Array) -> Iterator[Array]:
        return (targets[start : start + self.step] for start in range(0, len(targets), self.step))


class RatingKnn(Adapter):
    """Surprise's KNNBasic, KNNWithMeans and KNNBaseline, given the similarities and baselines."""

    predicts_ratings = True
    deterministic = True
    shown = ("based", "sim")
    based: Annotated[Literal["user", "item"], Search()] = "user"
    sim: Annotated[Literal["pearson", "cosine", "msd", "pearson-baseline"], Search()] = "msd"
    k: Annotated[Count, Search(5, 500, log=True)] = 40
    center: Annotated[Literal["none", "mean", "baseline"], Search()] = "none"

    def assemble(self, train: Train, similar: Callable[[Array], Array], baselines: tuple[Array, Array] | None) -> None:
        """`baselines` are a term for each user (the global mean included) and one for each item."""
        self.known, self.offsets = occupied(train.ratings), self.centres(train.ratings, baselines)
        deviations = residuals(train.ratings, *self.offsets)
        self.neighbourhood = Neighbourhood(deviations, self.based == "user", self.k, similar)

    def centres(self, ratings: csr_array, baselines: tuple[Array, Array] | None) -> tuple[Array, Array]:
        """What is taken from each user's ratings, and from each item's, before neighbours are averaged."""
        users, items = np.zeros(ratings.shape[0]), np.zeros(ratings.shape[1])
        if self.center == "baseline" and baselines:
            return baselines
        if self.center == "mean":
            return (means(ratings, 0), items) if self.based == "user" else (users, means(ratings, 1))
        return users, items

    def score(self, users: Array) -> Array:
        deviations = self.neighbourhood.rows(users)
        return self.finish(deviations, self.offsets[0][users, None], self.known[0][users, None], slice(None))

    def predict(self, users: Array, items: Array) -> Array:
        return self.finish(self.neighbourhood.pairs(users, items), self.offsets[0][users], self.known[0][users], items)

    def finish(self, deviations: Array, user_offsets: Array, known_users: Array, items: Array | slice) -> Array:
        if self.center == "none":
            return np.where(np.isnan(deviations), -np.inf, deviations)
        estimates: Array = user_offsets + self.offsets[1][items] + np.nan_to_num(deviations)
        if self.center == "baseline":
            return estimates
        return np.where(known_users & self.known[1][items], estimates, -np.inf)


def similarities(matrix: csr_array, transposed: csr_array, measure: str, threads: int, chosen: Array) -> Array:
    """Of the chosen rows to all the rows of the same matrix. Each has 1 with itself, as in Surprise."""
    block = kernels.rating_similarity(matrix, transposed, chosen, measure, threads)
    block[np.arange(len(chosen)), chosen] = 1
    return block


def means(matrix: csr_array, side: int, damping: float = 0) -> Array:
    """Of the stored entries of each row (side 0) or column (side 1); 0 where there are none."""
    owners = matrix.indices if side else row_of_entries(matrix)
    sizes = np.bincount(owners, minlength=matrix.shape[side]) + damping
    return np.bincount(owners, matrix.data, len(sizes)) / np.where(sizes > 0, sizes, 1)


def residuals(ratings: csr_array, user_terms: Array, item_terms: Array) -> csr_array:
    return with_data(ratings, ratings.data - (user_terms[row_of_entries(ratings)] + item_terms[ratings.indices]))


def working_memory(users: int, items: int, interactions: int, by_user: bool) -> float:
    slab = 0 if by_user else 8 * min(users * items, 2 * SLAB_ENTRIES)
    return slab + 60 * BLOCK_ENTRIES + 56 * interactions + 64 * 40 * items
