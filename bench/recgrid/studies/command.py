"""The `reproduce` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter as Flag

DATASET = "For next-item, graph and baskets: run only this set. For the others: a local copy of the paper's data."


def reproduce(
    study: Literal["ratings", "topn", "next-item", "graph", "baskets"],
    /,
    *,
    dataset: Annotated[str | None, Flag(help=DATASET, metavar="NAME|PATH")] = None,
    out: Annotated[Path | None, Flag(help="By default results/reproduce/STUDY.", metavar="DIR")] = None,
    jobs: Annotated[int | None, Flag(help="Cells at once.")] = None,
    charts: Annotated[bool, Flag(help="Draw the charts and report.html.", negative="--no-charts")] = True,
) -> int:
    """Run a published experiment, and set its figures beside the measured ones."""
    from recgrid.studies.papers import reproduce_paper
    from recgrid.studies.records import reproduce_records
    from recgrid.studies.study import load_study

    given = {"dataset": dataset, "out": out or Path("results", "reproduce", study), "jobs": jobs, "charts": charts}
    saved, overrides = load_study(study), {key: value for key, value in given.items() if value is not None}
    return reproduce_records(saved, overrides) if "sets" in saved else reproduce_paper(saved, overrides)
