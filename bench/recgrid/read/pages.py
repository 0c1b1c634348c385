"""Text files of one dialect, laid end to end, so that a thousand small files are parsed as one."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from recgrid.errors import RecgridError
from recgrid.read.dialect import find_dialect, known_names, records
from recgrid.read.table import Hints

MAX_LINE = 10**6
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")


class Page(NamedTuple):
    """The text of one file."""

    name: str
    text: str
    encoding: str


class Pages:
    """A first page, which sets the dialect, and the rows of the pages that open as it does."""

    def __init__(self, source: str, first: Page, hints: Hints) -> None:
        self.source = source
        self.dialect = find_dialect(_head(first), first.name, hints)
        self._hints = hints
        self._header, _ = self._opening(first.text)
        self._names = [first.name]
        self._encodings = {first.encoding}
        self._parts = [first.text.encode(errors="replace")]

    def __len__(self) -> int:
        return len(self._names)

    def add(self, page: Page) -> bool:
        """False if the page opens otherwise."""
        header, start = self._opening(page.text)
        rows = page.text[start:]
        if self.dialect.names is None:
            is_alike = not self.dialect.skip and self._is_row(next(_LINE.finditer(rows))[1])
        else:
            is_alike = header == self._header
        if not is_alike:
            return False
        if not self._parts[-1].endswith(b"\n"):
            self._parts[-1] += b"\n"
        self._names.append(page.name)
        self._encodings.add(page.encoding)
        self._parts.append(rows.encode(errors="replace"))
        return True

    def content(self) -> bytes:
        """As UTF-8, with the first page's header only."""
        return b"".join(self._parts)

    def place(self, line: int) -> str:
        """Where a person finds a line of the content."""
        if self._names == [self.source]:
            return f"line {line}"
        for number, part in enumerate(self._parts[:-1]):
            length = len(part.splitlines()) + (self.dialect.skip if number else 0)
            if line <= length:
                return f"line {line} of {self._names[number]}"
            line += self.dialect.skip - length
        return f"line {line} of {self._names[-1]}"

    @property
    def encodings(self) -> str:
        return " and ".join(sorted(self._encodings))

    @property
    def heading(self) -> str:
        """What stands above the rows, in words."""
        header = "a header" if self.dialect.names else "no header"
        return f"{header}, {self.dialect.titles} lines above it skipped" if self.dialect.titles else header

    def _is_row(self, line: str) -> bool:
        record = next(records(line, self.dialect.separator, self.dialect.quoting), None)
        if record is None or len(record.fields) != self.dialect.width:
            return False
        return known_names(record.fields, self._hints) < 2

    def _opening(self, text: str) -> tuple[str, int]:
        """The last line before the rows, and where the rows start."""
        header, start = "", 0
        for _ in range(self.dialect.skip):
            line = next(_LINE.finditer(text, start))
            header, start = line[1], line.end()
        return header, start


def gathered(source: str, pages: Iterable[Page], hints: Hints) -> list[Pages]:
    """Runs of pages that open alike. Empty pages are passed over."""
    runs: list[Pages] = []
    for page in pages:
        if not page.text or page.text.isspace():
            continue
        if not (runs and runs[-1].add(page)):
            runs.append(Pages(source, page, hints))
    return runs


def _head(page: Page) -> str:
    """The opening lines, whole."""
    head = page.text[: 2 * MAX_LINE]
    if "\0" in head:
        raise RecgridError(f"{page.name} holds NUL bytes; remove them or, if its encoding has them, give --encoding")
    if len(next(_LINE.finditer(head))[1]) > MAX_LINE:
        raise too_long(page.name)
    if len(head) < len(page.text):
        return head[: max(head.rfind("\n"), head.rfind("\r"))]
    return head


def too_long(source: str) -> RecgridError:
    return RecgridError(f"{source} has a line of over {MAX_LINE:,} characters, the limit")
