"""A `.sql` file as data."""

import sys

import pandas as pd
import pytest

from helpers import ROOT, data_of, listed
from recgrid import RecgridError
from saved import read, save

EXAMPLES = ROOT / "docs/examples"


def test_the_worked_query_joins_orders_to_their_lines_within_its_dates():
    assert (EXAMPLES / "spring.sql").read_text() in (ROOT / "docs/data.md").read_text("utf-8")
    sales = pd.read_csv(EXAMPLES / "invoices.csv").merge(pd.read_csv(EXAMPLES / "invoice_lines.csv"))
    kept = sales[sales.InvoiceDate.between("2026-03-01", "2026-05-31")]
    times = [pd.Timestamp(day).timestamp() for day in kept.InvoiceDate]
    wanted = zip(kept.CustomerID.astype(str), kept.StockCode, kept.Quantity, times, strict=True)
    data = data_of(EXAMPLES / "spring.sql")
    assert sorted(listed(data, data.events)) == sorted(wanted) and 0 < len(kept) < len(sales)


def test_a_query_reads_the_files_of_its_own_folder_for_events_and_features():
    save("user,item\nwrong,a\n", "log.csv")
    save("user,item\n007,a\n8,b\n", "shop/log.csv")
    events = save("\ufeff-- all of it\nCREATE VIEW log AS FROM 'log.csv';\nSELECT * FROM log;\n", "shop/query.sql")
    items = save("SELECT item, upper(item) AS title FROM 'log.csv'", "shop/items.sql")
    users = save("SELECT '8' AS user, 'Oslo' AS town", "shop/users.sql")
    data = data_of(events, items=items, users=users)
    assert (data.name, listed(data)) == ("shop", [("007", "a"), ("8", "b")])
    assert list(data.item_features.titles) == ["A", "B"] and list(data.user_features.categories["town"]) == ["", "Oslo"]


def test_a_query_among_data_files_is_never_run():
    save("user,item\nu,a\n", "shop/log.csv")
    save("SELECT error('it ran')", "shop/query.sql")
    assert listed(data_of("shop")) == listed(data_of("shop/*")) == [("u", "a")]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELEC 1", 'syntax error at or near "'),
        ("SELECT usr FROM (SELECT 1 AS user)", 'column "usr" not found'),
        ("FROM 'absent.csv'", "No files found"),
        ("SELECT range AS user, CAST('x' || range AS INT) AS item FROM range(9)", "Could not convert"),
        ("SELECT range, IF(range > 2e6, error('too late'), 1) FROM range(3_000_000)", "too late"),
        ("CREATE TABLE t (a INT)", "has no rows"),
        ("", "end it with a SELECT"),
    ],
)
def test_a_query_that_fails_says_why_in_a_line(query, message, cli):
    outcome = cli("--dataset", save(query, "q.sql"))
    assert outcome.code == 2 and outcome.err.startswith("error: q.sql") and message in outcome.err
    assert outcome.err.count("\n") == 1 and len(outcome.err) < 240


def test_duckdb_installs_no_extension_by_itself():
    query = "SELECT 'u' AS user, current_setting('autoinstall_known_extensions') AS item"
    assert listed(read(query, "q.sql")) == [("u", "false")]


def test_without_the_extra_the_error_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(RecgridError, match="pip install duckdb"):
        read("SELECT 1", "q.sql")
