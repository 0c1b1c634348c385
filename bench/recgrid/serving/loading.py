"""Opening a model file. What cannot be restored from its arrays is fitted again from its recipe."""

import atexit
import copy
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.blend import trees
from recgrid.blend.base import Blend
from recgrid.blend.kinds import BLENDS
from recgrid.cell.device import check_device
from recgrid.cell.fit import fit_for
from recgrid.cell.result import Blending
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.needs import missing_library
from recgrid.data.protocol import Protocol
from recgrid.errors import RecgridError
from recgrid.plugins.discovery import Registry, discover
from recgrid.plugins.source import Recipe
from recgrid.serving.archive import Archive, read_archive
from recgrid.serving.fitted import Fitted
from recgrid.serving.saving import code_mark, probe
from recgrid.serving.state import Reader
from recgrid.serving.stored_data import restored_data
from recgrid.terminal import say


@dataclass
class Part:
    """One adapter of a file."""

    stored: dict[str, Any]
    unfitted: Adapter
    recipe: Recipe
    probe: Array | None = None

    @property
    def has_other_code(self) -> bool:
        return bool(not self.stored["built_in"] and self.stored["code"] != code_mark(self.recipe))


def load_model(path: Path, folders: Iterable[Path], classes: Iterable[Any], threads: int, device: str) -> Fitted:
    with read_archive(path) as archive:
        about = archive.about
        catalogue = discover(folders, built_in={each["file"] for each in about["parts"] if each["built_in"]})
        parts = {str(each["label"]): _part(each, archive, catalogue, classes, path) for each in about["parts"]}
        fitted = _unfitted(archive, parts, threads, device)
        check_device(device, fitted.parts.values())
        is_foreign = any(part.has_other_code for part in parts.values())
        if not is_foreign:
            _restore(fitted, parts, archive)
    if is_foreign:
        say(
            f"{path} holds an adapter that has been edited since, so {fitted.adapter} is "
            "fitted again from its recipe. Save it anew to spare that time."
        )
        fitted.fit()
        return fitted
    for label, part in parts.items():
        if cause := part.stored.get("unstored") or _disagreement(fitted.parts[label], part, fitted):
            say(f"{path}: {label} is fitted again from its recipe, as {cause}")
            _refit(fitted, label, part)
    return fitted


def _part(stored: dict[str, Any], archive: Archive, catalogue: Registry, classes: Iterable[Any], path: Path) -> Part:
    name = stored["name"]
    own = [each for each in classes if getattr(each, "name", None) == name]
    if not own and name not in catalogue.adapters:
        catalogue = discover() if stored["built_in"] else catalogue  # it may have moved to another file
    if not own and name not in catalogue.adapters:
        how = "--adapter-dir" if stored["file"] else "recgrid.load(path, adapters=[TheClass])"
        raise RecgridError(f"{path} holds the adapter {name!r}, and no code; give that again with {how}")
    (plain,) = catalogue.resolve(own[0]) if own else [catalogue.adapters[name]()]
    # A path in the recipe is never opened, so that a model file cannot have another file read.
    files = dict.fromkeys(key for key, each in grammar.parameters(type(plain)).items() if each.kind is Path)
    files |= {key: _unpacked(file, archive.array(number)) for key, (file, number) in stored["inputs"].items()}
    adapter = grammar.replace(plain, stored["parameters"] | files)
    if missing := missing_library(adapter):
        raise RecgridError(f"{path}: {adapter} {missing}")
    return Part(stored, adapter, Recipe.of(adapter, catalogue.origins.get(type(adapter)), for_workers=False))


def _unpacked(name: str, content: Array) -> Path:
    """The file that a parameter named, in a temporary folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="recgrid-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    file = Path(folder, Path(name).name)
    file.write_bytes(content.tobytes())
    return file


def _unfitted(archive: Archive, parts: dict[str, Part], threads: int, device: str) -> Fitted:
    about, adapters = archive.about, {label: copy.copy(part.unfitted) for label, part in parts.items()}
    if about["blend"]:
        adapter: Adapter = BLENDS[about["blend"]["name"]].of(dict(sorted(adapters.items())))
    else:
        (adapter,) = adapters.values()
    recipes = {label: part.recipe for label, part in parts.items()}
    data, protocol = restored_data(about["data"], archive), Protocol.from_record(about["protocol"])
    return Fitted(data, protocol, adapter, recipes, threads, device)


def _restore(fitted: Fitted, parts: dict[str, Part], archive: Archive) -> None:
    if isinstance(blend := fitted.adapter, Blend):
        Reader(blend, fitted.train, archive).restore(archive.about["blend"]["state"])
        if blend.has_trees and not trees.available():
            raise RecgridError(f"this model holds boosted trees, and {trees.obstacle()}")
        blend.blending = Blending(**archive.about["blend"]["about"])
        blend.members = {label: blend.members[label] for label in parts}  # in the order that its weights have
    for label, part in parts.items():
        fitted.epochs[label] = part.stored["epochs"]
        if "state" in part.stored:
            Reader(fitted.parts[label], fitted.train, archive).restore(part.stored["state"])
        if part.stored.get("probe") is not None:
            part.probe = archive.array(part.stored["probe"])


def _disagreement(adapter: Adapter, part: Part, fitted: Fitted) -> str | None:
    if part.probe is None:
        return None
    with suppress(RecgridError, ValueError):
        if np.allclose(probe(adapter, fitted), part.probe, rtol=1e-3, atol=1e-5):
            return None
    return "what it keeps on `self` no longer gives the scores that it gave when it was saved"


def _refit(fitted: Fitted, label: str, part: Part) -> None:
    adapter = copy.copy(part.unfitted)
    with fitted.running(adapter):
        fit_for(adapter, fitted.train, fitted.epochs[label])
    if isinstance(fitted.adapter, Blend):
        fitted.adapter.members[label] = adapter
    else:
        fitted.adapter = adapter
