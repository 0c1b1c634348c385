"""Finding adapters in plug-in folders, and the ones that a user names."""

import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from recgrid.contract import grammar
from recgrid.contract.adapter import Adapter
from recgrid.contract.spec import BLENDS
from recgrid.errors import RecgridError, describe
from recgrid.plugins.folder import BUILT_IN, Folder, Origin
from recgrid.terminal import say

SETS = ("default", "all")


@dataclass
class Registry:
    """The adapters found, by name."""

    adapters: dict[str, type[Adapter]] = field(default_factory=dict)
    origins: dict[type[Adapter], Origin] = field(default_factory=dict)

    def resolve(self, given: Any) -> list[Adapter]:
        """The models that one `--adapter` value names; from Python it may be a class or an instance."""
        if isinstance(given, str):
            return self.expand(given)
        instance = given() if isinstance(given, type) else given
        if not isinstance(instance, Adapter):
            raise RecgridError(f"an adapter is a name or an instance of recgrid.Adapter, not {given!r}")
        kind = type(instance)
        _check_name(kind)
        if "name" not in vars(kind):
            raise RecgridError(f"{kind.__name__} inherits the name {kind.name!r}; give it a name of its own")
        if kind.name not in self.adapters:
            return [instance]
        if not self._is_plain_copy(instance):
            raise self._taken(kind)
        return [self.adapters[kind.name](**grammar.given_values(instance))]

    def expand(self, text: str) -> list[Adapter]:
        if text in BLENDS:
            raise RecgridError(f"{text} is made from the other models: name those, and add --blend")
        if text not in SETS:
            return grammar.expand(text, self.adapters, "adapter")
        return [model for adapter in self.adapters.values() for model in _models_in_set(adapter, text)]

    def add_file(self, origin: Origin) -> None:
        try:
            for adapter in adapters_of(origin.folder.load(origin.file)):
                self._add(adapter, origin)
        except (Exception, SystemExit) as error:
            say(f"{origin.folder.path / origin.file} is left out: {describe(error)}")

    def _add(self, adapter: type[Adapter], origin: Origin) -> None:
        _check_name(adapter)
        if adapter.name in self.adapters:
            raise self._taken(adapter)
        for model in _models_in_set(adapter, "all"):
            _check_declarations(model)
        self.adapters[adapter.name], self.origins[adapter] = adapter, origin

    def _taken(self, adapter: type[Adapter]) -> RecgridError:
        other = self.origins[self.adapters[adapter.name]].file
        return RecgridError(f"the name {adapter.name!r} is taken by {other}; give {adapter.__name__} another")

    def _is_plain_copy(self, instance: Adapter) -> bool:
        """Of the registered adapter of that name: imported from the same file, with only parameters set."""
        kind, known = type(instance), self.adapters[instance.name]
        origin, file = self.origins[known], getattr(sys.modules.get(kind.__module__), "__file__", None)
        same_class = file is not None and Path(file).resolve() == origin.folder.path / origin.file
        return same_class and vars(instance).keys() <= {*vars(known()), *grammar.parameters(known)}


def discover(folders: Iterable[Path | str] = (), built_in: Collection[str] | None = None) -> Registry:
    """The built-in adapters, or those of the files that `built_in` names; then those of each further folder."""
    registry = Registry()
    for path in dict.fromkeys([BUILT_IN, *(Path(folder).expanduser().resolve() for folder in folders)]):
        if not path.is_dir():
            raise RecgridError(f"--adapter-dir {path} is not a folder")
        folder = Folder(path)
        folder.forget()
        for file in folder.sources:
            is_wanted = path != BUILT_IN or built_in is None or file in built_in
            if is_wanted and not file.startswith("_"):
                registry.add_file(Origin(folder, file))
    return registry


def adapters_of(module: ModuleType) -> list[type[Adapter]]:
    """Those defined in this module that are not just a base for others."""
    classes = (each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Adapter))
    local = dict.fromkeys(each for each in classes if each.__module__ == module.__name__)
    return [each for each in local if "name" in vars(each) or not (each.__name__[0] == "_" or each.__subclasses__())]


def _check_name(adapter: type[Adapter]) -> None:
    name = getattr(adapter, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name) or name in SETS:
        raise RecgridError(f'give {adapter.__name__} a name of letters, digits and dashes, such as name = "my-model"')


def _check_declarations(model: Adapter) -> None:
    """They may be properties, so read each now: one that raises then costs its file, and not the whole run."""
    grammar.label(model)
    for declaration in ("predicts_ratings", "deterministic", "needs", "ranges"):
        getattr(model, declaration)
    if not all(isinstance(requirement, str) for requirement in model.libraries.values()):
        raise RecgridError('write libraries as {"module": "what to pip install"}')


def _models_in_set(adapter: type[Adapter], name: str) -> list[Adapter]:
    settings = adapter.default_rows
    if name == "all":
        settings = (*adapter.default_rows, *adapter.extra_rows) or ("",)
    texts = (f"{adapter.name}:{each}" if each else adapter.name for each in settings)
    return [model for text in texts for model in grammar.expand(text, {adapter.name: adapter}, "adapter")]
