"""LightFM fits; scores are computed in blocks from its representations."""

from typing import Annotated

import numpy as np
from scipy.sparse import coo_matrix, csr_matrix, diags_array, hstack

from recgrid import Array, Count, Features, NonNegative, Positive, Profile, Search, Train, occupied

from ._factors import Factors, with_biases

USUAL_EPOCHS, FEWEST_EPOCHS, MOST_STEPS = 20, 4, 30_000_000


class LightFm(Factors):
    """A WARP hybrid: each user and item is its id plus its features. It fits on one thread, so that it repeats."""

    name = "lightfm"
    libraries = {"lightfm": "lightfm-next>=1.19.0"}
    unsaved = ("model", "users", "items")
    scores_new_items = True
    scores_new_users = True
    factors: Annotated[Count, Search(8, 256, log=True)] = 32
    epochs: Annotated[Count | None, Search(5, 80, log=True)] = None
    """By default 20; beyond 1.5 million interactions fewer, down to 4."""
    lr: Annotated[Positive, Search(0.005, 0.2, log=True)] = 0.05
    reg: Annotated[NonNegative, Search(1e-8, 1e-3, log=True)] = 0

    def fit(self, train: Train) -> None:
        from lightfm import LightFM

        known_users, known_items = occupied(train.matrix)
        self.users, self.items = (_design(known_users, train.user_features), _design(known_items, train.item_features))
        settings = {"learning_rate": self.lr, "item_alpha": self.reg, "user_alpha": self.reg}
        self.model = LightFM(self.factors, loss="warp", random_state=train.seed, **settings)
        # Only items with likes, or WARP would draw new items as negatives and learn to bury their features.
        likes = coo_matrix(train.matrix[:, known_items], copy=True)
        self.epochs = self._epochs(train.ratings.nnz)
        self.model.fit(likes, self.users, self.items[known_items], epochs=self.epochs)
        user_biases, users = self.model.get_user_representations(self.users)
        item_biases, items = self.model.get_item_representations(self.items)
        self.user_vectors, self.item_vectors = with_biases(users, user_biases, items, item_biases)

    def score(self, users: Array) -> Array:
        vectors = self.user_vectors[users]
        vectors[users < 0, :-1] = 0  # someone with no id and no features gets the items' biases
        scores: Array = vectors @ self.item_vectors.T
        return scores

    def _epochs(self, interactions: int) -> int:
        return self.epochs or min(max(MOST_STEPS // interactions, FEWEST_EPOCHS), USUAL_EPOCHS)

    def advice(self, data: Profile) -> str | None:
        if self.epochs is None and self._epochs(data.interactions) < USUAL_EPOCHS:
            return f"ran fewer epochs than usual, to save time on so much data; try lightfm:epochs={USUAL_EPOCHS}"
        return None

    def memory(self, data: Profile) -> float:
        sides = data.user_features, data.item_features
        vectors = data.users + data.items + sum(side.value_count for side in sides)
        return 32 * self.factors * vectors + 80 * sum(side.tag_count for side in sides) + 40 * data.interactions


def _design(known: Array, features: Features) -> csr_matrix:
    """An id column for each one with likes, then the features, which together weigh as much as the id."""
    indicators = features.indicators()
    shares = diags_array(1 / np.maximum(indicators.sum(axis=1), 1)) @ indicators
    design = csr_matrix(hstack([diags_array(known.astype(float)), shares]), dtype=np.float32)
    design.eliminate_zeros()
    return design
