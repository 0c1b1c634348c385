"""The commands that put a model to work. Each imports what it needs, so that `--help` is quick."""

from typing import Annotated

from recgrid.errors import RecgridError
from recgrid.options import FLAT
from recgrid.serving.options import FitOptions, RecommendOptions, SimilarOptions


def fit(options: Annotated[FitOptions | None, FLAT] = None) -> int:
    """Fit one model, or a blend, on all the data, and save it."""
    from recgrid.serving.api import fit_and_save

    options = options or FitOptions()  # with no flags, it says which are needed
    if options.out is None:
        raise RecgridError("say where to save the model, as in --out shop.recgrid")
    fit_and_save(options)
    return 0


def recommend(options: Annotated[RecommendOptions | None, FLAT] = None) -> int:
    """Show or export lists: from a saved model, or from one that is fitted now."""
    from recgrid.serving.api import recommendations
    from recgrid.serving.export import deliver

    options = options or RecommendOptions()
    deliver(recommendations(options), options.out)
    return 0


def similar(options: Annotated[SimilarOptions | None, FLAT] = None) -> int:
    """Show or export the items that are most like an item."""
    from recgrid.serving.api import similarities
    from recgrid.serving.export import deliver

    options = options or SimilarOptions()
    deliver(similarities(options), options.out)
    return 0


MODEL_COMMANDS = (fit, recommend, similar)
