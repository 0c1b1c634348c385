"""How often recgrid finds a difference between equal models, and how often its intervals cover the truth.

`python bench/calibration.py` takes two or five equal models through recgrid's splits, cells and statistics, on fresh
data each time. A false difference is a repeat in which any of them is marked worse than the best. Seeds count up from
`FIRST_SEED`. The truth is a figure's mean over all the repeats.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pandas as pd

from recgrid import Adapter, Array, Features, Histories, Train, row_of_entries
from recgrid.cell.meter import Meter
from recgrid.cell.run import Context, run_test
from recgrid.cell.setting import Setting
from recgrid.data.dataset import Dataset
from recgrid.data.events import Events
from recgrid.data.protocol import Protocol
from recgrid.plugins.discovery import discover
from recgrid.report.statistics import Design, Estimate, compare, estimate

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


class FromPart(Adapter):
    """Learns from one part of the users. Its scores are items' mean ratings, or their popularity."""

    name = "from-part"
    personalised = False
    part: int = 0
    parts: int = 2
    ratings: bool = False

    def fit(self, train: Train) -> None:
        in_part, mean = row_of_entries(train.ratings) % self.parts == self.part, train.ratings.data.mean()
        items, ratings = train.ratings.indices[in_part], train.ratings.data[in_part]
        holders = np.bincount(items, minlength=ITEMS)
        self.scores = mean + np.bincount(items, ratings - mean, ITEMS) / (holders + 5) if self.ratings else holders

    def score_histories(self, histories: Histories) -> Array:
        return np.tile(self.scores, (len(histories), 1))


class Shaken(FromPart):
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
class Group:
    """Models that are equal in expectation."""

    models: list[Adapter]
    metrics: tuple[str, ...]
    sizes: tuple[int, ...] = (2,)
    """Each is a setting that compares so many of the models. The settings share their cells."""
    uniform: bool = False
    """They are equal only where a fixed catalogue's items are all alike."""
    runs: int = 1


RANKING, ERROR = ("ndcg@10",), ("rmse",)
ADAPTERS = discover().adapters
GROUPS = {
    "popularity and random": Group([ADAPTERS["popularity"](), ADAPTERS["random"]()], RANKING, uniform=True),
    "noise features": Group([ByFeature(column=each) for each in "abcde"], RANKING + ERROR, (2, 5), uniform=True),
    "halves": Group([FromPart(part=part) for part in range(2)], RANKING),
    "halves, ratings": Group([FromPart(part=part, ratings=True) for part in range(2)], ERROR),
    "fifths": Group([FromPart(part=part, parts=5) for part in range(5)], RANKING, (5,)),
    "seeds": Group([Shaken(salt=salt) for salt in range(5)], RANKING, (2, 5)),
    "seeds, ratings": Group([Shaken(salt=salt, ratings=True) for salt in range(5)], ERROR, (2, 5)),
    "seeds, 3 runs": Group([Shaken(salt=salt, by_user=False) for salt in range(2)], RANKING, runs=3),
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
    noise = Features(ITEMS, numbers={column: random.normal(size=ITEMS) for column in "abcde"})
    return Dataset("calibration", events.sorted(), np.arange(USERS), np.arange(ITEMS), Features(USERS), noise)


def estimates(split: str, group: Group, seed: int) -> dict[str, dict[str, Estimate]]:
    """Of one repeat: by metric, then by model."""
    rules = {"split": split, "seed": seed, "relevant": None, "seen": "hide", "min-interactions": 1}
    protocol = Protocol.from_record(rules)
    data = draw(seed, group.uniform, new_items=protocol.split.cold == "items")
    if split == "test-file":
        given = np.random.default_rng([seed, 2]).random(EVENTS) < 0.2
        data = replace(data, events=data.events.take(~given), test=data.events.take(given))
    setting, folds = Setting.of(data, protocol), protocol.folds(data)
    design = Design.of(protocol.split, [setting.queries(fold).counts() for fold in folds])
    found: dict[str, dict[str, Estimate]] = {metric: {} for metric in group.metrics}
    for model in group.models:
        runs = [
            [run_test(Context(setting, fold, Meter(), run), model, group.metrics) for fold in folds]
            for run in range(group.runs)
        ]
        for metric, by_model in found.items():
            by_model[str(model)] = estimate(metric, runs, design)
    return found


def calibrate(split: str, name: str, repeats: int) -> pd.DataFrame:
    """For each metric and number of models: the shares of repeats with a false difference, and of true intervals."""
    group = GROUPS[name]
    every = [estimates(split, group, seed) for seed in range(FIRST_SEED, FIRST_SEED + repeats)]
    shares = {
        (metric, size): _shares(metric, [dict(islice(found[metric].items(), size)) for found in every])
        for metric, size in product(group.metrics, group.sizes)
    }
    return pd.DataFrame(shares).T.rename_axis(["metric", "models"])


def _shares(metric: str, repeats: list[dict[str, Estimate]]) -> dict[str, float]:
    false = [not all(map(compare(metric, rows).level, rows)) for rows in repeats]
    values, margins = np.array([[(each.value, each.margin) for each in rows.values()] for rows in repeats]).T
    return {"false": float(np.mean(false)), "covered": float(np.mean(abs(values - values.mean()) <= margins))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    settings = list(product(SPLITS, GROUPS))
    with ProcessPoolExecutor(arguments.jobs) as pool:
        tables = [pool.submit(calibrate, split, name, arguments.repeats) for split, name in settings]
        table = pd.concat([each.result() for each in tables], keys=settings, names=["split", "group"])
    print(table.to_string(float_format="{:.1%}".format))
    for models, group in [*table.groupby("models"), ("any number of", table)]:
        false, covered = group["false"], group["covered"]
        print(f"{len(group)} settings with {models} models:")
        print(f"  false differences: {false.mean():.1%} over all, at most {false.max():.1%}")
        print(f"  coverage: {covered.mean():.1%} over all, at least {covered.min():.1%}")


if __name__ == "__main__":
    main()
