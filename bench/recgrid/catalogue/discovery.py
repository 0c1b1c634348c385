"""Finding adapters in plug-in folders."""

import ast
import hashlib
import importlib
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path, PurePosixPath
from types import ModuleType

from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.needs import distributions
from recgrid.errors import RecgridError, describe
from recgrid.terminal import say

_HERE = Path(__file__).resolve().parents[1]
BUILT_IN = _HERE / "adapters" if (_HERE / "adapters").is_dir() else _HERE.parents[1] / "adapters"
SETS = ("default", "all")


class Folder(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """A plug-in folder's source, read once and imported from memory.

    So the code that runs, here or on another machine, is the code that was fingerprinted, whatever is edited meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        found = [*path.glob("*.py"), *path.glob("_*/**/*.py")]
        visible = sorted(file for file in found if file.is_file() and not file.name.startswith("."))
        self.sources = {file.relative_to(path).as_posix(): file.read_bytes() for file in visible}
        self.package = f"recgrid_plugins_{digest([path, self.sources])}"

    def load(self, file: str) -> ModuleType:
        self.install()
        return importlib.import_module(f"{self.package}.{file.removesuffix('.py')}")

    def install(self) -> None:
        if not any(getattr(finder, "package", None) == self.package for finder in sys.meta_path):
            sys.meta_path.insert(0, self)

    def fingerprint(self, file: str) -> str:
        """Of one file, the shared files, and the other files that any of those import."""
        files = [file, *(name for name in self.sources if name.startswith("_"))]
        for name in files:
            files += [used for used in self._imports.get(name, []) if used not in files]
        return digest([self.sources.get(name) for name in files])

    @cached_property
    def _imports(self) -> dict[str, list[str]]:
        return {name: _relative_imports(source) for name, source in self.sources.items()}

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, inner = fullname.partition(".")
        if package != self.package:
            return None
        stem = PurePosixPath(*inner.split("."))
        if f"{stem}.py" in self.sources:
            return spec_from_file_location(fullname, self.get_filename(fullname), loader=self)
        if inner and not any(stem in PurePosixPath(name).parents for name in self.sources):
            return None
        return spec_from_file_location(
            fullname, self.get_filename(fullname), loader=self, submodule_search_locations=[]
        )

    def get_filename(self, fullname: str) -> str:
        stem = "/".join(fullname.split(".")[1:])
        return str(self.path / (f"{stem}.py" if f"{stem}.py" in self.sources else Path(stem, "__init__.py")))

    def get_data(self, path: str) -> bytes:
        return self.sources.get(Path(path).relative_to(self.path).as_posix(), b"")


def _relative_imports(source: bytes) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source)) if re.search(rb"from\s*\.[^_]", source) else ()
    except (SyntaxError, ValueError):
        return []
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.level]
    return [f"{node.module or alias.name}.py" for node in imports for alias in node.names]


def digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    folder: Folder
    file: str


@dataclass
class Catalogue:
    """The adapters found, by name."""

    adapters: dict[str, type[Adapter]] = field(default_factory=dict)
    sources: dict[type[Adapter], Source] = field(default_factory=dict)

    def expand(self, text: str) -> list[Adapter]:
        """The rows that one `--adapter` value names."""
        if text not in SETS:
            return grammar.expand(text, self.adapters, "adapter")
        return [row for adapter in self.adapters.values() for row in _rows_in_set(adapter, text)]

    def add_file(self, source: Source) -> None:
        try:
            module = source.folder.load(source.file)
            found = [each for each in vars(module).values() if _is_adapter_of(module, each)]
            for adapter in found:
                if adapter not in self.sources:
                    self._add(adapter, source)
        except (Exception, SystemExit) as error:
            say(f"{source.folder.path / source.file} is left out: {describe(error)}")

    def _add(self, adapter: type[Adapter], source: Source) -> None:
        check_name(adapter)
        if adapter.name in self.adapters:
            other = self.sources[self.adapters[adapter.name]].file
            raise RecgridError(f"the name {adapter.name!r} is taken by {other}; rename {adapter.__name__}'s")
        for row in _rows_in_set(adapter, "all"):
            grammar.label(row), distributions(row), row.predicts_ratings, row.ranges
        self.adapters[adapter.name], self.sources[adapter] = adapter, source


def discover(folders: Iterable[Path | str] = ()) -> Catalogue:
    """The built-in adapters, then those of each further folder."""
    catalogue = Catalogue()
    for path in dict.fromkeys([BUILT_IN, *(Path(folder).expanduser().resolve() for folder in folders)]):
        if not path.is_dir():
            raise RecgridError(f"--adapter-dir {path} is not a folder")
        folder = Folder(path)
        for file in folder.sources:
            if not file.startswith("_"):
                catalogue.add_file(Source(folder, file))
    return catalogue


def check_name(adapter: type[Adapter]) -> None:
    name = getattr(adapter, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name) or name in SETS:
        raise RecgridError(f'give {adapter.__name__} a name of letters, digits and dashes, such as name = "my-model"')


def _is_adapter_of(module: ModuleType, thing: object) -> bool:
    """Defined in this module, and not just a base for others."""
    if not (isinstance(thing, type) and issubclass(thing, Adapter) and thing.__module__ == module.__name__):
        return False
    return "name" in vars(thing) or not (thing.__name__.startswith("_") or thing.__subclasses__())


def _rows_in_set(adapter: type[Adapter], name: str) -> list[Adapter]:
    settings = adapter.default_rows if name == "default" else (*adapter.default_rows, *adapter.extra_rows) or ("",)
    texts = (f"{adapter.name}:{each}" if each else adapter.name for each in settings)
    return [row for text in texts for row in grammar.expand(text, {adapter.name: adapter}, "adapter")]
