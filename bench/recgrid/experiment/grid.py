"""Filling a results folder with a plan's cells: reuse what is finished, run and store the rest."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle

from recgrid.catalogue.discovery import digest
from recgrid.cell import metrics as m
from recgrid.cell.job import Job, Result, Workload
from recgrid.contract import grammar
from recgrid.contract.needs import unmet
from recgrid.data.splits import Fold
from recgrid.errors import RecgridError, describe
from recgrid.execute import sharing
from recgrid.execute.local import Executor, InProcess, Pool
from recgrid.execute.schedule import Task, run_tasks
from recgrid.experiment.plan import Plan
from recgrid.experiment.row import Row
from recgrid.machine import usable_cores
from recgrid.store.atomic import write
from recgrid.store.cells import Cell, Damaged, read_cell, write_cell
from recgrid.store.folder import Store
from recgrid.terminal import progress, say

IDS = "cells/ids.json"
WORKER_BYTES, BYTES_PER_ROW, BYTES_PER_LIST_ENTRY = 400e6, 48, 48
"""What a cell takes before its adapter takes anything: libraries, the fold, and lists with their hits."""


class Grid:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store, self.options = plan, store, plan.options
        self.profiles = [plan.setting.profile(fold) for fold in plan.folds]
        self.seconds: dict[str, float] = {}

    def run(self) -> None:
        if not (self.store.path / IDS).exists():
            ids = {"users": self.plan.data.user_ids.tolist(), "items": self.plan.data.item_ids.tolist()}
            write(self.store.path / IDS, json.dumps(ids))
        cells = [(place, fold) for place in range(len(self.plan.rows)) for fold in range(len(self.plan.folds))]
        due = [(place, fold, metrics) for place, fold in cells if (metrics := self._due(self.plan.rows[place], fold))]
        if not due:
            return
        executor = self._executor()
        steps = sum(self.plan.rows[place].trials + 1 for place, _, _ in due)
        with progress(steps, f"{len(due)} of {len(cells)} cells to run", not self.options.debug) as advance:
            tasks = [
                Task(
                    self.plan.rows[cell[0]].folder, self._job(*cell, {}).memory, partial(self._complete, *cell, advance)
                )
                for cell in due
            ]
            run_tasks(tasks, executor, self.seconds, inline=self.options.debug)

    def _due(self, row: Row, fold: int) -> tuple[str, ...]:
        """The metrics to run a cell for; none if it is finished or cannot run."""
        metrics = tuple(each for each in self.plan.metrics if row.adapter.predicts_ratings or not m.needs_ratings(each))
        stored = self._read(self.store.cell(row.folder, fold))
        if stored and stored.result.status == "ok":
            self.seconds[row.folder] = stored.result.values["fit_s"] + stored.result.values["score_s"]
            if metrics and set(metrics) <= set(stored.metrics) and self._reusable(stored, row, self._key(row)):
                return ()
            if metrics and stored.key == self._key(row):  # asking for one metric more must not lose the others
                metrics = tuple(dict.fromkeys([*metrics, *stored.metrics]))
        try:
            reason = (
                unmet(row.adapter, self.profiles[fold]) if metrics else "predicts no ratings; add a ranking --metric"
            )
            obstacle = reason and Result("skipped", reason)
            if not obstacle:
                float(row.adapter.memory(self.profiles[fold]))
        except Exception as error:
            obstacle = Result("failed", describe(error))
        if obstacle:
            self._save(row, fold, metrics, obstacle)
        return () if obstacle else metrics

    def _complete(
        self, place: int, fold: int, metrics: tuple[str, ...], advance: Callable[[], None], executor: Executor
    ) -> float:
        row, started = self.plan.rows[place], time.monotonic()
        tuning: dict[str, Any] = {"chosen": {}}
        if row.trials:
            from recgrid.experiment.search import tune

            attempt = partial(self._trial, place, fold, advance, executor)
            seed = (self.options.seed + fold) % 2**31
            tuning = tune(row.adapter, row.open_ranges, row.trials, row.aim, seed, attempt)
        if tuning["chosen"] is None:
            first = tuning["trials"][0]
            status: Any = "failed" if first["status"] == "ok" else first["status"]
            result = Result(status, f"no trial succeeded: {first['note'] or 'no validation user counts'}")
        else:
            result = executor.run(self._job(place, fold, metrics, tuning["chosen"]))
        if row.trials:
            result.tuning = tuning
            result.values["tune_s"] = sum(trial["seconds"] for trial in tuning["trials"])
        self._save(row, fold, metrics, result)
        advance()
        own = result.values.get("fit_s", 0) + result.values.get("score_s", 0) + result.values.get("tune_s", 0)
        return own or time.monotonic() - started

    def _trial(
        self,
        place: int,
        fold: int,
        advance: Callable[[], None],
        executor: Executor,
        number: int,
        values: dict[str, Any],
    ) -> Result:
        row = self.plan.rows[place]
        path, key = self.store.cell(row.folder, fold, number), self._key(row, values)
        cell = self._read(path)
        if not (cell and self._reusable(cell, row, key)):
            try:
                job = self._job(place, fold, (row.aim,), values, validation=True)
            except Exception as error:  # the adapter's own declarations refuse these values
                result = Result("failed", describe(error))
            else:
                result = executor.run(job)
            cell = self._cell(row, key, (row.aim,), Result(result.status, result.note, result.values, log=result.log))
            write_cell(path, cell)
        advance()
        return cell.result

    def _job(
        self, place: int, fold: int, metrics: tuple[str, ...], values: dict[str, Any], validation: bool = False
    ) -> Job:
        adapter, profile = grammar.replace(self.plan.rows[place].adapter, values), self.profiles[fold]
        entries = profile.users * min(profile.items, max(map(m.length, metrics)))
        harness = WORKER_BYTES + BYTES_PER_ROW * len(self.plan.folds[fold].rows) + BYTES_PER_LIST_ENTRY * entries
        position = fold + validation * len(self.plan.folds)
        return Job(place, position, metrics, values, harness + adapter.memory(profile), adapter.lighter)

    def _key(self, row: Row, trial: dict[str, Any] | None = None) -> str:
        return digest([self.store.run["data"]["fingerprint"], row.folder, row.code, self.options.threads, trial])

    def _reusable(self, cell: Cell, row: Row, key: str) -> bool:
        return cell.key == key and cell.result.status == "ok" and row.source is not None and not self.options.force

    def _read(self, path: Path) -> Cell | None:
        try:
            return read_cell(path)
        except Damaged as damage:
            say(f"{damage}; running it again")
            return None

    def _cell(self, row: Row, key: str, metrics: tuple[str, ...], result: Result) -> Cell:
        run = self.store.run
        return Cell(row.record, run["data"]["fingerprint"], key, list(metrics), run["command"], result)

    def _save(self, row: Row, fold: int, metrics: tuple[str, ...], result: Result) -> None:
        path = self.store.cell(row.folder, fold)
        with suppress(Damaged):
            if result.status == "skipped" and (stored := read_cell(path)) and stored.result.status == "ok":
                if fold == 0:
                    say(f"{row.label} keeps its stored figures, and is not run: it {result.note}")
                return
        write_cell(path, self._cell(row, self._key(row), metrics, result))

    @cached_property
    def _workload(self) -> Workload:
        plan = self.plan
        validations: list[Fold] = []
        if any(row.trials for row in plan.rows):
            validations = [plan.split.validation(plan.data, fold, self.options.seed) for fold in plan.folds]
        folders = list({row.source.folder.package: row.source.folder for row in plan.rows if row.source}.values())
        return Workload(plan.setting, plan.folds + validations, folders, [_pickled(row) for row in plan.rows])

    def _executor(self) -> Executor:
        options = self.options
        if options.debug:
            return InProcess(self._workload)
        packed = sharing.pack(self._workload)
        if options.scheduler:
            from recgrid.execute.cluster import Cluster

            versions = {name: own for row in self.plan.rows for name, own in row.code["libraries"].items()}
            libraries = [name for name, own in versions.items() if name != "optuna" and own[0].isdigit()]
            return Cluster(options.scheduler, packed, options.jobs, options.threads, options.timeout, libraries)
        return Pool(packed, options.jobs or max(1, usable_cores() // options.threads), options.threads, options.timeout)


def _pickled(row: Row) -> bytes:
    """A class from outside the plug-in folders travels by value, as a worker may be unable to import it."""
    module = None if row.source else sys.modules.get(type(row.adapter).__module__)
    if module:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(row.adapter))
    except Exception as error:
        raise RecgridError(
            f"cannot send {row.label} to a worker ({describe(error)}); create that object in fit"
        ) from None
    finally:
        if module:
            cloudpickle.unregister_pickle_by_value(module)
