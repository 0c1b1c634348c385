"""From options to an experiment: its rows, protocol, folds and metrics, checked before any work."""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec

from recgrid.catalogue.discovery import discover
from recgrid.cell import metrics as m
from recgrid.cell.device import check_device
from recgrid.cell.setting import Setting
from recgrid.contract import grammar
from recgrid.contract.train import Profile
from recgrid.data.dataset import Dataset
from recgrid.data.defaults import choose_seen, choose_split
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol, TooLittle, parse_split
from recgrid.data.queries import Queries
from recgrid.data.split import Split
from recgrid.errors import RecgridError
from recgrid.experiment.blend import blend_rows
from recgrid.experiment.row import Row
from recgrid.options import Options
from recgrid.read.load import load
from recgrid.terminal import say


@dataclass(frozen=True)
class Plan:
    options: Options
    rows: list[Row]
    metrics: tuple[str, ...]
    data: Dataset
    protocol: Protocol
    folds: list[Fold]
    counts: list[dict[str, int]]
    """What the report says of each fold."""
    defaults: str = ""
    """What was chosen to suit the data, why, and how to change it."""

    @cached_property
    def setting(self) -> Setting:
        return Setting.of(self.data, self.protocol, self.options.threads, self.options.device)

    @cached_property
    def profiles(self) -> list[Profile]:
        return [self.setting.profile(fold) for fold in self.folds]


def make_plan(options: Options) -> Plan:
    metrics = m.resolve_metrics(options.metrics, options.top)
    if options.split:
        parse_split(options.split)  # a slip shows before a large file is read
    rows = _rows(options, metrics)
    _check_machine(options, rows)
    data = load(options, options.test)
    for note in data.notes:
        say(note)
    plan = _suited_plan(options, rows, metrics, data)
    for note in plan.data.notes[len(data.notes) :]:
        say(note)
    say(f"{data.name}: {plan.data.summary()}")
    if plan.defaults:
        say(plan.defaults)
    return plan


def _suited_plan(options: Options, rows: list[Row], metrics: tuple[str, ...], data: Dataset) -> Plan:
    """Under the split that was asked for, or the first of the defaults that the data is long enough for."""
    choice = choose_split(data, options.split, options.test is not None)
    reason, splits = choice.reason, list(choice.splits)
    while True:
        split = splits.pop(0)
        try:
            plan = _plan_under(split, options, rows, metrics, data)
        except TooLittle:
            if not splits:
                raise
            reason = f"{choice.reason}, but it is too short for {choice.splits[0]}"
        else:
            blends = blend_rows(plan.rows, metrics, plan.profiles) if options.blend else []
            return replace(plan, rows=plan.rows + blends, defaults=_defaults_line(plan, reason))


def _plan_under(split: Split, options: Options, rows: list[Row], metrics: tuple[str, ...], data: Dataset) -> Plan:
    seen = options.seen or choose_seen(data, split)[0]
    protocol = Protocol(split, options.seed, options.relevant, seen, options.min_interactions)
    data = protocol.prepare(data)
    folds, counts = protocol.folds(data), []
    for fold in folds:
        queries = Queries(protocol, fold, (len(data.user_ids), len(data.item_ids)))
        queries.require_some(lists=any(map(m.needs_lists, metrics)))
        counts.append(queries.counts())
    if not split.keeps_order:  # where later events train, a model that goes by the order has nothing to show
        rows = [row for row in rows if not (row.by_default and "order" in row.adapter.needs)]
    return Plan(options, rows, metrics, data, protocol, folds, counts)


def _defaults_line(plan: Plan, split_reason: str) -> str:
    chosen = {}
    if split_reason:
        chosen["--split"] = f"split {plan.protocol.split}, as {split_reason}"
    if not plan.options.seen and plan.data.events.ratings is None:
        chosen["--seen"] = f"{plan.protocol.seen} seen items, as {choose_seen(plan.data, plan.protocol.split)[1]}"
    return f"Defaults: {'; '.join(chosen.values())}. Change with {' or '.join(chosen)}." if chosen else ""


def _rows(options: Options, metrics: tuple[str, ...]) -> list[Row]:
    catalogue = discover(options.adapter_dir)
    rows: dict[str, Row] = {}
    for given in options.adapters:
        for adapter in catalogue.resolve(given):
            row = _tuned(Row(adapter, catalogue.origins.get(type(adapter)), given == "default"), options, metrics)
            first = rows.setdefault(row.folder, row)
            if not row.by_default:
                rows[row.folder] = row
            if first.adapter is not adapter and row.origin is None:
                raise RecgridError(f"two adapters have the label {row.label}; give them different names or parameters")
    if len(rows) > grammar.MAX_ROWS:
        raise RecgridError(f"that is {len(rows):,} models and the limit is {grammar.MAX_ROWS:,}; use --tune to search")
    return list(rows.values())


def _tuned(row: Row, options: Options, metrics: tuple[str, ...]) -> Row:
    """It aims at the first accuracy metric asked for that it can measure. A row with nothing to search stays."""
    if not (options.tune and row.open_ranges):
        return row
    named = m.resolve_metrics([options.tune_metric], options.top[:1]) if options.tune_metric else ()
    if len(named) > 1:
        raise RecgridError("--tune-metric takes one metric")
    aims = [*named, *filter(m.is_accuracy, metrics), "rmse", f"ndcg@{options.top[0]}"]
    return replace(row, trials=options.tune, aim=next(filter(row.can_measure, aims)))


def _check_machine(options: Options, rows: list[Row]) -> None:
    extras = ((options.tune, "--tune", "optuna"), (options.scheduler, "--scheduler", "distributed"))
    for wanted, flag, module in extras:
        if wanted and find_spec(module) is None:
            raise RecgridError(f"{flag} needs {module}: pip install {module}")
    if not options.scheduler:
        check_device(options.device, [row.adapter for row in rows])
