"""A `.sql` file as the table that its query gives."""

from contextlib import chdir
from pathlib import Path

from recgrid.errors import RecgridError
from recgrid.read import files
from recgrid.read.files import File
from recgrid.read.table import Hints, Table, from_arrow

SETTINGS = "SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET python_enable_replacements = false"
"""The result depends neither on the machine's time zone nor on the names of Python's variables."""


def read_query(file: File, _: Hints) -> Table:
    """DuckDB runs it from the file's folder, and downloads no extension by itself."""
    try:
        import duckdb
    except ImportError:
        raise RecgridError(f"{file.name} needs the extra sql: pip install duckdb") from None
    query = files.read_text(file, None)[0]
    try:
        with chdir(Path(str(file)).parent), duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            result = database.execute(SETTINGS).sql(query)
            if result is None:
                raise RecgridError(f"{file.name} gives no table; end it with a SELECT")
            return from_arrow(file.name, result, "a query, run by DuckDB")
    except (duckdb.Error, OSError) as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise RecgridError(f"{file.name}: {cause:.300}") from None
