"""Writing a model file: the training data, each part's recipe, and what each part learnt."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.blend.base import Blend
from recgrid.cell.score import score_users
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array, dense, occupied
from recgrid.machine import size
from recgrid.plugins import fingerprint
from recgrid.plugins.folder import digest
from recgrid.plugins.source import Recipe
from recgrid.serving.archive import MOST_BYTES, Arrays, write_archive
from recgrid.serving.fitted import Fitted
from recgrid.serving.state import Unstorable, Writer
from recgrid.serving.stored_data import stored_data
from recgrid.terminal import say
from recgrid.version import VERSION

PROBED_USERS, PROBED_ITEMS = 3, 1000
FORMAT_1_HARNESS = "341f38e71ff0142e"
"""Part of every code mark of format 1."""


def save(fitted: Fitted, path: Path) -> None:
    arrays = Arrays()
    about = {
        "recgrid": VERSION,
        "protocol": fitted.protocol.record,
        "data": stored_data(fitted.data, arrays),
        "parts": [_part(label, fitted, arrays) for label in fitted.parts],
        "blend": _blend(fitted, arrays),
    }
    write_archive(path, about, arrays)
    say(f"Saved {fitted.adapter} to {path}. It holds the training events.")


def code_mark(recipe: Recipe) -> str:
    """Of the code that gives a part's arrays their meaning: its own, and what that imports beside it."""
    if recipe.origin is None:
        return digest([FORMAT_1_HARNESS, *recipe.classes.values()])
    sources = recipe.origin.folder.sources
    files = [recipe.origin.file]
    for file in files:  # it grows
        names = fingerprint.imports(sources[file]).relative
        files += [each for each in sources if Path(each).parts[0].removesuffix(".py") in names and each not in files]
    return digest([FORMAT_1_HARNESS, *(sources[file].splitlines() for file in sorted(files))])


def probe(adapter: Adapter, fitted: Fitted) -> Array:
    """A few scores. They show if a model of someone's own needs more than what it keeps on `self`."""
    users = np.flatnonzero(occupied(fitted.train.ratings)[0])[:PROBED_USERS]
    with fitted.running(adapter):
        return np.array(dense(score_users(adapter, fitted.train, users))[:, :PROBED_ITEMS], np.float64)


def _part(label: str, fitted: Fitted, arrays: Arrays) -> dict[str, Any]:
    recipe, adapter = fitted.recipes[label], fitted.parts[label]
    is_built_in = recipe.origin is not None and recipe.origin.is_built_in
    defaults = {name: each.default for name, each in grammar.parameters(type(adapter)).items()}
    part = {
        "label": label,
        "name": recipe.name,
        "built_in": is_built_in,
        "file": recipe.origin.file if recipe.origin else None,
        "parameters": {name: grammar.spell(value) for name, value in (defaults | recipe.values).items()},
        "inputs": {name: [own.path.name, arrays.add(own.content)] for name, own in recipe.inputs.items()},
        "epochs": fitted.epochs[label],
        "code": code_mark(recipe),
    }
    before = len(arrays.stored)
    try:
        state = Writer(adapter, fitted.train, arrays).state()
        if sum(array.nbytes for array in arrays.stored) > 0.9 * MOST_BYTES:
            raise Unstorable(f"its arrays would pass the limit of {size(MOST_BYTES)}")
    except Unstorable as cause:
        del arrays.stored[before:]
        advice = "" if is_built_in else ". If scoring does not need it, name it in `unsaved`."
        say(f"{label} will be fitted again each time that it is loaded, as {cause}{advice}")
        return part | {"unstored": str(cause)}
    return part | {"state": state, "probe": None if is_built_in else arrays.add(probe(adapter, fitted))}


def _blend(fitted: Fitted, arrays: Arrays) -> dict[str, Any] | None:
    blend = fitted.adapter
    if not isinstance(blend, Blend):
        return None
    return {
        "name": blend.name,
        "about": asdict(blend.blending),
        "has_trees": blend.has_trees,
        "state": Writer(blend, fitted.train, arrays).state(),
    }
