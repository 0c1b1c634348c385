import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Histories, Train


class Follows(Adapter):
    """The items that most often came right after your last one."""

    name = "follows"
    needs = ("order",)
    deterministic = True

    def fit(self, train: Train) -> None:
        items, width = train.histories.items, len(train.item_ids)
        later = np.setdiff1d(np.arange(len(items)), train.histories.indptr)  # every event but a user's first
        self.steps = csr_array((np.ones(len(later)), (items[later - 1], items[later])), shape=(width, width))

    def score_histories(self, histories: Histories) -> csr_array:
        people = np.flatnonzero(np.diff(histories.indptr))  # a history may be empty
        last = histories.items[histories.indptr[people + 1] - 1]
        shape = (len(histories), self.steps.shape[0])
        return csr_array((np.ones(len(people)), (people, last)), shape=shape) @ self.steps
