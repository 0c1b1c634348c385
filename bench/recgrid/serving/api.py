"""From options to a model and its lists, for Python and for the command line."""

import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recgrid.options import PARSING, DataOptions, build, checked_device, several
from recgrid.serving.export import Batch, frame
from recgrid.serving.loading import load_model
from recgrid.serving.model import Model
from recgrid.serving.model_file import check_target
from recgrid.serving.options import FitOptions, RecommendOptions, ServeOptions, SimilarOptions

if TYPE_CHECKING:
    from pandas import DataFrame


def fit(source: Any = None, /, adapter: Any = (), **options: Any) -> Model:
    """Fit the winner of a run's `Results`; or one model on a data set, or with `blend=True` a blend of several.

    With `out=`, save it too.
    """
    from recgrid.api import Results

    if isinstance(source, Results):
        instances = [each for each in source.adapters if not isinstance(each, str)]
        given = {"from_run": source.path, "adapters": [*several(adapter), *instances]}
    else:
        given = {"dataset": source, "adapters": adapter}
    return fit_and_save(build(FitOptions, given | options))


def load(
    path: str | os.PathLike[str], *, adapter_dir: Any = (), adapters: Any = (), threads: int = 1, device: str = "cpu"
) -> Model:
    """Open a model file. An adapter of your own is given again: by its folder, or as a class in `adapters`."""
    folders, classes = several(adapter_dir), several(adapters)
    return Model(load_model(Path(path).expanduser(), folders, classes, threads, checked_device(device)))


def recommend(dataset: Any = None, adapter: Any = None, **options: Any) -> "DataFrame":
    """The command `recommend`: fit on all the data, or open `model=`, and return lists. `out=` writes them too."""
    chosen = build(RecommendOptions, {"dataset": dataset, "adapter": adapter} | options)
    return frame(recommendations(chosen), chosen.out)


def fit_and_save(options: FitOptions) -> Model:
    from recgrid.serving.fitting import fit_model

    if options.out:
        check_target(Path(options.out).expanduser())  # now, so that no long fit is lost
    model = Model(fit_model(options))
    if options.out:
        model.save(options.out)
    return model


def recommendations(options: RecommendOptions) -> Iterator[Batch]:
    names = ["user", "like", "histories", "all_users", "top", "exclude", "only", "seen", "explore", *PARSING]
    yield from _model(options).list_batches(**_picked(options, names))


def similarities(options: SimilarOptions) -> Iterator[Batch]:
    yield from _model(options).similar_batches(**_picked(options, ["item", "all_items", "top", "exclude", "only"]))


def _model(options: ServeOptions) -> Model:
    if options.model:
        return load(options.model, **_picked(options, ["adapter_dir", "threads", "device"]))
    data_options = _picked(options, [each.name for each in fields(DataOptions)])
    return fit_and_save(FitOptions(adapters=(options.adapter,), **data_options))


def _picked(options: DataOptions, names: list[str]) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names}
