"""What `fit` left on an adapter, as JSON and arrays, and back.

Only data is stored: no code, and no object but those of the classes that `Classes` admits. Restoring an
object sets its attributes and calls nothing that the file names.
"""

import sys
from collections import OrderedDict
from dataclasses import fields
from functools import cached_property, reduce
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.arrays import Array
from recgrid.contract.train import Train
from recgrid.plugins.folder import PREFIX
from recgrid.store.archive import Archive

_CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, type] = {kind.__name__: kind for kind in (dict, OrderedDict)}
_SPARSE = {f"{form}_{kind}" for form in ("csr", "csc", "coo") for kind in ("array", "matrix")}
_TORCH = "torch.nn.modules"
_ACTIVATIONS = ("relu", "gelu", "silu")
"""torch's transformer layers hold one of these functions."""


class Unstorable(Exception):
    """Says what cannot be stored."""


class Arrays:
    """The arrays of one file. Its JSON names each by its number."""

    def __init__(self) -> None:
        self.stored: list[Array] = []

    def add(self, array: Array) -> int:
        for number, other in enumerate(self.stored):
            if other is array:
                return number
        self.stored.append(array)
        return len(self.stored) - 1


class Classes:
    """Those of an adapter's own folder or module, and torch's layers. They go by names that hold on any machine."""

    def __init__(self, owner: object) -> None:
        module = type(owner).__module__
        is_in_folder = module.startswith((PREFIX, "recgrid.blend."))
        self.home = module.rpartition(".")[0] if is_in_folder else module

    def name_of(self, kind: type) -> list[str]:
        if not self._admits(kind):
            raise Unstorable(f"is a {kind.__name__}")
        module = kind.__module__
        return [module if module.startswith(_TORCH) else module.removeprefix(self.home), kind.__qualname__]

    def named(self, module: str, name: str) -> type:
        if not (module.startswith((".", f"{_TORCH}.")) or module == ""):
            raise ValueError(f"a class of {module}")
        home = import_module(module if module.startswith(_TORCH) else self.home + module)
        kind = reduce(getattr, name.split("."), home)
        if not (isinstance(kind, type) and self._admits(kind)):
            raise ValueError(f"the class {name}")
        return kind

    def _admits(self, kind: type) -> bool:
        is_admitted_module = f"{kind.__module__}.".startswith((f"{self.home}.", f"{_TORCH}."))
        is_plain = not any("__new__" in vars(base) for base in kind.__mro__[:-1]) and "__dict__" in dir(kind)
        return is_admitted_module and is_plain and "<locals>" not in kind.__qualname__


def learnt(thing: object) -> dict[str, Any]:
    """Its attributes, less what it can work out again and what an adapter calls `unsaved`."""
    kind: Any = type(thing)
    state: Any = thing.__getstate__() if _is_layer(thing) else vars(thing)
    left_out = {name for name in state if isinstance(getattr(kind, name, None), cached_property)}
    if isinstance(thing, Adapter):
        parameters = (name for name in grammar.parameters(kind) if not _is_plain(state.get(name)))
        left_out.update(thing.unsaved, parameters, ["_given"])
    return {name: value for name, value in state.items() if name not in left_out}


class Writer:
    def __init__(self, owner: object, train: Train, arrays: Arrays) -> None:
        """`owner` is an adapter or a blend."""
        self.owner, self.classes, self.arrays = owner, Classes(owner), arrays
        self.of_train = {id(getattr(train, each.name)): each.name for each in reversed(fields(train))} | {id(train): ""}

    def state(self) -> dict[str, Any]:
        state = {}
        for name, value in learnt(self.owner).items():
            try:
                state[name] = self._stored(value)
            except Unstorable as cause:
                raise Unstorable(f"self.{name} cannot be stored: it, or something in it, {cause}") from None
            except RecursionError:
                raise Unstorable(f"self.{name} cannot be stored: it refers to itself") from None
        return state

    def _stored(self, value: Any) -> Any:
        """A plain value, or a list of its kind and its content."""
        kind, torch = type(value), sys.modules.get("torch")
        if _is_plain(value):
            return value
        if id(value) in self.of_train:
            return ["train", self.of_train[id(value)]]
        if kind is np.ndarray or isinstance(value, np.generic):
            return self._array(value)
        if sparse.issparse(value):
            return self._sparse(value)
        if kind in _CONTAINERS.values():
            return ["container", kind.__name__, [*map(self._stored, value)]]
        if kind in _MAPPINGS.values():
            return ["mapping", kind.__name__, [[*map(self._stored, item)] for item in value.items()]]
        if torch and kind in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided:
            is_bfloat16 = value.dtype == torch.bfloat16  # NumPy has no such type
            numbers = (value.float() if is_bfloat16 else value).detach().cpu().numpy()
            return ["tensor", self.arrays.add(numbers), is_bfloat16, kind is torch.nn.Parameter]
        if torch and (names := [name for name in _ACTIVATIONS if value is getattr(torch.nn.functional, name)]):
            return ["activation", names[0]]
        if torch and kind is torch.device:
            return ["device"]
        class_name = self.classes.name_of(kind)
        return ["object", *class_name, {name: self._stored(each) for name, each in learnt(value).items()}]

    def _array(self, value: Any) -> list[Any]:
        if value.dtype.kind in "biuf":
            return ["array", self.arrays.add(np.asarray(value)), isinstance(value, np.generic)]
        if value.dtype.kind in "OU" and value.ndim == 1 and all(isinstance(each, str) for each in value):
            return ["texts", value.tolist()]
        raise Unstorable(f"is an array of {value.dtype}")

    def _sparse(self, value: Any) -> list[Any]:
        kind = f"{value.format}_{'array' if isinstance(value, sparse.sparray) else 'matrix'}"
        if kind not in _SPARSE or value.ndim != 2:
            raise Unstorable(f"is a {kind}")
        rows = value.tocsr()
        return ["sparse", kind, [*map(int, rows.shape)], *map(self.arrays.add, (rows.data, rows.indices, rows.indptr))]


class Reader:
    def __init__(self, owner: object, train: Train, archive: Archive) -> None:
        self.owner, self.classes, self.train, self.archive = owner, Classes(owner), train, archive

    def restore(self, state: dict[str, Any]) -> None:
        vars(self.owner).update(self._attributes(type(self.owner), state))

    def _attributes(self, kind: type, state: dict[str, Any]) -> dict[str, Any]:
        if any(isinstance(getattr(kind, name, None), cached_property) for name in state):
            raise ValueError("an attribute that is never stored")
        return {name: self._restored(stored) for name, stored in state.items()}

    def _restored(self, stored: Any) -> Any:
        match stored:
            case ["train", name] if name in ("", *vars(self.train)):
                return getattr(self.train, name) if name else self.train
            case ["array", number, is_scalar]:
                return self.archive.array(number)[()] if is_scalar else self.archive.array(number)
            case ["texts", texts]:
                return np.array([*map(str, texts)], object)
            case ["sparse", kind, shape, *numbers] if kind in _SPARSE:
                rows = sparse.csr_array(tuple(map(self.archive.array, numbers)), shape=tuple(shape))
                rows.check_format(full_check=True)
                return getattr(sparse, kind)(rows)
            case ["container", kind, values]:
                return _CONTAINERS[kind](map(self._restored, values))
            case ["mapping", kind, items]:
                return _MAPPINGS[kind]([*map(self._restored, item)] for item in items)
            case ["tensor", number, is_bfloat16, is_parameter]:
                return self._tensor(number, is_bfloat16, is_parameter)
            case ["activation", name] if name in _ACTIVATIONS:
                return getattr(import_module("torch.nn.functional"), name)
            case ["device"]:
                return import_module("torch").device(self.train.device)
            case ["object", module, name, state]:
                return self._object(self.classes.named(module, name), state)
            case _ if _is_plain(stored):
                return stored
        raise ValueError("a value of no known kind")

    def _tensor(self, number: int, is_bfloat16: bool, is_parameter: bool) -> Any:
        import torch

        tensor = torch.from_numpy(self.archive.array(number)).to(self.train.device)
        tensor = tensor.bfloat16() if is_bfloat16 else tensor
        return torch.nn.Parameter(tensor, requires_grad=False) if is_parameter else tensor

    def _object(self, kind: type, state: dict[str, Any]) -> Any:
        thing: Any = object.__new__(kind)
        if _is_layer(thing):
            thing.__setstate__(self._attributes(kind, state))  # it adds what an older torch did not have
        else:
            vars(thing).update(self._attributes(kind, state))
        return thing


def _is_layer(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.nn.Module)


def _is_plain(value: Any) -> bool:
    return value is None or type(value) in (bool, int, float, str)
