"""How to make a fresh, unfitted adapter in any process, on any machine."""

import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from filelock import FileLock

from recgrid.cell.result import Code
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.errors import RecgridError, describe
from recgrid.plugins.class_digest import address, class_digest
from recgrid.plugins.discovery import adapters_of
from recgrid.plugins.fingerprint import code_in_use, imports
from recgrid.plugins.folder import Origin, digest


@dataclass(frozen=True)
class Input:
    """The file that a parameter names, read once, so that what runs is what was fingerprinted."""

    path: Path
    content: Array
    digest: str

    def copy_in(self, scratch: Path) -> Path:
        copy = scratch / self.digest / self.path.name
        with FileLock(scratch / f"{self.digest}.lock"):
            if not copy.exists() or copy.stat().st_size != len(self.content):
                copy.parent.mkdir(exist_ok=True)
                copy.write_bytes(self.content.data)
        return copy


@dataclass(frozen=True)
class Recipe:
    name: str
    values: dict[str, Any]
    inputs: dict[str, Input]
    """By parameter."""
    origin: Origin | None
    pickled: bytes
    classes: dict[str, str]
    """These two stand in for the origin, for a class that is in no plug-in folder."""

    @classmethod
    def of(cls, adapter: Adapter, origin: Origin | None, *, for_workers: bool = True) -> "Recipe":
        values, inputs = grammar.given_values(adapter), read_inputs(adapter)
        if origin:
            return cls(adapter.name, values, inputs, origin, b"", {})
        classes = {address(type(adapter)): class_digest(type(adapter))}
        return cls(adapter.name, values, inputs, None, _pickled(adapter) if for_workers else b"", classes)

    def build(self, values: dict[str, Any], scratch: Path | None = None) -> Adapter:
        """With `values` on top of its own. With `scratch`, its `Path` parameters name copies there."""
        copies = {name: each.copy_in(scratch) for name, each in self.inputs.items()} if scratch else {}
        if self.origin is None:
            plain: Adapter = pickle.loads(self.pickled)
        else:
            module = self.origin.folder.load(self.origin.file)
            plain = next(kind for kind in adapters_of(module) if kind.name == self.name)()
        return grammar.replace(plain, self.values | values | copies)

    def load_shared_code(self) -> None:
        """Import the `_` files that the adapter's file names, so that they are not imported on its time."""
        if self.origin:
            folder = self.origin.folder
            for name in sorted(imports(folder.sources[self.origin.file]).relative):
                if name.startswith("_"):
                    with suppress(Exception):  # if it is needed, the adapter's own import will raise again
                        folder.load(name)

    def code(self, adapter: Adapter, since: float) -> Code:
        """See `code_in_use`."""
        used = code_in_use(adapter, self.origin.folder if self.origin else None, since)
        return replace(used, classes=self.classes, inputs=self.input_digests)

    @cached_property
    def input_digests(self) -> dict[str, str]:
        return {str(each.path): each.digest for each in self.inputs.values()}


def read_inputs(adapter: Adapter) -> dict[str, Input]:
    inputs = {}
    for name, path in grammar.resolved(adapter).items():
        if isinstance(path, Path):
            try:
                content = path.read_bytes()
            except OSError as error:
                raise RecgridError(f"{adapter.name}: cannot read {name}={path}: {error.strerror}") from None
            inputs[name] = Input(path.resolve(), np.frombuffer(content, np.uint8), digest(content))
    return inputs


def _pickled(adapter: Adapter) -> bytes:
    """Its class travels by value, as a worker may be unable to import it."""
    module = sys.modules.get(type(adapter).__module__)
    if module:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(adapter))
    except Exception as error:
        raise RecgridError(
            f"cannot send {adapter} to a worker ({describe(error)}); create that object in fit"
        ) from None
    finally:
        if module:
            cloudpickle.unregister_pickle_by_value(module)
