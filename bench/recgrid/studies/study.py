"""What every study has: a saved config, and a page in its results folder."""

import tomllib
from pathlib import Path
from typing import Any

from recgrid.api import Results
from recgrid.report.tables import TextTable, markdown
from recgrid.store.folder import open_existing


def load_study(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def write_page(results: Results, title: str, sentences: list[str], tables: list[TextTable]) -> None:
    page = [f"# {title}", *map(markdown, sentences), *(table.markdown() for table in tables)]
    with open_existing(results.path) as store:
        store.publish({"reproduction.md": "\n\n".join(page) + "\n"})
