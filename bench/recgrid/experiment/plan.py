"""From options to an experiment: its rows, folds and metrics, checked before any work."""

import hashlib
import platform
import shlex
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from recgrid import machine
from recgrid.catalogue.discovery import discover
from recgrid.cell import metrics as m
from recgrid.cell.folds import HeldOut, Setting
from recgrid.contract.features import Features
from recgrid.data.dataset import Dataset
from recgrid.data.splits import Fold, Given, Split, parse_split
from recgrid.errors import RecgridError
from recgrid.experiment.row import Row, distinct_rows, resolve
from recgrid.options import DataOptions, Options, arguments
from recgrid.read.load import load
from recgrid.terminal import say
from recgrid.version import VERSION

INCIDENTAL = ("jobs", "scheduler", "force", "debug", "out", "charts")
"""Options that change no figure, and so stay out of the command that repeats a run."""


@dataclass(frozen=True)
class Plan:
    options: Options
    data: Dataset
    split: Split
    folds: list[Fold]
    rows: list[Row]
    metrics: tuple[str, ...]

    @cached_property
    def setting(self) -> Setting:
        return Setting.of(self.data, self.options.relevant, self.options.seed, self.options.threads)

    @cached_property
    def record(self) -> dict[str, Any]:
        """What run.json says of this command."""
        options, data = self.options, self.data
        counts = [HeldOut(self.setting, fold).counts() for fold in self.folds]
        if any(map(m.needs_lists, self.metrics)) and not all(fold["users ranked"] for fold in counts):
            advice = "choose another --split" if options.relevant is None else "lower --relevant"
            raise RecgridError(f"in some fold no user has both a history and a relevant held-out item; {advice}")
        repeatable = [each.name for each in fields(options) if each.name not in INCIDENTAL]
        return {
            "data": {
                "name": data.name,
                "fingerprint": self._fingerprint(),
                "summary": data.summary(),
                "notes": data.notes,
            },
            "protocol": {
                "split": str(self.split),
                "seed": options.seed,
                "relevant": options.relevant,
                "min-interactions": options.min_interactions,
            },
            "folds": counts,
            "metrics": self.metrics,
            "versions": {"recgrid": VERSION, "python": platform.python_version()},
            "machine": machine.description(),
            "command": shlex.join(["recgrid", *arguments(options, repeatable)]),
            "data_arguments": arguments(options, [each.name for each in fields(DataOptions)]),
        }

    def _fingerprint(self) -> str:
        """Of all that cells see: the rows, the folds, the ids and the features."""
        data, digest = self.data, hashlib.sha256()
        for name, column in self.folds[0].rows.columns.items():
            digest.update(name.encode())
            digest.update(column.data)
        for fold in self.folds:
            digest.update(fold.held.data)
        described = [
            data.user_ids.tolist(),
            data.item_ids.tolist(),
            *map(_listed, (data.user_features, data.item_features)),
        ]
        digest.update(ascii(described).encode())
        return digest.hexdigest()[:32]


def make_plan(options: Options) -> Plan:
    metrics = m.resolve_metrics(options.metrics, options.top)
    split = Given() if options.test is not None else parse_split(options.split or "kfold")
    catalogue = discover(options.adapter_dir)
    rows = [Row(adapter, catalogue.sources.get(type(adapter))) for adapter in resolve(options.adapters, catalogue)]
    for wanted, module, package in (
        (options.tune, "optuna", "--tune"),
        (options.scheduler, "distributed", "--scheduler"),
    ):
        if wanted and find_spec(module) is None:
            raise RecgridError(f"{package} needs {module}: pip install {module}")
    rows = distinct_rows([_tuned(row, options) for row in rows] if options.tune else rows)
    data = read_data(options, options.test)
    return Plan(options, data, split, split.apply(data, options.seed), rows, metrics)


def read_data(options: DataOptions, test: Any = None, new_stock: bool = False) -> Dataset:
    """Load the data, and say what was understood."""
    data = load(options, test, new_stock)
    if options.min_interactions > 1:
        data = data.with_at_least(options.min_interactions)
    for note in (*data.notes, f"{data.name}: {data.summary()}"):
        say(note)
    if options.relevant is not None:
        if data.pairs.ratings is None:
            raise RecgridError("--relevant needs ratings, and this data has none; leave it out")
        if not (data.pairs.ratings >= options.relevant).any():
            raise RecgridError(f"no rating reaches --relevant {options.relevant:g}; lower it")
    return data


def _tuned(row: Row, options: Options) -> Row:
    """A row with nothing to search stays as it is."""
    aim, *others = m.resolve_metrics([options.tune_metric or "rmse"], options.top[:1])
    if others:
        raise RecgridError("--tune-metric takes one metric")
    if m.needs_ratings(aim) and not row.adapter.predicts_ratings:
        aim = f"ndcg@{options.top[0]}"
    return replace(row, trials=options.tune, aim=aim) if row.open_ranges else row


def _listed(features: Features) -> list[Any]:
    groups = (features.categories, features.tags, features.numbers, features.texts)
    titles = None if features.titles is None else features.titles.tolist()
    return [titles, *({name: column.tolist() for name, column in group.items()} for group in groups)]
