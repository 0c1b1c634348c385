"""How the order of the models changes between results folders."""

from scipy.stats import kendalltau

from recgrid.report.summary import Summary
from recgrid.report.tables import TextTable, figure


def order_tables(summaries: dict[str, Summary]) -> list[TextTable]:
    """One for each task that two or more folders share, over the rows that are `ok` in all of them."""
    by_task = {
        task: {name: each for name, each in summaries.items() if task in each.headlines}
        for task in ("ratings", "ranking")
    }
    tables = (_order(task, having) for task, having in by_task.items() if len(having) > 1)
    return [table for table in tables if table.rows]


def _order(task: str, summaries: dict[str, Summary]) -> TextTable:
    figures = [_figures(each, each.headlines[task]) for each in summaries.values()]
    common = [label for label in figures[0] if all(label in each for each in figures)]
    orders = ([label for label in each if label in common] for each in figures)
    places = [[order.index(label) + 1 for label in common] for order in orders]
    rows = [
        [label, *(_moved(own[label], place[row], row + 1) for own, place in zip(figures, places, strict=True))]
        for row, label in enumerate(common)
    ]
    letters = [chr(ord("A") + number) for number in range(len(summaries))]
    caption = "Each figure, its place, and the places gained on A."
    for letter, place, (name, each) in zip(letters, places, summaries.items(), strict=True):
        tau = ""
        if letter != "A" and len(rows) > 1:
            tau = f"; Kendall's tau with A {kendalltau(places[0], place).statistic:.2f}"
        caption += f" {letter}: {name} ({each.run['protocol']['split']}, {each.headlines[task]}{tau})."
    return TextTable(f"Order for {task}", ["model", *letters], rows, caption)


def _figures(summary: Summary, metric: str) -> dict[str, float]:
    return {line.label: line.mean[metric] for line in summary.ranked(metric) if line.status == "ok"}


def _moved(value: float, place: int, first_place: int) -> str:
    return f"{figure(value)} #{place}" + (f" ({first_place - place:+})" if place != first_place else "")
