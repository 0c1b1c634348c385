"""A fitted model, with the data that it was fitted on."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from recgrid.blend.jobs import Blend
from recgrid.cell.fit import fit, prepared
from recgrid.cell.rank import Fallback, Ranker, Recommender
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.spec import Spec, plain_parameters
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol
from recgrid.errors import RecgridError, describe
from recgrid.plugins.source import Source
from recgrid.serving.neighbours import for_any_history

FITTING = threading.RLock()
"""Held while an adapter fits, which takes the process's random generators and thread pools. Serving takes none."""


@dataclass(frozen=True)
class Part:
    """The model, or one member of a blend."""

    spec: Spec
    adapter: Adapter
    source: Source


@dataclass
class Fitted:
    label: str
    data: Dataset
    protocol: Protocol
    """Its split serves only to cut validation data."""
    threads: int = 1
    device: str = "cpu"
    parts: list[Part] = field(default_factory=list)
    blend: Blend | None = None
    _turns: threading.RLock = field(default_factory=threading.RLock)

    @cached_property
    def setting(self) -> Setting:
        return Setting.of(self.data, self.protocol, self.threads, self.device)

    @cached_property
    def everything(self) -> Fold:
        return Fold.whole(self.data.events)

    @cached_property
    def train(self) -> Train:
        return self.setting.train(self.everything)

    @cached_property
    def fallback(self) -> Fallback:
        return Fallback(self.train)

    @cached_property
    def for_users(self) -> Recommender:
        return self._recommender([part.adapter for part in self.parts])

    @cached_property
    def for_histories(self) -> Recommender:
        return self._recommender([for_any_history(part.adapter, self.train, part.spec.label) for part in self.parts])

    def fit(self, part: Part) -> Part:
        """The spec that comes back has the epochs, and the values that defaults of None came to."""
        spec, adapter = part.spec, part.adapter
        with explained(spec.label), FITTING, redirect_stdout(sys.stderr), prepared(adapter, self.train):
            curve = fit(adapter, self.train, lambda: self.setting.validation(self.everything), spec.aim, spec.epochs)
        with suppress(RecgridError):  # `fit` has put something else under a parameter's name
            resolved = plain_parameters(adapter)
            spec = spec.with_values({name: resolved[name] for name in resolved if spec.parameters.get(name) is None})
        return replace(part, spec=replace(spec, epochs=curve.best_epoch if curve else spec.epochs))

    @contextmanager
    def scoring(self) -> Iterator[None]:
        """Threads take turns, unless every part is safe in threads."""
        is_safe = all(part.adapter.thread_safe for part in self.parts)
        with explained(self.label), nullcontext() if is_safe else self._turns:
            yield

    def _recommender(self, adapters: list[Adapter]) -> Recommender:
        if self.blend:
            return self.blend.recommender(adapters, self.fallback)
        return Ranker(adapters[0], self.train, self.fallback)


@contextmanager
def explained(label: str) -> Iterator[None]:
    """Around an adapter's own code."""
    try:
        yield
    except Exception as error:
        raise RecgridError(f"{label}: {describe(error)}") from error
