"""What you usually buy."""

from typing import Annotated

import numpy as np

from recgrid import Adapter, Array, Histories, NonNegative, Positive, Profile, Search, Train, row_of_entries

from ._recency import first_in_visit, weighted


class BuyAgain(Adapter):
    """Your own items, by how often and how lately you chose them; then the trending ones."""

    name = "buy-again"
    needs = ("order",)
    deterministic = True
    thread_safe = True
    personalised = False  # among the items that are new to you, which is where `check` looks
    half_life: Annotated[Positive, Search(0.05, 20, log=True)] = 0.5
    """A visit's weight halves each time that this share of all your visits has followed it."""
    pull: Annotated[NonNegative, Search(0.01, 10, log=True)] = 1
    """Among your own items, the most trending item of all gains as much as this many visits would give it."""

    def fit(self, train: Train) -> None:
        likes = train.histories.trend()
        self.trend = (likes / (likes.max() or 1)).astype(np.float32)

    def score_histories(self, histories: Histories) -> Array:
        weights = 0.5 ** (histories.shares_back / self.half_life)
        chosen = weighted(histories, np.where(first_in_visit(histories), weights, 0))
        scores = np.tile(self.trend - 1, (len(histories), 1))  # at most 0, so below all of your own
        scores[row_of_entries(chosen), chosen.indices] = chosen.data + self.pull * self.trend[chosen.indices]
        return scores

    def unfit(self, data: Profile) -> str | None:
        return "recommends items of the history, which are hidden; add --seen allow" if data.seen == "hide" else None

    def memory(self, data: Profile) -> float:
        return 100 * data.events
