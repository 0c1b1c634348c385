"""The verdict, and the commands that act on it."""

from recgrid.contract import grammar
from recgrid.report.line import Line
from recgrid.report.statistics import Comparison
from recgrid.report.summary import Summary
from recgrid.terminal import command_line

TOLERATED_LOSS = 0.02


def verdict(summary: Summary) -> list[str]:
    sentences = [
        _decide(summary, task, metric) for task, metric in summary.headlines.items() if metric in summary.comparisons
    ]
    tuned = [bool(line.record["trials"]) for line in summary.lines if line.status == "ok"]
    if tuned and not all(tuned):
        which = 'Models not marked "tuned"' if any(tuned) else "All models"
        sentences.append(f"{which} are untuned; tuning (--tune 20) can change the order.")
    return sentences


def _decide(summary: Summary, task: str, metric: str) -> str:
    comparison = summary.comparisons[metric]
    best = summary.line(comparison.best)
    opening = f"Best for {task}: {best.label}, {metric} {best.mean[metric]:.4f}."
    if len(comparison.labels) == 1:
        return f"{opening} There is no other model to compare."
    if comparison.too_few:
        return f"{opening} The users who count, {comparison.users}, are too few to tell the models apart."
    level = [line.label for line in summary.ranked(metric) if comparison.level(line.label) and line is not best]
    named = ", ".join(level[:3]) + (f" and {len(level) - 3} more" if level[3:] else "")
    gap = f"Not shown to be worse: {named}." if level else "Every other model is shown to be worse."
    return f"{opening} {gap} {_cost(summary, comparison, TOLERATED_LOSS * best.mean[metric])}"


def _cost(summary: Summary, comparison: Comparison, tolerated: float) -> str:
    best = summary.line(comparison.best)
    close = [summary.line(label) for label in comparison.labels if comparison.worst_loss(label) <= tolerated]
    cheapest = min([best, *close], key=lambda line: line.seconds)
    if cheapest is best:
        return f"No cheaper model is sure to be within {TOLERATED_LOSS:.0%} of it."
    return (
        f"Cheapest model sure to be within {TOLERATED_LOSS:.0%} of it: {cheapest.label} "
        f"({cheapest.seconds:.3f} s a fold, against {best.seconds:.3f} s)."
    )


def ready_to_use(line: Line) -> str:
    """The model in the grammar; if tuned, with the values that gained most on validation data in any fold."""
    searches = [result.tuning for result in line.cells.values() if result.tuning]
    best = max(searches, key=lambda search: search.gain).best if searches else None
    return grammar.join(line.record["name"], line.record["parameters"] | (best.values if best else {}))


def recommend_command(summary: Summary) -> str | None:
    """For lists from the winner: of the ranking, where lists were measured."""
    metric = summary.headlines.get("ranking") or summary.headlines.get("ratings")
    if metric not in summary.comparisons:
        return None
    winner = ready_to_use(summary.line(summary.comparisons[metric].best))
    words = ["recgrid", "recommend", *summary.run["data_arguments"], "--adapter", winner]
    return command_line([*words, "--all-users", "--out", "lists.csv"])
