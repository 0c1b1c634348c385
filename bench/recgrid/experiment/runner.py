"""Running one row's cells."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from recgrid.blend.base import Blend
from recgrid.cell.result import Result, Tuning
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import check_declarations, unmet, uses_torch
from recgrid.errors import describe
from recgrid.execute.local import Executor
from recgrid.execute.schedule import Task
from recgrid.execute.workload import Job
from recgrid.experiment.cache import RowCache
from recgrid.experiment.plan import Plan
from recgrid.plugins import fingerprint
from recgrid.store.row_cells import Slot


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
            memory = self._job(batch[0], self._values(batch[0])).memory
            yield Task(self.row.folder, memory, partial(self._complete, batch, advance))

    def _obstacle(self, slot: Slot) -> Result | None:
        adapter, profile = self.row.adapter, self.plan.profiles[slot.fold]
        try:
            if reason := unmet(adapter, profile):
                return Result("skipped", reason)
            check_declarations(adapter, profile)
        except Exception as error:  # from the adapter's own declarations
            return Result("failed", describe(error))
        return None

    def _complete(self, slots: list[Slot], advance: Callable[[], None], executor: Executor) -> float:
        """Returns the seconds that the model took."""
        started, seconds = time.monotonic(), 0.0
        tuning = self._search(slots[0].fold, advance, executor) if self.row.trials else None
        for slot in slots:
            result = self._tuned_cell(slot, tuning, executor) if tuning else self._cell(slot, executor)
            self.cache.save(slot, result)
            seconds += result.seconds + result.values.get("tune_s", 0)
            advance()
        return seconds or time.monotonic() - started

    def _cell(self, slot: Slot, executor: Executor) -> Result:
        result = executor.run(self._job(slot, self._values(slot)))
        if result.status == "ok":
            result.note = self.row.adapter.advice(self.plan.profiles[slot.fold]) or ""
        return result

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

    def _values(self, slot: Slot) -> dict[str, Any]:
        """What its recipe is built with, unless a search says otherwise."""
        return {}

    def _adapter(self, values: dict[str, Any]) -> Adapter:
        return grammar.replace(self.row.adapter, values)

    def _job(self, slot: Slot, values: dict[str, Any]) -> Job:
        plan, adapter, metrics = self.plan, self._adapter(values), self.cache.metrics
        return Job(
            recipe=self.place,
            fold=slot.fold,
            run=slot.run,
            metrics=metrics,
            aim=self.row.aim,
            parameters=values,
            memory=plan.memory(adapter, slot.fold, metrics),
            lighter=adapter.lighter,
            needs_gpu=plan.options.device != "cpu" and uses_torch(adapter),
        )


class BlendRunner(RowRunner):
    """A blend runs beside its members. It waits for a second round where it needs to know how they fared."""

    def __init__(self, plan: Plan, place: int, cache: RowCache, members: list[RowCache]) -> None:
        super().__init__(plan, place, cache)
        self.members, self.has_waited = members, False

    def runnable(self) -> list[Slot]:
        return [] if self._is_tuned else self.cache.due()

    def second_round(self) -> list[Slot]:
        """Those that need the values that tuning found, or to go on without a member that crashed, or with it again."""
        self.has_waited, waiting = True, self.cache.due() if self._is_tuned else []
        slots = (slot for slot in self.cache.slots if slot in waiting or self._lacking(slot) != self._lacked(slot))
        return [slot for slot in slots if len(self._lacking(slot)) < len(self.members)]

    @property
    def _is_tuned(self) -> bool:
        return any(member.row.trials for member in self.members)

    def _lacking(self, slot: Slot) -> list[str]:
        if not self.has_waited:
            return []
        return [member.row.label for member in self.members if Slot(slot.fold) in member.setbacks]

    def _lacked(self, slot: Slot) -> list[str]:
        """What the stored cell went without. One that finished with all its members needs no second round."""
        stored = None if slot in self.cache.setbacks else self.cache.current(slot)
        if stored is None or stored.blending is None:
            return []
        return stored.blending.lacking or self._lacking(slot)

    def _cell(self, slot: Slot, executor: Executor) -> Result:
        result = super()._cell(slot, executor)
        if result.blending:
            result.blending.lacking.extend(self._lacking(slot))
        return result

    def _values(self, slot: Slot) -> dict[str, Any]:
        present = (member for member in self.members if member.row.label not in self._lacking(slot))
        return {member.row.label: _tuned_values(member.current(Slot(slot.fold))) for member in present}

    def _adapter(self, values: dict[str, Any]) -> Adapter:
        blend = self.row.adapter
        assert isinstance(blend, Blend)
        return blend.of({label: grammar.replace(blend.members[label], own) for label, own in values.items()})


def _tuned_values(result: Result | None) -> dict[str, Any]:
    return result.tuning.best.values if result and result.tuning and result.tuning.best else {}
