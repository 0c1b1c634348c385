"""Notes for the person at the terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """One line with no control characters, so that users' text cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]", " ", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress(steps: int, title: str, animated: bool = True) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each step. Off a terminal, only the title is printed."""
    if not (animated and sys.stderr.isatty()):
        say(title)
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=steps)
        yield lambda: bar.advance(task)
