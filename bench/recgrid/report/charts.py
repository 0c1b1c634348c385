"""The charts. Every mark is named beside the plot, so nothing rests on colour alone."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from recgrid.cell.metrics import length, sign
from recgrid.report.line import Line
from recgrid.report.summary import Summary
from recgrid.terminal import printable

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8a8a8a"
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
MARKERS = "os^Dv"
MOST_ROWS, LONGEST_LABEL = 50, 64
CROWDED_PIXELS = 11
"""A point this near a better one goes without its number, which could not be read."""
STYLE: Any = {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
PLOT_INCHES, ROW_INCHES, LETTER_INCHES = 5.6, 0.21, 0.072


def draw(summary: Summary, kind: str, metric: str, title: str) -> bytes:
    """One chart, as PNG."""
    every = summary.learners(metric) if kind == "epochs" else summary.ranked(metric)
    lines = every[:MOST_ROWS]
    with rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # a label's script may lack glyphs
        axes = _axes(lines, labels_left=kind == "rows")
        _KINDS[kind](axes, summary, metric, lines)
        better = "higher" if sign(metric) > 0 else "lower"
        (axes.set_xlabel if kind == "rows" else axes.set_ylabel)(f"{metric} ({better} is better)")
        cut = f", best {MOST_ROWS} models" if len(every) > MOST_ROWS else ""
        axes.figure.suptitle(f"{title}: {printable(summary.run['data']['name'])[:40]}{cut}", fontweight="bold")
        picture = io.BytesIO()
        axes.figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})  # type: ignore[union-attr]
    return picture.getvalue()


def _axes(lines: list[Line], labels_left: bool) -> Axes:
    labels = 0.7 + LETTER_INCHES * max(len(_name(line)) for line in lines)
    left, right = (labels, 0.3) if labels_left else (0.8, labels + 0.6)
    width, height = left + PLOT_INCHES + right, max(ROW_INCHES * len(lines), 1.2 if labels_left else 3) + 1.25
    return Figure((width, height)).add_axes((left / width, 0.55 / height, PLOT_INCHES / width, 1 - 1.25 / height))


def _name(line: Line) -> str:
    label = printable(line.marked_label)
    return label if len(label) <= LONGEST_LABEL else f"{label[:30]}…{label[-33:]}"


def _by_row(axes: Axes, summary: Summary, metric: str, lines: list[Line]) -> None:
    comparison = summary.comparisons.get(metric)
    level = [bool(comparison and comparison.level(line.label)) for line in lines]
    for wanted, marker, colour, label in (
        (True, "D", ORANGE, "best, or not shown to be worse"),
        (False, "o", BLUE, "the rest"),
    ):
        if places := [place for place, own in enumerate(level) if own == wanted]:
            values, margins = (
                [getattr(lines[p].estimates[metric], part) for p in places] for part in ("value", "margin")
            )
            axes.errorbar(values, places, xerr=margins, fmt=marker, color=colour, markersize=4, capsize=2, label=label)
    axes.set_yticks(range(len(lines)), [_name(line) for line in lines])
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.grid(color="#e8e8e8")
    _legend(axes)


def _by_fold(axes: Axes, summary: Summary, metric: str, lines: list[Line]) -> None:
    folds = range(1, len(summary.run["folds"]) + 1)
    colours = [PALETTE[place % len(PALETTE)] for place in range(len(lines))]
    for place, line in enumerate(lines):
        axes.plot(folds, line.by_fold(metric), marker=MARKERS[place % len(MARKERS)], color=colours[place], ms=4, lw=1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("fold")
    _name_points(axes, lines, [(folds[-1], line.by_fold(metric)[-1]) for line in lines], colours, numbered=False)


def _by_epoch(axes: Axes, _: Summary, metric: str, lines: list[Line]) -> None:
    for place, line in enumerate(lines):
        style: dict[str, Any] = {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}
        for curve in line.curves:
            epochs = range(1, len(curve.values) + 1)
            (drawn,) = axes.plot(epochs, curve.values, lw=1, ms=5, markevery=[curve.best_epoch - 1], **style)
        drawn.set_label(_name(line))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("epoch: a line for each cell, marked at the epoch chosen")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _by_time(axes: Axes, _: Summary, metric: str, lines: list[Line]) -> None:
    points = [(max(line.seconds, 1e-4), line.mean[metric]) for line in lines]
    current = sorted(point for point, line in zip(points, lines, strict=True) if line.status == "ok")
    frontier = [p for place, p in enumerate(current) if all(sign(metric) * (p[1] - q[1]) > 0 for q in current[:place])]
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(10 ** np.floor(np.log10(min(points)[0] / 1.1)), 10 ** np.ceil(np.log10(max(points)[0] * 1.1)))
    axes.plot(*zip(*points, strict=True), "o", color=BLUE, ms=4)
    if frontier:
        style = {"color": ORANGE, "drawstyle": "steps-post", "label": "frontier: no model is both faster and better"}
        axes.plot(*zip(*frontier, strict=True), "D-", ms=5, **style)  # type: ignore[arg-type]
        _legend(axes)
    axes.set_xlabel("seconds to fit and score one fold")
    _name_points(axes, lines, points, [ORANGE if point in frontier else GREY for point in points])


def _by_coverage(axes: Axes, _: Summary, metric: str, lines: list[Line]) -> None:
    coverage = f"coverage@{length(metric)}"
    lines = [line for line in lines if coverage in line.mean]
    points = [(line.mean[coverage], line.mean[metric]) for line in lines]
    axes.plot(*zip(*points, strict=True), "o", color=BLUE, ms=4)
    axes.set_xlim(0, 1.03)
    axes.set_xlabel(f"{coverage}: the share of items that reach a list")
    _name_points(axes, lines, points, [GREY] * len(lines))


def _name_points(
    axes: Axes, lines: list[Line], points: Sequence[tuple[float, float]], colours: Sequence[str], numbered: bool = True
) -> None:
    """Names at the right, as near their points' heights as they fit, with leader lines."""
    low, high = axes.get_ylim()
    axes.set(xlim=axes.get_xlim(), ylim=(low, high))  # fixed, or the leader lines would stretch them
    order = sorted(range(len(points)), key=lambda place: points[place][1])
    gap = min(0.9 / max(len(lines), 1), ROW_INCHES / 3)
    pixels = axes.transData.transform(points)
    steps = gap * np.arange(len(order))
    wanted = np.array([(points[place][1] - low) / (high - low) for place in order])
    heights = np.minimum(np.maximum.accumulate(wanted - steps), 1 - gap * (len(order) - 1)) + steps
    for place, own, height in zip(order, wanted, heights, strict=True):
        axes.plot(
            [points[place][0], axes.get_xlim()[1]],
            [points[place][1]] * 2,
            ":",
            color=colours[place],
            lw=0.6,
            zorder=1,
        )
        axes.plot([1, 1.11], [own, height], color=colours[place], lw=0.6, transform=axes.transAxes, clip_on=False)
        if numbered and not (abs(pixels[:place] - pixels[place]) < CROWDED_PIXELS).all(axis=1).any():
            axes.annotate(str(place + 1), points[place], (0, 4), textcoords="offset points", ha="center", size=7)
        name = f"{place + 1}  {_name(lines[place])}" if numbered else _name(lines[place])
        axes.text(1.12, height, name, transform=axes.transAxes, va="center")


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0.1)


_KINDS: dict[str, Callable[[Axes, Summary, str, list[Line]], None]] = {
    "rows": _by_row,
    "folds": _by_fold,
    "epochs": _by_epoch,
    "time": _by_time,
    "coverage": _by_coverage,
}
