from typing import Annotated

import numpy as np

from recgrid import Adapter, Search, Train


class Damped(Adapter):
    """Item means, pulled towards the global mean."""

    name = "damped"
    predicts_ratings = True
    personalised = False
    damping: Annotated[float, Search(0.1, 100, log=True)] = 5.0

    def fit(self, train: Train) -> None:
        mean = train.ratings.data.mean()
        counts = np.bincount(train.ratings.indices, minlength=len(train.item_ids))
        self.means = (train.ratings.sum(axis=0) + self.damping * mean) / (counts + self.damping)

    def score(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self.means, (len(users), 1))
