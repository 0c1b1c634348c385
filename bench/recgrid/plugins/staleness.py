"""Whether the code behind a stored cell has changed since."""

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from recgrid.cell.result import Code
from recgrid.contract.spec import Spec, digest
from recgrid.plugins import fingerprint
from recgrid.plugins.class_digest import class_digest, find_class
from recgrid.plugins.folder import BUILT_IN, Folder
from recgrid.plugins.source import Source

GONE = "gone"


class Staleness:
    """`running` are this command's adapters, by name. Others are looked for where their cells say that they were."""

    def __init__(self, running: Mapping[str, Source] | None = None) -> None:
        self.running = running or {}
        self._folder, self._content, self._class_digest = cache(Folder), cache(_content), cache(class_digest)

    def __call__(self, spec: Spec, stored: Code) -> bool:
        if any(self(each, stored.members[each.label]) for each in spec.members if each.label in stored.members):
            return True
        running, source = self.running.get(spec.name), spec.source
        if running and (running.origin is None) != (source is None):
            return True
        folder = self._folder(Path(source["folder"] or BUILT_IN)) if source else None
        if running and running.origin:
            folder = running.origin.folder
        harness = {part: fingerprint.harness(part) for part in stored.harness}
        if folder and source and not running and source["file"] not in folder.sources:
            return harness != stored.harness  # the adapter is not on this machine: judge by what can be seen
        current = Code(
            harness=harness,
            files={file: _digest(folder.sources.get(file)) for file in stored.files} if folder else {},
            modules={name: self._module(name, stored.roots) for name in stored.modules},
            libraries=fingerprint.versions(stored.libraries),
            classes=self._classes(stored, running),
            inputs={path: self._content(Path(path)) for path in stored.inputs},
        )
        return not stored.agrees(current)

    def _module(self, name: str, roots: list[str]) -> str:
        """The file that an import would find now, else the one that it found then."""
        places = (Path(root, name) for root in [*sys.path, *roots])
        return next((self._content(place) for place in places if place.is_file()), GONE)

    def _classes(self, stored: Code, running: Source | None) -> dict[str, str]:
        if running:
            return {where: running.classes.get(where, GONE) for where in stored.classes}
        return {where: self._class_digest(kind) for where in stored.classes if (kind := find_class(where))}


def _content(path: Path) -> str:
    return _digest(path.read_bytes() if path.is_file() else None)


def _digest(content: bytes | None) -> str:
    return GONE if content is None else digest(content)
