"""From options to a fitted model: a plan whose one fold is all the data."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace

from recgrid.blend.jobs import KINDS, learn_blend
from recgrid.cell.meter import Meter
from recgrid.cell.result import Blending
from recgrid.cell.run import Context, run_validation
from recgrid.cell.setting import Setting
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import check_device, unmet
from recgrid.contract.spec import LIST_BLEND, RATING_BLEND, Spec
from recgrid.data.dataset import Dataset
from recgrid.data.defaults import choose_seen, choose_split
from recgrid.data.fold import Fold
from recgrid.data.ordered_splits import Last
from recgrid.data.protocol import Protocol, TooLittle, parse_split
from recgrid.data.random_splits import Holdout
from recgrid.data.split import Split
from recgrid.errors import RecgridError, describe
from recgrid.experiment.models import Models
from recgrid.machine import available_memory, too_big
from recgrid.plugins.discovery import discover
from recgrid.read.load import load
from recgrid.serving.fitted import FITTING, Fitted, Part
from recgrid.serving.measured import read_measured
from recgrid.serving.options import FitOptions
from recgrid.terminal import say


def fit_model(options: FitOptions) -> Fitted:
    if options.from_run:
        return _fit_measured(options)
    models = Models(discover(options.adapter_dir))
    models.choose(options.adapters)
    if not models.specs:
        raise RecgridError("name the model to fit, as in --adapter ease")
    if len(models.specs) > 1 and not options.blend:
        raise RecgridError("this takes one model, with one value for each parameter; `recgrid fit --blend` takes more")
    if options.split:
        parse_split(options.split)  # a slip shows before a large file is read
    data, protocol = _data(options, list(models.adapters.values()))
    protocol = replace(protocol, split=_validating_split(data, protocol, options.split))
    fitted = Fitted(next(iter(models.specs)), data, protocol, options.threads, options.device)
    if not options.blend:
        return _fit(fitted, models, models.specs[fitted.label], None)
    of_ratings = all(adapter.predicts_ratings for adapter in models.adapters.values())
    spec, blending = _learn(fitted, models, RATING_BLEND if of_ratings else LIST_BLEND)
    return _fit(fitted, models, spec, blending)


def _fit_measured(options: FitOptions) -> Fitted:
    measured = read_measured(options)
    data, protocol = _data(measured.options, list(measured.models.adapters.values()))
    fitted = Fitted(measured.spec.label, data, replace(protocol, split=measured.split), options.threads, options.device)
    return _fit(fitted, measured.models, measured.spec, measured.blending)


def _fit(fitted: Fitted, models: Models, spec: Spec, blending: Blending | None) -> Fitted:
    for part in spec.parts:
        if obstacle := _obstacle(models.adapter(part), fitted):
            raise RecgridError(f"{part.label} {obstacle}")
    fitted.label = spec.label
    fitted.parts = [fitted.fit(Part(part, models.adapter(part), models.sources[part.label])) for part in spec.parts]
    if blending:
        fitted.blend = KINDS[spec.name](blending, fitted.train, fitted.protocol)
        shares = ", ".join(f"{label} {share:.0%}" for label, share in blending.shares.items())
        say(f"{spec.label} is {blending.method}. Members: {shares}")
    return fitted


def _learn(fitted: Fitted, models: Models, name: str) -> tuple[Spec, Blending]:
    """The blend of the members that it keeps."""
    context, answers, candidates = Context(fitted.setting, fitted.everything, Meter()), {}, []
    for spec in sorted(models.specs.values(), key=lambda spec: spec.folder):
        adapter = models.adapter(spec)
        try:
            if adapter.predicts_ratings and name == LIST_BLEND:
                raise RecgridError("it predicts ratings, and this blend is of lists")
            if obstacle := _obstacle(adapter, fitted):
                raise RecgridError(f"it {obstacle}")
            with FITTING, redirect_stdout(sys.stderr):
                result = run_validation(context, adapter)
        except Exception as error:  # one member's trouble costs the blend only that member
            say(f"{spec.label} is left out: {describe(error)}")
            continue
        assert result.answers
        answers[spec.label] = result.answers
        candidates.append(replace(spec, epochs=result.best_epoch))
    if not candidates:
        raise RecgridError("none of the models can be fitted on this data")
    learnt = learn_blend(context, spec=Spec(name, name, members=tuple(candidates)), answers=answers)
    if learnt.note:
        say(f"{name} {learnt.note}")
    assert learnt.blending
    return Spec(name, name, members=learnt.blending.members), learnt.blending


def _data(options: FitOptions, adapters: Sequence[Adapter]) -> tuple[Dataset, Protocol]:
    """Users and items that only a features file names join it, if the models can score them."""
    check_device(options.device, adapters)
    data = load(options, options.test).whole()
    seen, reason = choose_seen(data)
    protocol = Protocol(Holdout(), options.seed, options.relevant, options.seen or seen, options.min_interactions)
    data = protocol.prepare(data)
    for note in (*data.notes, f"{data.name}: {data.summary()}"):
        say(note)
    if seen == "allow" and not options.seen:
        say(f"Defaults: allow seen items, as {reason}. Change with --seen.")
    if any(adapter.scores_new_users for adapter in adapters):
        data = data.with_new_users()
    if all(adapter.scores_new_items for adapter in adapters):
        data = data.with_new_items()
    return data, replace(protocol, min_interactions=1)  # the data is filtered now


def _validating_split(data: Dataset, protocol: Protocol, asked: str | None) -> Split:
    """The one asked for, or the first of the defaults that the data is long enough for."""
    *splits, simplest = choose_split(data, asked, test_file=False).splits
    for split in splits:
        with suppress(TooLittle):
            Setting.of(data, replace(protocol, split=split)).validation_queries(Fold.whole(data.events))
            return split
    simplest.check(data)
    return grammar.replace(simplest, {"context": 0}) if isinstance(simplest, Last) else simplest


def _obstacle(adapter: Adapter, fitted: Fitted) -> str | None:
    profile = fitted.setting.profile(fitted.everything)
    if reason := unmet(adapter, profile):
        return reason
    need, room = adapter.memory(profile), available_memory()
    return too_big(need, room, adapter.lighter) if need > room else None
