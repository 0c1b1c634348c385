"""What an adapter sees of the data."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from recgrid.contract.arrays import Array
from recgrid.contract.features import Features
from recgrid.contract.histories import Histories


@dataclass(frozen=True)
class Train:
    """One fold's training data, read-only.

    Matrices are users x items over every id of the data set, so rows and columns can be empty.
    `ratings`, `counts` and `times` store the same positions: one for each interaction.
    """

    matrix: csr_array
    """A one for each like: every interaction or, under `--relevant R`, those rated at least R."""
    ratings: csr_array
    """Every rating; a stored 0 is one. All ones where the data has no ratings."""
    counts: csr_array | None
    times: csr_array | None
    """Seconds, where the data has dates."""
    seen: csr_array
    """An entry for each item that `--seen hide` keeps out of a user's list: those of `ratings`, and returned ones."""
    histories: Histories
    """Every user's events in order."""
    user_ids: Array
    item_ids: Array
    user_features: Features
    item_features: Features
    scale: tuple[float, float]
    """The lowest and highest rating in this fold's training data."""
    seed: int
    fold: int
    """Counted from 0."""
    threads: int
    device: str
    """Where torch should work: "cpu", or what `--device` names."""


@dataclass(frozen=True)
class Profile:
    """The outline of a fold, from which an adapter says before fitting whether it applies and fits."""

    users: int
    items: int
    interactions: int
    events: int
    """The interactions, with their repeats."""
    scale: tuple[float, float]
    has_counts: bool
    has_times: bool
    has_order: bool
    """The data says in which order each user did things, by times or otherwise."""
    new_histories: bool
    """The histories to be scored differ from those in training."""
    seen: str
    """`hide` or `allow`: whether items in the history may be recommended."""
    user_features: Features
    item_features: Features
