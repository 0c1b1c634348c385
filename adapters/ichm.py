"""The item-based clustering hybrid method (Li and Kim, 2003)."""

from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Count, Limit, Profile, Search, Train, occupied

from . import _text
from ._neighbours import Neighbourhood, means, residuals, similarities, working_memory

MOST_TERMS, MOST_ROUNDS = 5000, 30
"""Clustering keeps to the commonest terms and a few rounds, so that its time grows only with the content's size."""


class Ichm(Adapter):
    """Item kNN whose similarity blends Pearson on ratings with similarity of content clusters."""

    name = "ichm"
    default_rows = ()
    libraries = _text.LIBRARIES | {"sklearn.cluster": "scikit-learn"}
    needs = ("item features",)
    predicts_ratings = True
    scores_new_items = True
    groups: Annotated[Count, Search(5, 100, log=True)] = 30
    c: Annotated[float, Limit(0, 1), Search(0.05, 1)] = 0.4
    """The weight of content."""
    k: Annotated[Count, Search(5, 500, log=True)] = 40

    def fit(self, train: Train) -> None:
        ratings, by_item = train.ratings, train.ratings.T.tocsr()
        self.content = _centred_units(self._memberships(train))
        self.rated, self.means = occupied(ratings)[1], means(ratings, 1)

        def similar(items: Array) -> Array:
            pearson = similarities(by_item, ratings, "pearson", train.threads, items)
            blended: Array = (1 - self.c) * pearson + self.c * (self.content[items] @ self.content.T)
            return blended

        centred = residuals(ratings, np.zeros(ratings.shape[0]), self.means)
        self.deviations = Neighbourhood(centred, by_user=False, k=self.k, similar=similar)
        self.plain = Neighbourhood(ratings, by_user=False, k=self.k, similar=similar)

    def _memberships(self, train: Train) -> Array:
        """items x groups: 1 at a group's centre, 0 as far from it as any item is."""
        from sklearn.cluster import KMeans

        vectors = _text.tfidf(train.item_features, MOST_TERMS)
        clusters = KMeans(min(self.groups, vectors.shape[0]), max_iter=MOST_ROUNDS, random_state=train.seed)
        distances = clusters.fit_transform(vectors)
        return np.asarray(1 - distances / np.maximum(distances.max(axis=0), 1e-12), np.float64)

    def score(self, users: Array) -> Array:
        scores: Array = self.means + np.nan_to_num(self.deviations.rows(users))
        new = np.flatnonzero(~self.rated)
        unrated = self.plain.pairs(np.repeat(users, len(new)), np.tile(new, len(users)))
        scores[:, new] = np.where(np.isnan(unrated), -np.inf, unrated).reshape(len(users), len(new))
        return scores

    def memory(self, data: Profile) -> float:
        content = _text.tfidf_memory(data.item_features) + 32 * self.groups * data.items
        return working_memory(data.users, data.items, data.interactions, by_user=False) + content


def _centred_units(memberships: Array) -> Array:
    """Their dot products are adjusted cosines."""
    centred = memberships - memberships.mean(axis=0)
    units: Array = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return units
