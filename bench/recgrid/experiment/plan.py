"""From options to a plan: its specs, protocol, folds and metrics, checked before any work."""

from dataclasses import dataclass
from importlib.util import find_spec

from recgrid.blend.jobs import KINDS
from recgrid.cell import metrics as m
from recgrid.cell.setting import Setting
from recgrid.contract.needs import check_device
from recgrid.contract.spec import BLENDS, Spec
from recgrid.contract.train import Profile
from recgrid.data.cut import Cut, cut_data
from recgrid.data.fold import HELD
from recgrid.data.protocol import parse_split
from recgrid.errors import RecgridError
from recgrid.exchange.sources import read_model
from recgrid.experiment.models import Models
from recgrid.machine import usable_memory
from recgrid.options import Options
from recgrid.plugins.discovery import discover
from recgrid.read.load import load

WORKER_BYTES, BYTES_PER_EVENT, BYTES_PER_HIT, BYTES_PER_ANSWER = 400e6, 56, 36, 16
"""What a job takes before its adapter takes anything: libraries, the fold, and each entry of its lists."""


@dataclass(frozen=True)
class Plan:
    options: Options
    models: Models
    metrics: tuple[str, ...]
    cut: Cut
    setting: Setting
    profiles: list[Profile]
    """Of each fold."""

    def memory(self, spec: Spec, fold: int, metrics: tuple[str, ...], depth: int = 0) -> float:
        """What a job will take, if it keeps answers of this depth."""
        profile, roles = self.profiles[fold], self.cut.folds[fold].roles
        queries = int((roles == HELD).sum()) if self.cut.protocol.split.stepwise else profile.users
        top = min(profile.items, max(map(m.length, metrics)))
        lists = queries * (BYTES_PER_HIT * top + BYTES_PER_ANSWER * max(top, min(depth, profile.items)))
        adapters = [self.models.adapter(part) for part in spec.parts]
        model = KINDS[spec.name].memory(adapters, profile, queries) if spec.members else adapters[0].memory(profile)
        return WORKER_BYTES + BYTES_PER_EVENT * len(roles) + lists + float(model)


def make_plan(options: Options) -> Plan:
    metrics = m.resolve_metrics(options.metrics, options.top)
    if options.split:
        parse_split(options.split)  # a slip shows before a large file is read
    models, aims = Models(discover(options.adapter_dir)), _aims(options, metrics)
    models.choose(options.adapters, options.tune, aims)
    _check_names(options, models)
    _check_machine(options, models)
    cut = cut_data(load(options, options.test), options, lists=any(map(m.needs_lists, metrics)))
    if not cut.protocol.split.keeps_order:  # where later events train, a model that goes by the order has no use
        for spec in [each for each in models.specs.values() if each.default]:
            if "order" in models.adapters[spec.label].needs:
                del models.specs[spec.label], models.adapters[spec.label]
    setting = Setting.of(cut.data, cut.protocol, options.threads, options.device)
    plan = Plan(options, models, metrics, cut, setting, [setting.profile(fold) for fold in cut.folds])
    models.choose(_lighter_forms(plan), options.tune, aims)
    if options.blend:
        models.add_blends(metrics, plan.profiles)
    _add_predictions(plan)
    models.sources = {label: models.sources[label].for_workers(each) for label, each in models.adapters.items()}
    return plan


def _aims(options: Options, metrics: tuple[str, ...]) -> list[str]:
    """What tuning may aim at, the most wanted first."""
    named = m.resolve_metrics([options.tune_metric], options.top[:1]) if options.tune_metric else ()
    if len(named) > 1:
        raise RecgridError("--tune-metric takes one metric")
    return [*named, *filter(m.is_accuracy, metrics), "rmse", f"ndcg@{options.top[0]}"]


def _lighter_forms(plan: Plan) -> list[str]:
    """The lighter form of each default ranking model that is too big for this machine's memory."""
    if plan.options.scheduler:
        return []
    usual = [spec for spec in plan.models.specs.values() if spec.default and spec.is_built_in]
    too_big = (plan.models.adapter(spec) for spec in usual if plan.memory(spec, -1, plan.metrics) > usable_memory())
    return [adapter.lighter for adapter in too_big if adapter.lighter and not adapter.predicts_ratings]


def _add_predictions(plan: Plan) -> None:
    for given in plan.options.predictions:
        adapter, source = read_model(given, plan.cut, plan.options)
        spec = plan.models.add(Spec(given.name, adapter.name, {"name": given.name}), adapter, source)
        if not any(plan.models.can_measure(spec, metric) for metric in plan.metrics):
            holds, wanted = ("predicted ratings", "rmse") if adapter.predicts_ratings else ("lists", "ndcg")
            raise RecgridError(f"--predictions {given} holds {holds}, which no metric measures; add --metric {wanted}")


def _check_names(options: Options, models: Models) -> None:
    taken = {*models.registry.adapters, *models.specs, *BLENDS}
    for name in taken.intersection(given.name for given in options.predictions):
        raise RecgridError(f"recgrid has a model named {name}; give --predictions another name, such as their-{name}")


def _check_machine(options: Options, models: Models) -> None:
    extras = ((options.tune, "--tune", "optuna"), (options.scheduler, "--scheduler", "distributed"))
    for wanted, flag, module in extras:
        if wanted and find_spec(module) is None:
            raise RecgridError(f"{flag} needs {module}: pip install {module}")
    if not options.scheduler:
        check_device(options.device, models.adapters.values())
