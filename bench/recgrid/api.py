"""Running a grid from Python, as the command line also does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recgrid.errors import RecgridError
from recgrid.exchange.options import SplitOptions
from recgrid.experiment.grid import fill
from recgrid.experiment.plan import make_plan
from recgrid.experiment.record import private_files, run_record
from recgrid.options import Options, build
from recgrid.plugins.staleness import Staleness
from recgrid.report import records
from recgrid.report.publish import Report
from recgrid.report.summary import summarise
from recgrid.store.folder import IDS, open_for_run
from recgrid.terminal import say

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Results:
    """Every model in the results folder. Printing it shows the tables."""

    path: Path
    report: Report
    failed: list[str]
    """The models of this run that failed or timed out."""
    adapters: tuple[Any, ...] = ()
    """As they were given, so that `recgrid.fit` can find one that is in no plug-in folder."""

    @cached_property
    def summary(self) -> "DataFrame":
        return _frame(records.summary_records(self.report.summary))

    @cached_property
    def folds(self) -> "DataFrame":
        return _frame(records.fold_records(self.report.summary))

    @cached_property
    def segments(self) -> "DataFrame":
        return _frame(records.segment_records(self.report.summary))

    def __repr__(self) -> str:
        return self.report.terminal()


def run(dataset: Any, adapters: Any = ("default",), **options: Any) -> Results:
    """Run a grid. The options are the command line's: `split="time"`, `top=[5, 10]`, `charts=False` and so on.

    Data may be given as names, paths or DataFrames, and adapters as text or instances.
    """
    return run_grid(build(Options, {"dataset": dataset, "adapters": adapters} | options))


def split(dataset: Any, out: Any, **options: Any) -> Path:
    """Write the folds of a run as CSV files in the folder `out`, for other frameworks."""
    from recgrid.exchange.folds import write_split

    return write_split(build(SplitOptions, {"dataset": dataset, "out": out} | options))


def run_grid(options: Options, show: Callable[[Report], object] = lambda _: None) -> Results:
    """`show` gets the report before anything is drawn. An interrupted run still writes its tables."""
    plan = make_plan(options)
    specs, sources, private = plan.models.specs, plan.models.sources, private_files(plan)
    stale = Staleness({specs[label].name: source for label, source in sources.items()})
    running = {spec.folder: spec for spec in specs.values()}
    with open_for_run(options.out, run_record(plan, private[IDS])) as store:
        try:
            store.save_private(private)
            failed = fill(plan, store, stale)
        except (KeyboardInterrupt, RecgridError) as stop:
            report = Report(summarise(store, stale, running), options.examples)
            if isinstance(stop, KeyboardInterrupt):
                show(report)
                say("Finished cells are stored; the same command resumes.")
            report.publish(store, charts=False)
            raise
        report = Report(summarise(store, stale, running), options.examples)
        show(report)
        report.publish(store, options.charts)
    say(f"Results are in {store.path}")
    return Results(store.path, report, failed, options.adapters)


def _frame(table: records.Records) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(table.entries, columns=table.columns)
