"""Writing a summary out: to the terminal, then the table files, then the charts and the page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from recgrid.cell.metrics import length
from recgrid.contract.spec import digest
from recgrid.report import account, content, records, verdict
from recgrid.report.example_users import example_panels
from recgrid.report.summary import Summary
from recgrid.report.tables import bullets, code_block, markdown, to_csv
from recgrid.store.folder import Store
from recgrid.terminal import paragraph

HERE = Path(__file__).parent
PAGE = "report.html"


@dataclass(frozen=True)
class Chart:
    kind: str
    metric: str
    title: str

    @property
    def file(self) -> str:
        return f"charts/{self.metric.replace('@', '')}-{self.kind}.png"


class Report:
    def __init__(self, summary: Summary, examples: bool = False) -> None:
        """`examples` asks for a few users' histories and lists on the page, which public data has anyway."""
        self.summary, self.shows_examples = summary, examples or summary.record["data"]["public"]
        self.title = f"recgrid: {summary.title}"
        self.verdict, self.steps = verdict.verdict(summary), verdict.next_steps(summary)
        self.fit_command = verdict.fit_command(summary)
        self.saving = f"To train {summary.winner.label} on all the data and save it:" if summary.winner else ""
        self.background = account.background(summary)
        self.protocol, self.notes = account.protocol(summary), account.notes(summary)
        self.tables = content.main_tables(summary, summary.shown)
        self.blends = content.blend_tables(summary)
        self.details = self.blends + content.tuning_tables(summary) + content.segment_tables(summary)
        self.commands = account.commands(summary)
        self.provenance = account.provenance(summary)

    @cached_property
    def charts(self) -> list[Chart]:
        summary, charts = self.summary, []
        for metric in summary.headlines.values():
            charts.append(Chart("rows", metric, f"{metric} by model, with 95% intervals"))
            if len(summary.record["folds"]) > 1:
                charts.append(Chart("folds", metric, f"{metric} by fold"))
            if any(row.is_timed for row in summary.ranked(metric)):
                charts.append(Chart("time", metric, f"{metric} against time"))
            if any(f"coverage@{length(metric)}" in row.mean for row in summary.ranked(metric)):
                charts.append(Chart("coverage", metric, f"{metric} against coverage"))
        for metric in dict.fromkeys(curve.metric for row in summary.rows for curve in row.curves):
            charts.append(Chart("epochs", metric, f"{metric} on validation data, by epoch"))
        return charts

    def terminal(self, metrics: Sequence[str] = ()) -> str:
        """With `metrics`, the tables hold just those."""

        def section(title: str, sentences: list[str]) -> str:
            return "\n".join([title, *(paragraph(f"- {each}", "  ") for each in sentences)]) if sentences else ""

        tables = [content.for_terminal(table) for table in self.tables]
        if metrics:
            tables = content.main_tables(self.summary, [name for name in metrics if name in self.summary.metrics])
        parts = [
            *map(paragraph, self.verdict),
            section("To try next", self.steps),
            self.fit_command and f"{paragraph(self.saving)}\n  {self.fit_command}",
            *(table.terminal() for table in tables + self.blends),
            section("Behind the figures", self.background),
            section("Protocol", self.protocol),
            section("Notes", self.notes),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def markdown(self, charts: list[Chart]) -> str:
        def section(title: str, body: str) -> str:
            return body and f"## {title}\n\n{body}"

        parts = [
            f"# {markdown(self.title)}",
            section("Verdict", "\n\n".join(map(markdown, self.verdict))),
            f"To try next:\n\n{bullets(self.steps)}" if self.steps else "",
            self.fit_command and f"{markdown(self.saving)}\n\n{code_block(self.fit_command)}",
            *(table.markdown() for table in self.tables),
            section("Behind the figures", bullets(self.background)),
            section("Protocol", bullets(self.protocol)),
            section("Notes", bullets(self.notes)),
            section("Charts", "\n\n".join(f"![{chart.title}]({chart.file})" for chart in charts)),
            *(table.markdown() for table in self.details),
            section("To repeat this run", code_block("\n".join(self.commands))),
            bullets(self.provenance),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def html(self, store: Store, charts: list[Chart]) -> str:
        from jinja2 import Template

        pictures = [
            (chart.title, base64.b64encode((store.path / chart.file).read_bytes()).decode()) for chart in charts
        ]
        template = Template((HERE / "page.html").read_text("utf-8"), autoescape=True, trim_blocks=True)
        undrawn = len(charts) < len(self.charts)
        examples = example_panels(self.summary, store) if self.shows_examples else []
        return str(template.render(vars(self), pictures=pictures, undrawn=undrawn, examples=examples))

    def publish(self, store: Store, charts: bool) -> None:
        """Charts are drawn only if their figures have changed. Outdated ones never stay, and the page is current."""
        files = self._table_files(store)
        store.publish(files)
        state = digest([files, self.title, (HERE / "charts.py").read_bytes()])
        if store.record.get("drawn") != state or not all((store.path / chart.file).is_file() for chart in self.charts):
            store.record["drawn"] = None
            store.withdraw([name for name in store.record["files"] if name.startswith("charts/")])
            self._write_texts(store, [], with_page=False)  # drawing takes a while, and may be interrupted
            if charts:
                self._draw(store)
                store.record["drawn"] = state
        if store.record["drawn"]:
            self._write_texts(store, self.charts, with_page=charts)
        store.save_record()

    def _write_texts(self, store: Store, charts: list[Chart], with_page: bool) -> None:
        """A page that exists is kept current, wanted or not."""
        store.publish({"summary.md": self.markdown(charts)})
        if with_page or PAGE in store.record["files"]:
            store.publish({PAGE: self.html(store, charts)})

    def _table_files(self, store: Store) -> dict[str, str | bytes]:
        tables = {
            "summary.csv": records.summary_records(self.summary),
            "folds.csv": records.fold_records(self.summary),
            "segments.csv": records.segment_records(self.summary),
        }
        optional = {
            "trials.csv": records.trial_records(self.summary),
            "curves.csv": records.curve_records(self.summary),
        }
        store.withdraw(name for name, table in optional.items() if not table.entries)
        tables |= {name: table for name, table in optional.items() if table.entries}
        return {name: to_csv(table.entries, table.columns) for name, table in tables.items()}

    def _draw(self, store: Store) -> None:
        from recgrid.report.charts import draw

        store.publish({chart.file: draw(self.summary, chart.kind, chart.metric, chart.title) for chart in self.charts})
