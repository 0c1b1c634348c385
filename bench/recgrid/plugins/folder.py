"""A plug-in folder, as a package that lives in memory."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType

from recgrid.contract.spec import digest

_PACKAGE = Path(__file__).resolve().parents[1]
BUILT_IN = _PACKAGE / "adapters" if (_PACKAGE / "adapters").is_dir() else _PACKAGE.parents[1] / "adapters"
PREFIX = "recgrid_plugins_"


class Folder(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """A plug-in folder's source, read once and imported from memory.

    So the code that runs, here or on another machine, is the code that was fingerprinted, whatever is edited meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        found = [*path.glob("*.py"), *path.glob("_*/**/*.py")]
        visible = sorted(file for file in found if file.is_file() and not file.name.startswith("."))
        self.sources = {file.relative_to(path).as_posix(): file.read_bytes() for file in visible}
        self.package = f"{PREFIX}{digest([path, self.sources])}"

    def load(self, file: str) -> ModuleType:
        if not any(getattr(finder, "package", None) == self.package for finder in sys.meta_path):
            sys.meta_path.insert(0, self)
        return importlib.import_module(f"{self.package}.{file.removesuffix('.py')}")

    def forget(self) -> None:
        """The next `load` starts from the source, with none of the state that its modules and classes gathered."""
        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]

    def loaded(self) -> list[str]:
        """The files that have been imported."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] == self.package]
        files = (Path(self.get_filename(name)).relative_to(self.path).as_posix() for name in names)
        return sorted(file for file in files if file in self.sources)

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

    def get_code(self, fullname: str) -> CodeType:
        path = self.get_filename(fullname)
        return _compiled(self.get_data(path), path)


@dataclass(frozen=True)
class Origin:
    """Where an adapter is defined."""

    folder: Folder
    file: str

    @property
    def record(self) -> dict[str, str | None]:
        """As a spec holds it."""
        return {"folder": None if self.folder.path == BUILT_IN else str(self.folder.path), "file": self.file}


@cache
def _compiled(source: bytes, path: str) -> CodeType:
    """Every cell imports its adapter anew, and need not compile it anew."""
    return compile(source, path, "exec", dont_inherit=True)
