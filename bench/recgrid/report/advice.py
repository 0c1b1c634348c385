"""What to do next: the flags worth trying, and the command that saves the winner."""

import re

from recgrid.options import IN_MEMORY, TABLES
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
    if len(models) < 2 and not any(line.spec.default for line in summary.lines):
        steps.append("--adapter default compares the usual models.")
    if untuned := _untuned(summary, models):
        steps.append(f"--tune 20 searches for better settings, and can change the order. Untuned: {some_of(untuned)}.")
    if len(models) > 1 and not any(line.spec.members for line in summary.lines):
        steps.append("--blend adds a model that learns to combine the others.")
    return steps


def _untuned(summary: Summary, models: list[Row]) -> list[Row]:
    tuned = {line.spec.name for line in models if line.spec.trials}
    tunable = (line for line in models if summary.described(line).get("tunable", line.spec.parameters))
    return [line for line in tunable if line.spec.name not in tuned and not line.spec.members]


def fit_command(summary: Summary) -> str:
    """Empty if there is no winner, or it holds a model that no command can name, such as an instance from Python."""
    if not summary.winner or not all(part.source for part in summary.winner.final_spec.parts):
        return ""
    in_memory = re.findall(rf"--(?:{'|'.join(TABLES)}) {IN_MEMORY}\b", summary.run["command"])
    words = ["recgrid", "fit", "--from", str(summary.path), *" ".join(in_memory).split()]
    return command_line([*words, "--out", f"{file_name(summary.run['data']['name'])}.recgrid"])
