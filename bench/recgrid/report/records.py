"""A summary as flat records, for the CSV files and DataFrames."""

from dataclasses import asdict, dataclass
from typing import Any

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.report.row import Row
from recgrid.report.summary import DIAGNOSTICS, Summary


@dataclass(frozen=True)
class Records:
    columns: list[str]
    entries: list[dict[str, Any]]


def summary_records(summary: Summary) -> Records:
    columns = ["adapter", "status", "note"]
    for name in _figures(summary):
        columns += [name, f"{name}_sd"]
        if m.is_accuracy(name):
            columns += [f"{name}_low", f"{name}_high", f"{name}_p"]
    if _has_runs(summary):
        columns.append("runs")
    return Records(columns, [_summary_entry(row, summary) for row in summary.best_first])


def _summary_entry(row: Row, summary: Summary) -> dict[str, Any]:
    entry: dict[str, Any] = {"adapter": row.label, "status": row.status, "note": row.note, "runs": row.runs}
    entry |= row.mean | {f"{name}_sd": sd for name, sd in row.sd.items()}
    for name, estimate in row.estimates.items():
        margin = estimate.margin
        entry |= {f"{name}_low": estimate.value - margin, f"{name}_high": estimate.value + margin}
        if row.competes:
            entry[f"{name}_p"] = summary.comparisons[name].p(row.label)
    return entry


def fold_records(summary: Summary) -> Records:
    entries = [
        {"adapter": row.label, "fold": slot.fold + 1, "run": slot.run + 1, "status": result.status}
        | result.values
        | {"machine": result.machine, "best_epoch": result.best_epoch}
        for row in summary.best_first
        for slot, result in row.cells.items()
    ]
    columns = ["adapter", "fold", "status", *_figures(summary)]
    if _has_runs(summary):
        columns.insert(2, "run")
    if any(entry["best_epoch"] for entry in entries):
        columns.append("best_epoch")
    if len({entry["machine"] for entry in entries} - {""}) > 1:
        columns.append("machine")
    return Records(columns, entries)


def segment_records(summary: Summary) -> Records:
    figures = ["users", "rows", *filter(m.is_accuracy, summary.metrics)]
    entries = [
        {"adapter": row.label, "segment": segment} | {name: row.segment(segment, name) for name in figures}
        for row in summary.best_first
        if row.mean
        for segment in row.segments
    ]
    return Records(["adapter", "segment", *figures], entries)


def trial_records(summary: Summary) -> Records:
    entries = [
        {"adapter": row.label, "fold": slot.fold + 1, "trial": number, **asdict(trial)}
        | {"parameters": grammar.join(row.spec.name, trial.values), "chosen": result.tuning.chose(trial)}
        for row in summary.best_first
        for slot, result in row.cells.items()
        if result.tuning and not slot.run
        for number, trial in enumerate(result.tuning.trials, 1)
    ]
    return Records(["adapter", "fold", "trial", "parameters", "status", "score", "chosen", "seconds", "note"], entries)


def curve_records(summary: Summary) -> Records:
    entries = [
        {"adapter": row.label, "fold": slot.fold + 1, "run": slot.run + 1, "epoch": epoch}
        | {"metric": result.curve.metric, "score": score, "chosen": epoch == result.curve.best_epoch}
        for row in summary.best_first
        for slot, result in row.cells.items()
        if result.curve
        for epoch, score in enumerate(result.curve.values, 1)
    ]
    return Records(["adapter", "fold", "run", "epoch", "metric", "score", "chosen"], entries)


def _has_runs(summary: Summary) -> bool:
    return any(row.runs > 1 for row in summary.rows)


def _figures(summary: Summary) -> list[str]:
    stored = {name for row in summary.rows for result in row.cells.values() for name in result.values}
    known = dict.fromkeys([*summary.metrics, *summary.record["metrics"], *DIAGNOSTICS, *m.COSTS, "tune_s"])
    return [name for name in known if name in stored]
