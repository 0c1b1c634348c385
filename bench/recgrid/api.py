"""The Python API, which the command line also calls."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from recgrid.catalogue.staleness import Staleness
from recgrid.errors import RecgridError, unknown
from recgrid.experiment.grid import fill
from recgrid.experiment.plan import make_plan
from recgrid.experiment.record import Record
from recgrid.model.options import RecommendOptions
from recgrid.options import DataOptions, Options
from recgrid.report import records
from recgrid.report.publish import Report
from recgrid.report.summary import summarise
from recgrid.store.folder import open_for_run
from recgrid.terminal import say

if TYPE_CHECKING:
    from pandas import DataFrame

T = TypeVar("T", bound=DataOptions)


@dataclass(frozen=True, repr=False)
class Results:
    """Every model in the results folder. Printing it shows the tables."""

    path: Path
    report: Report
    failed: list[str]
    """The models of this run that failed or timed out."""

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


def recommend(dataset: Any, adapter: Any, **options: Any) -> "DataFrame":
    """Fit on all the data, and return lists for `user=`, `like=` or `all_users=True`. With `out=`, write them too."""
    import pyarrow as pa

    from recgrid.model.export import export
    from recgrid.model.recommender import recommendations

    chosen = build(RecommendOptions, {"dataset": dataset, "adapter": adapter} | options)
    batches = list(recommendations(chosen))
    if chosen.out:
        export(batches, Path(chosen.out))
    return pa.concat_tables(batches).to_pandas()


def run_grid(options: Options, show: Callable[[Report], object] = lambda _: None) -> Results:
    """`show` gets the report before anything is drawn. An interrupted run still writes its tables."""
    plan = make_plan(options)
    record, stale = Record(plan), Staleness(row.recipe for row in plan.rows)
    running = {row.folder: row.record for row in plan.rows}
    with open_for_run(options.out, record.run, record.format_1_fingerprint) as store:
        try:
            store.save_ids(record.ids)
            failed = fill(plan, store, stale)
        except (KeyboardInterrupt, RecgridError) as stop:
            report = Report(summarise(store, stale, running))
            if isinstance(stop, KeyboardInterrupt):
                show(report)
            report.publish(store, charts=False)
            raise
        report = Report(summarise(store, stale, running))
        show(report)
        report.publish(store, options.charts)
    say(f"Results are in {store.path}")
    return Results(store.path, report, failed)


def build(kind: type[T], given: dict[str, Any]) -> T:
    """Options from keywords, under their own names or their flags'."""
    names = [each.name for each in fields(kind)]
    own = {f"{key}s" if key not in names and f"{key}s" in names else key: value for key, value in given.items()}
    for key in own.keys() - set(names):
        raise unknown("option", key, names)
    return kind(**own)


def _frame(table: records.Records) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(table.entries, columns=table.columns)
