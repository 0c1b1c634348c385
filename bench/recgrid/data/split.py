"""What every way of holding data out has in common."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from recgrid.contract.grammar import Configurable, Limit
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.data.fold import FILTERED, TRAINING, UNUSED, Fold

Share = Annotated[float, Limit(0, 1, strict=True)]
Random = np.random.Generator


class Split(Configurable):
    """Gives each event a role. Nothing is merged until after the cut."""

    cold: ClassVar[Literal["users", "items"] | None] = None
    """What is held out whole."""
    moves_pairs: ClassVar[bool] = False
    """A pair's events share a role, so no held-out item is ever in its user's history."""
    keeps_order: ClassVar[bool] = False
    """What a user has held out comes after all that is known of them."""
    dated: ClassVar[bool] = False
    """It cuts at instants."""
    stepwise: ClassVar[bool] = False
    """Each held-out event is a query of its own, whose history holds the held-out events before it."""
    filters_after_cut: ClassVar[bool] = False

    @property
    def crossed(self) -> bool:
        """Two events can swap sides from one fold to another."""
        return False

    @property
    def hides_histories(self) -> bool:
        """The users who count have no history at all."""
        return False

    @property
    def validates_on_context(self) -> bool:
        """Validation takes nothing from the training events."""
        return False

    def check(self, data: Dataset) -> None:
        """Refuse data that it cannot cut."""

    def folds_of(self, data: Dataset, random: Random) -> list[Fold]:
        self.check(data)
        return self.cut(data.events, random)

    def cut(self, events: Events, random: Random) -> list[Fold]:
        raise NotImplementedError

    def validation(self, fold: Fold, random: Random) -> Fold:
        """A fold cut from this fold's training events alone, in the same manner."""
        available = (fold.roles == TRAINING) | (fold.roles == FILTERED)
        roles = np.full(len(available), UNUSED)
        roles[available] = self.inner(fold).cut(fold.events.take(available), random)[0].roles
        return Fold(fold.events, roles)

    def inner(self, fold: Fold) -> "Split":
        """The split whose first fold validates."""
        return self
