"""Every option, declared once for the command line, TOML configs and the Python API."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar

from cyclopts import Group
from cyclopts import Parameter as Flag

from recgrid.bounds import above, between, check_value
from recgrid.errors import RecgridError, unknown

if TYPE_CHECKING:
    TextOrObject: TypeAlias = Any
else:
    TextOrObject = str
"""Text on the command line; from Python also a path, a DataFrame or an adapter."""

DATA, MODELS, PROTOCOL = map(Group.create_ordered, ("Data", "Models", "Protocol"))
RUNNING, OUTPUT, LISTS = map(Group.create_ordered, ("Running", "Output", "Lists"))
FILE, FLAT = Flag(metavar="FILE"), Flag(name="*")
LIST_LENGTH = between(1, 10**6)
TABLES = ("dataset", "test", "items", "users")
PARSING = ("columns", "where", "layout", "header", "literal_quotes", "encoding")
READING_OPTIONS = (*TABLES, *PARSING, "ordered", "item_columns", "user_columns")
IN_MEMORY = "DATAFRAME"
"""Stands for a table that Python gave."""


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    dataset: Annotated[TextOrObject, Flag(group=DATA, metavar="NAME|PATH")]
    """A file, folder, zip, pattern or .sql query; demo (synthetic); or a named set, such as ml-100k or beauty."""
    columns: Annotated[str | None, Flag(group=DATA, metavar="ROLES")] = None
    """By name or position, as user=1,item=Artist+Track. Roles: user, item, rating, count, time and title."""
    where: Annotated[tuple[str, ...], Flag(group=DATA, metavar="TEST", show_default=False)] = ()
    """Keep rows by any column, as event=view,buy; or drop them, as rating!=0. Repeats."""
    layout: Annotated[Literal["lists", "matrix"] | None, Flag(group=DATA)] = None
    """lists: on each line, a user and then that user's items in order. matrix: a table of users x items."""
    ordered: Annotated[bool, Flag(group=DATA, show_default=False)] = False
    """The file's order is the order of each user's events, and breaks ties of time."""
    items: Annotated[TextOrObject | None, FILE, Flag(group=DATA)] = None
    """Item features: an id, a title, then categories, tags, numbers or text. none: not even a named set's own."""
    users: Annotated[TextOrObject | None, FILE, Flag(group=DATA)] = None
    """User features, in the same form."""
    item_columns: Annotated[str | None, Flag(group=DATA, metavar="ROLES")] = None
    """The id and the title in --items, by name or position: id=SKU,title=2."""
    user_columns: Annotated[str | None, Flag(group=DATA, metavar="ROLES")] = None
    """The same for --users."""
    header: Annotated[Literal["yes", "no"] | None, Flag(group=DATA)] = None
    """Whether the events' first row names the columns. By default it is worked out."""
    literal_quotes: Annotated[bool, Flag(group=DATA, show_default=False)] = False
    """The files never quote their values, so a quote is an ordinary character."""
    encoding: Annotated[str | None, Flag(group=DATA)] = None
    """For text that is not UTF-8, UTF-16 or Windows-1252."""
    min_interactions: Annotated[int, between(1, 2**31), Flag(group=DATA)] = 1
    """Drop users and items with fewer, repeatedly. Under time and next, only training events count."""
    relevant: Annotated[float | None, Flag(group=PROTOCOL, allow_leading_hyphen=True)] = None
    """Only ratings of at least this count as likes and hits. By default every interaction counts."""
    seen: Annotated[Literal["hide", "allow"] | None, Flag(group=PROTOCOL)] = None
    """Whether items in the history may be recommended and count as hits. The default follows the data."""
    seed: Annotated[int, between(0, 2**31 - 2), Flag(group=PROTOCOL)] = 0
    """Everything random derives from it."""
    adapter_dir: Annotated[tuple[Path, ...], Flag(group=MODELS, show_default=False)] = ()
    """A folder of your own adapters. Repeats."""
    threads: Annotated[int, between(1, 1024), Flag(group=RUNNING)] = 1
    """Threads within one cell."""
    device: Annotated[str, Flag(group=RUNNING)] = "cpu"
    """Where torch adapters work: cpu or cuda. Their cells take turns on one GPU."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(each.default, tuple):
                value = several(value)
                object.__setattr__(self, each.name, value)
            self.check(each.name, value)
        checked_device(self.device)

    @classmethod
    def check(cls, name: str, value: Any) -> None:
        """Refuse what the option of this name cannot take."""
        declared = cls.__dataclass_fields__[name]
        if value is None and declared.default is None:
            return
        for one in value if isinstance(declared.default, tuple) else [value]:
            check_value(flag(name), one, declared.type)


@dataclass(frozen=True, kw_only=True)
class CutOptions(DataOptions):
    split: Annotated[str | None, Flag(group=PROTOCOL, metavar="SPLIT")] = None
    """kfold, holdout, last, time, next, cold-users or cold-items; such as time:folds=3. The default suits the data."""
    test: Annotated[TextOrObject | None, FILE, Flag(group=PROTOCOL)] = None
    """Hold out this file instead of splitting."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.test is not None and self.split not in (None, "next"):
            raise RecgridError("--test takes the place of any --split but a plain `next`; give one of them")


@dataclass(frozen=True, eq=False)
class PredictionSource:
    """One `--predictions`."""

    name: str
    table: Any
    """A path or a DataFrame."""

    def __str__(self) -> str:
        return f"{self.name}={IN_MEMORY if _is_in_memory(self.table) else self.table}"


@dataclass(frozen=True, kw_only=True)
class Options(CutOptions):
    adapters: Annotated[
        tuple[TextOrObject, ...], Flag(name="--adapter", group=MODELS, metavar="MODEL", show_default="default")
    ] = ("default",)
    """A model to run, as name:key=value,value; or the set default or all. Repeats."""
    predictions: Annotated[tuple[TextOrObject, ...], Flag(group=MODELS, metavar="NAME=FILE", show_default=False)] = ()
    """Add a model from its user, item, score and fold columns. Needs a folder from split, or --test. Repeats."""
    blend: Annotated[bool, Flag(group=MODELS, show_default=False)] = False
    """Add a blend of these models, learnt on validation data: one for lists, and one for ratings."""
    tune: Annotated[int, between(0, 10**4), Flag(group=MODELS, metavar="TRIALS", show_default=False)] = 0
    """Search each adapter's ranges on validation data, with this many trials for each fold."""
    runs: Annotated[int, between(1, 100), Flag(group=MODELS)] = 1
    """Fit each model this many times on the same folds, unless it is deterministic."""
    tune_metric: Annotated[str | None, Flag(group=MODELS, metavar="METRIC")] = None
    """What tuning aims at. By default the first --metric, or else rmse for rating predictors and ndcg for the rest."""
    top: Annotated[tuple[int, ...], LIST_LENGTH, Flag(group=PROTOCOL, show_default="10")] = (10,)
    """List length. Repeats."""
    metrics: Annotated[tuple[str, ...], Flag(name="--metric", group=PROTOCOL, show_default=False)] = ()
    """Only this metric, and only the work that it needs. Repeats."""
    jobs: Annotated[int | None, between(1, 1024), Flag(group=RUNNING)] = None
    """Cells at once. By default the usable cores, over --threads."""
    timeout: Annotated[float | None, above(0), Flag(group=RUNNING, metavar="SECONDS")] = None
    """Time limit for one cell."""
    scheduler: Annotated[str | None, Flag(group=RUNNING, metavar="ADDRESS")] = None
    """Run the cells on this Dask cluster."""
    force: Annotated[bool, Flag(group=RUNNING, show_default=False)] = False
    """Run finished cells again."""
    debug: Annotated[bool, Flag(group=RUNNING, show_default=False)] = False
    """Run in this process and let errors through, so that a debugger works."""
    out: Annotated[Path | None, Flag(group=OUTPUT, metavar="DIR")] = None
    """The results folder. By default results/DATASET/SPLIT."""
    charts: Annotated[bool, Flag(group=OUTPUT, negative="--no-charts")] = True
    """Draw the charts and report.html."""
    examples: Annotated[bool, Flag(group=OUTPUT, show_default=False)] = False
    """Show three users' histories and lists in report.html, without ids. demo and the named sets always do."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "predictions", _prediction_sources(self.predictions))
        super().__post_init__()
        if not (self.adapters or self.predictions) or not self.top:
            raise RecgridError("give at least one adapter and one list length")
        if self.tune_metric and not self.tune:
            raise RecgridError("--tune-metric needs --tune TRIALS")
        if self.debug and (self.scheduler or self.timeout):
            raise RecgridError("--debug takes no --scheduler or --timeout")


T = TypeVar("T", bound=DataOptions)


def build(kind: type[T], given: dict[str, Any]) -> T:
    """Options from keywords, under their own names or their flags'."""
    names = [each.name for each in fields(kind)]
    own = {f"{key}s" if key not in names and f"{key}s" in names else key: value for key, value in given.items()}
    for key in own.keys() - set(names):
        raise unknown("option", key, names)
    return kind(**own)


def checked_device(device: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[0-9]+)?", str(device)):
        raise unknown("device", str(device), ("cpu", "cuda"))
    return device


def _prediction_sources(given: Any) -> tuple[PredictionSource, ...]:
    """From `NAME=FILE` texts, or a mapping from names to paths and DataFrames."""
    if isinstance(given, Mapping):
        given = [PredictionSource(str(name), table) for name, table in given.items()]
    sources: dict[str, PredictionSource] = {}
    for source in [given] if _is_in_memory(given) else several(given):
        if isinstance(source, str):
            name, _, file = source.partition("=")
            source = PredictionSource(name.strip(), file) if file else source
        if not isinstance(source, PredictionSource) or not re.fullmatch(r"\w[\w .+-]{0,59}", source.name):
            raise RecgridError(
                "--predictions takes NAME=FILE, such as theirs=lists.csv, with a short name of letters, digits, "
                'spaces and . + - _; from Python, predictions={"theirs": path_or_dataframe}'
            )
        if sources.setdefault(source.name, source) is not source:
            raise RecgridError(f"--predictions names {source.name} twice; put all its folds in one file")
    return tuple(sources.values())


def _is_in_memory(value: Any) -> bool:
    return hasattr(value, "shape") or hasattr(value, "__arrow_c_stream__")


def several(value: Any) -> tuple[Any, ...]:
    """From Python, one value may stand for a list of one."""
    if value is None:
        return ()
    if hasattr(value, "tolist"):  # NumPy's and pandas's
        value = value.tolist()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def flag(name: str) -> str:
    """The command-line flag of an option."""
    renamed = {"adapters": "adapter", "from_run": "from", "metrics": "metric", "charts": "no-charts"}
    return "--" + renamed.get(name, name).replace("_", "-")


def arguments(options: DataOptions, names: Collection[str]) -> list[str]:
    """The command-line words for those of the named options that differ from their defaults."""
    words = []
    for each in fields(options):
        value = getattr(options, each.name)
        if each.name not in names:
            continue
        if _is_in_memory(value):
            words += [flag(each.name), IN_MEMORY]
        elif value != each.default:
            for part in value if isinstance(value, tuple) else [value]:
                text = os.fspath(part) if isinstance(part, os.PathLike) else str(part)
                words += [flag(each.name)] if isinstance(part, bool) else [flag(each.name), text]
    return words


def reading_options(options: CutOptions) -> dict[str, Any]:
    """Those that say what data to read and how, as JSON values that hold in any working folder."""
    values = {name: getattr(options, name) for name in READING_OPTIONS}
    for name in TABLES:
        given = values[name]
        if isinstance(given, str | os.PathLike):
            path = Path(given).expanduser()
            is_a_name = isinstance(given, str) and not path.exists() and not glob.has_magic(given)
            values[name] = given if is_a_name else str(path.absolute())
        elif given is not None:
            values[name] = IN_MEMORY
    return values
