"""A fitted model, with the data that it was fitted on and the recipes that would fit it again."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property, partial

from recgrid.cell.ensemble import Ensemble
from recgrid.cell.fit import fit, prepared
from recgrid.cell.setting import Setting
from recgrid.contract.adapter import Adapter
from recgrid.contract.train import Train
from recgrid.data.dataset import Dataset
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol
from recgrid.errors import RecgridError, describe
from recgrid.plugins.source import Recipe

_GLOBAL_STATE = threading.RLock()
"""Held while an adapter has the process's random generators and thread pools to itself."""


@dataclass
class Fitted:
    data: Dataset
    protocol: Protocol
    """Its split serves only to cut validation data."""
    adapter: Adapter
    recipes: dict[str, Recipe]
    """Of the adapter, or of a blend's members; by label."""
    threads: int = 1
    device: str = "cpu"
    epochs: dict[str, int | None] = field(default_factory=dict)
    """The number that was chosen for each of those, if its `fit` yields."""

    @cached_property
    def setting(self) -> Setting:
        return Setting.of(self.data, self.protocol, self.threads, self.device)

    @cached_property
    def everything(self) -> Fold:
        return Fold.whole(self.data.events)

    @cached_property
    def train(self) -> Train:
        return self.setting.train(self.everything)

    @property
    def parts(self) -> dict[str, Adapter]:
        """The adapters of the recipes."""
        if isinstance(self.adapter, Ensemble):
            return self.adapter.members
        return dict.fromkeys(self.recipes, self.adapter)

    def fit(self) -> None:
        with self.running(self.adapter):
            curve = fit(self.adapter, self.train, partial(self.setting.validation, self.everything))
        if isinstance(self.adapter, Ensemble):
            self.recipes, self.epochs = {label: self.recipes[label] for label in self.parts}, self.adapter.epochs
        else:
            self.epochs = dict.fromkeys(self.recipes, curve.best_epoch if curve else None)

    @contextmanager
    def running(self, adapter: Adapter) -> Iterator[None]:
        """Around an adapter's own code."""
        with _explained(adapter), _GLOBAL_STATE, redirect_stdout(sys.stderr), prepared(adapter, self.train):
            yield

    @contextmanager
    def scoring(self) -> Iterator[None]:
        """An adapter that is safe in threads touches no global state, so it is spared the time of guarding that."""
        with _explained(self.adapter) if self.adapter.thread_safe else self.running(self.adapter):
            yield


@contextmanager
def _explained(adapter: Adapter) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RecgridError(f"{adapter}: {describe(error)}") from error
