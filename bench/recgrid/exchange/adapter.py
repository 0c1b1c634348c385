"""The adapter that answers with scores made elsewhere."""

from scipy.sparse import csr_array

from recgrid.contract.adapter import Adapter
from recgrid.contract.histories import Histories
from recgrid.contract.train import Profile, Train


class Predicted(Adapter):
    """Predictions that were made outside recgrid, and read from a file."""

    name = "predictions"
    deterministic = True
    scores_new_users = True

    def __init__(self, by_fold: list[csr_array], are_ratings: bool, note: str) -> None:
        """`by_fold` holds a users x items matrix of scores for each fold."""
        super().__init__()
        self.by_fold, self.are_ratings, self.note = by_fold, are_ratings, note

    @property
    def predicts_ratings(self) -> bool:
        return self.are_ratings

    def advice(self, data: Profile) -> str:
        return self.note

    def fit(self, train: Train) -> None:
        self.scores = self.by_fold[train.fold]

    def score_histories(self, histories: Histories) -> csr_array:
        return self.scores[histories.users]
