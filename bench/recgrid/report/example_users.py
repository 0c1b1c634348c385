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


def example_panels(summary: Summary, store: Store) -> list[list[Panel]]:
    """Each example user's panels. Empty if the folder holds no examples, or no lists."""
    examples = read_examples(store.path / EXAMPLES)
    if not examples or "ranking" not in summary.headlines:
        return []
    metric = summary.headlines["ranking"]
    top, file = min(length(metric), MOST_ITEMS), Slot(examples.fold).file
    lists = {
        row.marked_label: by_user
        for row in summary.leaders("ranking", LEADERS)
        if (by_user := examples.lists(store.path / "cells" / row.folder / file))
    }
    return [
        _panels(examples, user, {label: by_user[place][:top] for label, by_user in lists.items()})
        for place, user in enumerate(examples.people)
    ]


def _panels(examples: Examples, user: ExampleUser, lists: dict[str, list[int]]) -> list[Panel]:
    def title(item: int) -> str:
        return printable(examples.titles[item])

    def part(shown: int, whole: int, which: str = "") -> str:
        return f"{whole:,}" if shown == whole else f"{which}{shown} of {whole:,}"

    remarks = [f", rated {rating:g}" for rating in user.ratings or []] or [""] * len(user.history)
    history = [Entry(title(item) + remark) for item, remark in zip(user.history, remarks, strict=True)]
    listed = {item for items in lists.values() for item in items}
    targets = sorted(user.targets, key=lambda item: item not in listed)[:MOST_ITEMS]
    panels = [
        Panel(f"History ({part(len(history), user.events, 'latest ' if examples.in_order else '')})", history),
        Panel(f"Held out ({part(len(targets), len(user.targets))})", [Entry(title(item)) for item in targets]),
    ]
    for label, items in lists.items():
        panels.append(Panel(label, [Entry(title(item), item in user.targets) for item in items], is_ranked=True))
    return panels
