"""The base of models that give everyone the same scores."""

import numpy as np

from recgrid import Adapter, Array, Histories


class Unpersonalised(Adapter):
    """`fit` sets `scores`, one for each item."""

    personalised = False
    thread_safe = True
    scores: Array

    def score_histories(self, histories: Histories) -> Array:
        return np.broadcast_to(self.scores, (len(histories), len(self.scores)))
