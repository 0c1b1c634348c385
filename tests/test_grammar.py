from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import REGISTRY
from recgrid import Adapter, Limit, RecgridError
from recgrid.contract import grammar


class Toy(Adapter):
    name = "toy"
    predicts_ratings: bool = True
    k: Annotated[int, Limit(1)] = 5
    reg: float = 0.5
    side: Literal["user", "item"] = "user"
    fast: bool = False
    cap: int | None = None
    fitted: "NeverImported"  # noqa: F821


def labels(text):
    return [str(row) for row in grammar.expand(text, {"toy": Toy}, "adapter")]


def test_comma_lists_expand_and_defaults_leave_the_label():
    assert labels("toy:k=5,7:side=user,item") == ["toy", "toy:side=item", "toy:k=7", "toy:k=7:side=item"]
    assert labels("toy:reg=5e-1:cap=none") == ["toy"]
    assert labels("toy:fast=True:reg=2.0:cap=3") == ["toy:reg=2:fast=true:cap=3"]


def test_only_plain_attributes_with_defaults_are_parameters():
    class Child(Toy):
        k = 9

    assert grammar.resolved(Child()) == {"k": 9, "reg": 0.5, "side": "user", "fast": False, "cap": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tyo", "did you mean 'toy'"),
        ("toy:regg=1", "did you mean 'reg'"),
        ("toy:side=itm", "did you mean 'item'"),
        ("toy:k=0", "at least 1"),
        ("toy:k=1.5", "whole number"),
        ("toy:k=1+1", "whole number"),
        ("toy:reg=nan", "takes a number"),
        ("toy:k", "key=value"),
        ("toy:k=1:k=2", "once"),
        ("toy:" + ":".join(f"{key}={','.join(['1'] * 999)}" for key in ("k", "reg", "cap")), "limit is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_the_fix(text, message):
    with pytest.raises(RecgridError, match=message):
        labels(text)


PIECES = [
    "itemcf",
    "cbrs",
    "knn",
    "k",
    "lr",
    "epochs",
    "sim",
    ":",
    ":",
    "=",
    "=",
    ",",
    "1",
    "-1",
    "1e999",
    "none",
    "msd",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9).map("".join)
    | st.builds("knn:k={}".format, st.text())
)
def test_any_text_gives_rows_whose_labels_name_them_or_our_error(text):
    try:
        rows = REGISTRY.expand(text)
    except RecgridError:
        return
    for row in rows:
        assert [grammar.resolved(again) for again in REGISTRY.expand(str(row))] == [grammar.resolved(row)]
