"""Popularity among people like you."""

from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from recgrid import Adapter, Array, Histories, Positive, Profile, Search, Train, occupied


class Demographic(Adapter):
    """The share of users like you who like an item, shrunk towards the share of all, averaged over your attributes."""

    name = "demographic"
    default_rows = ()
    extra_rows = ("", "by=region")
    needs = ("user features",)
    personalised = False
    scores_new_users = True
    deterministic = True
    thread_safe = True
    by: str = "all"
    """One attribute of the users, or all."""
    shrink: Annotated[Positive | None, Search(1, 2000, log=True)] = None
    """How many users the share of all counts for in each group. By default 50, or a tenth of the users if fewer."""

    def fit(self, train: Train) -> None:
        chosen = [name for name in train.user_features.attributes if self.by.lower() in ("all", name.lower())]
        self.groups = train.user_features.indicators(*chosen)
        active = occupied(train.matrix)[0].astype(np.float32)
        self.shrink = self.shrink or float(np.clip(active.sum() / 10, 1, 50))
        self.overall = train.matrix.sum(axis=0) / max(active.sum(), 1)
        self.likes, self.members = (self.groups.T @ train.matrix).tocsr(), self.groups.T @ active

    def score_histories(self, histories: Histories) -> Array:
        """It goes by who someone is, not by what they did. A stranger is in no group."""
        groups = csr_array(self.groups[histories.users].multiply(histories.users[:, None] >= 0))
        weights = groups.multiply(1 / (self.members + self.shrink)).tocsr()
        # A group's shrunk share, less the overall share, is (likes - members x overall) / (members + shrink).
        lifts = (weights @ self.likes).toarray() - np.outer(weights @ self.members, self.overall)
        scores: Array = self.overall + lifts / np.maximum(groups.sum(axis=1), 1)[:, None]
        return scores

    def unfit(self, data: Profile) -> str | None:
        attributes = data.user_features.attributes
        if self.by.lower() not in ("all", *map(str.lower, attributes)):
            return f"the users have no attribute {self.by!r}; set by= to one of {', '.join(attributes)}"
        return None

    def memory(self, data: Profile) -> float:
        # Each like counts for each of its user's groups.
        groups = data.user_features.tag_count / data.users
        counts = min(groups * data.interactions, data.user_features.value_count * data.items)
        return 24 * (data.interactions + counts) + 80 * data.user_features.tag_count + 64 * 24 * data.items
