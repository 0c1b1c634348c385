"""From a data set and the options to its folds, for a run and for `recgrid split` alike."""

from contextlib import suppress
from dataclasses import dataclass, replace

from recgrid.data.dataset import Dataset
from recgrid.data.defaults import choose_seen, choose_split
from recgrid.data.fold import Fold
from recgrid.data.protocol import Protocol, TooLittle, parse_split
from recgrid.data.queries import Queries
from recgrid.data.split import Split
from recgrid.errors import RecgridError
from recgrid.options import CutOptions, arguments
from recgrid.terminal import say


@dataclass(frozen=True)
class Cut:
    data: Dataset
    protocol: Protocol
    folds: list[Fold]
    counts: list[dict[str, int]]
    """What the report says of each fold."""
    defaults: str = ""
    """What was chosen to suit the data, why, and how to change it."""


def cut_data(data: Dataset, options: CutOptions, lists: bool) -> Cut:
    """It says what was read and chosen. `lists` says whether every fold must have a user to rank for."""
    for note in data.notes:
        say(note)
    cut = _suited(data, options, lists) if data.saved is None else _as_saved(data, options, lists)
    for note in cut.data.notes[len(data.notes) :]:
        say(note)
    say(f"{data.name}: {cut.data.summary()}")
    if cut.defaults:
        say(cut.defaults)
    return cut


def _suited(data: Dataset, options: CutOptions, lists: bool) -> Cut:
    """Under the split that was asked for, or the first of the defaults that the data is long enough for."""
    choice = choose_split(data, options.split, options.test is not None)
    *preferred, simplest = choice.splits
    reason = choice.reason
    for split in preferred:
        with suppress(TooLittle):
            return _under(split, reason, data, options, lists)
        reason = f"{choice.reason}, but it is too short for {preferred[0]}"
    return _under(simplest, reason, data, options, lists)


def _under(split: Split, reason: str, data: Dataset, options: CutOptions, lists: bool) -> Cut:
    """`reason` says why this split is the default; it is empty if the user chose it."""
    chosen, seen = {}, options.seen
    if reason:
        chosen["--split"] = f"split {split}, as {reason}"
    if seen is None:
        seen, why = choose_seen(data, split)
        if data.events.ratings is None:
            chosen["--seen"] = f"{seen} seen items, as {why}"
    protocol = Protocol(split, options.seed, options.relevant, seen, options.min_interactions)
    data = protocol.prepare(data)
    defaults = f"Defaults: {'; '.join(chosen.values())}. Change with {' or '.join(chosen)}." if chosen else ""
    return replace(_counted(data, protocol, protocol.folds(data), lists), defaults=defaults)


def _as_saved(data: Dataset, options: CutOptions, lists: bool) -> Cut:
    assert data.saved is not None
    record = data.saved.protocol
    asked = {key: getattr(options, key.replace("-", "_")) for key in record}
    if options.split and options.split != record["split"]:
        asked["split"] = str(parse_split(options.split))
    for key, saved in record.items():
        given = arguments(options, [key.replace("-", "_")])
        if given and asked[key] != saved:
            made = f"without --{key}" if saved is None else f"with --{key} {saved}"
            raise RecgridError(
                f"the folds of {data.name} were made {made}, which {' '.join(given)} contradicts; "
                "leave it out, or run `recgrid split` on the original data with it"
            )
    rules = ", ".join(f"{key} {value}" for key, value in record.items() if value is not None)
    return _counted(data.noting(f"the folder sets: {rules}"), Protocol.from_record(record), data.saved.folds, lists)


def _counted(data: Dataset, protocol: Protocol, folds: list[Fold], lists: bool) -> Cut:
    folds, counts = [replace(fold, number=number) for number, fold in enumerate(folds)], []
    for fold in folds:
        queries = Queries(protocol, fold, (len(data.user_ids), len(data.item_ids)))
        queries.require_some(lists)
        counts.append(queries.counts())
    return Cut(data, protocol, folds, counts)
