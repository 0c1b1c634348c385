"""The commands that put a model to work. Each imports what it needs, so that `--help` is quick."""

from typing import Annotated

from recgrid.model.options import RecommendOptions
from recgrid.options import FLAT


def recommend(options: Annotated[RecommendOptions, FLAT]) -> int:
    """Fit one adapter on all the data, and show or export its lists."""
    from recgrid.model.export import export, show_lists
    from recgrid.model.recommender import recommendations

    if options.out:
        export(recommendations(options), options.out)
    else:
        show_lists(recommendations(options))
    return 0


MODEL_COMMANDS = (recommend,)
