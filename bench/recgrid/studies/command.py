"""The `reproduce` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter as Flag


def reproduce(
    study: Literal["ratings", "topn"],
    /,
    *,
    dataset: Annotated[str | None, Flag(help="A local copy of the paper's data.", metavar="PATH")] = None,
    out: Annotated[Path | None, Flag(help="By default results/reproduce/STUDY.", metavar="DIR")] = None,
    jobs: Annotated[int | None, Flag(help="Cells at once.")] = None,
    charts: Annotated[bool, Flag(help="Draw the charts and report.html.", negative="--no-charts")] = True,
) -> int:
    """Run a paper's experiment, and set its published figures and claims beside the measured ones."""
    from recgrid.studies.reproduce import reproduce_study

    return reproduce_study(study, {"dataset": dataset, "out": out, "jobs": jobs, "charts": charts})
