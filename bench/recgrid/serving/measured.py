"""`fit --from`: the model that a run measured, and how to read that run's data again."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from recgrid.cell.result import Blending
from recgrid.contract.spec import Spec
from recgrid.data.split import Split
from recgrid.errors import RecgridError, unknown
from recgrid.experiment.models import Models
from recgrid.options import IN_MEMORY, TABLES, arguments, flag
from recgrid.plugins.discovery import discover
from recgrid.plugins.source import Source
from recgrid.plugins.staleness import Staleness
from recgrid.report.row import Row
from recgrid.report.summary import Summary, summarise
from recgrid.serving.options import FitOptions
from recgrid.store.folder import READING, open_existing


@dataclass(frozen=True)
class Measured:
    spec: Spec
    blending: Blending | None
    """Both as the last fold had them."""
    models: Models
    options: FitOptions
    split: Split


def read_measured(options: FitOptions) -> Measured:
    assert options.from_run is not None
    with open_existing(Path(options.from_run).expanduser()) as store:
        summary = summarise(store, Staleness(), {})
    labels = [each for each in options.adapters if isinstance(each, str)]
    row, protocol = _chosen_row(summary, labels), summary.protocol
    models = _models(row.final_spec, options)
    rules = {name: getattr(protocol, name) for name in ("seed", "relevant", "seen", "min_interactions")}
    options = replace(options, from_run=None, **rules, **_reading_options(summary.path, options))
    return Measured(row.final_spec, row.last_fold.blending, models, options, protocol.split)


def _chosen_row(summary: Summary, labels: list[str]) -> Row:
    if len(labels) > 1:
        raise RecgridError("with --from, --adapter takes one label from the run's table")
    if labels:
        if labels[0] not in (known := [row.label for row in summary.rows]):
            raise unknown(f"model of {summary.path}", labels[0], known)
        row = summary.row(labels[0])
    else:
        # A stale row wins no comparison, but to save the runner-up in its place would surprise.
        contenders = [row for row in summary.best_first if row.competes or row.status == "stale"]
        if not contenders:
            raise RecgridError(f"{summary.path} has no winner; name a model with --adapter LABEL")
        row = contenders[0]
    if row.status != "ok":
        raise RecgridError(
            f"{row.label} is {row.status} in {summary.path} ({row.note}), or name another with --adapter"
        )
    return row


def _models(spec: Spec, options: FitOptions) -> Models:
    """Each part's code comes from where the run had it, or from an instance that is given again."""
    folders = [part.source["folder"] for part in spec.parts if part.source and not part.is_built_in]
    given = Models(discover([*options.adapter_dir, *filter(lambda folder: Path(folder).is_dir(), folders)]))
    given.choose(each for each in options.adapters if not isinstance(each, str))
    models, registry = Models(given.registry), given.registry
    for part in spec.parts:
        instances = [each for each in given.adapters.values() if each.name == part.name]
        if part.source and part.name in registry.adapters:
            kind = registry.adapters[part.name]
            models.add(part, kind(), Source.of(part.applied_to(kind()), registry.origins[kind]))
        elif instances:
            instance = given.adapters.get(part.label, instances[0])
            models.add(part, instance, Source.of(instance, None))
        else:
            raise RecgridError(
                f"the code of {part.label} is not here. Give its folder with --adapter-dir, or from Python its "
                "instance. Predictions that were made elsewhere cannot be saved"
            )
    return models


def _reading_options(folder: Path, options: FitOptions) -> dict[str, Any]:
    """The run's, less those that are given now. Newer data takes the place of the test file too."""
    try:
        stored = json.loads((folder / READING).read_bytes())
    except (OSError, ValueError):
        raise RecgridError(f"{folder / READING} is missing or damaged; the run's command writes it again") from None
    kept = {name: value for name, value in stored.items() if not arguments(options, [name])}
    if options.dataset is not None:
        kept.pop("test", None)
    for name in TABLES:
        if kept.get(name) == IN_MEMORY:
            raise RecgridError(
                f"the run's {name} was in memory; give it again, with {flag(name)} or from Python {name}="
            )
    return kept
