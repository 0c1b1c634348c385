"""The charts. Named models differ in shape as well as colour, so nothing rests on colour alone."""

import io
import warnings
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from recgrid.cell.metrics import ERRORS, length, sign
from recgrid.report.row import Row
from recgrid.report.summary import Summary
from recgrid.terminal import printable

BLUE, ORANGE, GREY, BLACK = "#0072B2", "#D55E00", "#b5b5b5", "#000000"
PALETTE = (ORANGE, BLUE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
MARKERS = "Ds^v*"
LEADERS, MOST_ROWS, LONGEST_LABEL = 5, 50, 64
STYLE: Any = {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
WIDTH_INCHES, HEIGHT_INCHES, ROW_INCHES = 6.4, 3.6, 0.22

Style = dict[str, Any]


def draw(summary: Summary, kind: str, metric: str, title: str) -> bytes:
    """One chart, as PNG."""
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # a label's script may lack glyphs
        figure = Figure((WIDTH_INCHES, HEIGHT_INCHES))
        axes = figure.add_subplot()
        axes.set_title(f"{title}: {printable(summary.record['data']['name'])[:40]}", fontweight="bold")
        better = "higher" if sign(metric) > 0 else "lower"
        (axes.set_xlabel if kind == "rows" else axes.set_ylabel)(f"{metric} ({better} is better)")
        _KINDS[kind](axes, summary, metric)
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110, bbox_inches="tight", metadata={"Software": None})
    return picture.getvalue()


def _name(row: Row) -> str:
    label = printable(row.marked_label)
    return label if len(label) <= LONGEST_LABEL else f"{label[:30]}…{label[-33:]}"


def _task(metric: str) -> str:
    return "ratings" if metric in ERRORS else "ranking"


def _looks() -> Iterator[Style]:
    return ({"color": colour, "marker": marker} for colour, marker in zip(cycle(PALETTE), cycle(MARKERS)))


def _styled(summary: Summary, metric: str) -> Iterator[tuple[Row, Style]]:
    """The leaders and the baselines are named, with their places. The rest are grey, and share one name."""
    ranked, named = summary.ranked(metric), summary.leaders(_task(metric), LEADERS)
    looks, baseline_markers = _looks(), cycle("ox")
    for row in named:
        style = (
            {"color": BLACK, "marker": next(baseline_markers), "fillstyle": "none"} if row.is_baseline else next(looks)
        )
        place = ranked.index(row) + 1
        name = f"{place}. {_name(row)}" + (" (baseline)" if row.is_baseline else "")
        yield row, style | {"label": name, "markersize": 6, "zorder": 3 + 1 / place}
    rest = [row for row in ranked if row not in named]
    for row in rest:
        shared = None
        if row is rest[0]:
            shared = f"{len(rest)} more" if rest[1:] else _name(row)
        yield row, {"color": GREY, "marker": "o", "markersize": 3, "label": shared}


def _by_row(axes: Axes, summary: Summary, metric: str) -> None:
    every, comparison = summary.ranked(metric), summary.comparisons.get(metric)
    rows = every[:MOST_ROWS]
    level = [bool(comparison and comparison.level(row.label)) for row in rows]
    for wanted, marker, colour, label in (
        (True, "D", ORANGE, "best, or too close to call"),
        (False, "o", BLUE, "the rest"),
    ):
        if places := [place for place, is_level in enumerate(level) if is_level == wanted]:
            estimates = [rows[place].estimates[metric] for place in places]
            values, margins = [each.value for each in estimates], [each.margin for each in estimates]
            axes.errorbar(values, places, xerr=margins, fmt=marker, color=colour, markersize=4, capsize=2, label=label)
    if baseline := summary.baseline(_task(metric)):
        axes.axvline(
            baseline.mean[metric], color=BLACK, linestyle="--", linewidth=0.8, label=f"baseline: {_name(baseline)}"
        )
    if len(every) > MOST_ROWS:
        axes.set_ylabel(f"the best {MOST_ROWS} of {len(every)} models")
    axes.set_yticks(range(len(rows)), [_name(row) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(color="#e8e8e8")
    axes.figure.set_figheight(max(ROW_INCHES * len(rows) + 0.6, 1.6))  # type: ignore[union-attr]


def _by_fold(axes: Axes, summary: Summary, metric: str) -> None:
    folds = range(1, len(summary.record["folds"]) + 1)
    for row, style in _styled(summary, metric):
        axes.plot(folds, row.by_fold(metric), linewidth=1, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("fold")


def _by_epoch(axes: Axes, summary: Summary, metric: str) -> None:
    for row, style in zip(summary.learners(metric)[:MOST_ROWS], _looks(), strict=False):
        for curve in row.curves:
            epochs = range(1, len(curve.values) + 1)
            (drawn,) = axes.plot(epochs, curve.values, lw=1, ms=5, markevery=[curve.best_epoch - 1], **style)
        drawn.set_label(_name(row))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("epoch: a line for each cell, marked at the epoch chosen")


def _by_time(axes: Axes, summary: Summary, metric: str) -> None:
    points = {row: (max(row.seconds, 1e-4), row.mean[metric]) for row in summary.ranked(metric) if row.is_timed}
    for row, style in _styled(summary, metric):
        if row.is_timed:
            axes.plot(*points[row], linestyle="none", **style)
    current = sorted(point for row, point in points.items() if row.status == "ok")
    frontier = [p for place, p in enumerate(current) if all(sign(metric) * (p[1] - q[1]) > 0 for q in current[:place])]
    if len(frontier) > 1:
        times, values = zip(*frontier, strict=True)
        axes.step(times, values, ":", where="post", color="#666666", linewidth=1, label="the best within each time")
    least, most = min(points.values())[0], max(points.values())[0]
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(10 ** np.floor(np.log10(least / 1.1)), 10 ** np.ceil(np.log10(most * 1.1)))
    axes.set_xlabel("seconds to fit and score one fold")


def _by_coverage(axes: Axes, summary: Summary, metric: str) -> None:
    coverage = f"coverage@{length(metric)}"
    for row, style in _styled(summary, metric):
        axes.plot(row.mean.get(coverage, np.nan), row.mean[metric], linestyle="none", **style)
    axes.set_xlim(0, 1.03)
    axes.set_xlabel(f"{coverage}: the share of items that reach a list")


_KINDS: dict[str, Callable[[Axes, Summary, str], None]] = {
    "rows": _by_row,
    "folds": _by_fold,
    "epochs": _by_epoch,
    "time": _by_time,
    "coverage": _by_coverage,
}
