"""The options of `split`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.options import OUTPUT, CutOptions

UNUSED = Flag(show=False)


@dataclass(frozen=True, kw_only=True)
class SplitOptions(CutOptions):
    out: Annotated[Path, Flag(group=OUTPUT, metavar="DIR")]
    """A new or empty folder."""
    adapter_dir: Annotated[tuple[Path, ...], UNUSED] = ()
    threads: Annotated[int, UNUSED] = 1
    device: Annotated[str, UNUSED] = "cpu"
