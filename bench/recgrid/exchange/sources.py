"""What `--predictions` names: a model, and the files that it came from."""

import os
from pathlib import Path

from recgrid.contract.spec import digest
from recgrid.data.cut import Cut
from recgrid.data.given_splits import Given
from recgrid.errors import RecgridError
from recgrid.exchange.adapter import Predicted
from recgrid.exchange.predictions import NAMES, read_predictions
from recgrid.options import DataOptions, PredictionSource
from recgrid.plugins.source import Source
from recgrid.read import files
from recgrid.read.feeds import in_memory
from recgrid.read.table import Hints, Table
from recgrid.read.tables import read_table
from recgrid.terminal import say


def read_model(source: PredictionSource, cut: Cut, options: DataOptions) -> tuple[Predicted, Source]:
    _require_fair(cut)
    table, digests = _table(source, options)
    predictions = read_predictions(table, cut)
    if predictions.are_ratings and cut.data.events.ratings is None:
        raise RecgridError(f"{table.source} holds predicted ratings, and the data has none; name that column score")
    say(predictions.understood)
    for note in predictions.notes:
        say(f"{source.name}: {note}")
    note = "; ".join(["made outside recgrid, so not timed", *predictions.notes])
    adapter = Predicted(predictions.scores, predictions.are_ratings, note)
    content = [digest(part.tobytes()) for each in adapter.by_fold for part in (each.indptr, each.indices, each.data)]
    return adapter, Source(None, {}, [content, adapter.are_ratings, note], files=digests)


def _require_fair(cut: Cut) -> None:
    if cut.protocol.split.stepwise:
        raise RecgridError(
            "--predictions gives one list for each user, and the split next needs one for each event; "
            "use the split last or time"
        )
    if cut.data.saved is None and not isinstance(cut.protocol.split, Given):
        raise RecgridError(
            "--predictions needs the folds that they were made on, as the model may have trained on what "
            f"{cut.protocol.split} holds out here. Write folds with `recgrid split --dataset ... --out DIR`, predict "
            "on those and give --dataset DIR; or give the model's own files as --dataset TRAIN --test TEST"
        )


def _table(source: PredictionSource, options: DataOptions) -> tuple[Table, dict[str, str]]:
    if not isinstance(source.table, str | os.PathLike):
        return in_memory(source.table), {}
    path = Path(source.table).expanduser()
    parts = files.members(path)
    on_disk = {file if isinstance(file, Path) else Path(str(file.root.filename)) for file in parts}
    digests = {str(file.resolve()): digest(file.read_bytes()) for file in sorted(on_disk)}
    return read_table(str(path), parts, Hints(options.encoding, NAMES, literal_quotes=options.literal_quotes)), digests
