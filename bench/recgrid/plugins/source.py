"""An adapter's code and files, from which any process on any machine makes it afresh."""

import pickle
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import cloudpickle
import numpy as np
from filelock import FileLock

from recgrid.cell.result import Code
from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.spec import Spec, digest
from recgrid.errors import RecgridError, describe
from recgrid.plugins.class_digest import address, class_digest
from recgrid.plugins.discovery import adapters_of
from recgrid.plugins.fingerprint import code_in_use, imports
from recgrid.plugins.folder import Origin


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
class Source:
    origin: Origin | None
    """None for an instance whose class is in no plug-in folder."""
    inputs: dict[str, Input]
    """By parameter."""
    key: object
    """It changes if the adapter may have, in a way that `Code` would not show."""
    classes: dict[str, str] = field(default_factory=dict)
    pickled: bytes = b""
    """These two stand in for the origin."""
    files: dict[str, str] = field(default_factory=dict)
    """The digests of the files that it was read from, by path."""

    @classmethod
    def of(cls, adapter: Adapter, origin: Origin | None) -> "Source":
        if origin:
            return cls(origin, read_inputs(adapter), origin.file)
        # An instance can hold anything, so nothing that it once gave stands for what it gives now.
        return cls(None, read_inputs(adapter), uuid.uuid4().hex, {address(type(adapter)): class_digest(type(adapter))})

    def for_workers(self, adapter: Adapter) -> "Source":
        return self if self.origin else replace(self, pickled=_pickled(adapter))

    def build(self, spec: Spec, scratch: Path | None = None) -> Adapter:
        """With `scratch`, its `Path` parameters name copies there."""
        if self.origin is None:
            plain: Adapter = pickle.loads(self.pickled)
        else:
            module = self.origin.folder.load(self.origin.file)
            plain = next(kind for kind in adapters_of(module) if kind.name == spec.name)()
        copies = {name: str(each.copy_in(scratch)) for name, each in self.inputs.items()} if scratch else {}
        return spec.with_values(copies).applied_to(plain)

    @cached_property
    def imported_files(self) -> dict[str, bytes]:
        """The adapter's file, and those of its folder that it imports, directly or not."""
        if self.origin is None:
            return {}
        sources, files = self.origin.folder.sources, [self.origin.file]
        for file in files:  # it grows
            names = imports(sources[file]).relative
            files += [
                each for each in sources if Path(each).parts[0].removesuffix(".py") in names and each not in files
            ]
        return {file: sources[file] for file in sorted(files)}

    @property
    def state_code(self) -> Code:
        """The code that gives a saved state its meaning, whatever ends its lines."""
        return Code(
            files={file: digest(text.splitlines()) for file, text in self.imported_files.items()}, classes=self.classes
        )

    def load_shared_code(self) -> None:
        """Import the `_` files that the adapter needs, so that they are not imported on its time."""
        for file in self.imported_files:
            if self.origin and file.startswith("_") and "/" not in file:
                with suppress(Exception):  # if it is needed, the adapter's own import will raise again
                    self.origin.folder.load(file)

    def code_in_use(self, adapter: Adapter, since: float) -> Code:
        used = code_in_use(adapter, self.origin.folder if self.origin else None, since)
        return replace(used, classes=self.classes, inputs=self.input_digests)

    @cached_property
    def input_digests(self) -> dict[str, str]:
        return self.files | {str(each.path): each.digest for each in self.inputs.values()}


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
