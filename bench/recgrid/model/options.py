"""The options of `fit`, `recommend` and `similar`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.errors import RecgridError
from recgrid.options import FILE, LISTS, MODELS, DataOptions, TextOrObject


@dataclass(frozen=True, kw_only=True)
class RecommendOptions(DataOptions):
    adapter: Annotated[TextOrObject, Flag(group=MODELS, metavar="MODEL")]
    """The model, as name:key=value."""
    user: Annotated[tuple[str, ...], Flag(group=LISTS, metavar="ID", show_default=False)] = ()
    """A user of the data. Repeats."""
    like: Annotated[tuple[str, ...], Flag(group=LISTS, metavar="TITLE|ID", show_default=False)] = ()
    """An item that a new person likes. Repeats."""
    all_users: Annotated[bool, Flag(group=LISTS, show_default=False)] = False
    """Lists for every user."""
    top: Annotated[int, Flag(group=LISTS)] = 10
    """List length."""
    explore: Annotated[float, Flag(group=LISTS)] = 0.0
    """Weight of a seeded random factor, from 0 (the plain list) to 1."""
    out: Annotated[Path | None, FILE, Flag(group=LISTS)] = None
    """Write the lists to this .csv or .parquet file."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.user or self.like) == self.all_users:
            raise RecgridError('say who the lists are for: --user ID and --like "TITLE", or else --all-users')
        if self.explore > 1:
            raise RecgridError("--explore must be at most 1")
