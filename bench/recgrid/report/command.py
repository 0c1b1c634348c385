"""The `report` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.terminal import show


def report(
    *folders: Annotated[Path, Flag(help="Results folders.", required=True)],
    latex: Annotated[bool, Flag(help="Print the tables as LaTeX.", show_default=False)] = False,
    charts: Annotated[bool, Flag(help="Draw the charts and report.html.", negative="--no-charts")] = True,
) -> int:
    """Rebuild tables and charts from stored cells. Given several folders, show how the order changes."""
    from recgrid.catalogue.staleness import Staleness
    from recgrid.report.publish import Report
    from recgrid.report.summary import summarise
    from recgrid.store.folder import open_existing

    summaries = {}
    for folder in folders:
        with open_existing(folder.expanduser()) as store:
            summaries[str(folder)] = summarise(store, Staleness(), {})
            built = Report(summaries[str(folder)])
            show(built.latex() if latex else built.terminal())
            built.publish(store, charts)
    if len(summaries) > 1:
        from recgrid.report.order import order_tables

        for table in order_tables(summaries):
            show((table.latex() if latex else table.terminal()) + "\n")
    return 0
