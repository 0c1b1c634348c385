"""Filling a results folder with a plan's cells."""

from recgrid.cell import metrics as m
from recgrid.execute.choice import choose_executor
from recgrid.execute.schedule import run_tasks
from recgrid.execute.workload import Workload
from recgrid.experiment.blend import BlendRow
from recgrid.experiment.cache import RowCache
from recgrid.experiment.plan import Plan
from recgrid.experiment.runner import BlendRunner, RowRunner
from recgrid.plugins import fingerprint
from recgrid.plugins.staleness import Staleness
from recgrid.store.folder import Store
from recgrid.store.row_cells import Slot
from recgrid.terminal import progress


def fill(plan: Plan, store: Store, stale: Staleness) -> list[str]:
    """Run and store every cell that is not yet stored. Returns the labels of the rows that failed or timed out."""
    metrics = _with_shared(plan.metrics, store.run["shared"])
    caches = [RowCache(store, row, metrics, plan.options, stale) for row in plan.rows]
    runners = [_runner(plan, place, caches) for place in range(len(caches))]
    total = sum(len(cache.slots) for cache in caches)
    try:
        _run(plan, {runner: runner.runnable() for runner in runners}, total)
        _run(plan, {runner: runner.second_round() for runner in runners if isinstance(runner, BlendRunner)}, total)
    finally:
        for cache in caches:
            cache.settle()
    return [cache.row.label for cache in caches if any(each.status != "skipped" for each in cache.setbacks.values())]


def _runner(plan: Plan, place: int, caches: list[RowCache]) -> RowRunner:
    row = plan.rows[place]
    if not isinstance(row, BlendRow):
        return RowRunner(plan, place, caches[place])
    by_folder = {cache.row.folder: cache for cache in caches}
    return BlendRunner(plan, place, caches[place], [by_folder[member.folder] for member in row.members])


def _run(plan: Plan, due: dict[RowRunner, list[Slot]], total: int) -> None:
    due = {runner: slots for runner, slots in due.items() if slots}
    if not due:
        return
    workload = Workload(plan.setting, plan.folds, [row.recipe for row in plan.rows])
    libraries = {name for runner in due for name in fingerprint.declared_libraries(runner.row.adapter)}
    executor = choose_executor(workload, plan.options, libraries)
    cells = sum(map(len, due.values()))
    trials = sum(runner.row.trials * len(runner.batches(slots)) for runner, slots in due.items())
    seconds = {runner.row.folder: known for runner in due if (known := runner.cache.seconds) is not None}
    with progress(cells + trials, f"{cells} of {total} cells to run", not plan.options.debug) as advance:
        tasks = [task for runner, slots in due.items() for task in runner.tasks(slots, advance)]
        run_tasks(tasks, executor, seconds, inline=plan.options.debug)


def _with_shared(asked: tuple[str, ...], earlier: list[str]) -> list[str]:
    """Each task that is asked for is also measured as the folder first measured it, so that all its rows compare."""
    metrics = list(asked)
    for kinds in m.TASKS.values():
        if any(m.kind(name) in kinds for name in asked):
            metrics.append(next(name for name in earlier if m.kind(name) in kinds))
    return metrics
