"""A stray quote or separator never loses rows in silence."""

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import data_of, listed
from recgrid import RecgridError
from saved import advised, read, save, text

PLAYS = [[f"u{number // 3}", f"band {number % 4}", f"song {number}"] for number in range(9)]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("closing", ["song", 'Mix 12"'])
def test_an_open_quote_is_refused_with_its_line_and_its_flag(separator, closing):
    rows = [list(row) for row in PLAYS]
    rows[2][2], rows[6][2] = '"Long way', closing
    (data,) = advised(save(text(rows, ("user", "artist", "note"), separator)), "line 4: a stray or unclosed quote")
    assert listed(data) == sorted((user, band) for user, band, _ in PLAYS)


def test_an_open_quote_far_down_a_file_is_found():
    with pytest.raises(RecgridError, match="line 2002: a stray"):
        read("user,item,note\n" + "u1,a1,fine\n" * 2000 + 'u1,a2,"best\n' + "u2,a3,fine\n")


@pytest.mark.parametrize("line", ['u1"tea, green",4', 'u1""tea, green",4'])
def test_a_separator_lost_before_a_quote_is_found(line):
    with pytest.raises(RecgridError, match="line 3: a stray"):
        read(f"user,item,rating\nu0,tea,3\n{line}\nu2,jam,5\n")


def test_values_of_several_lines_and_inch_marks_are_no_damage():
    content = 'user,item,note\r\nu1,12" pan,"Good.\r\nSoft, warm, cheap\r\n\r\nSaid ""wow"""\r\nu2,Mix 12",ok\r\n'
    assert listed(read(content)) == [("u1", '12" pan'), ("u2", 'Mix 12"')]


words = st.sampled_from(["tea", "green tea", "tea, green", "a;b", 'say "hi"', "two\nlines"])


@settings(max_examples=300)
@given(
    st.lists(st.tuples(words.filter(lambda word: "\n" not in word), words), min_size=4, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["lost", "doubled", "swapped"]),
    st.integers(0, 1000),
)
def test_one_damaged_mark_gives_the_same_rows_a_counted_drop_or_our_error(entries, separator, quoting, damage, where):
    rows = [(f"u{number}", item, 1 + number % 5, note) for number, (item, note) in enumerate(entries)]
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([("user", "item", "rating", "note"), *rows])
    clean = written.getvalue()
    assert listed(read(clean)) == [row[:3] for row in rows]

    # The marks that give the file its structure; a separator within a value is only text.
    marks = [match.start() for match in re.finditer('"', clean)]
    marks += [match.start() for match in re.finditer(separator, clean) if clean.count('"', 0, match.start()) % 2 == 0]
    at = marks[where % len(marks)]
    replacement = {"lost": "", "doubled": clean[at] * 2, "swapped": separator if clean[at] == '"' else '"'}[damage]
    try:
        data = data_of(save(clean[:at] + replacement + clean[at + 1 :]))
    except RecgridError:
        return
    counted = sum(map(int, re.findall(r"dropped (\d+) rows", " ".join(data.notes))))
    assert set(listed(data)) <= {row[:3] for row in rows} and len(data.events) + counted == len(rows)
