"""From options to a fitted model."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from recgrid.blend.lists import ListBlend
from recgrid.blend.ratings import RatingBlend
from recgrid.cell.device import check_device
from recgrid.cell.ensemble import Ensemble
from recgrid.cell.setting import Setting
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import unmet
from recgrid.contract.train import Profile
from recgrid.data.dataset import Dataset
from recgrid.data.defaults import choose_seen, choose_split
from recgrid.data.fold import Fold
from recgrid.data.ordered_splits import Last
from recgrid.data.protocol import Protocol, TooLittle, parse_split
from recgrid.data.random_splits import Holdout
from recgrid.data.split import Split
from recgrid.errors import RecgridError
from recgrid.machine import available_memory, too_big
from recgrid.plugins.discovery import discover
from recgrid.plugins.source import Recipe
from recgrid.read.load import load
from recgrid.serving.fitted import Fitted
from recgrid.serving.items import Stock
from recgrid.serving.options import FitOptions
from recgrid.serving.users import with_new_person
from recgrid.terminal import say


def fit_model(options: FitOptions, likes: Sequence[object] = ()) -> Fitted:
    """With `likes`, a new person who has them is added to the data, as its last user."""
    adapters, recipes = _adapters(options)
    data, protocol = _data(options, any(adapter.scores_new_items for adapter in adapters.values()))
    if likes:
        data = with_new_person(data, protocol, Stock(data).named(likes, "--like"))
    profile = Setting.of(data, protocol).profile(Fold.whole(data.events))
    if options.blend:
        adapter: Adapter = _blend(adapters, profile)
    else:
        (adapter,) = adapters.values()
    if obstacle := _obstacle(adapter, profile):
        raise RecgridError(f"{adapter} {obstacle}")
    fitted = Fitted(data, protocol, adapter, recipes, options.threads, options.device)
    fitted.fit()
    if isinstance(adapter, Ensemble):
        _describe(adapter, profile)
    return fitted


def _adapters(options: FitOptions) -> tuple[dict[str, Adapter], dict[str, Recipe]]:
    """Checked before any data is read. A blend's members are in an order that the command's does not change."""
    catalogue = discover(options.adapter_dir)
    named = {str(adapter): adapter for given in options.adapters for adapter in catalogue.resolve(given)}
    if not named:
        raise RecgridError("name the model to fit, as in --adapter ease")
    if len(named) > 1 and not options.blend:
        raise RecgridError("this takes one model, with one value for each parameter; `recgrid fit --blend` takes more")
    if options.split:
        parse_split(options.split)
    check_device(options.device, named.values())
    origins = catalogue.origins
    recipes = {label: Recipe.of(each, origins.get(type(each)), for_workers=False) for label, each in named.items()}
    return {label: copy.copy(named[label]) for label in sorted(named)}, recipes


def _data(options: FitOptions, new_stock: bool) -> tuple[Dataset, Protocol]:
    data = load(options, new_stock=new_stock).whole()
    seen, reason = choose_seen(data)
    protocol = Protocol(Holdout(), options.seed, options.relevant, options.seen or seen, options.min_interactions)
    data = protocol.prepare(data)
    for note in (*data.notes, f"{data.name}: {data.summary()}"):
        say(note)
    if seen == "allow" and not options.seen:
        say(f"Defaults: allow seen items, as {reason}. Change with --seen.")
    protocol = replace(protocol, min_interactions=1)  # the data is filtered now
    return data, replace(protocol, split=_validating_split(data, protocol, options.split))


def _validating_split(data: Dataset, protocol: Protocol, asked: str | None) -> Split:
    """The one asked for, or the first of the defaults that the data is long enough for."""
    *splits, simplest = choose_split(data, asked, test_file=False).splits
    for split in splits:
        with suppress(TooLittle):
            Setting.of(data, replace(protocol, split=split)).validation_queries(Fold.whole(data.events))
            return split
    simplest.check(data)
    return grammar.replace(simplest, {"context": 0}) if isinstance(simplest, Last) else simplest


def _blend(adapters: dict[str, Adapter], profile: Profile) -> Adapter:
    """Of ratings if all of them predict ratings; else of those that rank."""
    of_ratings = all(adapter.predicts_ratings for adapter in adapters.values())
    members = {}
    for label, adapter in adapters.items():
        if adapter.predicts_ratings and not of_ratings:
            say(f"{label} is left out: it predicts ratings, and this blend is of lists")
        elif obstacle := _obstacle(adapter, profile):
            say(f"{label} is left out: it {obstacle}")
        else:
            members[label] = adapter
    if not members:
        raise RecgridError("none of the models can be fitted on this data")
    return (RatingBlend if of_ratings else ListBlend).of(members)


def _obstacle(adapter: Adapter, profile: Profile) -> str | None:
    if reason := unmet(adapter, profile):
        return reason
    need, room = adapter.memory(profile), available_memory()
    return too_big(need, room, adapter.lighter) if need > room else None


def _describe(blend: Ensemble, profile: Profile) -> None:
    for label, fault in blend.blending.faults.items():
        say(f"{label} is left out: {fault}")
    shares = ", ".join(f"{label} {share:.0%}" for label, share in blend.blending.shares.items())
    say(f"{blend} is {blend.blending.method}. Members: {shares}")
    if advice := blend.advice(profile):
        say(f"{blend} {advice}")
