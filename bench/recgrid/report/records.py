"""A summary as flat records, for the CSV files and DataFrames."""

from dataclasses import dataclass
from typing import Any

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.report.summary import DIAGNOSTICS, Line, Summary


@dataclass(frozen=True)
class Records:
    columns: list[str]
    rows: list[dict[str, Any]]


def summary_records(summary: Summary) -> Records:
    columns = ["adapter", "status", "note"]
    for name in _figures(summary):
        columns += [name + suffix for suffix in ("", "_sd", "_low", "_high", "_p")[: 5 if m.is_accuracy(name) else 2]]
    rows = []
    for line in _in_order(summary):
        row: dict[str, Any] = {"adapter": line.label, "status": line.status, "note": line.note, **line.mean}
        row |= {f"{name}_sd": sd for name, sd in line.sd.items()}
        for name, estimate in line.estimates.items():
            row |= {f"{name}_low": estimate.value - estimate.margin, f"{name}_high": estimate.value + estimate.margin}
            if line.status == "ok":
                row[f"{name}_p"] = summary.comparisons[name].p[line.label]
        rows.append(row)
    return Records(columns, rows)


def fold_records(summary: Summary) -> Records:
    rows = [
        {"adapter": line.label, "fold": fold, "status": result.status, **result.values, "machine": result.machine}
        for line in _in_order(summary)
        for fold, result in line.folds.items()
    ]
    spread = len({row["machine"] for row in rows} - {""}) > 1
    return Records(["adapter", "fold", "status", *_figures(summary), *["machine"] * spread], rows)


def segment_records(summary: Summary) -> Records:
    figures = ["users", "rows", *filter(m.is_accuracy, summary.metrics)]
    rows = [
        {"adapter": line.label, "segment": segment} | {name: line.segment(segment, name) for name in figures}
        for line in _in_order(summary)
        if line.mean
        for segment in line.folds[1].segments
    ]
    return Records(["adapter", "segment", *figures], rows)


def trial_records(summary: Summary) -> Records:
    rows = [
        {
            "adapter": line.label,
            "fold": fold,
            "trial": number,
            "parameters": grammar.join(line.record["name"], trial["values"]),
            "chosen": trial["values"] == result.tuning["chosen"],
            **trial,
        }
        for line in _in_order(summary)
        for fold, result in line.folds.items()
        for number, trial in enumerate(result.tuning.get("trials", []), 1)
    ]
    return Records(["adapter", "fold", "trial", "parameters", "status", "score", "chosen", "seconds", "note"], rows)


def _figures(summary: Summary) -> list[str]:
    stored = {name for line in summary.lines for result in line.folds.values() for name in result.values}
    return [
        name
        for name in dict.fromkeys([*summary.metrics, *summary.run["metrics"], *DIAGNOSTICS, *m.COSTS, "tune_s"])
        if name in stored
    ]


def _in_order(summary: Summary) -> list[Line]:
    ranked = [line for metric in reversed(summary.headlines.values()) for line in summary.ranked(metric)]
    return list({line.folder: line for line in (*ranked, *summary.lines)}.values())
