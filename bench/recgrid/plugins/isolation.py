"""Importing an adapter's local code afresh, so that no state of its modules or classes outlives a cell.

Local code is all that is neither recgrid nor an installed release.
"""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

from cloudpickle.cloudpickle import _DYNAMIC_CLASS_TRACKER_BY_ID as _KNOWN_CLASSES

from recgrid.plugins.folder import PREFIX

_COMPILED = tuple(EXTENSION_SUFFIXES)
_STANDARD = Path(sysconfig.get_path("stdlib"))


@contextmanager
def fresh_code() -> Iterator[None]:
    """Inside, local code is imported, or unpickled, as if for the first time. Afterwards all is as it was."""
    modules, classes = _take_out_modules(), dict(_KNOWN_CLASSES)
    _KNOWN_CLASSES.clear()  # or cloudpickle would hand back the class that it made, or was given, before
    try:
        yield
    finally:
        _take_out_modules()
        sys.modules.update(modules)
        _KNOWN_CLASSES.update(classes)


def outside_modules() -> dict[str, Path]:
    """The file of each loaded module of local code that is in no plug-in folder."""
    loaded = dict(sys.modules)
    packages = {name for name, module in loaded.items() if "." not in name and _is_outside(name, module)}
    names = (name for name in loaded if name.partition(".")[0] in packages) if packages else ()
    return {name: Path(place) for name in names if (place := _place(loaded[name]))}


def _take_out_modules() -> dict[str, ModuleType]:
    outside = outside_modules()
    # Compiled code cannot be loaded twice, so a package that has any stays, like a library.
    compiled = {name.partition(".")[0] for name, file in outside.items() if file.name.endswith(_COMPILED)}
    names = [name for name in outside if name.partition(".")[0] not in compiled]
    names += [name for name in list(sys.modules) if name.startswith(PREFIX)]
    return {name: sys.modules.pop(name) for name in names}


def _is_outside(name: str, module: object) -> bool:
    if name in ("recgrid", "__main__", "__mp_main__") or name in sys.stdlib_module_names or name.startswith(PREFIX):
        return False
    place = _place(module)
    return place is not None and not _is_installed(place)


def _place(module: object) -> str | None:
    """Its file; the folder of a package that has none."""
    spec = getattr(module, "__spec__", None)
    if spec is None:
        return None
    return str(spec.origin) if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)


@cache
def _is_installed(place: str) -> bool:
    """Whether a top-level module lies in the standard library, or in a folder that releases are installed to."""
    path = Path(place)
    root = path.parents[1] if path.stem == "__init__" else path.parent
    in_site = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return path.is_relative_to(_STANDARD) or in_site or any(root.glob("*.dist-info"))
