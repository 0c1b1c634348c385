"""The values that an option may take. Cyclopts holds the command line to them, and `check_value` holds Python."""

from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from cyclopts import Parameter as Flag
from cyclopts.validators import Number

from recgrid.errors import RecgridError, unknown


def between(least: float, most: float) -> Flag:
    return Flag(validator=Number(gte=least, lte=most))


def above(least: float) -> Flag:
    return Flag(validator=Number(gt=least))


def check_value(flag: str, value: Any, annotated: Any) -> None:
    """One value of an option, against the choices and the bounds in its `Annotated` type."""
    hint, *settings = get_args(annotated)
    kinds = (hint, *get_args(hint))
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    if choices and value not in choices:
        raise unknown(f"value of {flag}", str(value), choices)
    for bound in (validator for setting in settings for validator in setting.validator):
        number, wanted = (Integral, "a whole number") if int in kinds else (Real, "a number")
        if not isinstance(value, number):
            raise RecgridError(f"{flag} takes {wanted}, not {value!r}")
        try:
            bound(hint, value)
        except ValueError as error:
            raise RecgridError(f"{flag} cannot be {value}. {error}") from None
