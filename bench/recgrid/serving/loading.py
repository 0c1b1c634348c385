"""Opening a model file. Each part's state is restored whatever else has changed, and is checked against its probe."""

import atexit
import copy
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from recgrid.blend import trees
from recgrid.blend.jobs import KINDS
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.needs import check_device, missing_library
from recgrid.contract.spec import Spec, plain_parameters
from recgrid.data.protocol import Protocol
from recgrid.errors import RecgridError
from recgrid.machine import available_memory, size
from recgrid.plugins.discovery import Registry, discover
from recgrid.plugins.source import Source
from recgrid.read.files import MODEL_ENTRY, is_model_file
from recgrid.serving import migration
from recgrid.serving.fitted import Fitted, Part
from recgrid.serving.model_file import FORMAT, MOST_BYTES, probe, restored_data
from recgrid.serving.state import Reader
from recgrid.store.archive import Archive, Damaged, read_archive
from recgrid.terminal import say

TOLERANCE = 1e-3
"""Of a probe, as a share of its largest score. Another processor rounds otherwise."""


def load_model(path: Path, folders: Sequence[Path], classes: Sequence[Any], threads: int, device: str) -> Fitted:
    if not path.is_file():
        raise RecgridError(f"{path}: no such file; `recgrid fit` writes one")
    if not is_model_file(path):
        raise RecgridError(f"{path} is not a model file of recgrid's")
    try:
        with read_archive(path) as archive:
            about = _about(archive, path)
            data, protocol = restored_data(about["data"], archive), Protocol.from_record(about["protocol"])
            fitted = Fitted(str(about["label"]), data, protocol, threads, device)
            sources = [part["spec"]["source"] for part in about["parts"]]
            registry = discover(folders, built_in={source["file"] for source in sources if source})
            for stored in about["parts"]:
                part = _unfitted(stored, archive, registry, classes, path)
                check_device(device, [part.adapter])
                fitted.parts.append(_restored(part, stored, archive, fitted, path))
            if about["blend"]:
                _restore_blend(fitted, about["blend"], archive)
    except Damaged as damage:
        raise RecgridError(f"{path} is cut off or damaged ({damage}); copy it again, or run `recgrid fit`") from None
    return fitted


def _about(archive: Archive, path: Path) -> dict[str, Any]:
    unpacked = sum(entry.file_size for entry in archive.entries.infolist())
    if unpacked > (limit := min(MOST_BYTES, available_memory())):
        raise RecgridError(f"{path} unpacks to {size(unpacked)}, and the limit here is {size(limit)}")
    about = archive.json(MODEL_ENTRY)
    if about["format"] > FORMAT:
        raise RecgridError(f"{path} has model format {about['format']} and this recgrid reads {FORMAT}; upgrade it")
    return migration.upgraded(about, archive)


def _unfitted(stored: dict[str, Any], archive: Archive, registry: Registry, classes: Sequence[Any], path: Path) -> Part:
    spec = Spec.from_json(stored["spec"])
    given = [each for each in classes if getattr(each, "name", None) == spec.name]
    if spec.is_built_in and spec.name not in registry.adapters:
        registry = discover()  # it has moved to another file
    if not given and spec.name not in registry.adapters:
        how = "--adapter-dir" if spec.source else "recgrid.load(path, adapters=[TheClass])"
        raise RecgridError(f"{path} holds the adapter {spec.name!r}, and no code; give that again with {how}")
    (plain,) = registry.resolve(given[0]) if given else [registry.adapters[spec.name]()]
    # A path in the spec is never opened, so that a model file cannot have another file read.
    files = dict.fromkeys(key for key, each in grammar.parameters(type(plain)).items() if each.kind is Path)
    files |= {key: _unpacked(file, archive.array(number)) for key, (file, number) in stored["inputs"].items()}
    adapter = spec.with_values(files).applied_to(plain)
    if missing := missing_library(adapter):
        raise RecgridError(f"{path}: {spec.label} {missing}")
    source = Source.of(adapter, registry.origins.get(type(adapter)))
    return Part(replace(spec, parameters=plain_parameters(adapter)), adapter, source)


def _unpacked(name: str, content: Array) -> Path:
    """The file that a parameter named, in a temporary folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="recgrid-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    file = Path(folder, Path(name).name)
    file.write_bytes(content.tobytes())
    return file


def _restored(part: Part, stored: dict[str, Any], archive: Archive, fitted: Fitted, path: Path) -> Part:
    """A built-in must give its saved scores. A user's adapter that cannot is fitted again."""
    scores = None if stored["probe"] is None else archive.array(stored["probe"])
    cause = stored.get("unstored") or _edit(part, stored)
    if not cause:
        adapter = copy.copy(part.adapter)
        Reader(adapter, fitted.train, archive).restore(stored["state"])
        if stored["state_version"] == adapter.state_version and _gives(scores, adapter, fitted):
            return replace(part, adapter=adapter)
        cause = "what it keeps on `self` no longer gives the scores that it gave when it was saved"
    if "unstored" in stored or not part.spec.is_built_in:
        say(f"{path}: {part.spec.label} is fitted again, as {cause}")
        part = fitted.fit(part)
        if not part.spec.is_built_in or _gives(scores, part.adapter, fitted):
            return part
    raise RecgridError(
        f"{path}: {part.spec.label} does not give the scores here that it gave when it was saved; "
        "run `recgrid fit` again, or load it with the release and libraries that saved it"
    )


def _edit(part: Part, stored: dict[str, Any]) -> str | None:
    marks = asdict(part.source.state_code), migration.format_1_mark(part.source)
    return None if part.spec.is_built_in or stored["code"] in marks else "its code has been edited since it was saved"


def _gives(scores: Array | None, adapter: Adapter, fitted: Fitted) -> bool:
    """Format 1 holds no scores of a built-in, and fewer of other adapters."""
    with suppress(RecgridError, ValueError), fitted.scoring():
        found = probe(adapter, fitted.train)
        if scores is None:
            return True
        largest = np.abs(scores[np.isfinite(scores)]).max(initial=0)
        return np.allclose(found[: len(scores)], scores, rtol=0, atol=TOLERANCE * largest)
    return False


def _restore_blend(fitted: Fitted, state: dict[str, Any], archive: Archive) -> None:
    fitted.blend = object.__new__(KINDS[fitted.label])
    Reader(fitted.blend, fitted.train, archive).restore(state)
    if state.get("trees") and (obstacle := trees.obstacle()):
        raise RecgridError(f"this model holds boosted trees, and {obstacle}")
