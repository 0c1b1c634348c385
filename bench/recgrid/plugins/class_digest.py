"""The fingerprint of an adapter class that comes from a script or a notebook, and so has no file to watch."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any

from recgrid.contract.spec import digest

_NOT_BEHAVIOUR = ("_parameters", "_abc_impl", "__slotnames__", "__dict__", "__weakref__", "__firstlineno__")


def address(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def find_class(where: str) -> type | None:
    """The class that now has this address in this process, if any."""
    module, _, name = where.partition(":")
    found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))
    return found if isinstance(found, type) else None


def class_digest(kind: type) -> str:
    """Of the class, and of all that it refers to in its own module. Where the code stands plays no part."""
    return digest(list(_parts(kind, kind.__module__, set())))


def _parts(thing: Any, home: str, visited: set[int]) -> Iterator[object]:
    if isinstance(thing, type | FunctionType):
        yield thing.__module__, thing.__qualname__
        if thing.__module__ != home or id(thing) in visited:
            return
        visited.add(id(thing))
    members = _members(thing)
    if members is None:
        yield _value(thing)
    for name, member in members or ():
        yield name
        yield from _parts(member, home, visited)


def _members(thing: Any) -> list[tuple[str, Any]] | None:
    """What code is made of; None for data."""
    if isinstance(thing, type):
        attributes = [(name, value) for name, value in vars(thing).items() if name not in _NOT_BEHAVIOUR]
        return attributes + [("base", base) for base in thing.__bases__]
    if isinstance(thing, FunctionType):
        used = [(name, thing.__globals__[name]) for name in _names(thing.__code__) if name in thing.__globals__]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                used.append(("closure", cell.cell_contents))
        return [("code", thing.__code__), ("defaults", (thing.__defaults__, thing.__kwdefaults__)), *used]
    if isinstance(thing, CodeType):
        return [("steps", (thing.co_code, thing.co_names)), *(("constant", each) for each in thing.co_consts)]
    if isinstance(thing, property):
        return [("getter", thing.fget)]
    if isinstance(thing, ModuleType):
        return [(thing.__name__, str(vars(thing).get("__version__")))]
    wrapped = getattr(thing, "__wrapped__", None) or getattr(thing, "func", None)
    return [("wrapped", wrapped)] if isinstance(wrapped, FunctionType) else None


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return sorted({*code.co_names, *inner})


def _value(thing: Any) -> object:
    import joblib

    try:
        return joblib.hash(thing)
    except Exception:  # it cannot be pickled by reference, so only its type can be told
        return type(thing).__qualname__
