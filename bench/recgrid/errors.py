"""The errors that recgrid raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecgridError(Exception):
    """Bad usage or input. The message says what is wrong and how to fix it."""


class DetailedError(RecgridError):
    """Its message has several lines, which the command line keeps apart."""


class Skip(Exception):
    """Raised by an adapter that cannot apply to this data; the message is the row's note."""


class AdapterFault(Exception):
    """An adapter broke its contract; the message names the fault."""


def unknown(kind: str, given: str, valid: Iterable[str]) -> RecgridError:
    """An error that names the nearest valid choice, or all of them when none is near."""
    choices = list(valid)
    nearest = get_close_matches(given.lower(), choices, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from: {', '.join(choices) or '(none)'}"
    return RecgridError(f"unknown {kind} {given!r}; {advice}")


def describe(error: BaseException) -> str:
    """One bounded line about an exception."""
    text = " ".join(str(error).split())[:400]
    if isinstance(error, RecgridError | Skip | AdapterFault):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
