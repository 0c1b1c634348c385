"""Filling a results folder with a plan's cells."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial

from recgrid.cell import metrics as m
from recgrid.cell.result import Result
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import unmet
from recgrid.contract.train import Profile
from recgrid.errors import describe
from recgrid.execute.schedule import Scheduler, Task, choose_executor
from recgrid.execute.workload import Workload
from recgrid.experiment.cache import RowCache
from recgrid.experiment.fits import Fits
from recgrid.experiment.plan import Plan
from recgrid.experiment.runner import BlendCell, single_cell
from recgrid.plugins import fingerprint
from recgrid.plugins.staleness import Staleness
from recgrid.store.folder import Store
from recgrid.store.row_cells import Slot
from recgrid.terminal import progress

Due = dict[RowCache, list[Slot]]


def fill(plan: Plan, store: Store, stale: Staleness) -> list[str]:
    """Run and store every cell that is not yet stored. Returns the labels of the rows that failed or timed out."""
    metrics = _with_shared(plan.metrics, store.record["shared"])
    caches = {label: RowCache(store, plan, spec, metrics, stale) for label, spec in plan.models.specs.items()}
    try:
        due = {
            cache: _due_blend(cache, caches) if cache.spec.members else _due(plan, cache) for cache in caches.values()
        }
        if any(due.values()):
            _run(plan, store, stale, due)
    finally:
        for cache in caches.values():
            cache.settle()
    return [
        label for label, cache in caches.items() if any(each.status != "skipped" for each in cache.unfinished.values())
    ]


def _due(plan: Plan, cache: RowCache) -> list[Slot]:
    """A cell that cannot run is stored with the reason, and left out."""
    spec, slots = cache.spec, []
    if not any(plan.models.can_measure(spec, metric) for metric in plan.metrics):
        if not cache.cells.whole_runs:
            cache.save(Slot(0), Result("skipped", "predicts no ratings; add a ranking --metric"))
        return []
    for slot in cache.due():
        if obstacle := _obstacle(plan.models.adapters[spec.label], plan.profiles[slot.fold]):
            cache.save(slot, obstacle)
        else:
            slots.append(slot)
    return slots


def _obstacle(adapter: Adapter, profile: Profile) -> Result | None:
    try:
        reason = unmet(adapter, profile)
    except Exception as error:  # from the adapter's own declarations
        return Result("failed", describe(error))
    return Result("skipped", reason) if reason else None


def _due_blend(cache: RowCache, caches: Mapping[str, RowCache]) -> list[Slot]:
    """Besides unfinished cells: those in which a member failed, or may now be tuned to other values."""

    def may_differ(slot: Slot) -> bool:
        stored = cache.current(slot)
        if stored is None or stored.blending is None or stored.blending.faults:
            return True
        for member in (caches[spec.label] for spec in cache.spec.members if spec.trials):
            result = member.current(Slot(slot.fold))
            if result is None or Slot(slot.fold) in member.due():
                return True
            if stored.blending.is_outdated(member.spec.label, result.tuning):
                return True
        return False

    return [slot for slot in cache.slots if cache.force or may_differ(slot)]


def _run(plan: Plan, store: Store, stale: Staleness, due: Due) -> None:
    models, running = plan.models, [cache.spec for cache, slots in due.items() if slots]
    adapters = (models.adapters[part.label] for spec in running for part in spec.parts)
    libraries = {name for adapter in adapters for name in fingerprint.declared_libraries(adapter)}
    executor = choose_executor(Workload(plan.setting, plan.cut.folds, models.sources), plan.options, libraries)
    scheduler, metrics = Scheduler(executor, plan.options.debug), {cache.spec.label: cache.metrics for cache in due}
    members = {member.label for spec in running for member in spec.members}
    cells, total = sum(map(len, due.values())), sum(len(cache.slots) for cache in due)
    steps = sum((1 + cache.spec.trials) * len(slots) for cache, slots in due.items())
    seconds = {cache.spec.folder: cache.seconds for cache in due if cache.seconds is not None}
    with (
        closing(Fits(plan, store, stale, scheduler, metrics, members)) as fits,
        progress(steps, f"{cells} of {total} cells to run", not plan.options.debug) as advance,
    ):
        scheduler.run_tasks(list(_tasks(fits, due, advance)), seconds)


def _tasks(fits: Fits, due: Due, advance: Callable[[], None]) -> Iterator[Task]:
    for cache, slots in due.items():
        for slot in slots:
            memory = fits.plan.memory(cache.spec, slot.fold, cache.metrics)
            complete = partial(_complete, fits, cache, slot, advance)
            yield Task(cache.spec.folder, memory, complete, waits=bool(cache.spec.members))


def _complete(fits: Fits, cache: RowCache, slot: Slot, advance: Callable[[], None]) -> float:
    """Returns the seconds that the model took."""
    started = time.monotonic()
    if cache.spec.members:
        result = BlendCell(fits, cache.spec, slot).result(stored=None if cache.force else cache.current(slot))
    else:
        result = single_cell(fits, cache.spec, slot, advance)
    cache.save(slot, result)
    advance()
    measured = result.seconds + result.values.get("tune_s", 0)
    return measured or time.monotonic() - started  # a cell that did not finish has no costs


def _with_shared(asked: tuple[str, ...], earlier: list[str]) -> list[str]:
    """Each task that is asked for is also measured as the folder first measured it, so that all its rows compare."""
    metrics = list(asked)
    for kinds in m.TASKS.values():
        if any(m.kind(name) in kinds for name in asked):
            metrics.append(next(name for name in earlier if m.kind(name) in kinds))
    return metrics
