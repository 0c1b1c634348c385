"""myfm samples; scores are computed in blocks from its samples."""

import warnings
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix, diags_array, hstack

from recgrid import Array, Count, Profile, Search, Train, row_of_entries, with_data

from ._factors import Factors, rescaled, with_biases


class BayesFm(Factors):
    """A Bayesian factorisation machine on the user, the item, the user's items and the item's users."""

    name = "bayes-fm"
    default_rows = ()
    libraries = {"myfm": "myfm setuptools<81"}
    unsaved = ("model", "users", "items")
    predicts_ratings = True
    factors: Annotated[Count, Search(4, 64, log=True)] = 12
    iterations: Annotated[Count, Search(50, 500, log=True)] = 200

    def fit(self, train: Train) -> None:
        from myfm import MyFMRegressor, RelationBlock

        ratings = train.ratings
        self.users, self.items = _design(ratings), _design(ratings.T.tocsr())
        blocks = [RelationBlock(row_of_entries(ratings), self.users), RelationBlock(ratings.indices, self.items)]
        # Its priors assume a target of about unit spread.
        self.mean, self.spread = ratings.data.mean(), ratings.data.std()
        self.model = MyFMRegressor(self.factors, random_seed=train.seed)
        with warnings.catch_warnings(action="ignore"):
            self.model.fit(
                None,
                (ratings.data - self.mean) / self.spread,
                X_rel=blocks,
                n_iter=self.iterations,
                n_kept_samples=self.kept,
                group_shapes=[*ratings.shape, *ratings.shape[::-1]],
                callback=lambda *_: (False, None),
            )
        samples = [self._vectors(sample) for sample in self.model.predictor_.samples]
        users, items = (np.hstack(side) for side in zip(*samples, strict=True))
        self.user_vectors, self.item_vectors = rescaled(users, items, self.spread / len(samples), self.mean)

    @property
    def kept(self) -> int:
        """The first tenth of the chain is burn-in."""
        return self.iterations - self.iterations // 10

    def _vectors(self, sample: Any) -> tuple[Array, Array]:
        """Pairs within one side fold into that side's bias; pairs across the sides are a product."""

        def side(design: csr_matrix, linear: Array, factors: Array) -> tuple[Array, Array]:
            vectors = design @ factors
            within = (vectors**2).sum(axis=1) - design.power(2) @ (factors**2).sum(axis=1)
            return vectors, design @ linear + within / 2

        split = self.users.shape[1]
        users, user_biases = side(self.users, sample.w[:split], sample.V[:split])
        return with_biases(users, user_biases + sample.w0, *side(self.items, sample.w[split:], sample.V[split:]))

    def memory(self, data: Profile) -> float:
        return 56 * self.kept * (self.factors + 2) * (data.users + data.items) + 160 * data.interactions


def _design(ratings: csr_array) -> csr_matrix:
    """For each row: its id if it has ratings, and what it rated, at unit length."""
    sizes = np.diff(ratings.indptr)
    ids, rated = diags_array((sizes > 0).astype(float)), with_data(ratings, sizes[row_of_entries(ratings)] ** -0.5)
    design = csr_matrix(hstack([ids, rated]))
    design.eliminate_zeros()
    return design
