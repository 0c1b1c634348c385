"""The content of run.json."""

from typing import Any, NotRequired, TypedDict

FORMAT = 3


class DataRecord(TypedDict):
    name: str
    fingerprint: str
    summary: str
    notes: list[str]
    public: bool
    """It is `demo` or a named set."""
    shape: dict[str, Any]
    """Empty in folders of format 1."""


class RunRecord(TypedDict):
    """The latest command gives the required keys, and the folder keeps the others from one command to the next."""

    data: DataRecord
    protocol: dict[str, Any]
    defaults: str
    folds: list[dict[str, int]]
    """Counts, by what the report calls them."""
    periods: list[list[str]]
    ids: str | None
    """The digest of ids.json."""
    models: dict[str, dict[str, Any]]
    """What each row's adapter is `about` and whether it is `tunable`, by the row's folder."""
    metrics: list[str]
    versions: dict[str, str]
    machine: str
    command: str
    format: NotRequired[int]
    files: NotRequired[list[str]]
    """Those that recgrid wrote, and so may replace."""
    shared: NotRequired[list[str]]
    """Every metric asked for so far, the earliest first."""
    drawn: NotRequired[str | None]
    """The digest of the figures in the charts."""
    format_1_fingerprint: NotRequired[str]
    """What the cells of format 1 carry in place of the experiment's digest."""
