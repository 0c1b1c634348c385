"""The fits of one command. A spec is fitted at most once on a fold's validation part, and once on its training part."""

import math
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from recgrid.cell.result import Result
from recgrid.cell.run import DEPTH, run_test, run_validation
from recgrid.contract.needs import uses_torch
from recgrid.contract.spec import Spec
from recgrid.errors import describe
from recgrid.execute.schedule import Scheduler
from recgrid.execute.workload import Job
from recgrid.experiment.cache import cell_key
from recgrid.experiment.plan import Plan
from recgrid.plugins.staleness import Staleness
from recgrid.store.archive import Damaged
from recgrid.store.cells import read_cell, write_cell
from recgrid.store.folder import Store
from recgrid.store.row_cells import Slot


class Fits:
    """Whoever first asks for a fit runs its job, and any other task waits for that one."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        stale: Staleness,
        scheduler: Scheduler,
        metrics: Mapping[str, tuple[str, ...]],
        members: Collection[str],
    ) -> None:
        """`metrics` are what each row measures, and `members` the rows whose answers a blend will need; by label."""
        self.plan, self.store, self.stale, self.scheduler = plan, store, stale, scheduler
        self.metrics, self.members = metrics, members
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Result] = {}
        self._spill = Spill()
        self._is_chosen: dict[Path, bool] = {}
        """For the file of each trial with answers, whether any search chose it."""

    def validation(self, spec: Spec, slot: Slot, to_beat: float = -math.inf) -> Result:
        """Stored like a cell. The result comes without its answers; see `run_validation` for when they are kept."""
        key = ("validation", cell_key(self.store, self.plan, spec), slot)
        with self._lock(key):
            if key not in self._results:
                stored = None if self.plan.options.force else self._stored(spec, slot, with_answers=False)
                self._results[key] = stored or replace(self._validate(spec, slot, to_beat), answers=None)
            return self._results[key]

    def validation_answers(self, spec: Spec, slot: Slot) -> Result:
        result = self.validation(spec, slot)
        if result.status != "ok":
            return result
        with self._lock(self._file(spec, slot)):
            # A trial that once lost to another has kept no answers.
            return self._stored(spec, slot, with_answers=True) or self._validate(spec, slot, -math.inf)

    def test(self, spec: Spec, slot: Slot) -> Result:
        """The spec has no search left. If a blend or a search validates it anyway, that fit gives the epochs."""
        for_blend, is_first_tuned_run = spec.label in self.members, bool(spec.aim) and not slot.run
        validated = self.validation(spec, slot) if for_blend or is_first_tuned_run else None
        key = self._test_key(spec, slot)
        with self._lock(key):
            if key not in self._results:
                metrics, epochs = self.metrics[spec.label], validated.best_epoch if validated else None
                work = partial(run_test, metrics=metrics, aim=spec.aim, epochs=epochs, for_blend=for_blend)
                result = self.run(work, spec, slot)
                if validated and validated.curve and result.status == "ok":
                    result.curve = validated.curve
                    result.values["fit_s"] += validated.seconds
                self._keep_test(key, result)
            return self._results[key]

    def test_answers(self, spec: Spec, slot: Slot) -> Result:
        result = self.test(spec, slot)
        answers, model = self._spill.get(self._test_key(spec, slot))
        return Result(result.status, result.note, result.values, curve=result.curve, answers=answers, model=model)

    def run(self, work: Callable[..., Result], spec: Spec, slot: Slot) -> Result:
        """Run one job, with nothing stored or reused."""
        plan, depth = self.plan, DEPTH if spec.label in self.members else 0
        try:
            memory = plan.memory(spec, slot.fold, self.metrics[spec.label], depth)
            adapters = [plan.models.adapter(part) for part in spec.parts]
            lighter = "a blend of fewer or lighter models" if spec.members else adapters[0].lighter
        except Exception as error:  # the adapter's own declarations refuse these values
            return Result("failed", describe(error))
        needs_gpu = plan.options.device != "cpu" and any(map(uses_torch, adapters))
        return self.scheduler.run(Job(work, spec, slot.fold, slot.run, memory, lighter, needs_gpu))

    def searched(self, trials: list[Spec], chosen: Spec | None, slot: Slot) -> None:
        """Record which trial a search chose, so that `close` can drop the answers of the others."""
        for spec in trials:
            self._is_chosen.setdefault(self._file(spec, slot), False)
        if chosen:
            self._is_chosen[self._file(chosen, slot)] = True

    def close(self) -> None:
        """Answers are large, so a trial keeps them only if a search chose it."""
        self._spill.file.close()
        for file in [file for file, is_chosen in self._is_chosen.items() if not is_chosen]:
            if (cell := read_cell(file, with_answers=True)) and cell.result.answers:
                write_cell(file, replace(cell, result=replace(cell.result, answers=None)))

    def _lock(self, key: Hashable) -> threading.Lock:
        """`setdefault` is atomic. A defaultdict hashes twice, between which another thread could add its lock."""
        return self._locks.setdefault(key, threading.Lock())

    def _validate(self, spec: Spec, slot: Slot, to_beat: float) -> Result:
        is_test_too = self.plan.cut.protocol.split.validates_on_context
        metrics, for_blend = self.metrics[spec.label] if is_test_too else (), spec.label in self.members
        work = partial(run_validation, aim=spec.aim, to_beat=to_beat, test_metrics=metrics, for_blend=for_blend)
        result = self.run(work, spec, slot)
        if tested := result.on_test:
            tested.values["peak_mb"] = result.values["peak_mb"]
            self._keep_test(self._test_key(spec, slot), replace(tested, code=result.code, machine=result.machine))
        if result.status == "ok" or not self._stored(spec, slot, with_answers=False):
            key = cell_key(self.store, self.plan, spec)
            write_cell(self._file(spec, slot), self.store.cell(spec, key, (), result))
        return replace(result, on_test=None)

    def _stored(self, spec: Spec, slot: Slot, with_answers: bool) -> Result | None:
        try:
            cell = read_cell(self._file(spec, slot), with_answers)
        except Damaged:
            return None
        if cell is None or not cell.ok or (with_answers and cell.result.answers is None):
            return None
        is_current = cell.key == cell_key(self.store, self.plan, spec) and not self.stale(spec, cell.result.code)
        return cell.result if is_current else None

    def _file(self, spec: Spec, slot: Slot) -> Path:
        return self.store.path / "cells" / "validation" / f"{spec.fit_key}-{slot.file}"

    def _test_key(self, spec: Spec, slot: Slot) -> Hashable:
        return "test", cell_key(self.store, self.plan, spec), slot, self.metrics[spec.label], spec.label in self.members

    def _keep_test(self, key: Hashable, result: Result) -> None:
        self._spill.put(key, (result.answers, result.model))
        self._results[key] = replace(result, answers=None, model=b"")


class Spill:
    """Values that would fill the memory, in a temporary file that goes with this process, however that ends."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (its owner closes it)
        self._offsets: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._offsets[key] = self.file.seek(0, os.SEEK_END)
            pickle.dump(value, self.file, protocol=5)

    def get(self, key: Hashable) -> Any:
        with self._lock:
            self.file.seek(self._offsets[key])
            return pickle.load(self.file)
