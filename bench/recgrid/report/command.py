"""The `report` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter as Flag

from recgrid.errors import RecgridError
from recgrid.terminal import show


def report(
    *folders: Annotated[Path, Flag(help="Results folders.", required=True)],
    metric: Annotated[
        tuple[str, ...],
        Flag(help="Print this metric, as ndcg@10, or ndcg for all cut-offs. Repeats.", show_default=False),
    ] = (),
    latex: Annotated[bool, Flag(help="Print only a paper's table, as LaTeX.", show_default=False)] = False,
    against: Annotated[
        str | None, Flag(help="With --latex: test against this model, and not the best.", metavar="MODEL")
    ] = None,
    label: Annotated[
        tuple[str, ...], Flag(help="With --latex: rename a model. Repeats.", metavar="MODEL=NAME", show_default=False)
    ] = (),
    charts: Annotated[bool, Flag(help="Draw the charts and report.html.", negative="--no-charts")] = True,
    examples: Annotated[
        bool, Flag(help="Show three users' histories and lists in report.html, without ids.", show_default=False)
    ] = False,
) -> int:
    """Rebuild tables and charts from stored cells. Given several folders, show how the order changes."""
    from recgrid.plugins.staleness import Staleness
    from recgrid.report.latex import paper_table
    from recgrid.report.publish import Report
    from recgrid.report.summary import stored_metrics, summarise
    from recgrid.store.folder import open_existing

    if not latex and (against is not None or label):
        raise RecgridError("--against and --label shape a paper's table; add --latex")
    reports = {}
    for folder in folders:
        with open_existing(folder.expanduser()) as store:
            reports[str(folder)] = Report(summarise(store, Staleness(), {}), examples)
            reports[str(folder)].publish(store, charts)
    summaries = {folder: built.summary for folder, built in reports.items()}
    metrics = stored_metrics(metric, summaries.values())
    if latex:
        show(paper_table(summaries, metrics, against, label))
        return 0
    for built in reports.values():
        show(built.terminal(metrics))
    if len(summaries) > 1:
        from recgrid.report.order import order_tables

        for table in order_tables(summaries):
            show(table.terminal() + "\n")
    return 0
