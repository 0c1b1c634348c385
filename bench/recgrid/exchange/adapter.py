"""The adapter that answers with scores made elsewhere."""

import hashlib

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.adapter import Adapter
from recgrid.contract.histories import Histories
from recgrid.contract.train import Profile, Train


class Predicted(Adapter):
    """Predictions that were made outside recgrid, and read from a file."""

    name = "predictions"
    deterministic = True

    def __init__(self, scores: dict[str, csr_array], are_ratings: bool, note: str) -> None:
        """`scores` holds a users x items matrix for each fold, by `fold_mark`."""
        super().__init__()
        self.scores, self.are_ratings, self.note = scores, are_ratings, note

    @property
    def predicts_ratings(self) -> bool:
        return self.are_ratings

    def advice(self, data: Profile) -> str:
        return self.note

    def fit(self, train: Train) -> None:
        self.own = self.scores[fold_mark(train)]

    def score_histories(self, histories: Histories) -> csr_array:
        return self.own[histories.users]


def fold_mark(train: Train) -> str:
    """No adapter is told which fold it is given, but the training data shows it."""
    parts = train.ratings.indptr, train.ratings.indices, train.histories.indptr
    return hashlib.sha256(np.concatenate(parts, dtype="<i8").data).hexdigest()
