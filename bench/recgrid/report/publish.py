"""Writing a summary out: to the terminal, then the table files, then the charts and the page."""

import base64
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from recgrid.catalogue.folder import digest
from recgrid.cell.metrics import length
from recgrid.report import account, content, records, verdict
from recgrid.report.summary import Summary
from recgrid.report.tables import code_block, markdown, to_csv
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
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.title = f"recgrid: {summary.run['data']['name']}, {summary.run['protocol']['split']}"
        self.verdict = verdict.verdict(summary)
        self.protocol, self.notes = account.protocol(summary), account.notes(summary)
        self.tables = content.main_tables(summary)
        self.details = content.tuning_tables(summary) + content.segment_tables(summary)
        self.commands = account.commands(summary)
        self.provenance = account.provenance(summary)

    @cached_property
    def charts(self) -> list[Chart]:
        summary, charts = self.summary, []
        for metric in reversed(summary.headlines.values()):
            charts.append(Chart("rows", metric, f"{metric} by model, with 95% intervals"))
            if len(summary.run["folds"]) > 1:
                charts.append(Chart("folds", metric, f"{metric} by fold"))
            charts.append(Chart("time", metric, f"{metric} against time"))
            if any(f"coverage@{length(metric)}" in line.mean for line in summary.ranked(metric)):
                charts.append(Chart("coverage", metric, f"{metric} against coverage"))
        for metric in dict.fromkeys(curve.metric for line in summary.lines for curve in line.curves):
            charts.append(Chart("epochs", metric, f"{metric} on validation data, by epoch"))
        return charts

    def terminal(self) -> str:
        def block(sentences: list[str]) -> str:
            return "\n".join(paragraph(sentence, "  ") for sentence in sentences)

        tables = [content.for_terminal(table).terminal() for table in self.tables]
        notes = "Notes\n" + block(self.notes) if self.notes else ""
        return "\n\n".join(filter(None, [block(self.protocol), block(self.verdict), *tables, notes])) + "\n"

    def markdown(self, charts: list[Chart]) -> str:
        def bullets(sentences: list[str]) -> str:
            return "\n".join(f"- {markdown(sentence)}" for sentence in sentences)

        def section(title: str, body: str) -> str:
            return body and f"## {title}\n\n{body}"

        parts = [
            f"# {markdown(self.title)}",
            section("Verdict", bullets(self.verdict)),
            section("Protocol", bullets(self.protocol)),
            *(table.markdown() for table in self.tables),
            section("Notes", bullets(self.notes)),
            section("Charts", "\n\n".join(f"![{chart.title}]({chart.file})" for chart in charts)),
            *(table.markdown() for table in self.details),
            section("To repeat this run", code_block("\n".join(self.commands))),
            bullets(self.provenance),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        return "\n\n".join(["% Needs \\usepackage{booktabs}", *(table.latex() for table in self.tables)]) + "\n"

    def html(self, pictures: dict[str, bytes]) -> str:
        from jinja2 import Template

        shown = self.charts if pictures else []
        encoded = [(chart.title, base64.b64encode(pictures[chart.file]).decode()) for chart in shown]
        template = Template((HERE / "page.html").read_text("utf-8"), autoescape=True, trim_blocks=True)
        return str(template.render(vars(self), pictures=encoded, undrawn=len(shown) < len(self.charts)))

    def publish(self, store: Store, charts: bool) -> None:
        """Charts are drawn only if their figures have changed. Outdated ones never stay, and the page is current."""
        files = self._table_files(store)
        drawing = [(HERE / name).read_bytes() for name in ("charts.py", "page.html")]
        state = digest([files, self.markdown(self.charts), drawing])
        drawn = [PAGE, *(chart.file for chart in self.charts)]
        if store.run.get("drawn") == state and all((store.path / name).is_file() for name in drawn):
            store.publish(files | {"summary.md": self.markdown(self.charts)})
        else:
            store.run["drawn"] = None
            store.publish(files | {"summary.md": self.markdown([])})
            store.withdraw([name for name in store.run["files"] if name.startswith("charts/")])
            if PAGE in store.run["files"]:
                store.publish({PAGE: self.html({})})
            if charts:
                self._draw(store)
                store.run["drawn"] = state
        store.save_run()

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
        store.withdraw(name for name, own in optional.items() if not own.entries)
        tables |= {name: own for name, own in optional.items() if own.entries}
        return {name: to_csv(own.entries, own.columns) for name, own in tables.items()}

    def _draw(self, store: Store) -> None:
        from recgrid.report.charts import draw

        pictures = {chart.file: draw(self.summary, chart.kind, chart.metric, chart.title) for chart in self.charts}
        store.publish({**pictures, PAGE: self.html(pictures), "summary.md": self.markdown(self.charts)})
