"""Doubts about a column that was chosen by its name alone, while another could be meant."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from recgrid.contract.arrays import Array
from recgrid.read import dates, values
from recgrid.read.columns import BASKET, CODE_ENDINGS, ID_ENDINGS, NOUNS, USUAL, is_named_as, keys
from recgrid.read.ids import canonical
from recgrid.read.numbers import is_number
from recgrid.read.roles import Doubt, Roles, namesakes
from recgrid.read.table import Table
from recgrid.read.view import basket_column

SAMPLE_ROWS, FEWEST_REPEATS, MOST_LEVELS, MOSTLY = 200_000, 10, 21, 0.85
_PERSON = re.compile(rf".*(({'|'.join(NOUNS['user'])}).*({'|'.join(ID_ENDINGS)})|email(address)?|phone(number)?)")
_LASTING = re.compile(r"uniq|[ug]uid|master|global|canonical|unified|persistent")
_PRODUCT = re.compile(r"product(id|code|no|number)|sku|asin")
_ITEM_CODE = re.compile(rf"({'|'.join(NOUNS['item'])})(ur[il]|ref|uuid)|upc|ean|gtin|barcode")
_NAME = re.compile(r"(track|song|album|book|movie|film|product|game)(name|title)?|item(name|title)|title")
_MAKER = re.compile(
    r"(book|track)?(artist|band|author|composer|director|brand|manufacturer|restaurant)s?(name|id)?|releaseyear"
)
_RATING = re.compile(r"(event)?value|rate|grade|mark|pref(erence)?|.*(rating|score|stars?)(value|given|(outof)?\d+)?")


class Rivals:
    """Judges by which columns determine which, over the first rows of a table."""

    def __init__(self, table: Table, roles: Roles) -> None:
        self.table, self.roles, self.label = table, roles, table.label
        self.names, self.unused = keys(table.names or []), table.unused(roles.columns)
        self.user, self.item = roles.columns["user"], roles.columns["item"]
        self.rows = min(len(table), SAMPLE_ROWS)
        self.coded = cache(lambda at: _coded(table, at))

    def doubts(self, is_test: bool) -> Iterator[Doubt]:
        if self.table.names is None or self.table.roles is not None or self.roles.is_complete:
            return
        checks = [("user", self._other_user), ("item", self._other_item), ("item", self._shared_name)]
        if not is_test:  # a held-out part is too small to say what varies
            checks += [("item", self._line_number), ("item", self._headline)]
        if not is_test and self._repeats(self.item):
            checks += [("rating", self._other_rating), ("count", self._weight), ("time", self._other_time)]
        for role, check in checks:
            if role not in (*self.roles.named, *self.roles.settled):
                yield from check()

    def _other_user(self) -> Iterator[Doubt]:
        """A session is no person, and some shops give a customer a new id with each order."""
        people = [at for at in self.unused if _PERSON.fullmatch(self.names[at]) or is_named_as("user", self.names[at])]
        people = [at for at in people if "session" not in self.names[at]]
        basket = basket_column(self.table) if people else None
        is_passing = "session" in self.names[self.user] or (basket is not None and self._same(basket, self.user))
        lasting = [at for at in people if is_passing or _LASTING.search(self.names[at])]
        fewer = [at for at in lasting if self._size(at) < self._size(self.user)]
        yield from self._either("user", [*fewer, *self._finer_than_a_name("user", people), *self._customers()])

    def _customers(self) -> list[int]:
        """At a till, `user_id` may be the cashier."""
        more = (at for at in self._named("(customer|member)id") if self._size(at) > self._size(self.user))
        return [at for at in more if not self._determines(at, self.user, MOSTLY)]

    def _other_item(self) -> Iterator[Doubt]:
        codes = [
            at for at in self.unused if _ITEM_CODE.fullmatch(self.names[at]) or is_named_as("item", self.names[at])
        ]
        yield from self._either("item", self._finer_than_a_name("item", codes))
        works = self._named("(track|song|album)(name|title)?|title")
        for at in works if self.names[self.item].startswith("artist") else []:
            yield self._doubt("item", f"the items may be those of {self.label(at)}", (self.item, at))

    def _finer_than_a_name(self, role: str, candidates: list[int]) -> list[int]:
        """The ids that tell apart what a column of names would merge."""
        chosen = self.roles.columns[role]
        if self.names[chosen] == role or self.names[chosen].endswith(CODE_ENDINGS):
            return []
        ids = (at for at in candidates if not re.search("(name|title|desc|description)$", self.names[at]))
        more = (at for at in ids if self.names[at] not in NOUNS[role] and self._size(at) > self._size(chosen))
        return [at for at in more if self._determines(at, chosen)]

    def _shared_name(self) -> Iterator[Doubt]:
        """Two songs or books may have one name. A year before 2000 is that of a release, and not of the event."""
        years = [at for at in self._named("year") if any(text.startswith("19") for text in self.coded(at)[1])]
        for at in self._named(_MAKER) + years if _NAME.fullmatch(self.names[self.item]) else []:
            if not self._determines(self.item, at):
                cause = f"{self.label(self.item)} does not settle {self.label(at)}, so items of one name would merge"
                yield self._doubt("item", cause, (at, self.item))

    def _line_number(self) -> Iterator[Doubt]:
        """In an export of orders, `item_id` may number the lines: all of them, or each order's."""
        for at in filter(self._repeats, self._named(_PRODUCT)) if self.names[self.item] in ("item", "itemid") else []:
            is_related = self._determines(self.item, at, MOSTLY) or self._determines(at, self.item, MOSTLY)
            if not is_related or (self._is_nearly_unique(self.item) and not self._same(at, self.item)):
                cause = f"{self.label(self.item)} seems to number the lines, and {self.label(at)} may be the item"
                yield Doubt("item", cause, f"give {self.roles.flag(self.table, item=at)}")

    def _headline(self) -> Iterator[Doubt]:
        """A review has a title of its own, which does not say what was reviewed."""
        is_review = "rating" in self.roles.columns or self._named(r".*(review|comment|text|body).*")
        for at in filter(self._could_be_items, self.unused) if is_review and self.names[self.item] == "title" else []:
            if self._is_nearly_unique(self.item) or not self._determines(self.item, at, MOSTLY):
                cause = f"{self.label(self.item)} may be a review's headline, and {self.label(at)} the item"
                yield Doubt("item", cause, self.roles.request(self.table, "item"))

    def _could_be_items(self, at: int) -> bool:
        name, texts = self.names[at], self.coded(at)[1]
        if BASKET.fullmatch(name) or any(is_named_as(role, name) for role in ("user", "count", "time")):
            return False
        is_measure = dates.holds_dates(self.table.columns[at]) or any("." in each and is_number(each) for each in texts)
        is_varied = FEWEST_REPEATS <= len(texts) <= self.rows / 2 and not is_measure
        is_id = self._repeats(at) and (name.endswith((*ID_ENDINGS, "ref", "sku")) or is_varied)
        return is_id and not self._determines(self.user, at) and not self._same(at, self.item)

    def _other_rating(self) -> Iterator[Doubt]:
        chosen = self.roles.columns.get("rating")
        if chosen is None:
            for at in filter(self._could_be_ratings, self._named(_RATING)):
                yield self._doubt("rating", f"{self.label(at)} may hold ratings, which would not be read", at)
            return
        for at in self._named(f"{_RATING.pattern}|.*({'|'.join(USUAL['rating'])}).*"):
            if self._determines(self.item, chosen) and not self._determines(self.item, at):
                cause = f"{self.label(chosen)} never varies within an item, so {self.label(at)} may be the rating"
                yield self._doubt("rating", cause, at)

    def _could_be_ratings(self, at: int) -> bool:
        levels = [text for text in self.coded(at)[1] if text.lower() not in values.MISSING]
        is_a_scale = (len(levels) <= MOST_LEVELS or "rating" in self.names[at]) and all(map(is_number, levels))
        return is_a_scale and not self._determines(self.item, at) and not self._determines(self.user, at)

    def _weight(self) -> Iterator[Doubt]:
        """Of a parcel; or all the views that a video has had."""
        at = self.roles.columns.get("count")
        if at is not None and self.names[at] in ("weight", "views") and self._describes(self.item, at):
            cause = f"{self.label(at)} never varies within an item, so it may be no count of events"
            leave = self.roles.without(self.table, "count")
            yield Doubt("count", cause, f"give {leave} {self.roles.or_as_it_is(self.table, 'count')}")

    def _other_time(self) -> Iterator[Doubt]:
        """The chosen one may be the day on which the user signed up, or the item came out."""
        chosen = self.roles.columns.get("time")
        for at in self.unused:
            if chosen is not None and is_named_as("time", self.names[at]) and dates.is_recent(self.table.columns[at]):
                for role, owner in (("user", self.user), ("item", self.item)):
                    if self._describes(owner, chosen) and not self._determines(owner, at, MOSTLY):
                        cause = f"{self.label(chosen)} never varies for one {role}, while {self.label(at)} does"
                        yield self._doubt("time", cause, at)

    def _either(self, role: str, rivals: list[int]) -> Iterator[Doubt]:
        chosen = self.roles.columns[role]
        for at in [*namesakes(self.table, role, self.roles.columns), *rivals]:
            if self._size(at) > 1 and not self._same(at, chosen):
                yield self._doubt(role, f"both {self.label(chosen)} and {self.label(at)} could be the {role}", at)

    def _doubt(self, role: str, cause: str, rival: int | tuple[int, ...]) -> Doubt:
        flag = self.roles.flag(self.table, **{role: rival})
        return Doubt(role, cause, f"give {flag} {self.roles.or_as_it_is(self.table, role)}")

    def _named(self, pattern: str | re.Pattern[str]) -> list[int]:
        return [at for at in self.unused if re.fullmatch(pattern, self.names[at])]

    def _size(self, at: int) -> int:
        return len(self.coded(at)[1])

    def _repeats(self, at: int) -> bool:
        return 1 < self._size(at) <= self.rows - FEWEST_REPEATS

    def _is_nearly_unique(self, at: int) -> bool:
        return self._size(at) > MOSTLY * self.rows

    def _determines(self, key: int, other: int, share: float = 1) -> bool:
        """Whether each value of `key` goes with one value of `other`, in this share of the rows that give both."""
        (owners, owner_texts), (codes, texts) = self.coded(key), self.coded(other)
        given = (owner_texts != "")[owners] & (texts != "")[codes]
        last = np.zeros(len(owner_texts), codes.dtype)
        last[owners[given]] = codes[given]
        return bool((last[owners] == codes)[given].sum() >= share * given.sum())

    def _describes(self, key: int, other: int) -> bool:
        return self._size(other) > 1 and self._determines(key, other)

    def _same(self, first: int, second: int) -> bool:
        return self._size(first) == self._size(second) and self._determines(first, second)


def _coded(table: Table, column: int) -> tuple[Array, Array]:
    """A code for each of the first rows, and the distinct texts."""
    codes, texts = values.distinct(table.columns[column].slice(0, SAMPLE_ROWS))
    found = canonical(codes, np.array(texts, object))
    return found.codes, found.texts
