"""A spec says exactly what to fit. Plans, jobs, cells and model files all hold this one value."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter

LIST_BLEND, RATING_BLEND = BLENDS = ("blend", "blend-ratings")


@dataclass(frozen=True)
class Spec:
    label: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    """Every parameter's value. A default of None stays None, and the adapter resolves it at each fit."""
    source: dict[str, Any] | None = None
    """The adapter's `file`, and its plug-in `folder` unless it is built in. None for a class from Python."""
    default: bool = False
    """Nobody named it: it came with the set `default`."""
    trials: int = 0
    searched: tuple[str, ...] = ()
    """How many trials of tuning choose the values of these parameters."""
    aim: str = ""
    """The metric that tuning, and then early stopping, go by."""
    epochs: int | None = None
    """For a `fit` that yields. None leaves them to early stopping."""
    members: tuple["Spec", ...] = ()
    """Of a blend."""

    @classmethod
    def of(cls, adapter: Adapter, source: dict[str, Any] | None = None) -> "Spec":
        return cls(grammar.label(adapter), adapter.name, plain_parameters(adapter), source)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Spec":
        members = tuple(map(cls.from_json, stored.get("members", ())))
        return replace(cls(**stored), searched=tuple(stored.get("searched", ())), members=members)

    @property
    def parts(self) -> tuple["Spec", ...]:
        """The specs of the adapters that it needs."""
        return self.members or (self,)

    @property
    def is_built_in(self) -> bool:
        return self.source is not None and self.source["folder"] is None

    @cached_property
    def folder(self) -> str:
        """A name that is the same for the same parameters or members, and is safe on every file system."""
        tuning = (self.trials, self.aim, sorted(self.searched)) if self.trials else ()
        members = [member.folder for member in self.members]
        identity = digest(members) if members else digest([self.name, sorted(self.parameters.items()), tuning])
        return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', self.label)[:80].strip('_')}-{identity[:8]}"

    @property
    def fit_key(self) -> str:
        """The same for specs that fit the same model, whichever rows they belong to."""
        return digest([self.name, sorted(self.parameters.items()), self.aim, self.epochs])

    def with_values(self, values: Mapping[str, Any]) -> "Spec":
        """What tuning tries, or has chosen."""
        return replace(self, parameters=self.parameters | dict(values), trials=0, searched=())

    def applied_to(self, adapter: Adapter) -> Adapter:
        """A copy of an unfitted adapter, with these parameters."""
        present = plain_parameters(adapter)
        values = {key: value for key, value in self.parameters.items() if key in present and value != present[key]}
        return grammar.replace(adapter, values)


def plain_parameters(adapter: Adapter) -> dict[str, Any]:
    """As JSON can hold them."""
    return {key: str(value) if isinstance(value, Path) else value for key, value in grammar.resolved(adapter).items()}


def digest(parts: object) -> str:
    content = parts if isinstance(parts, bytes) else repr(parts).encode()
    return hashlib.sha256(content).hexdigest()[:16]
