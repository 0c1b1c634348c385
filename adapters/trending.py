"""Popularity that fades with age."""

from typing import Annotated

from recgrid import Positive, Profile, Search, Train

from ._unpersonalised import Unpersonalised


class Trending(Unpersonalised):
    """The items with the most recent likes, for everyone."""

    name = "trending"
    needs = ("order",)
    deterministic = True
    half_life: Annotated[Positive, Search(0.002, 2, log=True)] = 0.03
    """As a share of the training data's span."""

    def fit(self, train: Train) -> None:
        self.scores = train.histories.trend(self.half_life)

    def memory(self, data: Profile) -> float:
        return 100 * data.events
