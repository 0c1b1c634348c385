"""The `name:key=value:key=value` grammar that names adapters, splits and synthetic data."""

import copy
import itertools
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from inspect import get_annotations
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from recgrid.errors import RecgridError, unknown

MAX_ROWS = 1000
_SEPARATOR = re.compile(r":(?![0-9/\\])")
"""A colon before a digit or a slash belongs to a time or a path."""
_BASES = (__name__, "recgrid.contract")
"""What these modules' classes declare is never a parameter."""


@dataclass(frozen=True)
class Limit:
    """The values that a number may take; `strict` leaves out the ends."""

    low: float
    high: float = math.inf
    strict: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.strict else self.low <= value <= self.high

    def __str__(self) -> str:
        above, below = ("above", "below") if self.strict else ("at least", "at most")
        return f"{above} {spell(self.low)}" + (f" and {below} {spell(self.high)}" if self.high < math.inf else "")


@dataclass(frozen=True)
class Search:
    """Where `--tune` looks. On a `Literal` or `bool` parameter, `Search()` tries every choice."""

    low: float = 0
    high: float = 1
    log: bool = False


Count = Annotated[int, Limit(1, 2**31 - 1)]
Positive = Annotated[float, Limit(0, strict=True)]
NonNegative = Annotated[float, Limit(0)]


@dataclass(frozen=True)
class Parameter:
    """One annotated class attribute: its type, default, limits and search range."""

    name: str
    kind: type
    default: Any
    choices: dict[str, Any]
    optional: bool
    limit: Limit | None
    search: Search | None

    def convert(self, given: Any) -> Any:
        """The value of the declared type that `given` (text or a Python value) spells."""
        text = spell(given).strip()
        if self.optional and text.lower() == "none":
            return None
        if self.choices:
            matches = [value for name, value in self.choices.items() if name.lower() == text.lower()]
            if not matches:
                raise unknown(f"value of {self.name}", text, self.choices)
            return matches[0]
        if self.kind is Path:
            return Path(text).expanduser()
        return text if self.kind is str else self._number(text)

    def _number(self, text: str) -> float:
        try:
            value: float = self.kind(text)
            finite = math.isfinite(value)
        except (ValueError, OverflowError):
            finite = False
        if not finite:
            wanted = "a whole number" if self.kind is int else "a number"
            raise RecgridError(f"{self.name} takes {wanted}, not {text!r}")
        if self.limit and value not in self.limit:
            raise RecgridError(f"{self.name} must be {self.limit}, not {text}")
        return value


class Configurable:
    """Something named in the grammar. Annotated class attributes with defaults are its parameters."""

    name: ClassVar[str]
    shown: ClassVar[tuple[str, ...]] = ()
    """Parameters that the label spells even at their defaults."""
    _given: frozenset[str] = frozenset()
    _parameters: ClassVar[dict[str, Parameter]] = {}

    def __init_subclass__(cls) -> None:
        cls._parameters = _declared(cls)

    def __init__(self, **values: Any) -> None:
        self._assign(values)

    def _assign(self, values: Mapping[str, Any]) -> None:
        declared = parameters(type(self))
        for key, value in values.items():
            if key not in declared:
                raise unknown(f"parameter of {self.name}", key, declared)
            try:
                setattr(self, key, declared[key].convert(value))
            except RecgridError as error:
                raise RecgridError(f"{self.name}: {error}") from None
        self._given = self._given | set(values)

    def __repr__(self) -> str:
        return label(self)


C = TypeVar("C", bound=Configurable)


def replace(thing: C, values: Mapping[str, Any]) -> C:
    """A copy with some parameters set."""
    twin = copy.copy(thing)
    twin._assign(values)
    return twin


def given(thing: Configurable) -> frozenset[str]:
    """The parameters that were set, to their defaults or not."""
    return thing._given | changed(thing)


def given_values(thing: Configurable) -> dict[str, Any]:
    return {key: value for key, value in resolved(thing).items() if key in given(thing)}


def resolved(thing: Configurable) -> dict[str, Any]:
    """Every parameter's value."""
    return {key: each.convert(getattr(thing, key)) for key, each in parameters(type(thing)).items()}


def label(thing: Configurable, also: Collection[str] = (), without: Collection[str] = ()) -> str:
    """The shortest spelling: the name, changed parameters, and those in `shown` or `also`."""
    spelt = {*thing.shown, *also, *changed(thing)} - set(without)
    return join(thing.name, {key: value for key, value in resolved(thing).items() if key in spelt})


def changed(thing: Configurable) -> set[str]:
    """The parameters that differ from their defaults."""
    declared = parameters(type(thing))
    return {key for key, value in resolved(thing).items() if value != declared[key].convert(declared[key].default)}


def join(name: str, values: Mapping[str, Any]) -> str:
    return ":".join([name, *(f"{key}={spell(value)}" for key, value in values.items())])


def spell(value: Any) -> str:
    """A value as the grammar writes it."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def parameters(owner: type[Configurable]) -> dict[str, Parameter]:
    """The parameters of a class, in the order declared."""
    return owner._parameters


def _declared(owner: type) -> dict[str, Parameter]:
    reserved = {name for base in owner.__mro__ if base.__module__.startswith(_BASES) for name in vars(base)}
    hints = {name: (base, hint) for base in owner.__mro__[::-1] for name, hint in get_annotations(base).items()}
    declared = {}
    for name, (base, written) in hints.items():
        if not hasattr(owner, name) or name in reserved or name.startswith("_"):
            continue
        hint, default = _evaluated(written, base), getattr(owner, name)
        if parameter := _parameter(name, hint, default):
            declared[name] = parameter
        elif default is not None and ClassVar not in (hint, get_origin(hint)):  # None awaits a fitted value
            raise RecgridError(
                f"{owner.__name__}.{name} is declared as a parameter, which must be an int, float, bool, str, Path "
                f"or Literal; if it is a constant, annotate it with ClassVar or name it _{name}"
            )
    return declared


def _evaluated(hint: Any, owner: type) -> Any:
    """One hint alone, so that those of fitted attributes may name things that are never imported."""
    alone = type("Alone", (), {"__annotations__": {"hint": hint}, "__module__": owner.__module__})
    return get_type_hints(alone, include_extras=True)["hint"]


def _parameter(name: str, hint: Any, default: Any) -> Parameter | None:
    marks: dict[type, Any] = {}
    optional = False
    while (origin := get_origin(hint)) in (Annotated, Union, UnionType):
        arguments = get_args(hint)
        if origin is Annotated:
            marks |= {type(mark): mark for mark in arguments[1:]}
        else:
            optional = NoneType in arguments
        kinds = [kind for kind in arguments if kind is not NoneType]
        hint = float if float in kinds else kinds[0]
    choices = get_args(hint) if origin is Literal else ()
    if hint is bool:
        choices = (False, True)
    if not choices and hint not in (int, float, str, Path):
        return None
    kind = type(choices[0]) if choices else hint
    named = {spell(choice): choice for choice in choices}
    return Parameter(name, kind, default, named, optional or default is None, marks.get(Limit), marks.get(Search))


def expand(text: str, known: Mapping[str, type[C]], kind: str) -> list[C]:
    """One instance for each combination of the comma lists in `text`."""
    name, *settings = (part.strip() for part in _SEPARATOR.split(text))
    if name not in known:
        raise unknown(kind, name, known)
    lists: dict[str, list[str]] = {}
    for setting in settings:
        key, equals, values = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not equals or key in lists:
            raise RecgridError(f"cannot read {setting!r} in {text!r}: write {name}:key=value, each key once")
        lists[key] = values.split(",")
    if (rows := math.prod(map(len, lists.values()))) > MAX_ROWS:
        raise RecgridError(f"{name} expands to {rows:,} models and the limit is {MAX_ROWS:,}; use --tune to search")
    plain = known[name]()
    return [replace(plain, dict(zip(lists, row, strict=True))) for row in itertools.product(*lists.values())]


def parse(text: str, known: Mapping[str, type[C]], kind: str) -> C:
    """The one instance that `text` names."""
    first, *others = expand(text, known, kind)
    if others:
        raise RecgridError(f"a {kind} takes one value for each key, not a comma list: {text!r}")
    return first
