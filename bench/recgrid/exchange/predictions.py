"""From a table of predictions to scores for each fold."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from recgrid.contract.arrays import Array, among, pair_keys, row_of_entries
from recgrid.data.cut import Cut
from recgrid.data.dataset import place_of
from recgrid.data.events import changes, sort_order
from recgrid.data.fold import HELD, Fold
from recgrid.data.queries import Queries
from recgrid.errors import RecgridError
from recgrid.exchange.sampled import is_sampled
from recgrid.read import values
from recgrid.read.columns import plain, usual_roles
from recgrid.read.numbers import read_numbers
from recgrid.read.table import BadValue, Table
from recgrid.report.row import NOT_COMPARABLE

RATINGS = ("predictedrating",)
RANKS = ("rank", "ranking", "position")
SCORES = ("score", "scores", "prediction", "predictedscore", "pred", "est", "estimate", "probability", "rating")
"""The first of all these that a file has is read. Ranks come before scores, as they also settle ties."""
FOLDS = ("fold", "foldid", "foldno", "foldnumber")
NAMES = (*RATINGS, *RANKS, *SCORES, *FOLDS)
MOSTLY, NEARLY_ALL = 0.5, 0.95


@dataclass(frozen=True)
class Predictions:
    scores: list[csr_array]
    """For each fold, users x items; higher is better."""
    are_ratings: bool
    understood: str
    notes: list[str]


def read_predictions(table: Table, cut: Cut) -> Predictions:
    table = values.without_empty_rows(table)
    if not len(table):
        raise RecgridError(f"{table.source} has no rows")
    roles = _roles(table)
    users = _positions(table, roles["user"], cut.data.user_ids, "user")
    items = _positions(table, roles["item"], cut.data.item_ids, "item")
    folds = _folds(table, roles.get("fold"), len(cut.folds))
    scores = _scores(table, roles["score"])
    known = (users >= 0) & (items >= 0)
    _refuse_repeats(table, np.flatnonzero(known), folds, pair_keys(users, items))

    shape = len(cut.data.user_ids), len(cut.data.item_ids)
    chosen = (known & (folds == fold) for fold in range(len(cut.folds)))
    matrices = [csr_array((scores[in_fold], (users[in_fold], items[in_fold])), shape=shape) for in_fold in chosen]
    are_ratings = plain(table.label(roles["score"])) in RATINGS
    notes = _unknown_notes(users, items) + _missing_notes(matrices, cut.folds)
    if not are_ratings and (flaw := _flaw(matrices, cut)):
        notes.append(f"{NOT_COMPARABLE}, so it wins nothing: {flaw}")
    used = ", ".join(f"{role}={table.label(column)}" for role, column in roles.items())
    return Predictions(matrices, are_ratings, f"{table.source}: {table.form}; {used}; {len(table):,} rows", notes)


def _roles(table: Table) -> dict[str, int]:
    plainly = [plain(name) for name in table.names or []]
    roles = {role: column for role, column in usual_roles(plainly).items() if role in ("user", "item")}
    for role, names in (("score", (*RATINGS, *RANKS, *SCORES)), ("fold", FOLDS)):
        if found := [name for name in names if name in plainly]:
            roles[role] = plainly.index(found[0])
    if missing := [role for role in ("user", "item", "score") if role not in roles]:
        problem = (
            f"no {' or '.join(missing)} column among {', '.join(table.names[:12])}" if table.names else "no header"
        )
        raise RecgridError(f"{table.source} has {problem}; name its columns user, item, and score or rank")
    for column in roles.values():
        if plainly.count(plainly[column]) > 1:
            raise RecgridError(f"{table.source} has two columns named {table.label(column)}; keep one")
    return roles


def _positions(table: Table, column: int, ids: Array, kind: str) -> Array:
    """Among the data's ids, or -1."""
    places = {each: place for place, each in enumerate(ids)}
    codes, texts = values.spellings(table.columns[column])
    found: Array = np.array([place_of(text, places) for text in texts], np.int32)[codes]
    if (unknown := found < 0).mean() > MOSTLY:
        raise RecgridError(
            f"{table.source}: {unknown.sum():,} of {len(found):,} rows have an unknown {kind} "
            f"({texts[codes[unknown.argmax()]][:70]!r} there, {ids[0][:70]!r} in the data); "
            "write the original ids, and not the framework's own numbers"
        )
    return found


def _folds(table: Table, column: int | None, count: int) -> Array:
    """Each row's fold, from 0."""
    if column is None:
        if count > 1:
            raise RecgridError(f"{table.source} has no fold column, and there are {count} folds; add one, from 1")
        return np.zeros(len(table), np.int8)
    codes, texts = values.distinct(table.columns[column])
    numbers = [text.removeprefix("fold-").removesuffix(".0") for text in texts]
    valid = [str(fold + 1) for fold in range(count)]
    for code, number in enumerate(numbers):
        if number not in valid:
            problem = f"there is no fold {texts[code][:40]!r}; the folds are numbered 1 to {count}"
            raise BadValue(values.first_row(codes, code), problem).located(table, column)
    if missing := [number for number in valid if number not in numbers]:
        raise RecgridError(f"{table.source} has no rows for fold {', '.join(missing)}; predict all {count} folds")
    folds: Array = np.array([valid.index(number) for number in numbers], np.int8)[codes]
    return folds


def _scores(table: Table, column: int) -> Array:
    cells = table.columns[column]
    try:
        numbers = read_numbers(cells.cast(pa.float64()) if pa.types.is_float32(cells.type) else cells)
    except BadValue as bad:
        raise RecgridError(f"{bad.located(table, column)}; correct it, or leave such rows out") from None
    return -numbers if plain(table.label(column)) in RANKS else numbers


def _refuse_repeats(table: Table, rows: Array, folds: Array, pairs: Array) -> None:
    rows = rows[sort_order(folds[rows], pairs[rows])]
    if len(repeats := np.flatnonzero(~changes(folds[rows], pairs[rows]))):
        first, again = (table.place(int(row)) for row in rows[repeats[0] - 1 : repeats[0] + 1])
        raise RecgridError(
            f"{table.source}: {again} repeats the user and item of {first} ({len(repeats):,} such rows); "
            "give each pair once in a fold"
        )


def _unknown_notes(users: Array, items: Array) -> list[str]:
    counts = {"user": (users < 0).sum(), "item": ((users >= 0) & (items < 0)).sum()}
    return [f"left out {count:,} rows with an unknown {kind}" for kind, count in counts.items() if count]


def _missing_notes(matrices: list[csr_array], folds: list[Fold]) -> list[str]:
    asked = missing = 0
    for scores, fold in zip(matrices, folds, strict=True):
        users = np.unique(fold.side(HELD).users)
        asked += len(users)
        missing += int((np.diff(scores.indptr)[users] == 0).sum())
    over = " over the folds" if len(folds) > 1 else ""
    return [f"has nothing for {missing:,} of {asked:,} held-out users{over}"] if missing else []


def _flaw(matrices: list[csr_array], cut: Cut) -> str:
    """How the choice of pairs to score gives the answers away, if it does."""
    folds = list(zip(matrices, cut.folds, strict=True))
    held_out = sum(_held_out_pairs(scores, fold) for scores, fold in folds)
    if held_out > NEARLY_ALL * sum(scores.nnz for scores in matrices):
        return (
            "it scores hardly any but the held-out pairs, where other models rank every item "
            "(for RMSE, name the column predicted_rating)"
        )
    if any(is_sampled(scores, Queries(cut.protocol, fold, scores.shape)) for scores, fold in folds):
        return "its lists are the held-out items plus sampled negatives; rank every item, and give the best"
    return ""


def _held_out_pairs(scores: csr_array, fold: Fold) -> int:
    return int(among(pair_keys(row_of_entries(scores), scores.indices), fold.side(HELD).keys).sum())
