"""How often recgrid finds a difference between equal models, and how often its intervals cover the truth.

`python bench/calibration.py` takes pairs of equal models through recgrid's splits, cells and statistics, on fresh
data each time. Seeds count up from `FIRST_SEED`. The truth is a figure's mean over all the repeats.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from recgrid import Adapter, Array, Features, Histories, Train, row_of_entries
from recgrid.catalogue.discovery import discover
from recgrid.cell.meter import Meter
from recgrid.cell.run import run_cell
from recgrid.cell.setting import Setting
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.data.protocol import Protocol
from recgrid.report.statistics import LEVEL, Design, Estimate, compare, estimate

USERS, ITEMS, EVENTS, TASTES, DAYS = 300, 150, 4500, 3, 60
FIRST_SEED = 10_000
SPLITS = (
    *("kfold", "holdout", "holdout:repeats=3", "test-file", "last", "last:context=1", "last:unit=visit"),
    *("time", "time:test=0.1:folds=3", "next:test=0.1", "cold-users", "cold-users:known=0.8", "cold-items"),
)


class ByFeature(Adapter):
    """Goes by a feature that is pure noise."""

    name = "by-feature"
    predicts_ratings = True
    personalised = False
    column: str = "a"

    def fit(self, train: Train) -> None:
        self.scores = train.ratings.data.mean() + 0.2 * train.item_features.numbers[self.column]

    def score_histories(self, histories: Histories) -> Array:
        return np.tile(self.scores, (len(histories), 1))


class FromHalf(Adapter):
    """Learns from every other user. Its scores are items' mean ratings, or their popularity."""

    name = "from-half"
    personalised = False
    half: int = 0
    ratings: bool = False

    def fit(self, train: Train) -> None:
        own, mean = row_of_entries(train.ratings) % 2 == self.half, train.ratings.data.mean()
        items, ratings = train.ratings.indices[own], train.ratings.data[own]
        holders = np.bincount(items, minlength=ITEMS)
        self.scores = mean + np.bincount(items, ratings - mean, ITEMS) / (holders + 5) if self.ratings else holders

    def score_histories(self, histories: Histories) -> Array:
        return np.tile(self.scores, (len(histories), 1))


class Shaken(FromHalf):
    """A random model: the same scores, plus noise from its seed for each item, or for each user and item."""

    name = "shaken"
    salt: int = 0
    by_user: bool = True

    def fit(self, train: Train) -> None:
        super().fit(train)
        noise = np.random.default_rng([train.seed, 3, self.salt]).normal(size=(USERS if self.by_user else 1, ITEMS))
        self.table = np.broadcast_to(self.scores + noise * (0.3 if self.ratings else 10), (USERS, ITEMS))

    def score_histories(self, histories: Histories) -> Array:
        return self.table[histories.users]


@dataclass(frozen=True)
class Pair:
    """Two models that are equal in expectation."""

    first: Adapter
    second: Adapter
    metrics: tuple[str, ...]
    uniform: bool = False
    """They are equal only where a fixed catalogue's items are all alike."""
    runs: int = 1


RANKING, ERROR = ("ndcg@10",), ("rmse",)
ADAPTERS = discover().adapters
PAIRS = {
    "popularity and random": Pair(ADAPTERS["popularity"](), ADAPTERS["random"](), RANKING, uniform=True),
    "noise features": Pair(ByFeature(column="a"), ByFeature(column="b"), RANKING + ERROR, uniform=True),
    "halves": Pair(FromHalf(half=0), FromHalf(half=1), RANKING),
    "halves, ratings": Pair(FromHalf(half=0, ratings=True), FromHalf(half=1, ratings=True), ERROR),
    "seeds": Pair(Shaken(salt=0), Shaken(salt=1), RANKING),
    "seeds, ratings": Pair(Shaken(salt=0, ratings=True), Shaken(salt=1, ratings=True), ERROR),
    "seeds, 3 runs": Pair(Shaken(salt=0, by_user=False), Shaken(salt=1, by_user=False), RANKING, runs=3),
}


def draw(seed: int, uniform: bool, new_items: bool) -> Dataset:
    """Fresh users, who have tastes and return to items. The catalogue is fresh only where items are held out."""
    random = np.random.default_rng([seed, 1])
    catalogue = random if new_items else np.random.default_rng(0)
    appeal, quality = catalogue.lognormal(0, 1, ITEMS), catalogue.normal(0, 0.4, ITEMS)
    suits = random.integers(TASTES, size=(USERS, 1)) == catalogue.integers(TASTES, size=ITEMS)
    chances = appeal * np.where(suits, 5, 1)
    if uniform and not new_items:
        chances, quality = np.ones((USERS, ITEMS)), np.zeros(ITEMS)
    chances *= random.lognormal(0, 0.6, (USERS, 1))
    users, items = np.divmod(random.choice(chances.size, EVENTS, p=chances.ravel() / chances.sum()), ITEMS)
    ratings = random.normal(3.3, 0.8, EVENTS) + random.normal(0, 0.4, USERS)[users] + quality[items]
    times = 86_400.0 * random.integers(DAYS, size=EVENTS)
    events = Events(users.astype(np.int32), items.astype(np.int32), ratings.round().clip(1, 5), times=times)
    noise = Features(ITEMS, numbers={column: random.normal(size=ITEMS) for column in "ab"})
    return Dataset("calibration", events.sorted(), np.arange(USERS), np.arange(ITEMS), Features(USERS), noise)


def estimates(split: str, pair: Pair, seed: int) -> dict[str, dict[str, Estimate]]:
    """Of one repeat: by metric, then by model."""
    rules = {"split": split, "seed": seed, "relevant": None, "seen": "hide", "min-interactions": 1}
    protocol = Protocol.from_record(rules)
    data = draw(seed, pair.uniform, new_items=protocol.split.cold == "items")
    if split == "test-file":
        given = np.random.default_rng([seed, 2]).random(EVENTS) < 0.2
        data = replace(data, events=data.events.take(~given), test=data.events.take(given))
    setting, folds = Setting.of(data, protocol), protocol.folds(data)
    design = Design.of(protocol.split, [setting.queries(fold).counts() for fold in folds])
    found: dict[str, dict[str, Estimate]] = {metric: {} for metric in pair.metrics}
    for model in (pair.first, pair.second):
        runs = [
            [run_cell(model, setting, fold, pair.metrics, Meter(), run) for fold in folds] for run in range(pair.runs)
        ]
        for metric, by_model in found.items():
            by_model[str(model)] = estimate(metric, runs, design)
    return found


def calibrate(split: str, name: str, repeats: int) -> pd.DataFrame:
    """For each metric: the share of repeats with a false difference, and the share of intervals that cover."""
    every = [estimates(split, PAIRS[name], seed) for seed in range(FIRST_SEED, FIRST_SEED + repeats)]
    shares = {}
    for metric in PAIRS[name].metrics:
        false = [compare(metric, found[metric]).adjusted.min() < LEVEL for found in every]
        values, margins = np.array([[(own.value, own.margin) for own in found[metric].values()] for found in every]).T
        shares[metric] = {"false": np.mean(false), "covered": np.mean(abs(values - values.mean()) <= margins)}
    return pd.DataFrame(shares).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    settings = list(product(SPLITS, PAIRS))
    with ProcessPoolExecutor(arguments.jobs) as pool:
        tables = [pool.submit(calibrate, split, name, arguments.repeats) for split, name in settings]
        table = pd.concat([each.result() for each in tables], keys=settings, names=["split", "pair", "metric"])
    print(table.to_string(float_format="{:.1%}".format))
    print(f"False differences: {table['false'].mean():.1%} over all settings, at most {table['false'].max():.1%}.")
    print(f"Coverage: {table['covered'].mean():.1%} over all settings, at least {table['covered'].min():.1%}.")


if __name__ == "__main__":
    main()
