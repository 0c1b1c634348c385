"""The answer, in plain words: what to use, how far above the baseline it is, and how sure that is."""

from recgrid.cell import metrics as m
from recgrid.report.line import some_of
from recgrid.report.statistics import Comparison
from recgrid.report.summary import Summary

TOLERATED_LOSS = 0.02


def verdict(summary: Summary) -> list[str]:
    """A paragraph for lists, and one for ratings."""
    decided = {task: metric for task, metric in summary.headlines.items() if metric in summary.comparisons}
    if summary.headlines and not decided:
        return ["No model can be recommended, as none of these figures counts in a comparison. The notes say why."]
    return [_Decision(summary, task, metric).paragraph() for task, metric in decided.items()]


class _Decision:
    def __init__(self, summary: Summary, task: str, metric: str) -> None:
        self.summary, self.metric, self.for_lists = summary, metric, task == "ranking"
        self.comparison: Comparison = summary.comparisons[metric]
        self.best, self.baseline = summary.line(self.comparison.best), summary.baseline(task)
        self.others = [line for line in summary.ranked(metric) if line.competes and line is not self.best]

    def paragraph(self) -> str:
        purpose = f"For top-{m.length(self.metric)} lists" if self.for_lists else "For predicting ratings"
        score = self._list_score() if self.for_lists else self._rating_score()
        sentences = [f"{purpose}, {self._choice()}.", score, self._hits(), self._certainty(), self._speed()]
        return " ".join(filter(None, sentences))

    def _choice(self) -> str:
        best, baseline = self.best, self.baseline
        if best.is_baseline and not self.others:
            return f"there is only {best.label}, which just {best.habit}"
        if best.is_baseline:
            return f"no model beats {best.label}, which just {best.habit}"
        if not self.for_lists and best.mean[self.metric] >= best.mean.get(f"{self.metric}_of_mean", float("inf")):
            return f"no model beats guessing the mean rating; {best.label} comes nearest"
        if self.comparison.too_few:
            return f"{best.label} scores best"
        if baseline and self.comparison.level(baseline.label):
            return f"{best.label} scores best, but {baseline.label} may do as well"
        return f"use {best.label}"

    def _list_score(self) -> str:
        best, baseline, value = self.best, self.baseline, self.best.mean[self.metric]
        score = f"It scores {value:.4f} on {self.metric}, where 1 is perfect"
        if not baseline:
            return f"{score}. Without a baseline to compare it with, nothing says whether that is good."
        if best.is_baseline:
            return f"{score}."
        base = baseline.mean[self.metric]
        return f"{score}. That is {_lead(value, base)} the {base:.4f} of {baseline.label}, which {baseline.habit}."

    def _hits(self) -> str:
        hit, baseline = f"hit@{m.length(self.metric)}", self.baseline
        if hit not in self.best.mean:
            return ""
        versus = ""
        if baseline and not self.best.is_baseline and hit in baseline.mean:
            versus = f", against {_percent(baseline.mean[hit])} for {baseline.label}"
        return f"{_percent(self.best.mean[hit])} of its lists hold a hit, an item that the user really chose{versus}."

    def _rating_score(self) -> str:
        value, base = self.best.mean[self.metric], self.best.mean.get(f"{self.metric}_of_mean", 0)
        score = f"Its typical error ({self.metric}) is {value:.4f}"
        if self.best.is_baseline or not base:
            return f"{score}."
        lead = f"{_percent(1 - value / base)} below" if value < base else "against"
        return f"{score}, {lead} the {base:.4f} of always guessing the mean."

    def _certainty(self) -> str:
        if not self.others:
            return ""
        if self.comparison.too_few:
            return f"The users who count, {self.comparison.users}, are too few to tell the models apart."
        if level := [line for line in self.others if self.comparison.level(line.label)]:
            return f"Its lead over {some_of(level)} could be chance."
        return "Its lead over every other model is too large to be chance."

    def _speed(self) -> str:
        best = self.best
        faster = [line for line in self.others if line.seconds < best.seconds and not line.is_baseline]
        if not faster or best.is_baseline or self.comparison.too_few:
            return ""
        tolerated = TOLERATED_LOSS * best.mean[self.metric]
        close = [line for line in faster if self.comparison.worst_loss(line.label) <= tolerated]
        if not close:
            return f"Any of the faster models could score over {TOLERATED_LOSS:.0%} worse."
        fastest = min(close, key=lambda line: line.seconds)
        return (
            f"To save time, use {fastest.label}: it scores at most {TOLERATED_LOSS:.0%} worse, "
            f"and takes {fastest.seconds:.3f} s against {best.seconds:.3f} s."
        )


def _lead(value: float, base: float) -> str:
    if value == base:
        return "level with"
    if not base:
        return "above"
    return f"{value / base:.1f} times" if value >= 2 * base else f"{_percent(value / base - 1)} above"


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share < 0.995 else f"{share:.1%}"
