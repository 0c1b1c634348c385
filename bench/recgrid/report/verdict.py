"""The report's sentences: the verdict, the protocol and the notes, all computed from the results."""

import shlex
from collections import defaultdict

from recgrid.contract import grammar
from recgrid.report.summary import Line, Summary

TOLERATED_LOSS = 0.02


def verdict(summary: Summary) -> list[str]:
    sentences = [
        sentence
        for task, metric in summary.headlines.items()
        if metric in summary.comparisons
        for sentence in _decide(summary, task, metric)
    ]
    tuned = [bool(line.record["trials"]) for line in summary.lines if line.status == "ok"]
    if tuned and not all(tuned):
        which = 'Rows not marked "tuned"' if any(tuned) else "All rows"
        sentences.append(f"{which} are untuned; tuning (--tune 20) can change the order.")
    return sentences


def _decide(summary: Summary, task: str, metric: str) -> list[str]:
    comparison = summary.comparisons[metric]
    best = summary.line(comparison.best)
    opening = f"Best for {task}: {best.label}, {metric} {best.mean[metric]:.4f}."
    if len(comparison.p) == 1:
        return [f"{opening} There is no other row to compare."]
    level = [line.label for line in summary.ranked(metric) if comparison.level(line.label) and line is not best]
    named = ", ".join(level[:3]) + (f" and {len(level) - 3} more" if level[3:] else "")
    gap = f"Not shown to be worse: {named}." if level else "Every other row is shown to be worse."
    allowed = TOLERATED_LOSS * best.mean[metric]
    close = [summary.line(label) for label, loss in comparison.worst_loss.items() if loss <= allowed]
    cheapest = min([best, *close], key=lambda line: line.seconds)
    cost = f"No cheaper row is sure to be within {TOLERATED_LOSS:.0%} of it."
    if cheapest is not best:
        cost = (
            f"Cheapest row sure to be within {TOLERATED_LOSS:.0%} of it: {cheapest.label} "
            f"({cheapest.seconds:.3f} s a fold, against {best.seconds:.3f} s)."
        )
    return [f"{opening} {gap} {cost}"]


def protocol(summary: Summary) -> list[str]:
    run = summary.run
    settings, folds = run["protocol"], run["folds"]
    hit = (
        "any held-out item"
        if settings["relevant"] is None
        else f"a held-out item rated at least {settings['relevant']:g}"
    )
    ranked = (
        "the fold's new items" if "cold-items" in settings["split"] else "all training items that the user has not seen"
    )
    who = (
        "the held-out users, who have no history"
        if "cold-users" in settings["split"]
        else "users with a training history"
    )
    minimum = f", --min-interactions {settings['min-interactions']}" if settings["min-interactions"] > 1 else ""
    totals = {name: sum(fold[name] for fold in folds) for name in folds[0]}
    counts = "; ".join(f"{name} {_count(total / len(folds))}" for name, total in totals.items() if total)
    return [
        f"Data: {run['data']['name']}; {run['data']['summary']}.",
        f"Protocol: {settings['split']}, seed {settings['seed']}{minimum}. "
        f"A hit is {hit}. Lists rank {ranked}, for {who}.",
        f"{'Mean per fold' if len(folds) > 1 else 'Counts'}: {counts}.",
    ]


def _count(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 10 else f"{mean:.2g}"


def notes(summary: Summary) -> list[str]:
    """One for each distinct note, with the rows that it is about."""
    about: dict[str, list[str]] = defaultdict(list)
    for line in sorted(summary.lines, key=lambda line: (line.status == "ok", line.label)):
        if line.note:
            about[line.note if line.status == "ok" else f"{line.status}: {line.note}"].append(line.label)
    return [f"{note} ({', '.join(labels)})" for note, labels in about.items()]


def versions(summary: Summary) -> str:
    libraries = {item for line in summary.lines if line.mean for item in line.record["code"]["libraries"].items()}
    named = [*summary.run["versions"].items(), *sorted(libraries)]
    return f"{summary.run['machine']}; " + ", ".join(f"{name} {version}" for name, version in named)


def commands(summary: Summary) -> list[str]:
    """Those that made the stored cells."""
    return sorted({command for line in summary.lines for command in line.commands}) or [summary.run["command"]]


def best_tuned(line: Line) -> str:
    """The row with the values that gained most over the defaults on validation data, in any fold."""
    chosen = max((fold.tuning for fold in line.folds.values()), key=lambda tuning: tuning["gain"])["chosen"]
    return grammar.join(line.record["name"], line.record["parameters"] | chosen)


def recommend_commands(summary: Summary) -> list[str]:
    """For the best tuned row of each task."""
    tuned = (
        next((line for line in summary.ranked(metric) if line.status == "ok" and line.record["trials"]), None)
        for metric in reversed(summary.headlines.values())
    )
    words = ["recgrid", "recommend", *summary.run["data_arguments"]]
    rows = dict.fromkeys(best_tuned(line) for line in tuned if line)
    return [shlex.join([*words, "--adapter", row, "--all-users", "--out", "lists.csv"]) for row in rows]
