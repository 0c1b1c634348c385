"""What people did, in order."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, frozen
from recgrid.contract.outliers import ages_in_span

TREND_HALF_LIFE = 0.03


class Histories(ABC):
    """Some people's events, oldest first, repeats kept. Each part is read-only, and is built when first read."""

    users: Array
    """Each person's position in `train.user_ids`, or -1. Training may hold all of their history, some or none."""

    @property
    @abstractmethod
    def indptr(self) -> Array:
        """Person p's events are the entries `indptr[p]:indptr[p + 1]` of `items`, `times`, `visits` and `liked`."""

    @property
    @abstractmethod
    def items(self) -> Array:
        """Positions in `train.item_ids`."""

    @property
    @abstractmethod
    def times(self) -> Array | None:
        """Seconds, where the data has times."""

    @property
    @abstractmethod
    def visits(self) -> Array:
        """Each event's visit, from 0 for each person. Events at one time, or in one basket, share a visit."""

    @property
    @abstractmethod
    def liked(self) -> Array:
        """Which events are likes: all or, under `--relevant R`, those of items last rated at least R."""

    @property
    @abstractmethod
    def matrix(self) -> csr_array:
        """people x items, a one for each like, as `train.matrix`."""

    @property
    @abstractmethod
    def ratings(self) -> csr_array:
        """people x items, as `train.ratings`."""

    @property
    @abstractmethod
    def counts(self) -> csr_array | None:
        """people x items, as `train.counts`."""

    @property
    @abstractmethod
    def seen(self) -> csr_array:
        """people x items, as `train.seen`."""

    @property
    @abstractmethod
    def has_order(self) -> bool:
        """Whether the data says what came first. If not, the order is the seed's."""

    @cached_property
    def owners(self) -> Array:
        """Each event's person."""
        return frozen(np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.indptr)))

    @cached_property
    def visits_back(self) -> Array:
        """For each event, how many visits of that person follow its own."""
        return frozen(self.visits[self.indptr[self.owners + 1] - 1] - self.visits)

    @property
    def shares_back(self) -> Array:
        """The same, as a share of all that person's visits."""
        return frozen(self.visits_back / (self.visits + self.visits_back + 1))

    @property
    def ages(self) -> Array:
        """Each event's age, as a share of these histories' `time_span`. Without times, it is `shares_back`."""
        if self.times is None:
            return self.shares_back
        return frozen(ages_in_span(self.times, self.owners))

    @abstractmethod
    def trend(self, half_life: float = TREND_HALF_LIFE) -> Array:
        """Each item's likes, which weigh half as much with each `half_life` of their age.

        A person counts once for an item, by their latest like, so that nobody can make an item trend alone.
        """

    def __len__(self) -> int:
        return len(self.users)

    @abstractmethod
    def take(self, people: Array | slice) -> "Histories":
        """The histories at these positions."""
