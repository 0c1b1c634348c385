"""The command `split`. It imports what it needs, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.options import FLAT, OUTPUT, CutOptions

UNUSED = Flag(show=False)


@dataclass(frozen=True, kw_only=True)
class SplitOptions(CutOptions):
    out: Annotated[Path, Flag(group=OUTPUT, metavar="DIR")]
    """A new or empty folder."""
    adapter_dir: Annotated[tuple[Path, ...], UNUSED] = ()
    threads: Annotated[int, UNUSED] = 1
    device: Annotated[str, UNUSED] = "cpu"


def split(options: Annotated[SplitOptions, FLAT]) -> int:
    """Write the folds of a run as CSV files, for other frameworks."""
    from recgrid.exchange.folds import write_split

    write_split(options)
    return 0
