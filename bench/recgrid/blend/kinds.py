"""The blends, by name."""

from recgrid.blend.base import Blend
from recgrid.blend.lists import ListBlend
from recgrid.blend.ratings import RatingBlend

BLENDS: dict[str, type[Blend]] = {kind.name: kind for kind in (ListBlend, RatingBlend)}
