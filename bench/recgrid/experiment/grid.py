"""Filling a results folder with a plan's cells."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from recgrid.catalogue import fingerprint
from recgrid.catalogue.staleness import Staleness
from recgrid.cell import metrics as m
from recgrid.cell.result import Result, Tuning
from recgrid.contract import grammar
from recgrid.contract.needs import unmet, uses_torch
from recgrid.errors import describe
from recgrid.execute.choice import choose_executor
from recgrid.execute.local import Executor
from recgrid.execute.schedule import Task, run_tasks
from recgrid.execute.workload import Job, Workload
from recgrid.experiment.cache import RowCache
from recgrid.experiment.memory import cell_memory
from recgrid.experiment.plan import Plan
from recgrid.store.folder import Store
from recgrid.store.shelf import Slot
from recgrid.terminal import progress


def fill(plan: Plan, store: Store, stale: Staleness) -> list[str]:
    """Run and store every cell that is not yet stored. Returns the labels of the rows that failed or timed out."""
    metrics = _with_shared(plan.metrics, store.run["shared"])
    caches = [RowCache(store, row, metrics, plan.options, stale) for row in plan.rows]
    runners = [RowRunner(plan, place, cache) for place, cache in enumerate(caches)]
    try:
        if due := {runner: slots for runner in runners if (slots := runner.runnable())}:
            _run(plan, due, total=sum(len(cache.slots) for cache in caches))
    finally:
        for cache in caches:
            cache.settle()
    return [cache.row.label for cache in caches if any(each.status != "skipped" for each in cache.setbacks.values())]


class RowRunner:
    """Runs one row's cells, with their searches."""

    def __init__(self, plan: Plan, place: int, cache: RowCache) -> None:
        self.plan, self.place, self.row, self.cache = plan, place, plan.rows[place], cache

    def runnable(self) -> list[Slot]:
        """The cells that are due. One that cannot run is stored with the reason, and left out."""
        if not any(map(self.row.can_measure, self.plan.metrics)):
            if not self.cache.shelf.whole_runs:
                self.cache.save(Slot(0), Result("skipped", "predicts no ratings; add a ranking --metric"))
            return []
        slots = []
        for slot in self.cache.due():
            if obstacle := self._obstacle(slot):
                self.cache.save(slot, obstacle)
            else:
                slots.append(slot)
        return slots

    def batches(self, slots: list[Slot]) -> list[list[Slot]]:
        """The runs of a tuned fold share one search, so they go together."""
        if not self.row.trials:
            return [[slot] for slot in slots]
        return [[slot for slot in slots if slot.fold == fold] for fold in sorted({slot.fold for slot in slots})]

    def tasks(self, slots: list[Slot], advance: Callable[[], None]) -> Iterator[Task]:
        for batch in self.batches(slots):
            yield Task(self.row.folder, self._job(batch[0], {}).memory, partial(self._complete, batch, advance))

    def _obstacle(self, slot: Slot) -> Result | None:
        try:
            if reason := unmet(self.row.adapter, self.plan.profiles[slot.fold]):
                return Result("skipped", reason)
            self._job(slot, {})
            self.row.adapter.advice(self.plan.profiles[slot.fold])
        except Exception as error:  # from the adapter's own declarations
            return Result("failed", describe(error))
        return None

    def _complete(self, slots: list[Slot], advance: Callable[[], None], executor: Executor) -> float:
        """Returns the seconds that the model took."""
        started, seconds = time.monotonic(), 0.0
        tuning = self._search(slots[0].fold, advance, executor) if self.row.trials else None
        for slot in slots:
            result = self._tuned_cell(slot, tuning, executor) if tuning else executor.run(self._job(slot, {}))
            if result.status == "ok" and not tuning:
                result.note = self.row.adapter.advice(self.plan.profiles[slot.fold]) or ""
            self.cache.save(slot, result)
            seconds += result.seconds + result.values.get("tune_s", 0)
            advance()
        return seconds or time.monotonic() - started

    def _search(self, fold: int, advance: Callable[[], None], executor: Executor) -> Tuning:
        from recgrid.experiment.search import tune

        def run(values: dict[str, Any]) -> Result:
            try:
                job = replace(self._job(Slot(fold), values), is_trial=True)
            except Exception as error:  # the adapter's own declarations refuse these values
                return Result("failed", describe(error))
            return executor.run(job)

        def attempt(number: int, values: dict[str, Any]) -> Result:
            result = self.cache.trial(fold, number, values, partial(run, values))
            advance()
            return result

        row, seed = self.row, (self.plan.protocol.seed + fold) % 2**31
        return tune(row.adapter, row.open_ranges, row.trials, row.aim, seed, attempt)

    def _tuned_cell(self, slot: Slot, tuning: Tuning, executor: Executor) -> Result:
        if tuning.best:
            result = executor.run(self._job(slot, tuning.best.values))
        else:
            first = tuning.trials[0]
            status = "failed" if first.status == "ok" else first.status
            result = Result(status, f"no trial succeeded: {first.note or 'no validation user counts'}")
        result.tuning = tuning
        result.values["tune_s"] = sum(trial.seconds for trial in tuning.trials)
        result.code.harness["search"] = fingerprint.harness("search")
        result.code.libraries["optuna"] = fingerprint.version("optuna")
        return result

    def _job(self, slot: Slot, values: dict[str, Any]) -> Job:
        plan, adapter, metrics = self.plan, grammar.replace(self.row.adapter, values), self.cache.metrics
        profile, fold = plan.profiles[slot.fold], plan.folds[slot.fold]
        return Job(
            recipe=self.place,
            fold=slot.fold,
            run=slot.run,
            metrics=metrics,
            aim=self.row.aim,
            parameters=values,
            memory=cell_memory(adapter, profile, fold, plan.protocol.split.stepwise, metrics),
            lighter=adapter.lighter,
            needs_gpu=plan.options.device != "cpu" and uses_torch(adapter),
        )


def _run(plan: Plan, due: dict[RowRunner, list[Slot]], total: int) -> None:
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
