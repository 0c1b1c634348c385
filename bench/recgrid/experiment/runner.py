"""From fits to cells: of a plain model, of a tuned one, and of a blend."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from recgrid.blend.jobs import learn_blend, run_blend_test
from recgrid.cell.metrics import sign
from recgrid.cell.result import Blending, Code, Result, Tuning
from recgrid.contract.spec import LIST_BLEND, Spec
from recgrid.experiment.fits import Fits
from recgrid.plugins import fingerprint
from recgrid.store.row_cells import Slot


def single_cell(fits: Fits, spec: Spec, slot: Slot, after_trial: Callable[[], None]) -> Result:
    if not spec.trials:
        result = fits.test(spec, slot)
        if result.status == "ok":
            return replace(result, note=fits.plan.models.adapter(spec).advice(fits.plan.profiles[slot.fold]) or "")
        return result
    tuning = search(fits, spec, slot.fold, after_trial)
    result = fits.test(spec.with_values(tuning.best.values), slot) if tuning.best else _no_trial_succeeded(tuning)
    harness = result.code.harness | {"search": fingerprint.harness("search")}
    code = replace(result.code, harness=harness, libraries=result.code.libraries | fingerprint.versions(["optuna"]))
    values = result.values | {"tune_s": sum(trial.seconds for trial in tuning.trials)}
    return replace(result, values=values, tuning=tuning, code=code)


def search(fits: Fits, spec: Spec, fold: int, after_trial: Callable[[], None] = lambda: None) -> Tuning:
    """The search is seeded, so a second call proposes the same trials, and finds their results stored."""
    from recgrid.experiment.search import tune

    best = -math.inf

    def attempt(values: dict[str, Any]) -> Result:
        nonlocal best
        result = fits.validation(spec.with_values(values), Slot(fold), to_beat=best)
        best = max(best, sign(spec.aim) * result.values.get(spec.aim, math.nan))
        after_trial()
        return result

    adapter, seed = fits.plan.models.adapter(spec), (fits.plan.cut.protocol.seed + fold) % 2**31
    tuning = tune(adapter, {name: adapter.ranges[name] for name in spec.searched}, spec.trials, spec.aim, seed, attempt)
    chosen = spec.with_values(tuning.best.values) if tuning.best else None
    fits.searched([spec.with_values(trial.values) for trial in tuning.trials], chosen, Slot(fold))
    return tuning


def _no_trial_succeeded(tuning: Tuning) -> Result:
    first = tuning.trials[0]
    status = "failed" if first.status == "ok" else first.status
    return Result(status, f"no trial succeeded: {first.note or 'no validation user counts'}")


class BlendCell:
    """It waits for its members' validation answers, learns, waits for the kept members' tests, and is tested."""

    def __init__(self, fits: Fits, spec: Spec, slot: Slot) -> None:
        self.fits, self.spec, self.slot = fits, spec, slot
        self.faults: dict[str, str] = {}
        self.validated: dict[str, Result] = {}
        self.candidates: dict[str, Spec] = {}

    def result(self, stored: Result | None) -> Result:
        """`stored` is the cell's current result. It is reused if it chose among the same candidates.

        If a kept member fails its test, the blend is learnt again without it.
        """
        self.fits.scheduler.map(self._validate, self.spec.members)
        while candidates := tuple(self.candidates[each.label] for each in self.spec.members if self._is_usable(each)):
            if stored and stored.blending and stored.blending.candidates == candidates:
                return stored
            learnt = self._learn(replace(self.spec, members=candidates))
            if learnt.blending is None:
                return learnt
            tested = self.fits.scheduler.map(self._test, learnt.blending.members)
            if all(each.status == "ok" for each in tested):
                return self._combine(learnt, learnt.blending, tested)
        reasons = "; ".join(f"{label}: {fault}" for label, fault in sorted(self.faults.items()))
        return Result("skipped", f"no member could be fitted: {reasons}")

    def _is_usable(self, member: Spec) -> bool:
        return member.label not in self.faults

    def _slot_of(self, member: Spec) -> Slot:
        return Slot(self.slot.fold) if self.fits.plan.models.is_deterministic(member) else self.slot

    def _validate(self, member: Spec) -> Result:
        if member.trials:
            tuning = search(self.fits, member, self.slot.fold)
            if tuning.best is None:
                return self._note_fault(member, _no_trial_succeeded(tuning))
            member = member.with_values(tuning.best.values)
        result = self.validated[member.label] = self.fits.validation_answers(member, self._slot_of(member))
        self.candidates[member.label] = replace(member, epochs=result.best_epoch, default=False)
        return self._note_fault(member, result)

    def _test(self, member: Spec) -> Result:
        return self._note_fault(member, self.fits.test_answers(replace(member, epochs=None), self._slot_of(member)))

    def _note_fault(self, member: Spec, result: Result) -> Result:
        """One member's trouble costs the blend only that member."""
        if result.status != "ok":
            self.faults[member.label] = result.note
        return result

    def _learn(self, spec: Spec) -> Result:
        answers = {each.label: found for each in spec.members if (found := self.validated[each.label].answers)}
        return self.fits.run(partial(learn_blend, spec=spec, answers=answers), spec, self.slot)

    def _combine(self, learnt: Result, blending: Blending, tested: list[Result]) -> Result:
        name, metrics = self.spec.name, self.fits.metrics[self.spec.label]
        work = partial(run_blend_test, name=name, blending=blending, tested=tested, metrics=metrics)
        result = self.fits.run(work, replace(self.spec, members=blending.members), self.slot)
        if result.status != "ok":
            return result
        self._add_costs(result, learnt, dict(zip(blending.shares, tested, strict=True)))
        harness = {part: fingerprint.harness(part) for part in ("cell", "blend")}
        libraries = fingerprint.versions(["lightgbm"] if name == LIST_BLEND else [])
        members = {each.label: self.validated[each.label].code for each in blending.candidates}
        blending = replace(blending, faults=dict(sorted(self.faults.items())))
        return replace(
            result, note=learnt.note, blending=blending, code=Code(harness, libraries=libraries, members=members)
        )

    def _add_costs(self, result: Result, learnt: Result, tested: dict[str, Result]) -> None:
        """Its time includes each of its members' fits once, and its memory is the most that any of its jobs took."""
        costs, jobs = result.values, [learnt, *self.validated.values(), *tested.values()]
        costs["peak_mb"] = max(costs["peak_mb"], *(job.values.get("peak_mb", 0) for job in jobs))
        costs["fit_s"] += learnt.seconds + sum(each.seconds for each in self.validated.values())
        for label, member in tested.items():
            costs["fit_s"] += member.values["fit_s"]
            if member.curve or self.fits.plan.cut.protocol.split.validates_on_context:  # it holds the first fit too
                costs["fit_s"] -= min(self.validated[label].values["fit_s"], member.values["fit_s"])
            if member.answers:
                costs["score_s"] += member.values["score_s"]
