"""The answer, in plain words: what to use, how far above the baseline it is, how sure that is, and what to do next."""

import re

import numpy as np

from recgrid.cell import metrics as m
from recgrid.options import IN_MEMORY, TABLES
from recgrid.report.row import MOST_NAMED, Row, listed, some_of
from recgrid.report.statistics import Comparison
from recgrid.report.summary import Summary
from recgrid.store.folder import file_name
from recgrid.terminal import command_line

TOLERATED_LOSS = 0.02
MOSTLY = 0.5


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
        self.best, self.baseline = summary.row(self.comparison.best), summary.baseline(task)
        self.others = [row for row in summary.ranked(metric) if row.competes and row is not self.best]
        self.lost = self._lost_periods()

    def paragraph(self) -> str:
        purpose = f"For top-{m.length(self.metric)} lists" if self.for_lists else "For predicting ratings"
        score = self._list_score() if self.for_lists else self._rating_score()
        sentences = [f"{purpose}, {self._choice()}.", score, self._hits(), self._certainty(), self._speed()]
        return " ".join(filter(None, [*sentences, _ties(self.summary) if self.for_lists else ""]))

    def _lost_periods(self) -> dict[int, Row]:
        """The periods, from 0, in which another model beat the best one, each with its own winner."""
        if len(self.summary.record["periods"]) < 2:
            return {}
        rows = [self.best, *self.others]
        scores = m.sign(self.metric) * np.array([row.by_fold(self.metric) for row in rows])
        winners = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
        return {period: rows[winner] for period, winner in enumerate(winners) if winner}

    def _choice(self) -> str:
        best, baseline = self.best, self.baseline
        if best.is_baseline and not self.others:
            return f"there is only {best.label}, which just {best.behaviour}"
        if best.is_baseline:
            return f"{'on average ' if self.lost else ''}no model beats {best.label}, which just {best.behaviour}"
        if not self.for_lists and best.mean[self.metric] >= best.mean.get(f"{self.metric}_of_mean", float("inf")):
            return f"no model beats guessing the mean rating; {best.label} comes nearest"
        if self.comparison.too_few:
            return f"{best.label} scores best"
        if baseline and self.comparison.level(baseline.label):
            return f"{best.label} scores best, but {baseline.label} may do as well"
        return f"{best.label} scores best on average" if self.lost else f"use {best.label}"

    def _list_score(self) -> str:
        best, baseline, value = self.best, self.baseline, self.best.mean[self.metric]
        score = f"It scores {value:.4f} on {self.metric}, where 1 is perfect"
        if not baseline:
            return f"{score}. Without a baseline to compare it with, nothing says whether that is good."
        if best.is_baseline:
            return f"{score}."
        base = baseline.mean[self.metric]
        return f"{score}. That is {_lead(value, base)} the {base:.4f} of {baseline.label}, which {baseline.behaviour}."

    def _hits(self) -> str:
        hit, baseline = f"hit@{m.length(self.metric)}", self.baseline
        if hit not in self.best.mean:
            return ""
        versus = ""
        if baseline and not self.best.is_baseline and hit in baseline.mean:
            versus = f", against {_percent(baseline.mean[hit])} for {baseline.label}"
        hits = f"{_percent(self.best.mean[hit])} of its lists hold a hit, an item that the user really chose{versus}."
        return f"{hits} {_counted_users(self.summary, self.best, hit)}"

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
        level = [row for row in self.others if self.comparison.level(row.label)]
        chance = f"Its lead over {some_of(level)} could be chance." if level else ""
        if self.lost:
            return f"{self._losses()} {chance}".strip()
        return chance or "Its lead over every other model is too large to be chance."

    def _losses(self) -> str:
        """Many periods go by their numbers alone."""
        periods = self.summary.record["periods"]
        opening = f"It lost {len(self.lost)} of the {len(periods)} periods"
        if len(self.lost) > MOST_NAMED:
            numbers = listed([str(period + 1) for period in self.lost])
            return f"{opening}, numbers {numbers}, to {some_of(list(dict.fromkeys(self.lost.values())))}."
        losses = [
            f"period {period + 1} ({' to '.join(periods[period])}) to {winner.label}"
            for period, winner in self.lost.items()
        ]
        return f"{opening}: {listed(losses)}."

    def _speed(self) -> str:
        best = self.best
        faster = [row for row in self.others if row.seconds < best.seconds and not row.is_baseline]
        if not faster or best.is_baseline or self.comparison.too_few:
            return ""
        tolerated = TOLERATED_LOSS * best.mean[self.metric]
        close = [row for row in faster if self.comparison.worst_loss(row.label) <= tolerated]
        if not close:
            return ""
        fastest = min(close, key=lambda row: row.seconds)
        return (
            f"To save time, use {fastest.label}: it scores at most {TOLERATED_LOSS:.0%} worse, "
            f"and takes {fastest.seconds:.3f} s against {best.seconds:.3f} s."
        )


def _counted_users(summary: Summary, row: Row, metric: str) -> str:
    """Whose lists a figure is about, over all folds."""
    counted, folds = len(row.estimates[metric].by_user), summary.record["folds"]
    in_fold = (
        len(np.unique(result.users)) + folds[slot.fold]["users with nothing held out"]
        for slot, result in row.cells.items()
    )
    everyone = max(counted, *in_fold)
    if counted == everyone:
        return f"That counts all {everyone:,} users."
    share = _percent(counted / everyone)
    return f"That counts only the {counted:,} users who {_who_counts(summary)}: {share} of all {everyone:,}."


def _who_counts(summary: Summary) -> str:
    protocol, periods = summary.protocol, len(summary.record["periods"])
    item = "a new item" if protocol.seen == "hide" and not protocol.split.moves_pairs else "an item"
    if protocol.relevant is not None:
        item += f" rated at least {protocol.relevant:g}"
    where = f"in {'a' if periods > 1 else 'the'} test period" if periods else "held out"
    return f"have {item} {where}" if protocol.split.hides_histories else f"have a history, and {item} {where}"


def _ties(summary: Summary) -> str:
    """`next` and `last` hold out single events, so within a basket they ask for a line that the seed picked."""
    held = summary.total("held-out rows") + summary.total("held-out repeats dropped as already seen")
    if summary.total("held-out events tied in time and ordered by the seed") <= MOSTLY * held:
        return ""
    return (
        "But most held-out events share their time with another of the same user, as a basket's lines do, so the seed "
        "put them in order, and the figures do not show which model knows what comes next. "
        "Use --split last:unit=visit to hold out whole baskets, or --ordered if the file's order is real."
    )


def _lead(value: float, base: float) -> str:
    if value == base:
        return "level with"
    if not base:
        return "above"
    return f"{value / base:.1f} times" if value >= 2 * base else f"{_percent(value / base - 1)} above"


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share < 0.995 else f"{share:.1%}"


def next_steps(summary: Summary) -> list[str]:
    """Only those that the folder shows no sign of, and that have something to work on."""
    if not summary.winner:
        return []
    models = [row for row in summary.best_first if row.competes and not row.is_baseline]
    steps = []
    if "ranking" in summary.headlines and not summary.baseline("ranking"):
        steps.append(f"--adapter {summary.baselines['ranking'][0]} adds a baseline: the score that a model must beat.")
    if len(models) < 2 and not any(row.spec.default for row in summary.rows):
        steps.append("--adapter default compares the usual models.")
    if untuned := _untuned(summary, models):
        steps.append(f"--tune 20 searches for better settings, and can change the order. Untuned: {some_of(untuned)}.")
    if len(models) > 1 and not any(row.spec.members for row in summary.rows):
        steps.append("--blend adds a model that learns to combine the others.")
    return steps


def _untuned(summary: Summary, models: list[Row]) -> list[Row]:
    tuned = {row.spec.name for row in models if row.spec.trials}
    tunable = (row for row in models if summary.described(row).get("tunable", row.spec.parameters))
    return [row for row in tunable if row.spec.name not in tuned and not row.spec.members]


def fit_command(summary: Summary) -> str:
    """Empty if there is no winner, or it holds a model that no command can name, such as an instance from Python."""
    if not summary.winner or not all(part.source for part in summary.winner.final_spec.parts):
        return ""
    in_memory = re.findall(rf"--(?:{'|'.join(TABLES)}) {IN_MEMORY}\b", summary.record["command"])
    words = ["recgrid", "fit", "--from", str(summary.path), *" ".join(in_memory).split()]
    return command_line([*words, "--out", f"{file_name(summary.record['data']['name'])}.recgrid"])
