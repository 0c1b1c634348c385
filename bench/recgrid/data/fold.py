"""A fold: every event, with its role."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.data.events import Events

TRAINING = np.int8(0)
CONTEXT = np.int8(1)
"""In its user's history, but not trained on."""
HELD = np.int8(2)
FILTERED = np.int8(3)
"""It would train, but for `--min-interactions`."""
UNUSED = np.int8(4)


@dataclass(frozen=True)
class Fold:
    """The folds of one data set share their events, which are in the canonical order and not merged."""

    events: Events
    roles: Array
    tied: int = 0
    """Held-out events whose place in the order was left to the seed."""
    number: int = 0

    @classmethod
    def holding(cls, events: Events, held: Array) -> "Fold":
        """These events are held out, and all others train."""
        return cls(events, np.where(held, HELD, TRAINING))

    @classmethod
    def whole(cls, events: Events) -> "Fold":
        """Everything trains."""
        return cls(events, np.full(len(events), TRAINING))

    def side(self, role: np.int8) -> Events:
        """A copy of the events with this role. Merge each side on its own, so that nothing held out trains."""
        return self.events.take(self.roles == role)


@dataclass(frozen=True)
class SavedFolds:
    """Folds that were cut earlier, with the record of the protocol that cut them."""

    protocol: dict[str, Any]
    folds: list[Fold]
