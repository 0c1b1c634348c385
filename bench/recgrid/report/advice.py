"""What to do next: the flags worth trying, and the command that saves the winner."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from recgrid.contract import grammar
from recgrid.data.given_splits import Given
from recgrid.report.row import Row, some_of
from recgrid.report.summary import Summary
from recgrid.store.folder import file_name
from recgrid.terminal import command_line


def next_steps(summary: Summary) -> list[str]:
    """Only those that the folder shows no sign of, and that have something to work on."""
    if not summary.winner:
        return []
    models = [line for line in summary.best_first if line.competes and not line.is_baseline]
    steps = []
    if "ranking" in summary.headlines and not summary.baseline("ranking"):
        steps.append(f"--adapter {summary.baselines['ranking'][0]} adds a baseline: the score that a model must beat.")
    if len(models) < 2 and not any(line.record.get("default") for line in summary.lines):
        steps.append("--adapter default compares the usual models.")
    if untuned := _untuned(summary, models):
        steps.append(f"--tune 20 searches for better settings, and can change the order. Untuned: {some_of(untuned)}.")
    if len(models) > 1 and not any(line.members for line in summary.lines):
        steps.append("--blend adds a model that learns to combine the others.")
    return steps


def _untuned(summary: Summary, models: list[Row]) -> list[Row]:
    tuned = {line.record["name"] for line in models if line.record["trials"]}
    tunable = (line for line in models if summary.described(line).get("tunable", line.record["parameters"]))
    return [line for line in tunable if line.record["name"] not in tuned and not line.members]


def ready_to_use(line: Row) -> str:
    """The model in the grammar, with every parameter."""
    return grammar.join(line.record["name"], line.record["parameters"] | _tuned_values(line))


def _shortest(line: Row) -> str:
    """Its label, with what tuning changed."""
    record = line.record
    if line.label != record["label"]:  # a default has changed since, so the label is no longer exact
        return ready_to_use(line)
    changed = {key: value for key, value in _tuned_values(line).items() if value != record["parameters"][key]}
    return grammar.join(line.label.removesuffix(f" (tuned {record['trials']}, {record['aim']})"), changed)


def _tuned_values(line: Row) -> dict[str, Any]:
    """Those that gained most on validation data in any fold."""
    searches = [result.tuning for result in line.cells.values() if result.tuning]
    best = max(searches, key=lambda search: search.gain).best if searches else None
    return best.values if best else {}


def fit_command(summary: Summary) -> str:
    """Empty if there is no winner, or it holds a model that no command can name, such as an instance from Python."""
    models = _fitted_for(summary.winner, summary) if summary.winner else []
    if not models or not all(line.record["source"] for line in models):
        return ""
    words = ["recgrid", "fit", *summary.run["data_arguments"]]
    given = {Path(value).expanduser().resolve() for flag, value in pairwise(words) if flag == "--adapter-dir"}
    for folder in dict.fromkeys(line.record["source"]["folder"] for line in models):
        if folder and Path(folder) not in given:  # the model came with an earlier command
            words += ["--adapter-dir", folder]
    for line in models:
        words += ["--adapter", _shortest(line)]
    if summary.winner not in models:
        words.append("--blend")
    needs_validation = summary.winner not in models or any(line.curves for line in models)
    if needs_validation and not isinstance(summary.protocol.split, Given):
        words += ["--split", str(summary.protocol.split)]
    return command_line([*words, "--out", f"{file_name(summary.run['data']['name'])}.recgrid"])


def _fitted_for(winner: Row, summary: Summary) -> list[Row]:
    """The winner itself, or the members that it kept."""
    if not winner.members:
        return [winner]
    kept = (record for record in winner.members if record["label"] in winner.shares)
    return [
        next((line for line in summary.lines if line.label == record["label"]), Row("", record, record["label"]))
        for record in kept
    ]
