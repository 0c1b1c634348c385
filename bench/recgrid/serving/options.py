"""The options of `fit`, `recommend` and `similar`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.bounds import between
from recgrid.errors import RecgridError
from recgrid.options import (
    DATA,
    FILE,
    LIST_LENGTH,
    LISTS,
    MODELS,
    OUTPUT,
    PARSING,
    PROTOCOL,
    DataOptions,
    TextOrObject,
    arguments,
)

SETTLED = ["items", "users", "item_columns", "user_columns", "min_interactions", "relevant", "seed", "ordered"]
"""The data options that a saved model has settled."""
RULES = ["split", "seed", "relevant", "seen", "min_interactions", "blend"]
"""Those that a run has settled for `--from`."""


@dataclass(frozen=True, kw_only=True)
class FitOptions(DataOptions):
    dataset: Annotated[TextOrObject | None, Flag(group=DATA, metavar="NAME|PATH")] = None
    """The data, as for a run. With --from, newer data in place of the run's."""
    test: Annotated[TextOrObject | None, FILE, Flag(group=DATA)] = None
    """More events to train on: the file that a run held out."""
    from_run: Annotated[Path | None, Flag(name="--from", group=MODELS, metavar="FOLDER")] = None
    """Save the winner of this results folder as it was measured, with the run's data and rules."""
    adapters: Annotated[tuple[TextOrObject, ...], Flag(name="--adapter", group=MODELS, metavar="MODEL")] = ()
    """The model, as name:key=value. With --blend, it repeats. With --from, a label in place of the winner."""
    blend: Annotated[bool, Flag(group=MODELS, show_default=False)] = False
    """Fit a blend of the models."""
    split: Annotated[str | None, Flag(group=PROTOCOL, metavar="SPLIT")] = None
    """How validation data is cut, for a blend and for choosing epochs. The default suits the data."""
    out: Annotated[Path | None, FILE, Flag(group=OUTPUT)] = None
    """The model file to write, such as shop.recgrid."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.from_run is None and self.dataset is None:
            raise RecgridError("give --from FOLDER, or else --dataset and --adapter")
        if self.from_run and (settled := arguments(self, RULES)):
            raise RecgridError(f"{settled[0]} was settled by the run; leave it out, or run again with it")


@dataclass(frozen=True, kw_only=True)
class ServeOptions(DataOptions):
    dataset: Annotated[TextOrObject | None, Flag(group=DATA, metavar="NAME|PATH")] = None
    """With --adapter, in place of --model: the data to fit it on."""
    adapter: Annotated[TextOrObject | None, Flag(group=MODELS, metavar="MODEL")] = None
    """The model to fit, as name:key=value."""
    model: Annotated[Path | None, FILE, Flag(group=MODELS)] = None
    """A file that `recgrid fit` wrote."""
    top: Annotated[int, LIST_LENGTH, Flag(group=LISTS)] = 10
    """List length."""
    exclude: Annotated[TextOrObject | None, FILE, Flag(group=LISTS)] = None
    """Leave out the items that this file names, by id or title."""
    only: Annotated[TextOrObject | None, FILE, Flag(group=LISTS)] = None
    """List only the items that this file names."""
    out: Annotated[Path | None, FILE, Flag(group=LISTS)] = None
    """Write the lists to this .csv or .parquet file."""

    def __post_init__(self) -> None:
        super().__post_init__()
        to_fit = [self.dataset is not None, self.adapter is not None]
        if any(to_fit) if self.model else not all(to_fit):
            raise RecgridError("give --model FILE, or else --dataset and --adapter")
        if self.model and (settled := arguments(self, SETTLED)):
            raise RecgridError(f"{settled[0]} was settled when the model was fitted; give it to `recgrid fit`")


@dataclass(frozen=True, kw_only=True)
class RecommendOptions(ServeOptions):
    user: Annotated[tuple[str, ...], Flag(group=LISTS, metavar="ID", show_default=False)] = ()
    """A user of the data. An unknown one gets the best sellers. Repeats."""
    like: Annotated[tuple[str, ...], Flag(group=LISTS, metavar="TITLE|ID", show_default=False)] = ()
    """An item that a new person likes. Repeats."""
    histories: Annotated[TextOrObject | None, FILE, Flag(group=LISTS)] = None
    """A list for each user or basket in this file of events, from those events alone."""
    all_users: Annotated[bool, Flag(group=LISTS, show_default=False)] = False
    """Lists for every user."""
    explore: Annotated[float, between(0, 1), Flag(group=LISTS)] = 0.0
    """Weight of a seeded random factor, from 0 (the plain list) to 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if [bool(self.user or self.like), self.histories is not None, self.all_users].count(True) != 1:
            raise RecgridError(
                'say who the lists are for: --user ID and --like "TITLE", or else --histories FILE, or else --all-users'
            )
        if self.model and self.histories is None and (reading := arguments(self, PARSING)):
            raise RecgridError(f"with --model, {reading[0]} is for reading --histories; leave it out")


@dataclass(frozen=True, kw_only=True)
class SimilarOptions(ServeOptions):
    item: Annotated[tuple[str, ...], Flag(group=LISTS, metavar="TITLE|ID", show_default=False)] = ()
    """An item to find similar ones for. Repeats."""
    all_items: Annotated[bool, Flag(group=LISTS, show_default=False)] = False
    """Lists for every item."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.item) == self.all_items:
            raise RecgridError('say which items the lists are for: --item "TITLE", or else --all-items')
