"""What a cell gives back."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from recgrid.cell.metrics import sign
from recgrid.contract.arrays import Array
from recgrid.contract.spec import Spec

Status: TypeAlias = Literal["ok", "skipped", "failed", "timeout"]


@dataclass(frozen=True)
class Answers:
    """What a fitted model said of some queries."""

    lists: Array
    """queries x items, the best first. A short list ends in -1."""
    scores: Array
    predictions: Array
    """A rating for each pair that was asked, or -inf for no opinion."""
    by_fallback: Array
    """Which queries had no history, and got the best sellers."""

    def take(self, queries: Array) -> "Answers":
        return Answers(self.lists[queries], self.scores[queries], self.predictions, self.by_fallback[queries])

    def compact(self) -> "Answers":
        """As they are stored."""
        return replace(self, scores=self.scores.astype(np.float32))


@dataclass(frozen=True)
class Curve:
    """A metric on validation data after each epoch."""

    metric: str
    values: list[float]

    @property
    def best_epoch(self) -> int:
        """From 1; the earliest of equals."""
        return int(np.nan_to_num(sign(self.metric) * np.array(self.values), nan=-np.inf).argmax()) + 1


@dataclass(frozen=True)
class Trial:
    values: dict[str, Any]
    status: Status
    note: str
    seconds: float
    score: float | None
    """On validation data; None if it gave none."""


@dataclass(frozen=True)
class Tuning:
    """One fold's search. The first trial has the defaults."""

    aim: str
    trials: list[Trial]

    @property
    def best(self) -> Trial | None:
        scored = [trial for trial in self.trials if trial.score is not None]
        return max(scored, key=self._signed_score, default=None)

    def chose(self, trial: Trial) -> bool:
        return self.best is not None and trial.values == self.best.values

    @property
    def timeouts(self) -> int:
        return sum(trial.status == "timeout" for trial in self.trials)

    def _signed_score(self, trial: Trial) -> float:
        assert trial.score is not None
        return sign(self.aim) * trial.score


@dataclass(frozen=True)
class Blending:
    """What a blend learnt on validation data. Members go by their labels."""

    method: str
    """In words, for the report."""
    shares: dict[str, float]
    """How much each member that it kept counts, the best first. They sum to 1."""
    weights: list[float] = field(default_factory=list)
    """Empty where one member does best alone."""
    trees: str = ""
    """In LightGBM's text, if they correct the weights."""
    candidates: tuple[Spec, ...] = ()
    """The models that it chose among, with their tuned values and epochs."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why the other models gave no answers."""

    @property
    def members(self) -> tuple[Spec, ...]:
        """Those that it kept, in the order of the weights."""
        by_label = {candidate.label: candidate for candidate in self.candidates}
        return tuple(by_label[label] for label in self.shares)

    def is_outdated(self, label: str, tuning: Tuning | None) -> bool:
        """Whether `tuning`, the latest search of this member, chose other values than the blend used."""
        chosen = tuning.best.values if tuning and tuning.best else {}
        return any(each.with_values(chosen) != each for each in self.candidates if each.label == label)


@dataclass(frozen=True)
class Code:
    """What computed a result. Each group maps names to versions or to digests of content."""

    harness: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """In the adapter's plug-in folder."""
    modules: dict[str, str] = field(default_factory=dict)
    """Other code that is no installed release, by its path below one of `roots`."""
    libraries: dict[str, str] = field(default_factory=dict)
    classes: dict[str, str] = field(default_factory=dict)
    """An adapter that came from Python, as `module:name`."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The files that its parameters name."""
    roots: list[str] = field(default_factory=list)
    members: dict[str, "Code"] = field(default_factory=dict)
    """Of a blend, by label."""

    def agrees(self, other: "Code") -> bool:
        """Nothing that both used differs."""
        groups = (name for name in vars(self) if name not in ("roots", "members"))
        pairs = ((getattr(self, name), getattr(other, name)) for name in groups)
        if any(theirs.get(name, mark) != mark for ours, theirs in pairs for name, mark in ours.items()):
            return False
        return all(code.agrees(other.members.get(label, code)) for label, code in self.members.items())


@dataclass
class Result:
    status: Status
    note: str = ""
    values: dict[str, float] = field(default_factory=dict)
    """The metrics, the costs and the diagnostics."""
    segments: dict[str, dict[str, float]] = field(default_factory=dict)
    blind: bool = False
    """Nobody had a history, so the fallback gave every list."""
    curve: Curve | None = None
    tuning: Tuning | None = None
    blending: Blending | None = None
    code: Code = field(default_factory=Code)
    machine: str = ""
    users: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Each query's user; the arrays below follow this order."""
    per_query: dict[str, Array] = field(default_factory=dict)
    """For each accuracy metric, NaN where the query does not count. Errors are sums, over `pairs` targets."""
    lists: Array = field(default_factory=lambda: np.empty((0, 0), np.int32))
    log: str = ""
    answers: Answers | None = None
    """For a blend: the best items with their scores, or on validation data the predicted ratings."""
    model: bytes = b""
    """For a blend of ratings, whose lists need every score of its members: the fitted adapter, pickled."""
    on_test: "Result | None" = None
    """Where validation takes nothing from training, the same fit is tested too."""

    @property
    def best_epoch(self) -> int | None:
        return self.curve.best_epoch if self.curve else None

    @property
    def seconds(self) -> float:
        return self.values.get("fit_s", 0) + self.values.get("score_s", 0)


def terms(metric: str, per_query: dict[str, Array]) -> tuple[Array, Array]:
    """Each query's sum and count towards a metric."""
    counted = ~np.isnan(per_query[metric])
    sums = np.where(counted, per_query[metric], 0)
    return sums, counted if "@" in metric else per_query["pairs"]
