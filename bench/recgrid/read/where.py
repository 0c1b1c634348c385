"""`--where`: keeping or dropping rows by the values of any column."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recgrid.data.dataset import PrivateNote
from recgrid.errors import RecgridError
from recgrid.read.columns import position, reference
from recgrid.read.table import Table
from recgrid.read.values import distinct
from recgrid.terminal import command_line


@dataclass(frozen=True)
class Condition:
    text: str
    column: str
    keeps: bool
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = re.fullmatch(r"([^=]+?)(!=|==?)([^\r\n]*)", text)
        if match is None:
            raise RecgridError(f"--where takes COLUMN=A,B or COLUMN!=A, not {text!r}")
        column, sign, listed = match.groups()
        values = next(csv.reader([listed], skipinitialspace=True)) or [""]
        return cls(text, column.strip(), sign != "!=", tuple(values))

    def applied(self, table: Table) -> Table:
        column = position(table, self.column, "--where")
        codes, texts = distinct(table.columns[column])
        table = replace(table, chosen_by=(*table.chosen_by, column)) if self.keeps else table
        present, listed = [_comparable(text) for text in texts], set(map(_comparable, self.values))
        matches = np.array([text in listed for text in present], bool)[codes]
        kept = matches if self.keeps else ~matches
        flag = command_line(["--where", self.text])
        if not kept.any():
            examples = ", ".join(repr(text[:40]) for text in texts[:8])
            raise RecgridError(f"{flag} leaves no rows of {table.source}; that column holds {examples}")
        table = table.keeping(kept).noting(f"--where on {self.column} dropped {(~kept).sum():,} of {len(table):,} rows")
        if absent := sorted(listed.difference(present)):
            return table.noting(PrivateNote(f"{flag}: no row has {' or '.join(map(repr, absent))}"))
        return table


def filtered(table: Table, where: Sequence[str]) -> Table:
    for text in where:
        table = Condition.parse(text).applied(table)
    return table


def conditions_on(table: Table, column: int, where: Sequence[str]) -> list[Condition]:
    """Those on a column, or on one of its parts."""
    columns = (column, *table.composites.get(column, ()))
    return [each for each in map(Condition.parse, where) if position(table, each.column, "--where") in columns]


def where_flag(table: Table, column: int, values: Sequence[str], sign: str = "!=") -> str:
    """The `--where` that drops the rows with these values, or with `=` keeps them. It is ready for a shell."""
    listed = io.StringIO()
    if any(values):
        csv.writer(listed, lineterminator="").writerow(values)
    return command_line(["--where", f"{reference(table, column)}{sign}{listed.getvalue()}"])


def _comparable(text: str) -> str:
    """4 is 4.0, and true is TRUE, however an export spells them."""
    text = unicodedata.normalize("NFC", text).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", text)
