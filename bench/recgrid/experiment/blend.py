"""The rows that `--blend` adds, made from the command's other rows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from recgrid.blend.base import Blend
from recgrid.blend.lists import ListBlend
from recgrid.blend.ratings import RatingBlend
from recgrid.cell import metrics as m
from recgrid.contract.needs import check_declarations, unmet
from recgrid.contract.train import Profile
from recgrid.errors import RecgridError
from recgrid.experiment.row import Row
from recgrid.plugins.blend_recipe import BlendRecipe
from recgrid.plugins.folder import digest
from recgrid.plugins.source import Recipe


@dataclass(frozen=True)
class BlendRow(Row):
    adapter: Blend
    members: tuple[Row, ...] = ()

    @cached_property
    def recipe(self) -> BlendRecipe:
        recipes = {member.label: member.recipe for member in self.members}
        return BlendRecipe(type(self.adapter), cast(dict[str, Recipe], recipes))

    @cached_property
    def source(self) -> object:
        return [member.source for member in self.members]

    @cached_property
    def folder(self) -> str:
        """Other members make another row, so that a narrower command loses no blend."""
        return f"{self.label}-{digest([member.folder for member in self.members])[:8]}"

    @cached_property
    def record(self) -> dict[str, Any]:
        return super().record | {"members": [member.record for member in self.members]}


def blend_rows(rows: list[Row], metrics: tuple[str, ...], profiles: list[Profile]) -> list[Row]:
    """Of the rows that can run, in an order that the command's does not change."""
    able = sorted((row for row in rows if _can_run(row, profiles)), key=lambda row: row.folder)
    blends: list[Row] = []
    for kind, is_wanted in ((ListBlend, m.needs_lists), (RatingBlend, m.needs_ratings)):
        members = [row for row in able if row.adapter.predicts_ratings == (kind is RatingBlend)]
        if len(members) > 1 and any(map(is_wanted, metrics)):
            blend = kind.of({member.label: member.adapter for member in members})
            blends.append(BlendRow(blend, None, members=tuple(members)))
    if not blends:
        raise RecgridError(
            "--blend needs two models that rank, or two that predict ratings, which can run on this data and have "
            "the metrics asked for; add an --adapter"
        )
    return blends


def _can_run(row: Row, profiles: list[Profile]) -> bool:
    with suppress(Exception):  # from the adapter's own declarations; its own row reports it
        check_declarations(row.adapter, profiles[0])
        return not any(unmet(row.adapter, profile) for profile in profiles)
    return False
