"""Joining a catalogue to events that name their items by title."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

FEW_TITLES = 20
"""Among fewer, a poor join shows nothing."""


def respellings(titles: Collection[str], known: set[str]) -> dict[str, str]:
    """The known title for each that differs from it only by case or punctuation, if neither has a rival."""
    unmatched = known.difference(titles)
    if not unmatched:
        return {}
    ours, theirs = _by_words(known), _by_words(titles)
    pairs = ((theirs[words], ours[words]) for words in ours.keys() & theirs.keys())
    return {given[0]: meant[0] for given, meant in pairs if len(given) == len(meant) == 1 and meant[0] in unmatched}


def is_poor_join(titles: Collection[str], known: set[str]) -> bool:
    """Whether most titles on each side are missing from the other, as they are when the two spell them differently."""
    fewer = min(len(titles), len(known))
    are_titles = sum(" " in each for each in known) > len(known) / 2
    return are_titles and fewer >= FEW_TITLES and len(known.intersection(titles)) < fewer / 2


def _by_words(titles: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    """Numbers are left out. C++ and C# are words, and an apostrophe splits none."""
    groups = defaultdict(list)
    for title in set(titles):
        if any(map(str.isalpha, title)):
            words = re.findall(r"[\w+#]+", re.sub(r"['\N{RIGHT SINGLE QUOTATION MARK}]", "", title.casefold()))
            groups[tuple(words)].append(title)
    return groups
