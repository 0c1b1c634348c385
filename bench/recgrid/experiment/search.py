"""Searching an adapter's ranges on validation data."""

import math
import threading
from collections.abc import Callable, Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from recgrid.cell.metrics import sign
from recgrid.cell.result import Result, Trial, Tuning
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.grammar import Parameter, Search

_VERBOSITY = threading.Lock()


def tune(
    adapter: Adapter,
    ranges: Mapping[str, Search],
    count: int,
    aim: str,
    seed: int,
    attempt: Callable[[dict[str, Any]], Result],
) -> Tuning:
    """The defaults go first."""
    declared = grammar.parameters(type(adapter))
    space = {name: _distribution(declared[name], search) for name, search in ranges.items()}
    study = _new_study(optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(3, min(10, count // 3))))

    def run(values: dict[str, Any]) -> Trial:
        result = attempt(values)
        score = result.values.get(aim, math.nan)
        return Trial(values, result.status, result.note, result.seconds, None if math.isnan(score) else score)

    def objective(trial: Trial) -> float:
        """A trial with no score is the worst. Told as a failure, the sampler would take its region for unexplored."""
        return -math.inf if trial.score is None else sign(aim) * trial.score

    trials = [run({name: grammar.resolved(adapter)[name] for name in space})]
    known = {name: value for name, value in trials[0].values.items() if _within(value, ranges[name], declared[name])}
    if known:
        distributions = {name: space[name] for name in known}
        study.add_trial(
            optuna.trial.create_trial(params=known, distributions=distributions, value=objective(trials[0]))
        )
    for _ in range(1, count):
        proposal = study.ask(space)
        trials.append(run({name: _tidy(value) for name, value in proposal.params.items()}))
        study.tell(proposal, objective(trials[-1]))
    return Tuning(aim, trials)


def _new_study(sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """Without the line that Optuna logs about it, and with the caller's verbosity kept."""
    with _VERBOSITY:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            return optuna.create_study(direction="maximize", sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)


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
