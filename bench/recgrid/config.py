"""The TOML file that `--config` names, as a source of options for Cyclopts. Its paths are relative to itself."""

import tomllib
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.config import Dict

from recgrid.errors import RecgridError

PATH_KEYS = ("dataset", "test", "items", "users", "adapter-dir", "predictions", "out")


def apply_config(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fills in the options that no flag has set."""
    for argument in arguments.filter_by(has_tokens=True):
        if argument.name == "--config":
            path = Path(argument.tokens[0].value)
            Dict(_read(path), source=str(path))(app, commands, arguments)


def _read(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise RecgridError(f"cannot read the config {path}: {error}") from None
    values = {key.replace("_", "-"): value for key, value in written.items()}
    return values | {key: _within(path.parent, key, values[key]) for key in PATH_KEYS if key in values}


def _within(folder: Path, key: str, value: Any) -> Any:
    if key == "predictions" and isinstance(value, dict):
        value = [f"{name}={file}" for name, file in value.items()]
    if isinstance(value, list):
        return [_within(folder, key, each) for each in value]
    if key == "predictions":
        name, equals, file = str(value).partition("=")
        return f"{name}={folder / Path(file).expanduser()}" if equals else value
    place = folder / Path(str(value)).expanduser()
    is_a_name = key == "dataset" and not place.exists() and not place.suffix
    is_none = key in ("items", "users") and value == "none"
    return value if is_a_name or is_none else str(place)
