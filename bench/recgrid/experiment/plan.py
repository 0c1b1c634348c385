"""From options to an experiment: its rows, protocol, folds and metrics, checked before any work."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

from recgrid.blend.kinds import BLENDS
from recgrid.cell import metrics as m
from recgrid.cell.device import check_device
from recgrid.cell.setting import Setting
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.train import Profile
from recgrid.data.cut import Cut, cut_data
from recgrid.data.dataset import Dataset
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol, parse_split
from recgrid.errors import RecgridError
from recgrid.exchange.sources import read_model
from recgrid.experiment.blend import blend_rows
from recgrid.experiment.memory import cell_memory
from recgrid.experiment.row import PredictionRow, Row
from recgrid.machine import usable_memory
from recgrid.options import Options
from recgrid.plugins.discovery import discover
from recgrid.read.load import load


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
    defaults: str
    """What was chosen to suit the data, why, and how to change it."""
    setting: Setting
    profiles: list[Profile]

    def memory(self, adapter: Adapter, fold: int, metrics: tuple[str, ...]) -> float:
        """What a cell will take."""
        return cell_memory(adapter, self.profiles[fold], self.folds[fold], self.protocol.split.stepwise, metrics)


def make_plan(options: Options) -> Plan:
    metrics = m.resolve_metrics(options.metrics, options.top)
    if options.split:
        parse_split(options.split)  # a slip shows before a large file is read
    rows = _rows(options, metrics)
    _check_machine(options, rows)
    cut = cut_data(load(options, options.test), options, lists=any(map(m.needs_lists, metrics)))
    protocol = cut.protocol
    if not protocol.split.keeps_order:  # where later events train, a model that goes by the order has nothing to show
        rows = [row for row in rows if not (row.by_default and "order" in row.adapter.needs)]
    if cut.data.saved is not None:  # so that the command which fits the winner has the folder's rules
        options = replace(options, seed=protocol.seed, relevant=protocol.relevant, seen=protocol.seen)
        options = replace(options, min_interactions=protocol.min_interactions)
    setting = Setting.of(cut.data, protocol, options.threads, options.device)
    profiles = [setting.profile(fold) for fold in cut.folds]
    plan = Plan(options, rows, metrics, cut.data, protocol, cut.folds, cut.counts, cut.defaults, setting, profiles)
    rows = [*rows, *_lighter_rows(plan)]
    blends = blend_rows(rows, metrics, profiles) if options.blend else []
    return replace(plan, rows=[*rows, *blends, *_prediction_rows(options, cut, metrics)])


def _lighter_rows(plan: Plan) -> list[Row]:
    """The lighter form of each default model for lists that will be skipped, as it cannot fit in this machine."""
    if plan.options.scheduler:
        return []
    found = []
    for row in plan.rows:
        adapter, is_ours = row.adapter, row.origin is not None and row.origin.is_built_in
        has_lighter_form = row.by_default and is_ours and adapter.lighter and not adapter.predicts_ratings
        if has_lighter_form and plan.memory(adapter, -1, plan.metrics) > usable_memory():
            found += _rows(replace(plan.options, adapters=(adapter.lighter,)), plan.metrics)
    return [row for row in found if all(row.folder != other.folder for other in plan.rows)]


def _prediction_rows(options: Options, cut: Cut, metrics: tuple[str, ...]) -> list[Row]:
    rows: list[Row] = []
    for source in options.predictions:
        adapter, files = read_model(source, cut, options)
        row = PredictionRow(adapter, None, name=source.name, files=files)
        if not any(map(row.can_measure, metrics)):
            holds, wanted = ("predicted ratings", "rmse") if adapter.predicts_ratings else ("lists", "ndcg")
            raise RecgridError(f"--predictions {source} holds {holds}, which no metric measures; add --metric {wanted}")
        rows.append(row)
    return rows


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
    adapters = (kind.name for kind in catalogue.origins)
    taken = {*adapters, *(row.label for row in rows.values()), *BLENDS}
    for name in taken.intersection(source.name for source in options.predictions):
        raise RecgridError(f"recgrid has a model named {name}; give --predictions another name, such as their-{name}")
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
