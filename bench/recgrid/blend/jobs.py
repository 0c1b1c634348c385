"""A blend's two jobs in a fold: learning from its members' validation answers, and being tested. Neither fits."""

import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module

from recgrid.blend import trees
from recgrid.blend.lists import ListBlend
from recgrid.blend.ratings import RatingBlend
from recgrid.cell.fit import fit, prepared
from recgrid.cell.result import Answers, Blending, Result
from recgrid.cell.run import Context, Evaluation
from recgrid.contract.adapter import Adapter
from recgrid.contract.spec import LIST_BLEND, RATING_BLEND, Spec
from recgrid.machine import native_threads

Blend = ListBlend | RatingBlend
KINDS: dict[str, type[Blend]] = {LIST_BLEND: ListBlend, RATING_BLEND: RatingBlend}


def learn_blend(context: Context, *_: Adapter, spec: Spec, answers: dict[str, Answers]) -> Result:
    """`answers` are those of the spec's members, by label."""
    train, queries = context.validation()
    obstacle = trees.obstacle() if spec.name == LIST_BLEND else None  # this imports LightGBM, off the clock
    import_module("scipy.optimize")
    with native_threads(train.threads), context.metered():
        blending = KINDS[spec.name].learner(train, queries, answers).learn()
        context.meter.lap("fit_s")
    note = f"is linear, as {obstacle}" if obstacle else ""
    return Result("ok", note, context.meter.costs, blending=replace(blending, candidates=spec.members))


def run_blend_test(
    context: Context,
    *members: Adapter,
    name: str,
    blending: Blending,
    tested: Sequence[Result],
    metrics: tuple[str, ...],
) -> Result:
    """`tested` holds each kept member's answers to the held-out queries, or else its fitted model."""
    train, queries = context.training()
    test, answers = Evaluation(train, queries, metrics), [each.answers for each in tested if each.answers]
    models = [pickle.loads(each.model) if each.model else member for member, each in zip(members, tested, strict=True)]
    if blending.trees:
        import_module("lightgbm")
    with ExitStack() as running:
        for model in [] if answers else models:
            running.enter_context(prepared(model, train))
        running.enter_context(context.metered())
        for model, result, spec in zip(models, tested, blending.members, strict=True):
            if not (result.answers or result.model):
                fit(model, train, context.validation, epochs=spec.epochs)
        blend = KINDS[name](blending, train, queries.protocol)
        context.meter.lap("fit_s")
        test.answer(blend.recommender(models, test.fallback, answers), context.meter)
    return test.result()
