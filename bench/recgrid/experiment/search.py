"""Searching an adapter's ranges on validation data."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from recgrid.cell.job import Result
from recgrid.cell.metrics import sign
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.grammar import Parameter, Search

optuna.logging.set_verbosity(optuna.logging.ERROR)


def tune(
    adapter: Adapter,
    ranges: Mapping[str, Search],
    trials: int,
    aim: str,
    seed: int,
    attempt: Callable[[int, dict[str, Any]], Result],
) -> dict[str, Any]:
    """The trials, and under "chosen" the best one's values (None if none succeeded). The defaults go first.

    The search repeats for one seed, so stored trials can stand in for their cells.
    """
    declared = grammar.parameters(type(adapter))
    space = {name: _distribution(declared[name], search) for name, search in ranges.items()}
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(3, min(10, trials // 3)))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    defaults = {name: getattr(adapter, name) for name in space}
    study.enqueue_trial(
        {name: value for name, value in defaults.items() if _within(value, ranges[name], declared[name])}
    )
    log: list[dict[str, Any]] = []
    for number in range(trials):
        trial = study.ask(space)
        values = {name: _tidy(value) for name, value in trial.params.items()} if number else defaults
        result = attempt(number, values)
        score = result.values.get(aim, math.nan)
        usable = result.status == "ok" and not math.isnan(score)
        if usable:
            study.tell(trial, sign(aim) * score)
        else:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        seconds = result.values.get("fit_s", 0) + result.values.get("score_s", 0)
        entry = {"values": values, "status": result.status, "note": result.note, "seconds": seconds}
        log.append(entry | {"score": score if usable else None})
    scored = [entry for entry in log if entry["score"] is not None]
    best = max(scored, key=lambda entry: sign(aim) * entry["score"], default=None)
    gain = best and sign(aim) * (best["score"] - scored[0]["score"])
    return {"trials": log, "chosen": best and best["values"], "gain": gain}


def _distribution(parameter: Parameter, search: Search) -> BaseDistribution:
    if parameter.choices:
        return CategoricalDistribution(list(parameter.choices.values()))
    if parameter.kind is int:
        return IntDistribution(int(search.low), int(search.high), log=search.log)
    return FloatDistribution(search.low, search.high, log=search.log)


def _within(value: Any, search: Search, parameter: Parameter) -> bool:
    return value is not None and bool(parameter.choices or search.low <= value <= search.high)


def _tidy(value: Any) -> Any:
    """Four digits, so that the values in a printed command are the ones that were tried."""
    return float(f"{value:.4g}") if isinstance(value, float) else value
