"""A row of the grid: one adapter with its parameters, tuned or not. Users know it as a model."""

import pickle
import re
import uuid
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.grammar import Search
from recgrid.exchange.adapter import Predicted
from recgrid.plugins.blend_recipe import BlendRecipe
from recgrid.plugins.folder import Origin, digest
from recgrid.plugins.source import Recipe


@dataclass(frozen=True)
class Row:
    adapter: Adapter
    origin: Origin | None
    """None for an instance whose class is in no plug-in folder; its cells are never reused."""
    by_default: bool = False
    """Nobody named it: it came with the set `default`."""
    trials: int = 0
    aim: str = ""
    """The metric that tuning aims at."""
    is_timed: ClassVar[bool] = True

    @cached_property
    def recipe(self) -> Recipe | BlendRecipe:
        return Recipe.of(self.adapter, self.origin)

    @cached_property
    def source(self) -> object:
        """An instance from Python can hold anything, so nothing that it once gave stands for what it gives now."""
        return self.origin.file if self.origin else uuid.uuid4().hex

    @cached_property
    def open_ranges(self) -> dict[str, Search]:
        """The ranges of the parameters that nobody fixed."""
        fixed = grammar.given(self.adapter)
        return {name: search for name, search in self.adapter.ranges.items() if name not in fixed}

    @cached_property
    def parameters(self) -> dict[str, Any]:
        resolved = grammar.resolved(self.adapter)
        return {name: str(value) if isinstance(value, Path) else value for name, value in resolved.items()}

    @cached_property
    def label(self) -> str:
        if not self.trials:
            return grammar.label(self.adapter)
        fixed = grammar.given(self.adapter) & set(self.adapter.ranges)
        return f"{grammar.label(self.adapter, fixed, self.open_ranges)} (tuned {self.trials}, {self.aim})"

    @cached_property
    def folder(self) -> str:
        """A name that is the same for the same resolved parameters, and safe on every file system."""
        tuning = (self.trials, self.aim, sorted(self.open_ranges)) if self.trials else ()
        identity = digest([self.adapter.name, sorted(self.parameters.items()), tuning])
        return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', self.label)[:80].strip('_')}-{identity[:8]}"

    @cached_property
    def record(self) -> dict[str, Any]:
        """What is stored with each of its cells."""
        source = None
        if self.origin:
            folder = None if self.origin.is_built_in else str(self.origin.folder.path)
            source = {"folder": folder, "file": self.origin.file}
        return {
            "label": self.label,
            "name": self.adapter.name,
            "parameters": self.parameters,
            "default": self.by_default,
            "trials": self.trials,
            "aim": self.aim,
            "source": source,
        }

    def can_measure(self, metric: str) -> bool:
        return self.adapter.predicts_ratings or not m.needs_ratings(metric)


@dataclass(frozen=True)
class PredictionRow(Row):
    """The row of one `--predictions`."""

    adapter: Predicted
    name: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file that it was read from, by path."""
    is_timed: ClassVar[bool] = False

    @cached_property
    def recipe(self) -> Recipe:
        return _PredictionRecipe(self.adapter.name, {}, {}, None, pickle.dumps(self.adapter), {}, self.files)

    @cached_property
    def source(self) -> object:
        scores = self.adapter.scores.values()
        content = [digest(part.tobytes()) for own in scores for part in (own.indptr, own.indices, own.data)]
        return [content, self.adapter.are_ratings, self.adapter.note]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return {"name": self.name}

    @cached_property
    def label(self) -> str:
        return self.name

    def can_measure(self, metric: str) -> bool:
        """Predicted ratings are of the held-out pairs, so a list made from them would hold nothing but hits."""
        return self.adapter.predicts_ratings == m.needs_ratings(metric)


@dataclass(frozen=True)
class _PredictionRecipe(Recipe):
    files: dict[str, str]

    @cached_property
    def input_digests(self) -> dict[str, str]:
        return self.files
