"""How to make a fresh blend, from the recipes of its members."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from recgrid.blend.base import Blend
from recgrid.cell.result import Code
from recgrid.contract.adapter import Adapter
from recgrid.plugins import fingerprint
from recgrid.plugins.source import Recipe


@dataclass(frozen=True)
class BlendRecipe:
    """It serves wherever a `Recipe` does."""

    kind: type[Blend]
    members: dict[str, Recipe]
    """By label."""

    def build(self, values: dict[str, Any], scratch: Path | None = None) -> Blend:
        """Of the members that `values` names, each with its own values there."""
        return self.kind.of({label: self.members[label].build(own, scratch) for label, own in values.items()})

    def load_shared_code(self) -> None:
        for member in self.members.values():
            member.load_shared_code()

    def code(self, adapter: Adapter, since: float) -> Code:
        """Even a member that was not kept had a say in that."""
        members = {label: member.code(member.build({}), since) for label, member in self.members.items()}
        harness = {part: fingerprint.harness(part) for part in ("cell", "blend")}
        libraries = {} if adapter.predicts_ratings else fingerprint.versions(["lightgbm"])
        return Code(harness=harness, libraries=libraries, members=members)

    @cached_property
    def input_digests(self) -> dict[str, str]:
        return {path: mark for member in self.members.values() for path, mark in member.input_digests.items()}
