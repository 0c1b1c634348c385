"""Text for the person at the terminal."""

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line with no control characters, so that users' text cannot drive a terminal."""
    return _CONTROL.sub(" ", text)


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def command_line(words: Iterable[str]) -> str:
    """For this system's shell. Control characters are spelt out, so that the line is both safe to show and right."""
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, words))

    def spelt(match: re.Match[str]) -> str:
        return "'$'" + "".join(f"\\x{byte:02x}" for byte in match[0].encode()) + "''"

    return _CONTROL.sub(spelt, shlex.join(words))


def _quoted_for_windows(word: str) -> str:
    """cmd.exe keeps single quotes. Within double ones a quote is doubled, as are the backslashes before any quote."""
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", printable(word)).replace('"', '""') + '"'


def say(text: str) -> None:
    """A note, on standard error."""
    _write(printable(text), sys.stderr)


def show(text: str) -> bool:
    """Lines of output, on standard output. False once nobody reads it."""
    return _write("\n".join(map(printable, text.split("\n"))), sys.stdout)


def _write(text: str, stream: TextIO) -> bool:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # the reader has had enough, as `head` does; the work goes on
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        return False
    return True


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
