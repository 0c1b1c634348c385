"""Writing a summary out: to the terminal, then the table files, then the charts and the page."""

import base64
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from recgrid.catalogue.discovery import digest
from recgrid.cell.metrics import length
from recgrid.report import content, records, verdict
from recgrid.report.summary import Summary
from recgrid.report.tables import code_block, markdown, paragraph, to_csv
from recgrid.store.folder import Store

HERE = Path(__file__).parent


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
        self.verdict, self.protocol, self.notes = (
            part(summary) for part in (verdict.verdict, verdict.protocol, verdict.notes)
        )
        self.tables = content.main_tables(summary)
        self.details = content.tuning_tables(summary) + content.segment_tables(summary)
        self.commands = verdict.commands(summary)
        self.provenance = [*summary.run["data"]["notes"], verdict.versions(summary)]

    @cached_property
    def charts(self) -> list[Chart]:
        summary, charts = self.summary, []
        for metric in reversed(summary.headlines.values()):
            charts.append(Chart("rows", metric, f"{metric} by row, with 95% intervals"))
            if len(summary.run["folds"]) > 1:
                charts.append(Chart("folds", metric, f"{metric} by fold"))
            charts.append(Chart("time", metric, f"{metric} against time"))
            if any(f"coverage@{length(metric)}" in line.mean for line in summary.ranked(metric)):
                charts.append(Chart("coverage", metric, f"{metric} against coverage"))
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

        encoded = [(chart.title, base64.b64encode(pictures[chart.file]).decode()) for chart in self.charts]
        template = Template((HERE / "page.html").read_text("utf-8"), autoescape=True, trim_blocks=True)
        return str(template.render(vars(self), pictures=encoded))

    def publish(self, store: Store, charts: bool) -> None:
        """Charts are drawn only if their figures have changed, and outdated ones never stay."""
        tables = {
            "summary.csv": records.summary_records(self.summary),
            "folds.csv": records.fold_records(self.summary),
            "segments.csv": records.segment_records(self.summary),
            "trials.csv": records.trial_records(self.summary),
        }
        files: dict[str, Any] = {
            name: to_csv(own.rows, own.columns) for name, own in tables.items() if own.rows or name != "trials.csv"
        }
        drawing = [(HERE / name).read_bytes() for name in ("charts.py", "page.html")]
        state = digest([files, self.markdown(self.charts), drawing])
        drawn = ["report.html", *(chart.file for chart in self.charts)]
        current = store.run.get("drawn") == state and all((store.path / name).is_file() for name in drawn)
        store.publish(files | {"summary.md": self.markdown(self.charts if current else [])})
        store.withdraw(set(tables) - set(files))
        if current:
            return
        store.withdraw([name for name in store.run["files"] if name.startswith(("charts/", "report.html"))])
        if charts:
            from recgrid.report.charts import draw

            pictures = {chart.file: draw(self.summary, chart.kind, chart.metric, chart.title) for chart in self.charts}
            store.publish({**pictures, "report.html": self.html(pictures), "summary.md": self.markdown(self.charts)})
            store.run["drawn"] = state
        store.save_run()
