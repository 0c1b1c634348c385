"""The models that options name, for a run and for `fit` alike: their specs, and the adapters behind them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from recgrid.cell import metrics as m
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import unmet
from recgrid.contract.spec import LIST_BLEND, RATING_BLEND, Spec
from recgrid.contract.train import Profile
from recgrid.errors import RecgridError
from recgrid.exchange.adapter import Predicted
from recgrid.plugins.discovery import Registry
from recgrid.plugins.source import Source


class Models:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.specs: dict[str, Spec] = {}
        """By label. So are `adapters` and `sources`, which hold no blends."""
        self.adapters: dict[str, Adapter] = {}
        self.sources: dict[str, Source] = {}

    def choose(self, named: Iterable[Any], trials: int = 0, aims: Iterable[str] = ()) -> list[Spec]:
        """Add what `--adapter` names. With `trials`, each is tuned for the first of `aims` that it can measure."""
        chosen = []
        for given in named:
            for adapter in self.registry.resolve(given):
                origin = self.registry.origins.get(type(adapter))
                spec = _tuned(Spec.of(adapter, origin.record if origin else None), adapter, trials, aims)
                earlier = self.specs.get(spec.label)
                if earlier and not origin and self.adapters[spec.label] is not adapter:
                    raise RecgridError(
                        f"two adapters have the label {spec.label}; give them different names or parameters"
                    )
                by_default = given == "default" and (earlier is None or earlier.default)
                chosen.append(self.add(replace(spec, default=by_default), adapter, Source.of(adapter, origin)))
        if len(self.specs) > grammar.MAX_ROWS:
            limit = f"the limit is {grammar.MAX_ROWS:,}"
            raise RecgridError(f"that is {len(self.specs):,} models and {limit}; use --tune to search")
        return chosen

    def add(self, spec: Spec, adapter: Adapter, source: Source) -> Spec:
        self.specs[spec.label], self.adapters[spec.label], self.sources[spec.label] = spec, adapter, source
        return spec

    def adapter(self, spec: Spec) -> Adapter:
        """A fresh copy, with the spec's values."""
        return spec.applied_to(self.adapters[spec.label])

    def is_deterministic(self, spec: Spec) -> bool:
        return all(self.adapters[part.label].deterministic for part in spec.parts)

    def can_measure(self, spec: Spec, metric: str) -> bool:
        return _can_measure(self.adapters[spec.parts[0].label], metric)

    def blend(self, name: str, profiles: list[Profile]) -> Spec:
        """Of the models of its kind that can run, sorted so that the order of `--adapter` has no effect."""
        singles = (self.specs[label] for label in self.adapters)
        of_its_kind = (spec for spec in singles if self.can_measure(spec, "rmse") == (name == RATING_BLEND))
        members = sorted((spec for spec in of_its_kind if self._can_run(spec, profiles)), key=lambda spec: spec.folder)
        return Spec(name, name, members=tuple(members))

    def add_blends(self, metrics: tuple[str, ...], profiles: list[Profile]) -> None:
        wanted = ((LIST_BLEND, m.needs_lists), (RATING_BLEND, m.needs_ratings))
        blends = [self.blend(name, profiles) for name, is_measured in wanted if any(map(is_measured, metrics))]
        if not any(len(blend.members) > 1 for blend in blends):
            raise RecgridError(
                "--blend needs two models that rank, or two that predict ratings, which can run on this data and "
                "have the metrics asked for; add an --adapter"
            )
        self.specs |= {blend.label: blend for blend in blends if len(blend.members) > 1}

    def _can_run(self, spec: Spec, profiles: list[Profile]) -> bool:
        with suppress(Exception):  # from the adapter's own declarations; its own row reports it
            return not any(unmet(self.adapters[spec.label], profile) for profile in profiles)
        return False


def open_ranges(adapter: Adapter) -> tuple[str, ...]:
    """The parameters with a range that nobody fixed."""
    return tuple(name for name in adapter.ranges if name not in grammar.given(adapter))


def _tuned(spec: Spec, adapter: Adapter, trials: int, aims: Iterable[str]) -> Spec:
    """The spec with its search; unchanged if the adapter has no open range."""
    searched = open_ranges(adapter)
    if not (trials and searched):
        return spec
    aim = next(metric for metric in aims if _can_measure(adapter, metric))
    label = grammar.label(adapter, also=set(adapter.ranges) - set(searched), without=searched)
    return replace(spec, label=f"{label} (tuned {trials}, {aim})", trials=trials, searched=searched, aim=aim)


def _can_measure(adapter: Adapter, metric: str) -> bool:
    if isinstance(adapter, Predicted):  # its ratings are of the held-out pairs, so a list would hold nothing but hits
        return adapter.predicts_ratings == m.needs_ratings(metric)
    return adapter.predicts_ratings or not m.needs_ratings(metric)
