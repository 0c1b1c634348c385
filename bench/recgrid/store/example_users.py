"""A few real users, kept beside the cells so that the page can show their histories and lists without the data."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from recgrid.data.dataset import Dataset
from recgrid.data.fold import HELD, TRAINING, Fold
from recgrid.data.histories import Prefixes, Timeline
from recgrid.data.protocol import Protocol
from recgrid.data.queries import Queries
from recgrid.store.archive import Damaged, read_archive

CANDIDATES = 1000
"""Only so many users' events are looked at, however large the data."""
QUARTILES = (0.25, 0.5, 0.75)
MOST_ITEMS = 10
"""Of a history."""


@dataclass(frozen=True)
class ExampleUser:
    """One query. Items are positions in ids.json."""

    user: int
    earlier_queries: int
    """How many queries of the same user come before it; none but under `next`."""
    events: int
    """The length of the whole history."""
    history: list[int]
    """Its last events, the latest first."""
    ratings: list[float] | None
    """Of those events."""
    targets: list[int]
    """The held-out items that are hits."""


@dataclass(frozen=True)
class Examples:
    fold: int
    in_order: bool
    """Whether the data says which events are the latest."""
    people: list[ExampleUser]
    """The example users. examples.json stores them under this name."""
    titles: list[str]
    """Of every item, since any may reach a list; its id where it has none."""

    def encoded(self) -> bytes:
        return json.dumps(vars(self), default=asdict).encode()

    def lists(self, cell: Path) -> list[list[int]]:
        """Each user's list in one cell's file; none if that cannot be read."""
        try:
            with read_archive(cell) as archive:
                users, lists = archive.array("users"), archive.array("lists")
                chosen = (lists[users == example.user][example.earlier_queries] for example in self.people)
                return [items[items >= 0].tolist() for items in chosen]
        except (FileNotFoundError, Damaged):
            return []


def read_examples(file: Path) -> Examples | None:
    """None if the file is missing, as it is in older folders, or damaged."""
    try:
        plain = json.loads(file.read_bytes())
        users = [ExampleUser(*(user[each.name] for each in fields(ExampleUser))) for user in plain["people"]]
        return Examples(**plain | {"people": users})
    except (OSError, ValueError, KeyError, TypeError):
        return None


def choose_examples(data: Dataset, protocol: Protocol, folds: list[Fold]) -> Examples:
    """From the last fold, users with a short, a middling and a long history. No model's result has a say."""
    queries = Queries(protocol, _of_some_users(folds[-1], protocol.seed), (len(data.user_ids), len(data.item_ids)))
    counted = np.flatnonzero(queries.counted)
    one_each = counted[np.unique(queries.users[counted], return_index=True)[1]]
    by_length = one_each[np.argsort(queries.history[one_each], kind="stable")].tolist()
    chosen = dict.fromkeys(by_length[int(share * len(by_length))] for share in QUARTILES if by_length)
    users = [_shown(queries, query, data) for query in chosen]
    return Examples(len(folds) - 1, bool(data.events.chronology), users, data.item_names.tolist())


def _of_some_users(fold: Fold, seed: int) -> Fold:
    """A user's queries depend on nobody else's events, so they are the same in this part of the fold."""
    users = fold.events.users
    tested = np.flatnonzero(np.bincount(users[fold.roles == HELD]))
    is_candidate = np.zeros(users[-1] + 1, bool)
    is_candidate[np.random.default_rng(seed).permutation(tested)[:CANDIDATES]] = True
    places = np.flatnonzero(is_candidate[users])
    return Fold(fold.events.take(places), fold.roles[places])


def _shown(queries: Queries, query: int, data: Dataset) -> ExampleUser:
    user, history = int(queries.users[query]), _histories(queries).take(np.array([query]))
    latest = history.items[::-1][:MOST_ITEMS]
    return ExampleUser(
        user=user,
        earlier_queries=int((queries.users[:query] == user).sum()),
        events=len(history.items),
        history=latest.tolist(),
        ratings=None if data.events.ratings is None else history.ratings.toarray()[0, latest].tolist(),
        targets=queries.targets.items[(queries.targets.users == query) & queries.relevant].tolist(),
    )


def _histories(queries: Queries) -> Prefixes:
    if queries.histories is not None:
        return queries.histories
    return Timeline.plain(queries.fold.side(TRAINING), queries.shape, queries.protocol).histories(queries.users)
