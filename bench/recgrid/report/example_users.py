"""A few users' histories beside the leading models' lists. They are the data itself, so only the page shows them."""

from dataclasses import dataclass

from recgrid.cell.metrics import length
from recgrid.report.summary import Summary
from recgrid.store.example_users import MOST_ITEMS, Examples, ExampleUser, read_examples
from recgrid.store.folder import EXAMPLES, Store
from recgrid.store.row_cells import Slot
from recgrid.terminal import printable

LEADERS = 2


@dataclass(frozen=True)
class Entry:
    title: str
    is_hit: bool = False


@dataclass(frozen=True)
class Panel:
    heading: str
    entries: list[Entry]
    is_ranked: bool = False


@dataclass(frozen=True)
class Person:
    panels: list[Panel]


def people(summary: Summary, store: Store) -> list[Person]:
    """Nobody if the folder holds no examples, or no lists."""
    examples = read_examples(store.path / EXAMPLES)
    if not examples or "ranking" not in summary.headlines:
        return []
    metric = summary.headlines["ranking"]
    top, file = min(length(metric), MOST_ITEMS), Slot(examples.fold).file
    lists = {
        line.marked_label: own
        for line in summary.leaders("ranking", LEADERS)
        if (own := examples.lists(store.path / "cells" / line.folder / file))
    }
    return [
        _person(examples, person, {label: own[place][:top] for label, own in lists.items()})
        for place, person in enumerate(examples.people)
    ]


def _person(examples: Examples, person: ExampleUser, lists: dict[str, list[int]]) -> Person:
    def title(item: int) -> str:
        return printable(examples.titles[item])

    def part(shown: int, whole: int, which: str = "") -> str:
        return f"{whole:,}" if shown == whole else f"{which}{shown} of {whole:,}"

    remarks = [f", rated {rating:g}" for rating in person.ratings or []] or [""] * len(person.history)
    history = [Entry(title(item) + remark) for item, remark in zip(person.history, remarks, strict=True)]
    listed = {item for own in lists.values() for item in own}
    targets = sorted(person.targets, key=lambda item: item not in listed)[:MOST_ITEMS]
    panels = [
        Panel(f"History ({part(len(history), person.events, 'latest ' if examples.in_order else '')})", history),
        Panel(f"Held out ({part(len(targets), len(person.targets))})", [Entry(title(item)) for item in targets]),
    ]
    for label, items in lists.items():
        panels.append(Panel(label, [Entry(title(item), item in person.targets) for item in items], is_ranked=True))
    return Person(panels)
