"""How the order of the models changes between results folders."""

from scipy.stats import kendalltau

from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable, figure

UNPLACED = (
    "Places are among the models that every folder compares. The others follow, with - where a folder has no "
    'figure, brackets where it is not compared, and "best" where it beats all of that folder\'s models.'
)


def order_tables(summaries: dict[str, Summary]) -> list[TextTable]:
    """One for each task that two or more folders share, with every row that any of them has."""
    by_task = {
        task: {name: each for name, each in summaries.items() if task in each.headlines}
        for task in ("ratings", "ranking")
    }
    return [_order(task, having) for task, having in by_task.items() if len(having) > 1]


def _order(task: str, summaries: dict[str, Summary]) -> TextTable:
    figures = [_figures(each, each.headlines[task]) for each in summaries.values()]
    common = [label for label in figures[0] if all(label in each for each in figures)]
    orders = ([label for label in each if label in common] for each in figures)
    places = [[order.index(label) + 1 for label in common] for order in orders]
    rows = [
        [label, *(_moved(each[label], place[row], row + 1) for each, place in zip(figures, places, strict=True))]
        for row, label in enumerate(common)
    ]
    letters = [chr(ord("A") + number) for number in range(len(summaries))]
    caption = "Each figure, its place, and the places gained on A."
    if unplaced := _unplaced(task, list(summaries.values()), common):
        caption += f" {UNPLACED}"
    for letter, place, (name, each) in zip(letters, places, summaries.items(), strict=True):
        tau = ""
        if letter != "A" and len(common) > 1:
            tau = f"; Kendall's tau with A {kendalltau(places[0], place).statistic:.2f}"
        caption += f" {letter}: {name} ({each.record['protocol']['split']}, {each.headlines[task]}{tau})."
    return TextTable(f"Order for {task}", ["model", *letters], rows + unplaced, caption)


def _unplaced(task: str, summaries: list[Summary], common: list[str]) -> list[list[str]]:
    """A row for each model that some folder lacks, or does not compare."""
    columns = [_plain_figures(each, each.headlines[task]) for each in summaries]
    labels = dict.fromkeys(label for column in columns for label in column if label not in common)
    return [[label, *(column.get(label, "-") for column in columns)] for label in labels]


def _plain_figures(summary: Summary, metric: str) -> dict[str, str]:
    texts = {row.label: f"({figure(row.mean[metric])})" for row in summary.ranked(metric)}
    for place, (label, value) in enumerate(_figures(summary, metric).items()):
        texts[label] = figure(value) + ("" if place else " best")
    return texts


def _figures(summary: Summary, metric: str) -> dict[str, float]:
    return {row.label: row.mean[metric] for row in summary.ranked(metric) if row.competes}


def _moved(value: float, place: int, first_place: int) -> str:
    return f"{figure(value)} #{place}" + (f" ({first_place - place:+})" if place != first_place else "")
