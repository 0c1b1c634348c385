"""What a folder's cells add up to."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.contract.spec import Spec
from recgrid.data.protocol import Protocol
from recgrid.errors import RecgridError
from recgrid.plugins.staleness import Staleness
from recgrid.report.row import Row, read_row
from recgrid.report.statistics import Comparison, Design, compare
from recgrid.store.folder import IDS, Store
from recgrid.store.formats import RunRecord
from recgrid.store.row_cells import RowCells

OFTEN = 0.1
"""From this share, short lists and fallbacks to the mean are flagged."""
DIAGNOSTICS = ("no_opinion", "short_lists")
HOPELESS = ("random", "mean")
"""Nobody needs telling that these do badly."""
FOR_ONE_TARGET = ("ndcg", "hit", "mrr")
"""With one held-out item, recall is the hit rate, precision is that over k, and MAP is MRR."""
FOR_MANY_TARGETS = ("ndcg", "recall", "precision", "hit")


@dataclass(frozen=True)
class Summary:
    record: RunRecord
    path: Path
    protocol: Protocol
    rows: list[Row]
    damage: list[str]
    """What is wrong with the folder itself."""

    @property
    def title(self) -> str:
        return f"{self.record['data']['name']}, {self.record['protocol']['split']}"

    @cached_property
    def metrics(self) -> list[str]:
        """Every stored metric: those of the latest command first."""
        stored = {name for row in self.rows for name in row.mean if m.kind(name) in m.KINDS}
        rest = sorted(stored, key=lambda name: (m.length(name), m.KINDS.index(m.kind(name))))
        return [name for name in dict.fromkeys([*self.record["metrics"], *rest]) if name in stored]

    @cached_property
    def shown(self) -> list[str]:
        """The metrics of the tables: those that decide or were asked for by name, then those that suit the protocol."""
        suited = FOR_ONE_TARGET if self._has_one_target else FOR_MANY_TARGETS
        latest = self.record["metrics"]
        by_name = [] if set(m.HITS) <= set(map(m.kind, latest)) else latest
        suiting = [name for kind in suited for name in self.metrics if m.kind(name) == kind]

        def is_spare(name: str) -> bool:
            return m.kind(name) in m.HITS and all(f"{kind}@{m.length(name)}" in suiting for kind in suited)

        wanted = [*self.headlines.values(), *by_name, *suiting, *(name for name in self.metrics if not is_spare(name))]
        return [name for name in dict.fromkeys(wanted) if name in self.metrics]

    @property
    def _has_one_target(self) -> bool:
        """Every query has one held-out item."""
        results = (result for row in self.rows if row.mean for result in row.cells.values())
        sizes = (segment for result in results for name, segment in result.segments.items() if name.endswith("users"))
        return self.protocol.split.stepwise or all(segment["rows"] == segment["users"] for segment in sizes)

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """For each accuracy metric, among the rows that compete."""
        rivals = [row for row in self.rows if row.competes]
        estimates = {
            name: {row.label: row.estimates[name] for row in rivals if name in row.estimates} for name in self.metrics
        }
        return {name: compare(name, by_label) for name, by_label in estimates.items() if by_label}

    @cached_property
    def headlines(self) -> dict[str, str]:
        """The metric that decides each task: the first of those that the most competing rows share."""

        def rivals(metric: str) -> int:
            return sum(metric in row.mean for row in self.rows if row.competes)

        found = {
            task: [name for name in self.metrics if m.kind(name) in m.TASKS[task]] for task in ("ranking", "ratings")
        }
        return {task: max(names, key=rivals) for task, names in found.items() if names}

    @property
    def winner(self) -> Row | None:
        """Of the ranking, or else of the ratings."""
        decided = (self.comparisons[metric] for metric in self.headlines.values() if metric in self.comparisons)
        return next((self.row(comparison.best) for comparison in decided), None)

    @property
    def best_first(self) -> list[Row]:
        """Every row: by its ranking, then by its ratings, then those with no figures."""
        ranked = [row for metric in self.headlines.values() for row in self.ranked(metric)]
        return list(dict.fromkeys([*ranked, *self.rows]))

    @property
    def baselines(self) -> dict[str, tuple[str, ...]]:
        """The adapters that a model must beat in each task. Among new items, none is popular."""
        for_lists = ("random",) if self.protocol.split.cold == "items" else ("popularity", "trending")
        return {"ranking": for_lists, "ratings": ("mean",)}

    def baseline(self, task: str) -> Row | None:
        """The best of a task's baselines that compete."""
        baselines = self.leaders(task, 0) if task in self.headlines else []
        return next((row for row in baselines if row.competes), None)

    def leaders(self, task: str, count: int) -> list[Row]:
        """So many of a task's best models, and its baselines, best first."""
        ranked = self.ranked(self.headlines[task])
        models = sorted((row for row in ranked if not row.is_baseline), key=lambda row: not row.competes)
        return [row for row in ranked if row in models[:count] or row.spec.name in self.baselines[task]]

    def total(self, count: str) -> int:
        """One of the folds' counts, summed over them."""
        return sum(fold.get(count, 0) for fold in self.record["folds"])

    def described(self, row: Row) -> dict[str, Any]:
        """What run.json says of a row's adapter; older folders say nothing."""
        return dict(self.record["models"].get(row.folder, {}))

    def ranked(self, metric: str) -> list[Row]:
        """The rows that have a metric, best first."""

        def place(row: Row) -> tuple[float, str]:
            return float(np.nan_to_num(-m.sign(metric) * row.mean[metric], nan=np.inf)), row.label

        return sorted((row for row in self.rows if metric in row.mean), key=place)

    def learners(self, metric: str) -> list[Row]:
        """The rows whose epochs were chosen by this metric."""
        return [row for row in self.rows if row.curves and row.curves[0].metric == metric]

    def row(self, label: str) -> Row:
        return next(row for row in self.rows if row.label == label)


def summarise(store: Store, stale: Staleness, running: Mapping[str, Spec]) -> Summary:
    """Every row stored in the folder, and those of this command: `running` has their specs, by folder."""
    protocol = Protocol.from_record(store.record["protocol"])
    design = Design.of(protocol.split, store.record["folds"])
    folders = sorted({*store.row_folders(), *running})
    rows = [read_row(RowCells(store, folder), running.get(folder), design, stale) for folder in folders]
    by_folder = {row.folder: row for row in rows}
    for row in rows:
        if row.status == "ok" and _has_retuned_member(row, by_folder):
            row.status = "stale"
            row.notes.append("a member has been tuned to other values since; run it again")
    uses = Counter(row.label for row in rows)
    for row in rows:
        if uses[row.label] > 1 and row.folder not in running and row.spec.name:  # a default has changed since
            row.label = grammar.join(row.spec.name, row.spec.parameters) + f" [{row.folder[-8:]}]"
    damage = [] if store.ids_are_intact() else [f"{IDS} is missing or damaged; the next run writes it again"]
    summary = Summary(store.record, store.path, protocol, rows, damage)
    for row in rows:
        if row.mean:
            row.notes += _flags(row, summary)
    return summary


def _has_retuned_member(blend: Row, by_folder: Mapping[str, Row]) -> bool:
    members = [by_folder[spec.folder] for spec in blend.spec.members if spec.folder in by_folder]
    return any(
        result.blending.is_outdated(member.spec.label, member.cells[slot].tuning)
        for slot, result in blend.cells.items()
        for member in members
        if result.blending and slot in member.cells
    )


def stored_metrics(asked: Iterable[str], summaries: Collection[Summary]) -> list[str]:
    """Full names. One that is asked for without a cut-off takes every cut-off stored."""
    stored = list(dict.fromkeys(name for summary in summaries for name in summary.metrics))
    tops = sorted(set(map(m.length, stored)) - {0})
    names = []
    for text in (part for each in asked for part in each.split(",")):
        if not (found := [name for name in m.resolve_metrics([text], tops) if name in stored]):
            raise RecgridError(
                f"{text} was not measured; add it to the run with --metric, or choose from: {', '.join(stored)}"
            )
        names += found
    return list(dict.fromkeys(names))


def _flags(row: Row, summary: Summary) -> Iterator[str]:
    if row.blind:
        yield "had no history to go on, so it wins nothing; cold-users:known=0.8 gives it one"
        return
    if row.label not in HOPELESS:
        ranking = summary.comparisons.get(summary.headlines.get("ranking", ""))
        if ranking and ranking.shown_worse(row.label, than="popularity"):
            yield "ranks below popularity"
        error = summary.headlines.get("ratings")
        if error and row.mean.get(error, 0) >= row.mean.get(f"{error}_of_mean", np.inf):
            yield "predicts ratings no better than the mean"
    if row.mean.get("short_lists", 0) >= OFTEN:
        yield f"{row.mean['short_lists']:.0%} of its lists are short"
    if row.mean.get("no_opinion", 0) >= OFTEN:
        yield f"falls back to the mean for {row.mean['no_opinion']:.0%} of ratings"
    searches = [result.tuning for slot, result in row.cells.items() if result.tuning and not slot.run]
    if lost := sum(search.timeouts for search in searches):
        trials = sum(len(search.trials) for search in searches)
        yield f"{lost} of its {trials} trials timed out, so it is tuned again next time; raise --timeout"
