"""A fitted model, as Python sees it."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recgrid.errors import RecgridError, unknown
from recgrid.options import PARSING, DataOptions, several
from recgrid.serving.export import Batch, frame
from recgrid.serving.fitted import Fitted
from recgrid.serving.items import Catalogue
from recgrid.serving.lists import ListOptions, Server
from recgrid.serving.model_file import save
from recgrid.serving.options import RecommendOptions
from recgrid.serving.similar import similar_batches
from recgrid.serving.users import UserQueries
from recgrid.terminal import say

if TYPE_CHECKING:
    from pandas import DataFrame


class Model:
    """From `recgrid.fit` or `recgrid.load`. Threads may share one."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def __repr__(self) -> str:
        fitted = self._fitted
        members = f" of {', '.join(part.spec.label for part in fitted.parts)}" if fitted.blend else ""
        return f"<recgrid model: {fitted.label}{members}; {fitted.data.name}, {fitted.data.summary()}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file holds the training events, and so is as private as they are."""
        save(self._fitted, Path(path).expanduser())

    def recommend(self, *, out: Any = None, **options: Any) -> "DataFrame":
        """Lists for `user=`, `history=` (ids), `like=` (titles), `histories=` (a table) or `all_users=True`.

        `top`, `exclude`, `only`, `seen` and `explore` shape them. With `out=`, they are written too.
        """
        return frame(self.list_batches(**options), out)

    def similar(self, item: Any = (), *, out: Any = None, **options: Any) -> "DataFrame":
        """The items most like `item`, or like each one with `all_items=True`. It takes `top`, `exclude` and `only`."""
        _refuse_unknown(options, self.similar_batches)
        return frame(self.similar_batches(item, **options), out)

    def list_batches(
        self,
        *,
        user: Any = (),
        history: Iterable[object] | None = None,
        like: Any = (),
        histories: Any = None,
        all_users: bool = False,
        top: int = 10,
        exclude: Any = None,
        only: Any = None,
        seen: str | None = None,
        explore: float = 0.0,
        **parsing: Any,
    ) -> Iterator[Batch]:
        """What `recommend` gives, as dicts of columns, a bounded number of lines at a time."""
        server, groups = self._server, []
        _refuse_unknown(parsing, self.list_batches, PARSING)
        options = self._list_options(top, exclude, only, seen, explore)
        if all_users:
            groups.append(server.query_builder.everyone())
        if users := several(user):
            groups += server.query_builder.users(users)
        if likes := several(like):
            groups.append(server.query_builder.new_user(server.catalogue.named(likes, "--like")))
        if history is not None:
            groups.append(server.query_builder.new_user(server.catalogue.known(several(history), "the history")))
        if histories is not None:
            groups.append(self._read_histories(DataOptions(dataset=histories, ordered=True, **parsing)))
        if not groups or (all_users and len(groups) > 1):
            raise RecgridError(
                "say who the lists are for: user=, history=, like= or histories=, or else all_users=True"
            )
        return server.batches(groups, options)

    def similar_batches(
        self, item: Any = (), *, all_items: bool = False, top: int = 10, exclude: Any = None, only: Any = None
    ) -> Iterator[Batch]:
        """What `similar` gives, as dicts of columns. The filters apply to the similar items."""
        server, named = self._server, several(item)
        if bool(named) == all_items:
            raise RecgridError("say which items the lists are for: item=, or else all_items=True")
        catalogue = self._with_new_items
        items = np.arange(len(server.offered), dtype=np.int32) if all_items else catalogue.named(named, "--item")
        return similar_batches(server, catalogue, items, top, self._list_options(top, exclude, only).allowed)

    @cached_property
    def _server(self) -> Server:
        return Server(self._fitted)

    @cached_property
    def _with_new_items(self) -> Catalogue:
        return Catalogue(self._server.similarity.with_new_items)

    def _list_options(
        self, top: int, exclude: Any, only: Any, seen: str | None = None, explore: float = 0.0
    ) -> ListOptions:
        for name, value in {"top": top, "seen": seen, "explore": explore}.items():
            RecommendOptions.check(name, value)
        allowed = self._server.catalogue.allowed(self._server.offered, exclude, only)
        return ListOptions(top, allowed, (seen or self._fitted.protocol.seen) == "hide", explore)

    def _read_histories(self, options: DataOptions) -> UserQueries:
        from recgrid.read.extras import read_histories

        data, catalogue = read_histories(options), self._server.catalogue
        for note in data.notes:
            say(note)
        places = catalogue.known(data.item_ids, "--histories")
        if (places < 0).all():
            raise RecgridError(f"the model knows no item of --histories; its ids look like {catalogue.ids[0]!r}")
        events = replace(data.events, items=places[data.events.items])
        return self._server.query_builder.new_users(data.user_ids, events)


def _refuse_unknown(given: Iterable[str], method: Callable[..., object], also: Iterable[str] = ()) -> None:
    for option in given:
        if option not in (names := [*inspect.signature(method).parameters, *also]):
            raise unknown("option", option, [name for name in names if name != "parsing"])
