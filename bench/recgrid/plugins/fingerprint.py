"""What a cell really ran: installed releases by version, and anything else by content."""

import ast
import re
import sys
import time
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from recgrid.cell.result import Code
from recgrid.contract.adapter import Adapter
from recgrid.contract.spec import digest
from recgrid.plugins.folder import Folder
from recgrid.plugins.isolation import outside_modules

HARNESS = {
    "cell": ("contract/*.py", "kernels/*.py", "cell/*.py", "data/*.py"),
    "blend": ("blend/*.py",),
    "search": ("experiment/search.py",),
}
"""The parts of recgrid that can change a figure. Reading shows in the data's fingerprint."""
ABSENT = "not installed"


def code_in_use(adapter: Adapter, folder: Folder | None, since: float) -> Code:
    """To be called within `fresh_code`, which began at the time `since`, once the adapter has done its work."""
    files = {file: folder.sources[file] for file in folder.loaded()} if folder else {}
    modules, roots, sources = {}, set(), list(files.values())
    outside = outside_modules()
    for name, file in outside.items():
        if file.is_file():
            root = file.parents[name.count(".") + (1 if file.stem == "__init__" else 0)]
            source, edited = file.read_bytes(), since < file.stat().st_mtime <= time.time()
            modules[file.relative_to(root).as_posix()] = "edited while it ran" if edited else digest(source)
            roots.add(str(root.absolute()))
            sources.append(source)
    declared = {module.partition(".")[0] for module in adapter.libraries}
    undeclared = {name for source in sources for name in imports(source).absolute} - declared - outside.keys()
    libraries = {*declared_libraries(adapter), *(each for name in undeclared for each in _distributions(name))}
    return Code(
        harness={"cell": harness("cell")},
        files={file: digest(source) for file, source in files.items()},
        modules=modules,
        libraries=versions(libraries),
        roots=sorted(roots),
    )


class Imports:
    """What the import statements of one source file name, at any depth."""

    def __init__(self, source: bytes) -> None:
        self.absolute: set[str] = set()
        self.relative: set[str] = set()
        """Both hold first names only."""
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError):  # compiled code
            return
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                group = self.relative if getattr(node, "level", 0) else self.absolute
                group.update(name.partition(".")[0] for name in names)


imports = cache(Imports)


def declared_libraries(adapter: Adapter) -> list[str]:
    declared = (re.split(r"[^\w.-]", requirement)[0] for requirement in adapter.libraries.values())
    return sorted({"numpy", "scipy", "numba", *declared})


def versions(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for name in sorted(libraries)}


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except (metadata.PackageNotFoundError, ValueError):
        return ABSENT


@cache
def harness(part: str) -> str:
    package = Path(__file__).parents[1]
    return digest([file.read_text("utf-8") for pattern in HARNESS[part] for file in sorted(package.glob(pattern))])


def environment(libraries: Iterable[str]) -> dict[str, str]:
    """What must be the same on every machine of a cluster."""
    python = ".".join(map(str, sys.version_info[:2]))
    return {"python": python, "recgrid": digest([harness("cell"), harness("blend")]), **versions(libraries)}


@cache
def _distributions(module: str) -> list[str]:
    if module == "recgrid" or module in sys.stdlib_module_names:
        return []
    if version(module) != ABSENT:  # most are named like their module, which spares reading them all
        return [module]
    return list(metadata.packages_distributions().get(module, []))
