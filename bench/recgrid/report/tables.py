"""A table of text, and its forms in the terminal, Markdown and CSV. Users' text stays text in each."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tabulate import tabulate

from recgrid.terminal import WIDTH, paragraph, printable

FORMULA = r"^[-=+@\t\r]"


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1
    """How many columns at the left hold words, not figures."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """Of its columns and metrics."""

    @property
    def definitions(self) -> list[str]:
        return [f"{name}: {meaning}." for name, meaning in self.meanings.items()]

    def without(self, columns: Iterable[str]) -> "TextTable":
        unwanted = set(columns)
        kept = [place for place, name in enumerate(self.header) if name not in unwanted]
        rows = [[row[place] for place in kept] for row in self.rows]
        meanings = {name: meaning for name, meaning in self.meanings.items() if name not in unwanted}
        return replace(self, header=[self.header[place] for place in kept], rows=rows, meanings=meanings)

    def terminal(self) -> str:
        """At most `WIDTH` wide where the figures allow: the widest column of words wraps."""
        header, rows = [*map(printable, self.header)], [[*map(printable, row)] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        widest = max(range(self.text_columns), key=lambda place: widths[place])
        room = max(24, WIDTH - sum(width + 2 for width in widths) + widths[widest] + 2)
        for row in rows:
            row[widest] = _wrapped(row[widest], room)
        lines = self._tabulate([header, *rows], (), "plain").splitlines()
        lines.insert(1, "-" * max(map(len, lines)))
        below = [paragraph(self.caption), *(paragraph(f"  {each}", "    ") for each in self.definitions)]
        return "\n".join(filter(None, [printable(self.title), *lines, *below]))

    def markdown(self) -> str:
        body = self._tabulate([[*map(markdown, row)] for row in self.rows], map(markdown, self.header), "pipe")
        parts = [f"## {markdown(self.title)}", body, markdown(self.caption), bullets(self.definitions)]
        return "\n\n".join(filter(None, parts))

    def _tabulate(self, rows: list[list[str]], header: Iterable[str], form: str) -> str:
        align = ["left" if place < self.text_columns else "right" for place in range(len(self.header))]
        return tabulate(rows, list(header), form, colalign=align if rows else None, disable_numparse=True)


def _wrapped(text: str, width: int) -> str:
    """Lines break at spaces and before the settings of a label."""
    lines = [""]
    for piece in re.split(r"(?=[: ])", text):
        if lines[-1] and len(lines[-1] + piece) > width:
            lines.append(" ")
        lines[-1] += piece
    return "\n".join(lines)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)", r"\\\g<0>", printable(text))


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {markdown(sentence)}" for sentence in sentences)


def code_block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def figure(value: float, digits: int = 4) -> str:
    return "" if math.isnan(value) else f"{value:.{digits}f}"


def to_csv(records: list[dict[str, Any]], columns: Iterable[str]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_for_spreadsheets, records))
    return text.getvalue()


def _for_spreadsheets(record: Mapping[str, Any]) -> dict[str, Any]:
    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.10g}"
        return inert(value) if isinstance(value, str) else value

    return {name: cell(value) for name, value in record.items()}


def inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. A negative integer is harmless."""
    return f"'{text}" if re.match(FORMULA, text) and not re.fullmatch(r"-[0-9]+", text) else text
